"""Random streams. Each part of a phantom has its own, so that adding or changing one leaves the others as they were."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from planes.geometry import Array
from planes.noise import smooth_noise

Seed = Sequence[int]
_WIDEST = 2  # deviations, at which a draw is cut off
_OMITTED = 0.3  # the chance that a detail is left out, for each unit of spread above lifelike


def stream(seed: Seed, part: str) -> np.random.Generator:
    return np.random.default_rng([*seed, zlib.crc32(part.encode())])


@dataclass(frozen=True)
class Variation:
    """How one part differs from the mean fetus's. A `spread` of 1 is lifelike; more also leaves out details."""

    rng: np.random.Generator
    spread: float

    @property
    def is_exaggerated(self) -> bool:
        return self.spread > 1

    def varied(self, mean: ArrayLike, deviation: ArrayLike) -> Array:
        shape = np.broadcast_shapes(np.shape(mean), np.shape(deviation))
        deviations = np.clip(self.rng.normal(size=shape), -_WIDEST, _WIDEST)
        return np.asarray(mean) + deviations * np.asarray(deviation) * self.spread

    def shifted(self, mean: float, deviation: float) -> float:
        return float(self.varied(mean, deviation))

    def scaled(self, mean: float, share: float) -> float:
        return mean * float(np.exp(self.varied(0, share)))

    def between(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def happens(self, chance: float) -> bool:
        return bool(self.rng.random() < chance)

    def shows(self) -> bool:
        """Whether to draw an optional detail."""
        return not self.happens(_OMITTED * (self.spread - 1))

    def noise(self, shape: tuple[int, ...], grain: float) -> Array:
        return smooth_noise(self.rng, shape, grain)
