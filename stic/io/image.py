"""What the research formats share: an array with named axes, and perhaps a geometry."""

from collections.abc import Callable, Sequence

import numpy as np

from planes.geometry import Array
from stic.errors import InputError
from stic.io.grey import luminance
from stic.io.scan import Scan, believable_grid, believable_pixel, check_size, mean_step

_ORDER = "tzyxc"
_METRIC = {"": 1000.0, "centi": 10.0, "milli": 1.0, "micro": 0.001}
MILLIMETRES = {"m": 1000.0, "cm": 10.0, "inch": 25.4, "mm": 1.0}
MILLIMETRES |= dict.fromkeys(("um", "µm", "μm", "\\u00b5m", "micron", "microns"), 0.001)
MILLIMETRES |= {part + word: mm for part, mm in _METRIC.items() for word in ("meter", "metre", "meters", "metres")}
MILLISECONDS = {"s": 1000.0, "sec": 1000.0, "ms": 1.0, "msec": 1.0, "usec": 0.001}


def image_scan(
    name: str,
    axes: str,
    shape: Sequence[int],
    itemsize: int,
    stored: Callable[[], Array],
    affine: Array | None = None,
    frame_time_ms: float | None = None,
) -> Scan:
    """`axes` names each of the `stored` array's as t, z, y, x or c (colour). `affine` takes (x, y, z) to LPS mm.

    A volume that is one voxel thick is a clip.
    """
    if len(set(axes)) < len(axes) or not {"x", "y"} <= set(axes) <= set(_ORDER):
        raise InputError("its axes are not two or three of space, and one of time. Save one grey volume or clip alone.")
    lengths = dict.fromkeys(_ORDER, 1) | dict(zip(axes, map(int, shape), strict=True))
    frames, size = lengths["t"], [lengths[axis] for axis in "xyz"]
    check_size(frames, size, itemsize * lengths["c"])
    if lengths["c"] not in (1, 3, 4):
        raise InputError(f"it has {lengths['c']} channels. Save the grey one alone.")
    flat = next((axis for axis in (2, 1, 0) if size[axis] == 1), None)
    kept = [axis for axis in range(3) if axis != flat]

    def read() -> Array:
        data = stored().transpose([axes.index(axis) for axis in _ORDER if axis in axes])
        data = data[tuple(slice(None) if axis in axes else None for axis in _ORDER)]
        grey = data[..., 0] if lengths["c"] == 1 else np.stack([luminance(phase) for phase in data])
        return grey if flat is None else grey.squeeze(3 - flat)

    if flat is not None:
        steps = None if affine is None else np.linalg.norm(affine[:3, kept], axis=0)
        picture = tuple(size[axis] for axis in kept)
        return Scan(name, frames, picture, read, pixel_mm=believable_pixel(steps), frame_time_ms=frame_time_ms)
    # Converters write a step of 1 for an axis that they know nothing of, such as a 2D cine's time.
    is_stated = affine is not None and not np.isclose(np.linalg.norm(affine[:3, 2]), 1, rtol=0, atol=1e-6)
    grid = believable_grid(size, affine) if is_stated else None
    return Scan(name, frames, tuple(size), read, grid, frame_time_ms=frame_time_ms, axes=affine)


def check_real(dtype: np.dtype[np.generic]) -> None:
    if dtype.kind not in "buif":
        raise InputError("its values are not real numbers. Save the grey levels, or the echoes' magnitude.")


def plus_frame_time(field: Callable[[str], str | None], frames: int) -> float | None:
    """Of a sequence from the PLUS toolkit, whose header stamps each frame in seconds; 0 if it has only one."""
    first, last = (field(f"Seq_Frame{number:04}_Timestamp") for number in (0, frames - 1))
    if first is None or last is None:
        return None
    return 1000 * (mean_step([float(first), float(last)]) or 0) / max(1, frames - 1)
