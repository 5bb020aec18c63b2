"""From tissue labels along beams to grey levels. Arrays are (plane, beam, sample)."""

import numpy as np
from scipy.ndimage import gaussian_filter

from planes.geometry import Array
from planes.noise import smooth_noise
from planes.phantom.styles import Look
from planes.phantom.tissue import Tissue

_LAYERED = (Tissue.MATERNAL, Tissue.SKIN, Tissue.MUSCLE, Tissue.FASCIA, Tissue.BOWEL, Tissue.MEDIASTINUM)
Box = tuple[slice, ...]
EVERYTHING: Box = (slice(None),) * 3


class Scanner:
    """What stays the same through a heartbeat: shadows, clutter, texture and gain.

    `labels` is the scene at rest, and `steps_mm` the distance between planes, beams and samples.
    """

    def __init__(self, rng: np.random.Generator, look: Look, labels: Array, steps_mm: Array) -> None:
        self._look, shape = look, labels.shape
        self._blur = look.blur / steps_mm
        loss = np.cumsum(look.attenuation[labels], 2) * np.float32(steps_mm[2])
        loss = gaussian_filter(look.deepest * np.tanh(loss / look.deepest), (*(1.3 * self._blur[:2]), 0), truncate=2.5)
        cast = np.maximum(smooth_noise(rng, shape[:2], rng.uniform(4, 14) / steps_mm[:2]) - 0.3, 0)
        level = look.mottle * smooth_noise(rng, shape, rng.uniform(1.5, 4) / steps_mm * [1, 1, 0.6])
        level *= np.where(np.isin(labels, _LAYERED), np.float32(1.7), np.float32(0.8))
        level += look.mottle * smooth_noise(rng, shape, 18 / steps_mm) - loss - look.shade * cast[..., None]
        level -= np.median(level[::4, ::4, ::4])
        self._gain = np.exp(level * np.float32(np.log(10) / 20))

        haze = look.haze + 3.5 * smooth_noise(rng, shape, np.array([9, 7, 4]) / steps_mm)
        self._clutter = np.exp(haze * np.float32(np.log(10) / 20)) * np.sqrt(self._gain)
        delay = 1 + int(rng.uniform(2, 9) / steps_mm[2])
        self._clutter[..., delay:] += look.reverberation * self._echoes(labels, EVERYTHING)[..., :-delay]
        self._speckle = [self._draw_speckle(rng, shape) for _ in range(2)]

    def _draw_speckle(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        """Rayleigh speckle in dB, as coarse as the beam is wide."""
        real, imaginary = (smooth_noise(rng, shape, 2.0 * self._blur) for _ in range(2))
        return np.float32(10 * self._look.speckle) * np.log10((real**2 + imaginary**2) / 1.4 + 0.06)

    def _echoes(self, labels: Array, box: Box) -> Array:
        echo = self._look.echo[labels]
        # A step along the beam is a surface that faces it; a wall parallel to the beam returns none.
        echo[..., 1:] += np.float32(self._look.specular) * np.minimum(np.abs(np.diff(echo, axis=2)), 2)
        # Blurring a root of the amplitude keeps blood dark beside bright walls, as scanners' filters do.
        return gaussian_filter(np.sqrt(echo * self._gain[box]), self._blur, truncate=2.5) ** 2

    def image(self, labels: Array, box: Box = EVERYTHING, stir: Array | float = 0.0) -> Array:
        """Float grey levels for the labels of `box`. `stir`, in radians, renews moving tissue's speckle."""
        look = self._look
        level = 20 * np.log10(self._echoes(labels, box) + self._clutter[box])
        angle = np.asarray(stir, "f4")
        level += np.cos(angle) * self._speckle[0][box] + np.sin(angle) * self._speckle[1][box]
        grey = np.clip(level / look.dynamic_range + look.midtone ** (1 / look.gamma), 1e-4, 1)
        return 255 * grey ** np.float32(look.gamma)
