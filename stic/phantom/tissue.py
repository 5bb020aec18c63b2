"""The phantom's tissues, and a voxel canvas to draw them on."""

from collections.abc import Collection, Sequence
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from planes.compiled import compiled
from planes.geometry import Array

Path = Array | Sequence[Any]  # of points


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
SOLID = ANY - {Tissue.BLOOD}


class Canvas:
    """Tissue labels (z, y, x) over a box, drawn on in the box's own units."""

    def __init__(self, low: ArrayLike, high: ArrayLike, step: float) -> None:
        self.low, self.step = np.asarray(low, dtype=float), step
        self.labels = np.zeros(np.ceil((high - self.low) / step).astype(int)[::-1], np.uint8)

    def region(self, center: ArrayLike, reach: ArrayLike) -> tuple[Array, Array, Array, Array]:
        """A view of the labels within `reach` of `center`, and its x, y and z, shaped to broadcast."""
        ends = (np.asarray(center) + np.array([[-1], [1]]) * reach - self.low) / self.step
        start, stop = np.clip(ends + [[0], [2]], 0, self.labels.shape[::-1]).astype(int)
        x, y, z = ((self.low[a] + self.step * np.arange(start[a], stop[a])).astype("f4") for a in range(3))
        view = self.labels[start[2] : stop[2], start[1] : stop[1], start[0] : stop[0]]
        return view, x[None, None], y[None, :, None], z[:, None, None]

    def blob(self, center: ArrayLike, radii: ArrayLike, tissue: Tissue, over: Collection[Tissue] = ANY) -> None:
        """An upright ellipsoid, replacing only the tissues in `over`."""
        view, *axes = self.region(center, radii)
        parts = zip(axes, np.asarray(center), np.broadcast_to(radii, 3), strict=True)
        inside = sum(((axis - c) / r) ** 2 for axis, c, r in parts) < 1
        view[inside & _allowed(over)[view]] = tissue

    def tube(self, path: Path, radius: ArrayLike, tissue: Tissue, over: Collection[Tissue] = ANY) -> None:
        """A round tube along `path`, its corners rounded; `radius` is one number, or one a point."""
        points = (np.asarray(path) - self.low) / self.step
        knots = np.column_stack([points, np.broadcast_to(radius, len(points)) / self.step])
        for _ in range(2):
            cuts = np.stack([0.75 * knots[:-1] + 0.25 * knots[1:], 0.25 * knots[:-1] + 0.75 * knots[1:]], 1)
            knots = np.vstack([knots[0], cuts.reshape(-1, 4)[1:-1], knots[-1]])
        _draw_tube(self.labels, knots, int(tissue), _allowed(over))


def _allowed(tissues: Collection[Tissue]) -> Array:
    table = np.zeros(len(Tissue), bool)
    table[list(tissues)] = True
    return table


@compiled(fastmath=True)
def _draw_tube(labels: Array, knots: Array, tissue: int, allowed: Array) -> None:
    for k in range(len(knots) - 1):
        a, b = knots[k], knots[k + 1]
        dx, dy, dz = b[0] - a[0], b[1] - a[1], b[2] - a[2]
        inverse = 1 / (dx * dx + dy * dy + dz * dz + 1e-9)
        low, high = np.minimum(a, b) - max(a[3], b[3]), np.maximum(a, b) + max(a[3], b[3]) + 1
        for z in range(max(0, int(low[2])), min(labels.shape[0], int(high[2]))):
            for y in range(max(0, int(low[1])), min(labels.shape[1], int(high[1]))):
                for x in range(max(0, int(low[0])), min(labels.shape[2], int(high[0]))):
                    px, py, pz = x - a[0], y - a[1], z - a[2]
                    t = min(1.0, max(0.0, (px * dx + py * dy + pz * dz) * inverse))
                    gap = (px - t * dx) ** 2 + (py - t * dy) ** 2 + (pz - t * dz) ** 2
                    if gap < (a[3] + t * (b[3] - a[3])) ** 2 and allowed[labels[z, y, x]]:
                        labels[z, y, x] = tissue
