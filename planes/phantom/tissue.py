"""The phantom's tissues, and a voxel canvas to draw them on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from planes.compiled import compiled
from planes.geometry import Array, Plane
from planes.heart import Structure

Path = Array | Sequence[Any]  # of points
Names = Structure | Sequence[Structure]
_KEEP = -1


class Tissue(IntEnum):
    FLUID = 0
    BLOOD = 1
    MATERNAL = 2
    SKIN = 3
    MUSCLE = 4
    BONE = 5
    CARTILAGE = 6
    LUNG = 7
    THYMUS = 8
    MEDIASTINUM = 9
    DIAPHRAGM = 10
    LIVER = 11
    BOWEL = 12
    KIDNEY = 13
    MYOCARDIUM = 14
    SEPTUM = 15
    LINING = 16
    PERICARDIUM = 17
    VALVE = 18
    VESSEL_WALL = 19
    PAPILLARY = 20
    FASCIA = 21


SOFT = frozenset(Tissue(t) for t in range(Tissue.LUNG, Tissue.MYOCARDIUM))
ANY = frozenset(Tissue)


@dataclass(frozen=True)
class Region:
    """Views of a box of the canvas, and its x, y and z `axes`, shaped to broadcast."""

    tissues: Array
    structures: Array
    axes: tuple[Array, Array, Array]
    step: float

    def coordinates(self, affine: Array) -> list[Array]:
        """Each voxel's x, y and z in another frame, as float32."""
        x, y, z = self.axes
        return [row[0] * x + row[1] * y + row[3] + row[2] * z for row in affine[:3].astype("f4")]

    def points(self, mask: Array) -> Array:
        indices = np.nonzero(mask)[::-1]
        return np.column_stack([axis.ravel()[index] for axis, index in zip(self.axes, indices, strict=True)])


class Canvas:
    """A `Tissue` and a `Structure` for each voxel (z, y, x) of a box, drawn on in the box's own units."""

    def __init__(self, low: ArrayLike, high: ArrayLike, step: float) -> None:
        self.low, self.step = np.asarray(low, dtype=float), step
        shape = np.ceil((high - self.low) / step).astype(int)[::-1]
        self.tissues, self.structures = np.zeros(shape, np.uint8), np.zeros(shape, np.uint8)

    @property
    def whole(self) -> Region:
        return self.region(self.low, np.inf)

    def region(self, center: ArrayLike, reach: ArrayLike) -> Region:
        ends = (np.asarray(center) + np.array([[-1], [1]]) * reach - self.low) / self.step
        start, stop = np.clip(ends + [[0], [2]], 0, self.tissues.shape[::-1]).astype(int)
        x, y, z = ((self.low[a] + self.step * np.arange(start[a], stop[a])).astype("f4") for a in range(3))
        box = tuple(map(slice, start[::-1], stop[::-1], strict=True))
        axes = x[None, None], y[None, :, None], z[:, None, None]
        return Region(self.tissues[box], self.structures[box], axes, self.step)

    def structures_at(self, points: Array) -> Array:
        """Of (..., 3) points; past the box, that of its nearest voxel."""
        index = np.clip(np.rint((points - self.low) / self.step), 0, np.array(self.tissues.shape[::-1]) - 1)
        x, y, z = np.moveaxis(index.astype(int), -1, 0)
        return self.structures[z, y, x]

    def blob(
        self,
        center: ArrayLike,
        radii: ArrayLike,
        tissue: Tissue,
        over: Collection[Tissue] = ANY,
        structure: Structure = Structure.NONE,
    ) -> None:
        """An upright ellipsoid, replacing only the tissues in `over`."""
        region = self.region(center, radii)
        parts = zip(region.axes, np.asarray(center), np.broadcast_to(radii, 3), strict=True)
        inside = (sum(((axis - c) / r) ** 2 for axis, c, r in parts) < 1) & _allowed(over)[region.tissues]
        region.tissues[inside], region.structures[inside] = tissue, structure

    def tube(
        self,
        path: Path,
        radius: ArrayLike,
        tissue: Tissue,
        over: Collection[Tissue] = ANY,
        structure: Names | None = Structure.NONE,
        between: tuple[float, float] = (0, np.inf),
    ) -> None:
        """A round tube along `path`, its corners rounded; `radius` is one number, or one a point.

        `structure` names it, or each stretch between two points; with None, its voxels keep their names. They
        also do where they already had this tissue, as where a vessel opens into a chamber. Only the part
        `between` two of the points, by their numbers, is drawn.
        """
        points = (np.asarray(path) - self.low) / self.step
        radii = np.broadcast_to(radius, len(points)) / self.step
        knots = _rounded(np.column_stack([points, radii, np.arange(len(points))]))
        knots = knots[(knots[:, 4] >= between[0]) & (knots[:, 4] <= between[1])]
        stretches = ((knots[:-1, 4] + knots[1:, 4]) / 2).astype(int)
        names = np.broadcast_to(_KEEP if structure is None else structure, len(points) - 1)[stretches]
        _draw_tube(self.tissues, self.structures, knots, int(tissue), _allowed(over), names)


def _rounded(knots: Array) -> Array:
    """Chaikin's corner cutting, twice, on rows of any length."""
    for _ in range(2):
        cuts = np.stack([0.75 * knots[:-1] + 0.25 * knots[1:], 0.25 * knots[:-1] + 0.75 * knots[1:]], 1)
        knots = np.vstack([knots[0], cuts.reshape(-1, knots.shape[1])[1:-1], knots[-1]])
    return knots


def middle_line(path: Path) -> Array:
    """Closely spaced points along the middle of the tube along `path`."""
    knots = _rounded(np.asarray(path, float))
    return np.linspace(knots[:-1], knots[1:], 16, axis=1).reshape(-1, 3)


def nearest_on(path: Path, point: ArrayLike) -> Array:
    line = middle_line(path)
    return line[np.linalg.norm(line - np.asarray(point), axis=1).argmin()]


def crossing(line: Array, plane: Plane) -> Array:
    """The point of a line that is nearest a plane."""
    return line[np.abs(plane.height(line)).argmin()]


def _allowed(tissues: Collection[Tissue]) -> Array:
    table = np.zeros(len(Tissue), bool)
    table[list(tissues)] = True
    return table


@compiled(fastmath=True)
def _draw_tube(tissues: Array, structures: Array, knots: Array, tissue: int, allowed: Array, names: Array) -> None:
    """A row of `knots` starts with x, y, z and radius, in voxels. Each straight piece has round ends."""
    for k in range(len(knots) - 1):
        a, b = knots[k], knots[k + 1]
        dx, dy, dz = b[0] - a[0], b[1] - a[1], b[2] - a[2]
        inverse = 1 / (dx * dx + dy * dy + dz * dz + 1e-9)
        low, high = np.minimum(a, b) - max(a[3], b[3]), np.maximum(a, b) + max(a[3], b[3]) + 1
        for z in range(max(0, int(low[2])), min(tissues.shape[0], int(high[2]))):
            for y in range(max(0, int(low[1])), min(tissues.shape[1], int(high[1]))):
                for x in range(max(0, int(low[0])), min(tissues.shape[2], int(high[0]))):
                    px, py, pz = x - a[0], y - a[1], z - a[2]
                    t = min(1.0, max(0.0, (px * dx + py * dy + pz * dz) * inverse))
                    gap = (px - t * dx) ** 2 + (py - t * dy) ** 2 + (pz - t * dz) ** 2
                    if gap >= (a[3] + t * (b[3] - a[3])) ** 2:
                        continue
                    if not allowed[tissues[z, y, x]] and tissues[z, y, x] != tissue:
                        continue
                    if names[k] != _KEEP:
                        if tissues[z, y, x] != tissue:
                            structures[z, y, x] = 0
                        # The next piece names this one's round end, so that two stretches meet in a flat face.
                        if structures[z, y, x] == 0 and (t < 1 or k == len(names) - 1):
                            structures[z, y, x] = names[k]
                    tissues[z, y, x] = tissue
