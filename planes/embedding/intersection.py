"""The histogram intersection kernel, and its SVM's decision without the support vectors."""

from dataclasses import dataclass

import numpy as np

from planes.compiled import compiled
from planes.geometry import Array


@compiled(fastmath=True)
def intersection_kernel(samples: Array) -> Array:
    """Σ min(a, b) between all rows. Signed values are fine: a shift adds a constant, which an SVM ignores."""
    count = len(samples)
    kernel = np.empty((count, count))
    for start in range(0, count, 16):  # a few rows stay in cache while the others stream past
        for j in range(start, count):
            for i in range(start, min(start + 16, j + 1)):
                total = samples.dtype.type(0)
                for d in range(samples.shape[1]):
                    total += min(samples[i, d], samples[j, d])
                kernel[i, j] = kernel[j, i] = total
    return kernel


@dataclass(frozen=True)
class PiecewiseDecision:
    """A sum of one piecewise-linear function a dimension, which equals the SVM (Maji, Berg and Malik, 2008).

    Dimension d has the `knots` and `values` from ``starts[d]`` to ``starts[d + 1]``.
    """

    starts: Array
    knots: Array
    values: Array

    @classmethod
    def of(cls, vectors: Array, coefficients: Array, intercept: float) -> PiecewiseDecision:
        knots, values = [], []
        for column in vectors.T:
            at, which = np.unique(column.astype(float), return_inverse=True)
            weights = np.bincount(which, coefficients)
            # The coefficients sum to zero, so the function is level beyond both ends.
            values.append(np.cumsum(weights * at) - at * np.cumsum(weights) + intercept / vectors.shape[1])
            knots.append(at)
        return cls(np.cumsum([0, *map(len, knots)]), np.concatenate(knots), np.concatenate(values))

    def __call__(self, samples: Array) -> Array:
        total = np.zeros(len(samples))
        for column, start, stop in zip(samples.T, self.starts[:-1], self.starts[1:], strict=True):
            total += np.interp(column, self.knots[start:stop], self.values[start:stop])
        return total
