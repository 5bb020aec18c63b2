"""A Doppler channel, kept beside a volume's grey one."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from planes.geometry import Array
from planes.grids import Grid, is_within

FlowKind = Literal["colour Doppler", "power Doppler"]
_SAMPLED = 4  # every so many voxels along each axis are enough to tell the commonest value


@dataclass(frozen=True, eq=False)
class Flow:
    """`data` is unsigned (time, z, y, x), as stored, on a grid of its own in the grey volume's frame.

    `zero` is the value of no flow. Where a file does not say, it is the commonest value: most of a chest is still.
    """

    kind: FlowKind
    data: Array = field(repr=False)
    grid: Grid
    zero: int | None = None

    def phase(self, index: int, phases: int) -> Flow:
        """The one nearest to this of the grey volume's `phases`."""
        return replace(self, data=self.data[index * len(self.data) // phases][None])

    def sample(self, points_mm: Array, phases: int) -> Array:
        """(time, ...) shares of the full scale, signed for colour Doppler, and zero outside.

        Each point takes its nearest voxel, since velocities wrap round and cannot be averaged.
        """
        index = self.grid.to_index(points_mm)
        is_inside = is_within(self.grid, index)
        x, y, z = np.moveaxis(np.rint(index * is_inside[..., None]).astype(int), -1, 0)
        values = self.data[:, z, y, x][np.arange(phases) * len(self.data) // phases].astype(np.float32)
        levels = 1 << 8 * self.data.itemsize
        if self.kind == "power Doppler":
            return values / (levels - 1) * is_inside
        zero = self.zero
        if zero is None:
            zero = int(np.bincount(self.data[0, ::_SAMPLED, ::_SAMPLED, ::_SAMPLED].ravel()).argmax())
        half = levels // 2
        return ((values - zero + half) % levels - half) / half * is_inside
