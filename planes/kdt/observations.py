"""What a dynamic texture observes of a video, and the crop that comes first."""

from dataclasses import dataclass

import cv2
import numpy as np

from planes.features.codebook import count_words
from planes.features.hog3d import hog3d
from planes.geometry import Array

SIZE, MARGIN = 64, 5  # the paper's 128-pixel crop and 10-pixel jitter, at its half scale
CANVAS = SIZE + 2 * MARGIN
_GROUP = 10  # frames to a bag of words
_FLOW_BINS = 32


def crop(canvases: Array, down: int = 0, right: int = 0) -> Array:
    return canvases[..., MARGIN + down : MARGIN + down + SIZE, MARGIN + right : MARGIN + right + SIZE]


@dataclass(frozen=True)
class Observer:
    """Turns (time, 64, 64) frames into float32 observations: one of each `span` frames, every `step` frames."""

    kind: str
    words: Array | None = None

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
            assert self.words is not None
            descriptors = hog3d(frames)
            steps, positions, _ = descriptors.shape
            groups = np.repeat(np.arange(steps), positions)
            counts = count_words(descriptors.reshape(steps * positions, -1), groups, steps, self.words)
            return np.lib.stride_tricks.sliding_window_view(counts, _GROUP // 2 - 1, 0).mean(-1)
        if self.kind == "flow":
            return np.array([_flow_histogram(a, b) for a, b in zip(frames, frames[1:], strict=False)], "f4")
        if self.kind == "contrast":
            return np.array([_contrast(frame) for frame in frames])
        return frames.reshape(len(frames), -1).astype(np.float32)


def _contrast(frame: Array) -> Array:
    """Blobs, and thin layers across the beam, each at one length: gain and depth shading are taken out."""
    grey = frame.astype(np.float32)
    small, narrow = (cv2.resize(grey, size, interpolation=cv2.INTER_AREA) for size in ((32, 32), (16, SIZE)))
    blobs = cv2.GaussianBlur(small, (0, 0), 0.6) - cv2.GaussianBlur(small, (0, 0), 2)
    layers = narrow - cv2.GaussianBlur(narrow, (1, 0), 0, sigmaY=1.5)
    return np.concatenate([part.ravel() / np.float32(2**0.5 * np.linalg.norm(part) + 1e-3) for part in (blobs, layers)])


def _flow_histogram(before: Array, after: Array) -> Array:
    """Chaudhry et al. (2009): flow directions, mirrored left to right, weighted by speed."""
    flow = cv2.calcOpticalFlowFarneback(before, after, None, 0.5, 1, 9, 2, 5, 1.1, 0)  # type: ignore[call-overload]
    angles = np.arctan2(flow[..., 1], np.abs(flow[..., 0]))
    counts = np.histogram(angles, _FLOW_BINS, (-np.pi / 2, np.pi / 2), weights=np.hypot(*flow.transpose(2, 0, 1)))[0]
    return counts / (counts.sum() + 1e-9)
