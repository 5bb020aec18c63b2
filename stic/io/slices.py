"""Putting DICOM pictures in their places in a volume and its beat, whether they are frames of one file or files."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from planes.geometry import Array, affine_from, unit
from stic.errors import InputError
from stic.io.scan import Earlier, mean_step

SAME_MM = 0.002
_UNEVEN = 0.1  # of a step, by which a slice may lie off its place


class Clock(NamedTuple):
    """A time for each picture, and the milliseconds in its unit; 0 if it only orders them."""

    times: Array
    unit_ms: float = 0


def irregular(what: str) -> InputError:
    return InputError(f"its pictures do not form one regular volume: {what}. Export it again as Cartesian.")


@dataclass(frozen=True)
class Placed:
    """Each picture's first pixel in mm, and its six direction cosines."""

    positions: Array
    cosines: Array

    @property
    def is_parallel(self) -> bool:
        return bool(np.ptp(self.cosines, axis=0).max() <= 1e-3)

    @property
    def is_spread(self) -> bool:
        """Whether they are at several places, as a 2D cine's frames are not."""
        return bool(np.ptp(self.positions, axis=0).max() > SAME_MM)

    def arranged(self, clocks: Iterable[Clock]) -> tuple[Array, float | None]:
        """Which picture belongs at each (phase, slice), and the milliseconds between phases if known."""
        if not self.is_parallel:
            raise irregular("they are not parallel")
        heights = self.positions @ np.cross(*unit(self.cosines[0].reshape(2, 3)))
        by_height, slices = np.argsort(heights, kind="stable"), np.empty(len(heights), int)
        slices[by_height] = np.cumsum(np.diff(heights[by_height], prepend=heights.min()) > SAME_MM)
        depth = int(slices.max()) + 1
        if depth < 2 or np.ptp(np.bincount(slices)):
            raise irregular("slices are missing or repeated")
        if len(slices) == depth:
            return np.argsort(slices)[None], None
        for times, unit_ms in clocks:
            order = np.lexsort((times, slices)).reshape(depth, -1).T
            if (np.diff(times[order], axis=0) > 0).all():
                return order, unit_ms * (mean_step(times[order[:, 0]]) or 0) or None
        raise irregular("several share one position and time")

    def affine(self, order: Array, pixel_mm: tuple[float, float] | None) -> Array:
        """From a voxel's index to mm. Without a pixel size, the first two axes have unit length."""
        first, last = self.positions[order[0, [0, -1]]]
        step = (last - first) / (order.shape[1] - 1)
        misses = self.positions[order] - first - np.arange(order.shape[1])[:, None] * step
        if not self.is_parallel or np.abs(misses).max() > _UNEVEN * np.linalg.norm(step) + SAME_MM:
            raise irregular("slices are missing or unevenly spaced")
        across, down = unit(self.cosines[0].reshape(2, 3)) * np.c_[pixel_mm or (1, 1)].T
        return affine_from(np.column_stack([across, down, step]), first)


def as_stacked(order: Array) -> Earlier:
    """Up to 0.2.0, such pictures could be read only with --stack: as they came, from the origin."""
    return Earlier(np.eye(4), reversed_slices=bool(order[0, 0] > order[0, -1]))
