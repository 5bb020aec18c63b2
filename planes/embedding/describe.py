"""From planes of a volume to local descriptors: reslice, smooth, detect."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from math import gcd

import cv2
import numpy as np

from planes.embedding.settings import Features
from planes.features.l0 import BATCH, l0_smooth
from planes.features.sift import LENGTH as SIFT_LENGTH
from planes.features.sift import sift_descriptors
from planes.features.stip import LENGTH as STIP_LENGTH
from planes.features.stip import stip_descriptors
from planes.geometry import Array, Plane
from planes.support import Support
from planes.volume import Volume

_MEAN_GREY = 0.4  # every volume's gain is set to this, so that one L0 weight suits all
_MASK_PIXELS = 48


@dataclass(frozen=True)
class Descriptors:
    """All the descriptors of a list of planes; `sift_counts` and `stip_counts` say how many each has."""

    sift: Array
    sift_counts: Array
    stip: Array
    stip_counts: Array


def describe_frames(cine: Array, mask: Array, settings: Features) -> tuple[Array, Array]:
    """SIFT and STIP descriptors of one smoothed (row, column, frame) cine."""
    frames = cine.shape[2]
    count = min(frames, settings.sift_frames)
    chosen = cine[..., np.arange(count) * frames // count]
    sift = sift_descriptors(chosen, mask, settings.sift_pixels, settings.sift_contrast)
    sigma, tau = settings.stip_sigma * settings.pixels, settings.stip_tau * frames
    return sift, stip_descriptors(cine, mask, sigma, tau, settings.stip_points)


class Describer:
    """Holds a volume packed for fast reslicing."""

    def __init__(self, volume: Volume, settings: Features, threads: int = 1) -> None:
        self.support, self._settings, self._threads = Support(volume), settings, threads
        self._volume = volume.packed(settings.frames)
        grey = self._volume.data[0, ::4, ::4, ::4]
        lit = grey[grey > self.support.floor]
        self._gain = np.float32(_MEAN_GREY / (lit.mean() if lit.size else 1))

    def __call__(self, planes: Sequence[Plane]) -> Descriptors:
        together = min(BATCH // gcd(BATCH, self._volume.frames), max(4, BATCH // self._volume.frames))
        batches = [planes[start : start + together] for start in range(0, len(planes), together)]
        with ThreadPoolExecutor(self._threads) as pool:
            sift, stip = zip(*(pair for batch in pool.map(self._batch, batches) for pair in batch), strict=True)
        counts = [np.array([len(part) for part in parts]) for parts in (sift, stip)]
        return Descriptors(np.concatenate(sift), counts[0], np.concatenate(stip), counts[1])

    def _batch(self, planes: Sequence[Plane]) -> list[tuple[Array, Array]]:
        settings = self._settings
        cines, masks = zip(*map(self._reslice, planes), strict=True)
        stack = np.concatenate(cines, 2)
        if settings.l0_weight:
            stack = l0_smooth(stack, settings.l0_weight, settings.l0_kappa, settings.l0_beta_max)
        nothing = np.empty((0, SIFT_LENGTH), np.uint8), np.empty((0, STIP_LENGTH), np.uint8)
        return [
            describe_frames(cine, mask, settings) if mask.any() else nothing
            for cine, mask in zip(np.split(stack, len(planes), 2), masks, strict=True)
        ]

    def _reslice(self, plane: Plane) -> tuple[Array, Array]:
        """The cine, mid-grey where nothing was scanned, and where points may lie: the edge is no feature."""
        size, width = self._settings.pixels, plane.size_mm
        assert width is not None
        cine = self._volume.sample(plane.pixels(size, width / size)) * self._gain
        coarse = self.support.contains(plane.pixels(_MASK_PIXELS, width / _MASK_PIXELS)).astype(np.uint8)
        scanned, inner = (
            cv2.resize(cv2.erode(coarse, np.ones((n, n))), (size, size), interpolation=cv2.INTER_NEAREST) > 0
            for n in (3, 5)
        )
        cine[~scanned] = _MEAN_GREY
        return np.minimum(cine, 1, out=cine), inner
