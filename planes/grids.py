"""Where a volume's voxels lie. Indices are (x, y, z), fastest axis first; zero is a voxel's centre."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from planes.geometry import Array, affine_from, transform

_FLATTEST_CELL = 1e-3  # a cell's volume over the product of its edges


@dataclass(frozen=True, eq=False)
class AffineGrid:
    """A Cartesian grid: `affine` maps a voxel index to millimetres."""

    size: tuple[int, int, int]
    affine: Array

    def __post_init__(self) -> None:
        if self.affine.shape != (4, 4) or not np.isfinite(self.affine).all():
            raise ValueError("the affine must be a finite 4 x 4 matrix")
        if abs(np.linalg.det(self.affine[:3, :3])) <= _FLATTEST_CELL * self.spacing_mm.prod():
            raise ValueError("the voxel axes must span three dimensions")

    @classmethod
    def from_spacing(
        cls, size: tuple[int, int, int], spacing_mm: ArrayLike, origin_mm: ArrayLike = (0, 0, 0)
    ) -> AffineGrid:
        return cls(size, affine_from(np.eye(3) * np.asarray(spacing_mm, dtype=float), origin_mm))

    @property
    def spacing_mm(self) -> Array:
        return np.linalg.norm(self.affine[:3, :3], axis=0)

    def with_slices_reversed(self) -> AffineGrid:
        """The same voxels in the same places, counted from the last slice."""
        return AffineGrid(self.size, self.affine @ affine_from(np.diag([1, 1, -1]), [0, 0, self.size[2] - 1]))

    @property
    def sweep_axis(self) -> Array:
        """The unit normal of the slices."""
        normal = np.cross(self.affine[:3, 0], self.affine[:3, 1])
        return normal / np.linalg.norm(normal)

    @property
    def bounds_mm(self) -> Array:
        """(2, 3): the lowest and highest coordinates of any voxel."""
        corners = self.to_mm(np.array(list(product(*((0, n - 1) for n in self.size)))))
        return np.array([corners.min(0), corners.max(0)])

    def to_mm(self, index: ArrayLike) -> Array:
        return transform(self.affine, index)

    def to_index(self, points_mm: ArrayLike) -> Array:
        return transform(np.linalg.inv(self.affine), points_mm)


@dataclass(frozen=True, eq=False)
class SectorGrid:
    """A fan of beams, rocked about an axis: the index is (sample along a beam, beam, plane).

    Sample i lies ``first_radius_mm + i * step_mm`` from the fan's apex, the origin. Angles are radians
    from the z axis, which points into the body, and each table is strictly monotonic. The fan spreads
    along x and rocks about a line parallel to x at ``z = pivot_mm``, a positive angle going towards -y.
    """

    samples: int
    first_radius_mm: float
    step_mm: float
    pivot_mm: float
    beam_angles: Array
    sweep_angles: Array

    def __post_init__(self) -> None:
        for angles in (self.beam_angles, self.sweep_angles):
            steps = np.diff(angles)
            if not (len(steps) and ((steps > 0).all() or (steps < 0).all())):
                raise ValueError("an angle table must rise or fall throughout")

    @property
    def size(self) -> tuple[int, int, int]:
        return self.samples, len(self.beam_angles), len(self.sweep_angles)

    @property
    def middle_steps_mm(self) -> Array:
        """As columns, the steps between samples, beams and planes at the middle of the sector."""
        middle = (np.array(self.size) - 1) / 2
        return (self.to_mm(middle + np.eye(3) / 2) - self.to_mm(middle - np.eye(3) / 2)).T

    @property
    def spacing_mm(self) -> Array:
        return np.linalg.norm(self.middle_steps_mm, axis=0)

    @property
    def sweep_axis(self) -> Array:
        """The unit normal of the middle plane."""
        angle = (self.sweep_angles[0] + self.sweep_angles[-1]) / 2
        return np.array([0.0, -np.cos(angle), -np.sin(angle)])

    @property
    def bounds_mm(self) -> Array:
        """(2, 3): the lowest and highest coordinates of the sector."""
        index = np.stack(np.meshgrid(*(np.linspace(0, n - 1, 17) for n in self.size)), -1)
        points = self.to_mm(index.reshape(-1, 3))
        return np.array([points.min(0), points.max(0)])

    def to_mm(self, index: ArrayLike) -> Array:
        return self.positions(*np.moveaxis(np.asarray(index, dtype=float), -1, 0))

    def positions(self, i: Array, j: Array, k: Array) -> Array:
        """`to_mm` for sample, beam and plane indices that broadcast together."""
        radius = self.first_radius_mm + i * self.step_mm
        beam = np.interp(j, np.arange(self.size[1]), self.beam_angles)
        sweep = np.interp(k, np.arange(self.size[2]), self.sweep_angles)
        arm = radius * np.cos(beam) - self.pivot_mm
        parts = radius * np.sin(beam), -arm * np.sin(sweep), self.pivot_mm + arm * np.cos(sweep)
        return np.stack(np.broadcast_arrays(*parts), -1)

    def to_index(self, points_mm: ArrayLike) -> Array:
        x, y, z = np.moveaxis(np.asarray(points_mm, dtype=float), -1, 0)
        below = z - self.pivot_mm
        depth = self.pivot_mm + np.sqrt(y * y + below * below)
        sample = (np.sqrt(x * x + depth * depth) - self.first_radius_mm) / self.step_mm
        beam = _position_in(self.beam_angles, np.arctan2(x, depth))
        return np.stack([sample, beam, _position_in(self.sweep_angles, np.arctan2(-y, below))], -1)


def _position_in(table: Array, angles: Array) -> Array:
    """Fractional positions in a monotonic table; -1 outside it."""
    order = np.argsort(table)
    return np.interp(angles, table[order], order, left=-1, right=-1)


type Grid = AffineGrid | SectorGrid


def is_within(grid: Grid, index: Array) -> Array:
    """Whether each of (..., 3) indices is nearest to one of the grid's own voxels."""
    return ((index > -0.5) & (index < np.array(grid.size) - 0.5)).all(-1)
