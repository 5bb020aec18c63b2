"""Smooth random fields."""

import numpy as np
from numpy.typing import ArrayLike

from planes.geometry import Array


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], grain: ArrayLike) -> Array:
    """A float32 Gaussian field of unit variance, whose blobs are about `grain` cells wide on each axis."""
    grains = np.maximum(np.broadcast_to(grain, len(shape)), 0.8)
    knots = [int(n / g) + 3 for n, g in zip(shape, grains, strict=True)]
    field = rng.standard_normal(knots, dtype=np.float32)
    for n, g, count in zip(shape, grains, knots, strict=True):
        offsets = (np.arange(n)[:, None] / g + 1 - np.arange(count)) ** 2
        basis = np.where(offsets < 9, np.exp(-np.minimum(offsets, 9) / 0.8), 0)
        basis /= np.linalg.norm(basis, axis=1, keepdims=True)
        field = np.tensordot(field, basis.astype(np.float32), (0, 1))
    return field
