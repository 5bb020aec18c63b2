"""The ventricles' cavities through the beat, and what they measure."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from planes import cubes
from planes.geometry import Array, transform
from planes.grids import AffineGrid
from planes.heart import VENTRICLES, Structure, in_words, span_of
from planes.measure.movement import Jump
from planes.measure.shadow import Shadow
from planes.measure.values import OF_VENTRICLE, PHASES, Values, unmeasured
from planes.support import Support
from planes.volume import Volume

_HARMONICS = 5  # of the beat, which are kept of a volume's curve; the rest is speckle
_FULL = 255
_MOST_UNSCANNED, _MOST_SHADED, _MOST_AT_RIM = 0.03, 0.15, 0.01  # of a cavity
_LEAST_SURE = 0.7  # the mean chance of a cavity's own cells


@dataclass(frozen=True)
class Cavities:
    """`shares` is (phase, cell, ventricle): how much of each cell of the cubic `window` each ventricle fills.

    They are zero in a phase that is not `shown`.
    """

    shares: Array
    window: Array
    shown: Array

    @property
    def _side(self) -> int:
        return round(self.shares.shape[1] ** (1 / 3))

    @cached_property
    def curves_ml(self) -> Array:
        """(phase, ventricle), smoothed round the beat."""
        counted = self.shares[self.shown].sum(1, dtype=float) * (span_of(self.window) / self._side) ** 3 / 1000
        phases = np.arange(len(self.shares))
        filled = [np.interp(phases, phases[self.shown], own, period=len(phases)) for own in counted.T]
        return np.fft.irfft(np.fft.rfft(filled)[:, : _HARMONICS + 1], len(phases)).T

    @cached_property
    def ends(self) -> tuple[int, int]:
        """The phases of end-diastole and end-systole."""
        both = np.where(self.shown, self.curves_ml.sum(1), np.nan)
        return int(np.nanargmax(both)), int(np.nanargmin(both))

    @cached_property
    def _fields(self) -> list[Volume]:
        grid = AffineGrid((self._side,) * 3, self.window @ cubes.from_index(self._side))
        coded = np.rint(_FULL * self.shares).astype(np.uint8).T.copy()
        return [Volume(np.moveaxis(own.reshape(*grid.size, -1), -1, 0), grid) for own in coded]

    def chances(self, phase: int, points_mm: Array) -> Array:
        """With its first argument given, this is `Chances`."""
        chances = np.zeros((*points_mm.shape[:-1], len(Structure)), "f4")
        for part, field in zip(VENTRICLES, self._fields, strict=True):
            chances[..., part] = field.phase(phase).sample(points_mm)[..., 0] / _FULL
        chances[..., Structure.NONE] = 1 - chances.sum(-1)
        return chances

    def names_on(self, grid: AffineGrid, parts: Collection[Structure]) -> Array:
        """The `Structure` in each voxel: (time, z, y, x)."""
        names = np.zeros((len(self.shares), *grid.size[::-1]), np.uint8)
        for part, field in zip(VENTRICLES, self._fields, strict=True):
            if part in parts:
                names[field.resampled(grid).data > _FULL // 2] = part
        return names

    @cached_property
    def cell_centers(self) -> Array:
        return transform(self.window, cubes.lattice(self._side))

    def doubts(self, support: Support, shadow: Shadow, jump: Jump | None) -> dict[Structure, str]:
        """Why a ventricle was not seen whole, for each that was not."""
        outside, shaded = ~support.contains(self.cell_centers), shadow.covers(self.cell_centers)
        past_jump = jump.plane.height(self.cell_centers) > 0 if jump else np.zeros_like(outside)
        at_rim = np.abs(cubes.lattice(self._side)).max(1) > 0.5 - 1 / self._side
        doubts = {}
        for part, own in zip(VENTRICLES, np.moveaxis(self.shares[self.shown], -1, 0), strict=True):
            weights, name = own / (own.sum() + 1), in_words(part)
            of_cell = weights.sum(0)
            if (share := of_cell @ outside) > _MOST_UNSCANNED:
                doubts[part] = f"about {share:.0%} of the {name} lies outside the sweep"
            elif _MOST_UNSCANNED < of_cell @ past_jump < 1 - _MOST_UNSCANNED:
                doubts[part] = f"the picture jumps within the {name}, where the fetus moved"
            elif (share := of_cell @ shaded) > _MOST_SHADED:
                doubts[part] = f"shadow hides about {share:.0%} of the {name}"
            elif (weights * own).sum() < _LEAST_SURE or of_cell @ at_rim > _MOST_AT_RIM:
                doubts[part] = f"the {name}'s wall could not be followed all round"
        return doubts

    def values(self, doubts: dict[Structure, str]) -> Values:
        """The two phases need one ventricle that was seen whole."""
        values: Values = dict(zip(PHASES, self.ends, strict=True))
        if len(doubts) == len(VENTRICLES):
            values = unmeasured(PHASES, "neither ventricle was seen whole")
        for part, curve in zip(VENTRICLES, self.curves_ml[self.shown].T, strict=True):
            if part in doubts:
                values |= unmeasured(OF_VENTRICLE[part], doubts[part])
            else:
                largest, smallest = float(curve.max()), float(curve.min())
                values |= zip(OF_VENTRICLE[part], (largest, smallest, 100 * (1 - smallest / largest)), strict=True)
        return values
