"""The mathematics that single models and the sliding window share. Leading axes are batches."""

import numpy as np

from planes.compiled import compiled
from planes.geometry import Array

TERMS = 20  # of the observability sums, which diverge for an unstable fit if taken to infinity
_FLATTEST = 1e-9  # a component this much weaker than the first is rounding error


class NoSignal(ValueError):
    """Too few distinct frames to fit the states."""


def squared_distances(gram: Array) -> Array:
    lengths = np.einsum("...ii->...i", gram)
    return np.maximum(lengths[..., :, None] + lengths[..., None, :] - 2 * gram, 0)


def rbf_kernel(gram: Array) -> tuple[Array, Array]:
    """The kernel matrix, and its squared width: the median squared distance, the diagonal included."""
    distances = squared_distances(gram)
    width = np.maximum(np.median(distances, axis=(-2, -1)), 1e-30)
    return np.exp(-distances / width[..., None, None]), width


def identify(kernel: Array, states: int) -> tuple[Array, Array, Array, Array]:
    """Kernel PCA, then least squares: weights (time, state), states (time, state), transition, and soundness."""
    centered = kernel - kernel.mean(-1, keepdims=True)
    centered -= centered.mean(-2, keepdims=True)
    values, vectors = np.linalg.eigh(centered)
    values, vectors = values[..., : -states - 1 : -1], vectors[..., : -states - 1 : -1]
    sound = values[..., -1] > _FLATTEST * np.maximum(values[..., 0], 1e-6)
    vectors = vectors * np.where(vectors[..., :1, :] < 0, -1, 1)
    roots = np.sqrt(np.where(sound[..., None], values, 1))[..., None, :]
    path = vectors * roots
    transition = (np.linalg.pinv(path[..., :-1, :]) @ path[..., 1:, :]).swapaxes(-1, -2)
    return vectors / roots, path, np.ascontiguousarray(transition), sound


@compiled(fastmath=True)
def observability_products(left: Array, inner: Array, right: Array, terms: int) -> Array:
    """Σ (Aⁿ)ᵀ M Bⁿ over n < terms. Each argument is (row, column, pair), so pairs share vector instructions."""
    rows, columns, pairs = inner.shape
    total, half = inner.copy(), np.empty_like(inner)
    for _ in range(terms - 1):
        half[:] = 0
        for i in range(rows):
            for k in range(columns):
                for j in range(columns):
                    for p in range(pairs):
                        half[i, j, p] += total[i, k, p] * right[k, j, p]
        total = inner.copy()
        for i in range(rows):
            for k in range(rows):
                for j in range(columns):
                    for p in range(pairs):
                        total[i, j, p] += left[k, i, p] * half[k, j, p]
    return total


def products(left: Array, inner: Array, right: Array, terms: int = TERMS) -> Array:
    """`observability_products` for (pairs, row, column) arrays; a lone matrix serves every pair."""
    left, inner, right = (
        np.array(np.moveaxis(np.broadcast_to(m, (len(inner), *m.shape[-2:])), 0, -1), float, order="C")
        for m in (left, inner, right)
    )
    return np.moveaxis(observability_products(left, inner, right, terms), -1, 0)


def own_products(transitions: Array, terms: int = TERMS) -> Array:
    return products(transitions, np.broadcast_to(np.eye(transitions.shape[-1]), transitions.shape), transitions, terms)


def log_determinant(matrices: Array) -> Array:
    return np.linalg.slogdet(matrices).logabsdet
