"""The passes of a probe over each view, from what the classifier makes of each frame."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import batched

import numpy as np
from scipy import ndimage

from planes.geometry import Array
from planes.heart import Structure
from planes.stills.classifier import StillClassifier
from planes.views import VIEWS

_BLOCK = 32  # frames that share a sector; it changes with the depth and the zoom
_USUAL_FRAME_MS, _SMOOTHING_MS = 33, 70
_PULL_TO_MIDDLE = 20
# A pass's smoothed probability. Any dark pool in even tissue is a little like a stomach, and a true one is plain.
_LASTS_OVER, _PEAKS_OVER, _STOMACH_PEAKS_OVER = 0.2, 0.5, 0.85
_WITH_STOMACH = {view.name for view in VIEWS if Structure.STOMACH in view.shows}


@dataclass(frozen=True)
class Pass:
    """Frames count from zero, and the end is included. `score` is the smoothed probability at the best."""

    view: str
    start_frame: int
    end_frame: int
    best_frame: int
    score: float


def chances_of(classifier: StillClassifier, frames: Iterable[Array]) -> Array:
    """(frame, class), from a stream of which only a block is ever in memory."""
    return np.concatenate([classifier.each(np.array(block)) for block in batched(frames, _BLOCK, strict=False)])


def passes_in(chances: Array, classifier: StillClassifier, frame_time_ms: float | None) -> list[Pass]:
    """In order of time."""
    smooth = ndimage.gaussian_filter1d(chances, max(1, _SMOOTHING_MS / (frame_time_ms or _USUAL_FRAME_MS)), axis=0)
    leaders = smooth.argmax(1)
    each = (
        _passes(name, smooth[:, k], leaders == k)
        for k, name in enumerate(classifier.classes)
        if k != classifier.nothing
    )
    return sorted((one for some in each for one in some), key=lambda one: one.start_frame)


def _passes(view: str, chances: Array, leads: Array) -> Iterator[Pass]:
    for (run,) in ndimage.find_objects(ndimage.label(chances > _LASTS_OVER)[0]):
        if chances[run].max() > (_STOMACH_PEAKS_OVER if view in _WITH_STOMACH else _PEAKS_OVER):
            start, end = run.start + np.flatnonzero(leads[run])[[0, -1]]
            best = start + _middle_of_peak(chances[start : end + 1])
            yield Pass(view, int(start), int(end), int(best), round(float(chances[best]), 4))


def _middle_of_peak(chances: Array) -> int:
    """The chance levels off near a plane, so its highest point is noise. A likely frame near its middle is better."""
    frames = np.arange(len(chances))
    off_middle = (frames - np.average(frames, weights=chances**2)) / len(chances)
    return int(np.argmax(chances * np.exp(-_PULL_TO_MIDDLE * off_middle**2)))
