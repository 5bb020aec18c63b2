"""From planes of a volume to local descriptors: reslice, smooth, detect."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from math import gcd

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from planes.beat import LEAST_PHASES, beat_of
from planes.candidates import Candidates
from planes.cuts import slab_grid
from planes.embedding.settings import Features
from planes.features.l0 import BATCH, l0_smooth
from planes.features.sift import sift_descriptors
from planes.features.stip import Scales, stip_descriptors
from planes.geometry import Array, Plane
from planes.support import Support
from planes.volume import Volume, evenly_spread

_MEAN_GREY = 0.4  # every volume's gain is set to this, so that one L0 weight suits all
_MASK_PIXELS = 48


@dataclass(frozen=True)
class Descriptors:
    """All the descriptors of a list of planes; `sift_counts` and `stip_counts` say how many each has."""

    sift: Array
    sift_counts: Array
    stip: Array
    stip_counts: Array

    @classmethod
    def joined(cls, parts: Sequence[Descriptors]) -> Descriptors:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


class Describer:
    """A volume packed for fast reslicing, and its candidates. Unless it is `beating`, only its first phase is used."""

    def __init__(self, volume: Volume, settings: Features, threads: int = 1) -> None:
        volume = volume.without_blank_phases()
        self.support, self._settings, self._threads = Support(volume), settings, threads
        self.candidates = Candidates.of(volume, settings.orientations, settings.offsets, self.support)
        self.beating = min(volume.frames, settings.frames) >= LEAST_PHASES
        if self.beating and settings.beat_width:
            beat = beat_of(volume, self.support)
            self.beating = beat is not None
            self.candidates = self.candidates.about(beat, settings.beat_width) if beat else self.candidates
        self._volume = volume.packed(settings.frames if self.beating else 1)
        grey = self._volume.data[0, ::4, ::4, ::4]
        lit = grey[grey > self.support.floor]
        self._gain = np.float32(_MEAN_GREY / (lit.mean() if lit.size else 1))

    def __call__(self, planes: Sequence[Plane]) -> Descriptors:
        return Descriptors.joined(self.map(lambda descriptors: descriptors, planes))

    def map[Value](self, function: Callable[[Descriptors], Value], planes: Sequence[Plane]) -> list[Value]:
        """Of the descriptors of each few planes in turn, which are then dropped: all of them can take gigabytes."""
        together = min(BATCH // gcd(BATCH, self._volume.frames), max(4, BATCH // self._volume.frames))
        batches = [planes[start : start + together] for start in range(0, len(planes), together)]
        with threadpool_limits(1), ThreadPoolExecutor(self._threads) as pool:
            return list(pool.map(lambda batch: function(self._batch(batch)), batches))

    def _batch(self, planes: Sequence[Plane]) -> Descriptors:
        settings = self._settings
        cines, masks = zip(*map(self._reslice, planes), strict=True)
        if settings.l0_weight and any(mask.any() for mask in masks):
            stack = l0_smooth(np.concatenate(cines, 2), settings.l0_weight, settings.l0_kappa, settings.l0_beta_max)
            cines = tuple(np.split(stack, len(planes), 2))
        return Descriptors.joined(list(map(self._detect, cines, masks, strict=True)))

    def _detect(self, cine: Array, mask: Array) -> Descriptors:
        settings, frames, placed = self._settings, cine.shape[2], self.candidates.beat is not None
        chosen = cine[..., evenly_spread(settings.sift_frames, frames)]
        sift = sift_descriptors(chosen, mask, settings.sift_pixels, settings.sift_contrast, placed)
        pixels = settings.pixels
        scales = Scales(settings.stip_sigma * pixels, settings.stip_tau * frames, settings.stip_patch * pixels)
        stip = stip_descriptors(cine, mask, scales, settings.stip_points, placed)
        return Descriptors(sift, np.array([len(sift)]), stip, np.array([len(stip)]))

    def _reslice(self, plane: Plane) -> tuple[Array, Array]:
        """The cine, mid-grey where nothing was scanned, and where points may lie: the edge is no feature."""
        size, width = self._settings.pixels, plane.size_mm
        assert width is not None
        grid = slab_grid(plane, size, width / size)
        cine = self._volume.sample_lattice(grid.affine, grid.size)[:, 0]
        cine *= self._gain
        coarse = self.support.contains(plane.pixels(_MASK_PIXELS, width / _MASK_PIXELS)).astype(np.uint8)
        scanned, inner = (
            cv2.resize(cv2.erode(coarse, np.ones((n, n))), (size, size), interpolation=cv2.INTER_NEAREST) > 0
            for n in (3, 5)
        )
        np.copyto(cine, _MEAN_GREY, where=~scanned)
        return np.moveaxis(np.minimum(cine, 1, out=cine), 0, -1), inner
