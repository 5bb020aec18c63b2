"""Linear and kernel dynamic textures, and the Martin distance between two of them."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from planes.geometry import Array
from planes.kdt import systems


class DynamicTexture(BaseEstimator):
    """A linear dynamical system (Doretto et al., 2003), fitted to (time, ...) observations.

    After `fit`: `states_` is (time, state), `transition_` takes one state to the next, and `weights_`
    combines the observations into principal components.
    """

    def __init__(self, states: int = 5) -> None:
        self.states = states

    def fit(self, frames: ArrayLike) -> Self:
        data = np.asarray(frames, dtype=float)
        if not np.isfinite(data).all() or self.states < 1:
            raise ValueError("the observations must be finite, and there must be at least one state")
        if len(data) < self.states + 2:
            raise systems.NoSignal(f"no signal: {self.states} states need at least {self.states + 2} frames")
        self.shape_, self.observations_ = data.shape[1:], data.reshape(len(data), -1)
        centered = self.observations_ - self.observations_.mean(0)
        kernel = self._kernel(centered @ centered.T)
        self.weights_, self.states_, self.transition_, sound = systems.identify(kernel, self.states)
        if not sound:
            raise systems.NoSignal("no signal: too few distinct frames; give moving video or fewer states")
        return self

    def _kernel(self, gram: Array) -> Array:
        return gram

    def _between(self, other: Self) -> Array:
        """The kernel between this model's observations and another's."""
        return self.observations_ @ other.observations_.T

    def _observe(self, states: Array) -> Array:
        return self.observations_.mean(0) + states @ self.weights_.T @ self.observations_

    def reconstruct(self) -> Array:
        """The training frames as the model's states show them."""
        check_is_fitted(self)
        return self._observe(self.states_).reshape(-1, *self.shape_)

    def synthesize(self, frames: int, seed: int = 0, noise: float = 1.0) -> Array:
        """New frames: the system run from its first state, driven by `noise` times its fitted residuals."""
        check_is_fitted(self)
        residuals = self.states_[1:] - self.states_[:-1] @ self.transition_.T
        pushes = np.random.default_rng(seed).normal(size=(frames, len(residuals))) @ residuals
        damped = self.transition_ / max(1, np.abs(np.linalg.eigvals(self.transition_)).max())
        path = [self.states_[0]]
        for push in pushes[1:] * noise / np.sqrt(len(residuals)):
            path.append(damped @ path[-1] + push)
        return self._observe(np.array(path)).reshape(-1, *self.shape_)


class KernelDynamicTexture(DynamicTexture):
    """The same with kernel PCA (Chan and Vasconcelos, 2007): an RBF kernel of squared width `width_`."""

    def _kernel(self, gram: Array) -> Array:
        kernel, self.width_ = systems.rbf_kernel(gram)
        if self.width_ <= 1e-12 * gram.trace():
            raise systems.NoSignal("no signal: most frames are the same; give moving video")
        return kernel

    def _between(self, other: Self) -> Array:
        a, b = (model.observations_ / np.sqrt(model.width_) for model in (self, other))
        return np.exp(-np.maximum((a**2).sum(1)[:, None] + (b**2).sum(1) - 2 * a @ b.T, 0))

    def _observe(self, states: Array) -> Array:
        """Pre-images, by the fixed-point iteration of Mika et al. (1999)."""
        data = self.observations_
        shares = states @ self.weights_.T + 1 / len(data)
        frames = data[shares.argmax(1)]
        for _ in range(10):
            distances = (frames**2).sum(1)[:, None] + (data**2).sum(1) - 2 * frames @ data.T
            pull = np.maximum(shares, 0) * np.exp(-distances / self.width_) + 1e-300
            frames = pull @ data / pull.sum(1, keepdims=True)
        return frames


def martin_distance(a: DynamicTexture, b: DynamicTexture, terms: int = systems.TERMS) -> float:
    """The squared Martin distance, -Σ log cos² of the angles between the observability subspaces."""
    check_is_fitted(a)
    check_is_fitted(b)
    if type(a) is not type(b) or a.shape_ != b.shape_:
        raise ValueError("the two models must be of one kind, and fitted to frames of one size")
    inner = a.weights_.T @ a._between(b) @ b.weights_
    cross = systems.products(a.transition_, inner[None], b.transition_, terms)[0]
    root_a, root_b = (np.linalg.cholesky(systems.own_products(m.transition_[None], terms)[0]) for m in (a, b))
    cosines = np.linalg.svd(np.linalg.solve(root_b, np.linalg.solve(root_a, cross).T), compute_uv=False)
    return float(abs(2 * np.log(np.clip(cosines, 1e-300, 1)).sum()))
