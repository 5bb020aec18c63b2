"""What a dynamic texture observes of a video, and the crop that comes first."""

from dataclasses import dataclass
from functools import cache
from math import isqrt

import cv2
import numpy as np

from planes.features.codebook import count_words
from planes.features.hog3d import hog3d
from planes.geometry import Array
from planes.kdt.settings import VideoSettings

SIZE, MARGIN = 64, 5  # the paper's 128-pixel crop and 10-pixel jitter, at its half scale
CANVAS = SIZE + 2 * MARGIN
_GROUP = 10  # frames to a bag of words
_FLOW_BINS = 32


def crop(canvases: Array, down: int = 0, right: int = 0) -> Array:
    return canvases[..., MARGIN + down : MARGIN + down + SIZE, MARGIN + right : MARGIN + right + SIZE]


@dataclass(frozen=True)
class Observer:
    """Turns (time, 64, 64) frames into float32 observations: one of each `span` frames, every `step` frames."""

    settings: VideoSettings
    words: Array | None = None

    @property
    def kind(self) -> str:
        return self.settings.observation

    @property
    def span(self) -> int:
        return {"words": _GROUP, "flow": 2}.get(self.kind, 1)

    @property
    def step(self) -> int:
        return 2 if self.kind == "words" else 1

    def count(self, frames: int) -> int:
        return max(0, (frames - self.span) // self.step + 1)

    def __call__(self, frames: Array) -> Array:
        if self.kind == "words":
            return self._bags(frames)
        if self.kind == "flow":
            return np.array([_flow_histogram(a, b) for a, b in zip(frames, frames[1:], strict=False)], "f4")
        if self.kind == "contrast":
            return np.array([_contrast(frame, self.settings.focus) for frame in frames])
        return frames.reshape(len(frames), -1).astype(np.float32)

    def _bags(self, frames: Array) -> Array:
        assert self.words is not None
        descriptors, across = hog3d(frames), self.settings.regions
        steps, positions, _ = descriptors.shape
        bands = np.arange(isqrt(positions)) * across // isqrt(positions)
        groups = np.add.outer(np.arange(steps) * across**2, np.add.outer(bands * across, bands)).ravel()
        counts = count_words(descriptors.reshape(steps * positions, -1), groups, steps * across**2, self.words)
        shares = np.lib.stride_tricks.sliding_window_view(counts.reshape(steps, -1), _GROUP // 2 - 1, 0).mean(-1)
        return shares ** np.float32(self.settings.power)


@cache
def _weights(shape: tuple[int, int], focus: float) -> Array:
    """A sonographer holds the target in the middle. What lies round it is alike from place to place."""
    return np.outer(*(np.exp(-focus * np.linspace(-1, 1, side) ** 2) for side in shape)).astype(np.float32)


def _contrast(frame: Array, focus: float) -> Array:
    """Blobs, and thin layers across the beam, each at one length: gain and depth shading are taken out."""
    grey = frame.astype(np.float32)
    small, narrow = (cv2.resize(grey, size, interpolation=cv2.INTER_AREA) for size in ((32, 32), (16, SIZE)))
    blobs = cv2.GaussianBlur(small, (0, 0), 0.6) - cv2.GaussianBlur(small, (0, 0), 2)
    layers = narrow - cv2.GaussianBlur(narrow, (1, 0), 0, sigmaY=1.5)
    parts = [(part * _weights(part.shape, focus)).ravel() for part in (blobs, layers)]
    return np.concatenate([part / np.float32(2**0.5 * np.linalg.norm(part) + 1e-3) for part in parts])


def _flow_histogram(before: Array, after: Array) -> Array:
    """Chaudhry et al. (2009): flow directions, mirrored left to right, weighted by speed."""
    flow = cv2.calcOpticalFlowFarneback(before, after, None, 0.5, 1, 9, 2, 5, 1.1, 0)  # type: ignore[call-overload]
    angles = np.arctan2(flow[..., 1], np.abs(flow[..., 0]))
    counts = np.histogram(angles, _FLOW_BINS, (-np.pi / 2, np.pi / 2), weights=np.hypot(*flow.transpose(2, 0, 1)))[0]
    return counts / (counts.sum() + 1e-9)
