"""The database of templates, and the distance from windows of video to all of them at once."""

import numpy as np

from planes.compiled import compiled
from planes.geometry import Array
from planes.kdt import systems
from planes.kdt.observations import MARGIN, Observer, crop
from planes.kdt.settings import VideoSettings


def _jitters(count: int, rng: np.random.Generator) -> Array:
    """No shift first. A square count tiles the margin evenly; any other is drawn at random, as in the paper."""
    side = round(count**0.5)
    if side * side == count and side % 2:
        steps = np.rint((np.arange(side) - side // 2) * (2 * MARGIN + 1) / side).astype(int)
        return np.array(sorted(((y, x) for y in steps for x in steps), key=lambda shift: np.hypot(*shift)))
    return np.vstack([[0, 0], rng.integers(-MARGIN, MARGIN + 1, (count - 1, 2))])


def _gram(observations: Array) -> Array:
    centered = observations - observations.mean(-2, keepdims=True)
    return (centered @ centered.swapaxes(-1, -2)).astype(float)


@compiled(fastmath=True)
def _two_products(rows: Array, pair: Array) -> Array:
    """``pair @ rows.T`` for a live stream's two new frames, in one pass; BLAS would copy `rows` or read it twice."""
    out = np.empty((2, len(rows)), np.float32)
    for row in range(len(rows)):
        first = second = np.float32(0)
        for i in range(rows.shape[1]):
            first += rows[row, i] * pair[0, i]
            second += rows[row, i] * pair[1, i]
        out[0, row], out[1, row] = first, second
    return out


class Templates:
    """Every jittered crop of (clips, time, row, column) `canvases`, observed and fitted."""

    def __init__(self, canvases: Array, observer: Observer, settings: VideoSettings) -> None:
        self._settings, rng = settings, np.random.default_rng(settings.seed)
        self.observations = np.array(
            [observer(crop(clip, *shift)) for clip in canvases for shift in _jitters(settings.crops, rng)]
        )
        self.clips = np.repeat(np.arange(len(canvases)), settings.crops)
        self._flat = self.observations.reshape(-1, self.observations.shape[2])
        self._lengths = np.einsum("ij,ij->i", self._flat, self._flat, dtype=float)
        self._means = self.observations.mean(1)
        kernel, width = systems.rbf_kernel(_gram(self.observations))
        weights, _, self._transitions, self.sound = systems.identify(kernel, settings.states)
        self._weights = weights.astype(np.float32)
        self._own = systems.log_determinant(systems.own_products(self._transitions))
        self._scales = np.repeat(width**-0.5, self.observations.shape[1])
        self._scaled_lengths = (self._lengths * self._scales**2).astype(np.float32)

    def products(self, observations: Array) -> Array:
        """With every template frame. This is the cost of a frame, paid once however many windows hold it."""
        if len(observations) == 2:
            return _two_products(self._flat, observations)
        return observations @ self._flat.T

    def distances(self, observations: Array, products: Array, starts: Array, length: int) -> Array:
        """(windows, templates), infinite where a window or a template has too few distinct frames."""
        weight = self._settings.dynamics_weight
        rows = starts[:, None] + np.arange(length)
        lengths = np.einsum("ij,ij->i", observations, observations, dtype=float)
        result = np.ones((len(starts), len(self.clips)))
        if weight > 0:
            result *= self._martin(observations, lengths, products, rows) ** weight
        if weight < 1 and self._settings.appearance == "mean-frame":
            means = observations[rows].mean(1)
            gaps = (means**2).sum(1)[:, None] + (self._means**2).sum(1) - 2 * means @ self._means.T
            result *= np.maximum(gaps, 1e-6) ** (1 - weight)
        elif weight < 1:
            gaps = (self._lengths.astype("f4") - 2 * products).reshape(len(products), len(self.clips), -1)
            result *= np.maximum((gaps.min(2) + lengths[:, None])[rows].mean(1), 1e-6) ** (1 - weight)
        return result

    def _martin(self, observations: Array, lengths: Array, products: Array, rows: Array) -> Array:
        gram = _gram(observations)
        kernel, widths = systems.rbf_kernel(gram[rows[:, :, None], rows[:, None, :]])
        weights, _, transitions, sound = systems.identify(kernel, self._settings.states)
        own = systems.log_determinant(systems.own_products(transitions))
        scaled = products * (2 * self._scales).astype(np.float32)
        result = np.full((len(rows), len(self.clips)), np.inf)
        for w in np.flatnonzero(sound & (widths > 1e-20)):
            part = slice(rows[w, 0], rows[w, -1] + 1)
            exponent = scaled[part] * np.float32(widths[w] ** -0.5)
            exponent -= self._scaled_lengths
            exponent -= (lengths[part, None] / widths[w]).astype(np.float32)
            # Far apart, the kernel underflows float32; a factor taken out of a template returns in its logarithm.
            blocks = exponent.reshape(len(exponent), len(self.clips), -1)
            peaks = blocks.max(0).max(1)
            exponent -= np.repeat(peaks, blocks.shape[2])
            np.exp(np.maximum(exponent, -60, out=exponent), out=exponent)
            mixed = (weights[w].T.astype(np.float32) @ exponent).reshape(-1, *blocks.shape[1:])
            cross = systems.products(transitions[w], mixed.swapaxes(0, 1) @ self._weights, self._transitions)
            overlap = systems.log_determinant(cross) + self._settings.states * peaks
            result[w] = np.where(self.sound, np.maximum(own[w] + self._own - 2 * overlap, 1e-6), np.inf)
        return result
