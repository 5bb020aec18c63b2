"""The database of templates, and the distance from windows of video to all of them at once."""

from typing import NamedTuple

import cv2
import numpy as np

from planes.compiled import compiled
from planes.geometry import Array
from planes.kdt import systems
from planes.kdt.observations import CANVAS, MARGIN, Observer, crop
from planes.kdt.settings import VideoSettings

_NARROWEST = 1e-20  # a kernel's width when most of a window's frames are one
_TOP_LEVEL = 127  # of a residual, as int8
_LEAST_EXPONENT = -60  # lower ones would give subnormal numbers, which are slow


def _jitters(count: int, rng: np.random.Generator) -> Array:
    """No shift first. A square count tiles the margin evenly; any other is drawn at random, as in the paper."""
    side = round(count**0.5)
    if side * side == count and side % 2:
        steps = np.rint((np.arange(side) - side // 2) * (2 * MARGIN + 1) / side).astype(int)
        return np.array(sorted(((y, x) for y in steps for x in steps), key=lambda shift: np.hypot(*shift)))
    return np.vstack([[0, 0], rng.integers(-MARGIN, MARGIN + 1, (count - 1, 2))])


def _turned(clip: Array, degrees: float) -> list[Array]:
    """As it is and turned each way. Neighbouring frames are near copies, so the three share them out."""
    if not degrees:
        return [clip]
    middle = ((CANVAS - 1) / 2,) * 2
    turns = (cv2.getRotationMatrix2D(middle, angle, 1) for angle in (-degrees, 0, degrees))
    shares = clip[: len(clip) // 3 * 3].reshape(-1, 3, CANVAS, CANVAS).swapaxes(0, 1)
    return [
        np.array([cv2.warpAffine(frame, turn, frame.shape, borderMode=cv2.BORDER_REFLECT) for frame in frames])
        for turn, frames in zip(turns, shares, strict=True)
    ]


def _gram(centered: Array) -> Array:
    return (centered @ centered.swapaxes(-1, -2)).astype(float)


@compiled(fastmath=True)
def _two_products(rows: Array, pair: Array, out: Array) -> None:
    """``pair @ rows.T`` for a live stream's two new frames, in the type of `out`. BLAS would copy `rows` first."""
    for row in range(len(rows)):
        first = second = out.dtype.type(0)
        for i in range(rows.shape[1]):
            level = out.dtype.type(rows[row, i])
            first += level * pair[0, i]
            second += level * pair[1, i]
        out[0, row], out[1, row] = first, second


class Observed(NamedTuple):
    """Observations of a video, a row each, and how they compare with the templates."""

    values: Array
    with_means: Array  # dot products, float64
    with_residuals: Array  # float32
    beyond_means: Array  # the least over each template's frames of r·(r + 2m) - 2a·r

    def followed_by(self, later: Observed) -> Observed:
        return Observed(*(np.concatenate(pair) for pair in zip(self, later, strict=True)))

    def since(self, row: int) -> Observed:
        return Observed(*(part[row:] for part in self))


class Templates:
    """Every jittered crop of (clips, time, row, column) `canvases`, observed and fitted.

    A template's frame is kept as its mean m plus a residual r, so that the squared distance from an observation a is
    |a - m|² + r·(r + 2m) - 2a·r. The first term is a small difference of large numbers, and is worked out in float64.
    Only the others, which are as small as the residuals, use the float32 that makes a frame fast.
    Each residual is rounded to 255 levels, since a live frame's time goes on reading them all from memory.
    """

    def __init__(self, canvases: Array, observer: Observer, settings: VideoSettings) -> None:
        self._settings, rng = settings, np.random.default_rng(settings.seed)
        copies = [copy for clip in canvases for copy in _turned(clip, settings.turn_deg)]
        self.residuals = np.array(
            [observer(crop(copy, *shift)) for copy in copies for shift in _jitters(settings.crops, rng)]
        )
        self.clips = np.repeat(np.arange(len(canvases)), len(self.residuals) // len(canvases))
        means = self.residuals.mean(1)
        self.residuals -= means[:, None]
        self._short_means, self.means = means, means.astype(float)
        self._flat = self.residuals.reshape(-1, self.residuals.shape[2])
        self._steps = np.maximum(self._flat.max(1), -self._flat.min(1)) / _TOP_LEVEL + _NARROWEST
        self._flat /= self._steps[:, None]
        self._levels = np.rint(self._flat, out=self._flat).astype(np.int8)
        self._flat *= self._steps[:, None]
        self._mean_lengths = (self.means**2).sum(1)
        gram = _gram(self.residuals)
        own_terms = np.einsum("kii->ki", gram) + 2 * np.einsum("ktd,kd->kt", self.residuals, self.means)
        self._own_terms = own_terms.astype(np.float32)

        kernel, self._widths = systems.rbf_kernel(gram)
        weights, _, self._transitions, self.sound = systems.identify(kernel, settings.states)
        self._weights = weights.astype(np.float32)
        self._own = systems.log_determinant(systems.own_products(self._transitions))
        self._scaled_own_terms = (own_terms / self._widths[:, None]).astype(np.float32).ravel()
        self._doubled_scales = np.repeat(2 * self._widths**-0.5, self.residuals.shape[1]).astype(np.float32)

    def compared(self, observations: Array) -> Observed:
        """With every template frame. This is the cost of a frame, paid once however many windows hold it."""
        values = observations.astype(float)
        if len(observations) == 2:
            with_means, with_residuals = np.empty((2, len(self.means))), np.empty((2, len(self._flat)), np.float32)
            _two_products(self._short_means, values, with_means)
            _two_products(self._levels, observations, with_residuals)
            with_residuals *= self._steps
        else:
            with_means, with_residuals = values @ self.means.T, observations @ self._flat.T
        by_frame = with_residuals.reshape(-1, *self._own_terms.shape).transpose(2, 0, 1)
        beyond_means = np.subtract(self._own_terms.T[:, None], 2 * by_frame, order="C").min(0)
        return Observed(values, with_means, with_residuals, beyond_means)

    def distances(self, observed: Observed, starts: Array, length: int) -> Array:
        """(windows, templates), infinite where a window or a template has too few distinct frames."""
        weight, rows = self._settings.dynamics_weight, starts[:, None] + np.arange(length)
        lengths = np.einsum("ij,ij->i", observed.values, observed.values)
        result = np.ones((len(starts), len(self.clips)))
        if weight > 0:
            result *= self._martin(observed, lengths, rows) ** weight
        if weight < 1:
            result *= np.maximum(self._appearance(observed, lengths, rows), 1e-6) ** (1 - weight)
        return result

    def _appearance(self, observed: Observed, lengths: Array, rows: Array) -> Array:
        if self._settings.appearance == "mean-frame":
            mean_lengths = [np.square(observed.values[window].mean(0)).sum() for window in rows]
            return np.c_[mean_lengths] + self._mean_lengths - 2 * observed.with_means[rows].mean(1)
        to_means = lengths[:, None] + self._mean_lengths - 2 * observed.with_means
        return (to_means + observed.beyond_means)[rows].mean(1)

    def _martin(self, observed: Observed, lengths: Array, rows: Array) -> Array:
        """Each side's frames are divided by the root of its own kernel's width."""
        gram = _gram(observed.values - observed.values.mean(0))
        kernel, widths = systems.rbf_kernel(gram[rows[:, :, None], rows[:, None, :]])
        weights, _, transitions, sound = systems.identify(kernel, self._settings.states)
        own = systems.log_determinant(systems.own_products(transitions))
        scaled = observed.with_residuals * self._doubled_scales
        result = np.full((len(rows), len(self.clips)), np.inf)
        for w in np.flatnonzero(sound & (widths > _NARROWEST)):
            part = slice(rows[w, 0], rows[w, -1] + 1)
            to_means = lengths[part, None] / widths[w] + self._mean_lengths / self._widths
            to_means -= 2 * observed.with_means[part] / np.sqrt(widths[w] * self._widths)
            nearest = to_means.min(0)
            exponent = scaled[part] * np.float32(widths[w] ** -0.5)
            exponent -= self._scaled_own_terms
            blocks = exponent.reshape(len(exponent), len(self.clips), -1)
            blocks -= (to_means - nearest).astype(np.float32)[..., None]
            # Far apart, the kernel underflows float32; a factor taken out of a template returns in its logarithm.
            peaks = blocks.max(0).max(1)
            exponent -= np.repeat(peaks, blocks.shape[2])
            np.exp(np.maximum(exponent, _LEAST_EXPONENT, out=exponent), out=exponent)
            mixed = (weights[w].T.astype(np.float32) @ exponent).reshape(-1, *blocks.shape[1:])
            cross = systems.products(transitions[w], mixed.swapaxes(0, 1) @ self._weights, self._transitions)
            overlap = systems.log_determinant(cross) + self._settings.states * (peaks - nearest)
            result[w] = np.where(self.sound, np.maximum(own[w] + self._own - 2 * overlap, 1e-6), np.inf)
        return result
