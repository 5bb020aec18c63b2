"""The supervised embedding: the paper's Eq. 1 to 3."""

from typing import Self

import numpy as np
from scipy import linalg
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from planes.geometry import Array


def similarity_factor(views: Array, diagnoses: Array | None) -> Array:
    """L such that L Lᵀ is Eq. 1's similarity, from class numbers and (samples, diagnoses) flags."""
    one_hot = np.eye(views.max() + 1)[views]
    if diagnoses is None:
        return one_hot
    return np.hstack([one_hot, (one_hot[:, :, None] * diagnoses[:, None]).reshape(len(views), -1)])


class SemanticCorrelation(BaseEstimator):
    """Maximise tr(Wxᵀ Xᵀ S Y Wy) over whitened projections, with S = L Lᵀ + identity * I.

    L's rank fixes only a few directions; `identity` defines the rest, as the canonical correlations of what
    those leave. Without L this is plain CCA. `ridge` is in units of a feature's mean variance.
    """

    def __init__(self, dimensions: int = 32, ridge: float = 1.0, identity: float = 1e-3) -> None:
        self.dimensions, self.ridge, self.identity = dimensions, ridge, identity

    def fit(self, x: Array, y: Array, factor: Array | None = None) -> Self:
        self.x_mean_, self.y_mean_ = x.mean(0), y.mean(0)
        x, y = x - self.x_mean_, y - self.y_mean_
        cross = self.identity * (x.T @ y).astype(float)
        if factor is not None:
            cross += (x.T @ factor) @ (y.T @ factor).T
        cross /= len(x)
        x_covariance = self._covariance(x)
        solved = linalg.solve(x_covariance, cross, assume_a="pos")
        size = y.shape[1]
        kept = [max(0, size - min(self.dimensions, x.shape[1])), size - 1]
        values, vectors = linalg.eigh(cross.T @ solved, self._covariance(y), subset_by_index=kept)
        vectors = vectors[:, ::-1]
        self.y_weights_ = vectors * np.sign(vectors[np.abs(vectors).argmax(0), np.arange(len(values))])
        x_weights = solved @ self.y_weights_
        self.x_weights_ = x_weights / np.sqrt(np.einsum("ij,ij->j", x_weights, x_covariance @ x_weights) + 1e-300)
        self.strengths_ = np.sqrt(np.maximum(values[::-1], 0))
        return self

    def _covariance(self, centered: Array) -> Array:
        covariance = (centered.T @ centered).astype(float) / len(centered)
        covariance[np.diag_indices_from(covariance)] += self.ridge * (covariance.diagonal().mean() + 1e-12)
        return covariance

    def transform(self, x: Array, y: Array) -> tuple[Array, Array]:
        check_is_fitted(self)
        return (x - self.x_mean_) @ self.x_weights_, (y - self.y_mean_) @ self.y_weights_
