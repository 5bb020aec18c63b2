"""Parts of a volume as volumes of their own: slices along a plane, and the whole heart set upright."""

import numpy as np

from planes.geometry import Array, Plane, affine_from, transform
from planes.grids import AffineGrid
from planes.volume import LONGEST_SCAN_CONVERTED, Volume

_OUTLINE_POINTS = 9  # along each axis; a fan bulges between its corners


def slab_grid(plane: Plane, size: int, pixel_mm: float, slices: int = 1, gap_mm: float | None = None) -> AffineGrid:
    """Square pictures parallel to the plane's, and centred on it, in the plane's own frame of reference."""
    steps, counts = np.array([pixel_mm, pixel_mm, gap_mm or pixel_mm]), (size, size, slices)
    return AffineGrid(counts, plane.frame @ affine_from(np.diag(steps), -steps * (np.array(counts) - 1) / 2))


def unmirrored(plane: Plane) -> Plane:
    """Seen from the side that the file's own handedness gives."""
    if not plane.mirrored:
        return plane
    seen = plane.view, plane.confidence, plane.size_mm, plane.shows
    return Plane(plane.center_mm, -plane.normal, -plane.x_axis, *seen)


def upright_frame(four_chamber: Plane, may_mirror: bool) -> Array:
    """From upright LPS millimetres to the volume's: the view is axial, with the apex to the front and the head above.

    The left ventricle is on the left, unless that takes a mirror and there may be none.
    """
    is_mirrored = four_chamber.mirrored
    to_left, to_head = (1 if is_mirrored and not may_mirror else -1), (1 if is_mirrored else -1)
    return four_chamber.frame @ np.diag([to_left, 1, to_head, 1])


def upright_grid(volume: Volume, frame: Array, size: int | None, pixel_mm: float | None) -> AffineGrid:
    """In upright millimetres: a cube of `size` about the origin, or else the box round all of the volume."""
    steps = (np.linspace(0, count - 1, _OUTLINE_POINTS) for count in volume.size)
    points = transform(np.linalg.inv(frame), volume.grid.to_mm(np.stack(np.meshgrid(*steps), -1).reshape(-1, 3)))
    if size:
        pixel_mm = pixel_mm or 2 * float(np.abs(points).max()) / size
        return AffineGrid.from_spacing((size, size, size), pixel_mm, np.full(3, -pixel_mm * (size - 1) / 2))
    pixel_mm = pixel_mm or max(float(volume.spacing_mm.min()), float(np.ptp(points, 0).max()) / LONGEST_SCAN_CONVERTED)
    low, high = np.floor(points.min(0) / pixel_mm), np.ceil(points.max(0) / pixel_mm)
    x, y, z = (int(count) for count in high - low + 1)
    return AffineGrid.from_spacing((x, y, z), pixel_mm, low * pixel_mm)
