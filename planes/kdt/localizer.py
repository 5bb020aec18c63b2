"""Watching a stream of frames for enrolled targets, in constant memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np

from planes.geometry import Array
from planes.kdt.framer import Framer, moves
from planes.kdt.observations import CANVAS, Observer, crop
from planes.kdt.settings import VideoSettings
from planes.kdt.templates import Templates

_BLOCK = 128  # frames of a file handled together


@dataclass(frozen=True)
class Window:
    """One position of the sliding window. `frame` is where it is reported; all frames count from zero."""

    first_frame: int
    last_frame: int
    frame: int
    distance: float  # to the nearest template; infinite when there is no signal
    nearest: str | None
    target: str | None  # `nearest`, if it is near enough
    by_target: tuple[float, ...] = field(default=(), repr=False)  # the distance to each

    @property
    def signal(self) -> bool:
        return self.nearest is not None


@dataclass
class VideoModel:
    """`canvases` are the template clips, and `owners` the index in `targets` of each."""

    settings: VideoSettings
    targets: list[str]
    canvases: Array
    owners: Array
    words: Array
    frame_time_ms: float | None = None
    threshold: float = np.inf
    scales: Array | float = 1.0  # a target's distances are divided by its own

    @cached_property
    def observer(self) -> Observer:
        return Observer(self.settings, self.words)

    @cached_property
    def templates(self) -> Templates:
        return Templates(self.canvases, self.observer, self.settings)

    def scan(self, frames: Iterable[Array], frame_time_ms: float | None = None) -> Iterator[Window]:
        """The windows of a recording, which is taken in blocks: faster than `Localizer.push`, and the same."""
        localizer, stream = Localizer(self, frame_time_ms), iter(frames)
        while block := list(islice(stream, _BLOCK)):
            yield from localizer.extend(block)


class Localizer:
    """Give it grey uint8 frames as they arrive; it answers with the windows that they complete."""

    def __init__(self, model: VideoModel, frame_time_ms: float | None = None) -> None:
        self._model, self._framer = model, Framer(frame_time_ms, model.frame_time_ms, model.settings.window)
        self._canvases = np.empty((0, CANVAS, CANVAS), np.uint8)
        self._observed = model.templates.compared(model.templates.residuals[0, :0])
        self._start = 0  # the next window's first frame, where both buffers begin

    def push(self, frame: Array) -> list[Window]:
        return self.extend([frame])

    def extend(self, frames: Iterable[Array]) -> list[Window]:
        model, observer, settings = self._model, self._model.observer, self._model.settings
        self._canvases = np.concatenate([self._canvases, *(c[None] for f in frames for c in self._framer(f))])
        if len(self._canvases) < settings.window:
            return []
        fresh = observer(crop(self._canvases[len(self._observed.values) * observer.step :]))
        observed = self._observed.followed_by(model.templates.compared(fresh))
        hop = max(1, min(settings.shift, settings.window // 2) // observer.step)
        starts = np.arange(0, observer.count(len(self._canvases)) - observer.count(settings.window) + 1, hop)
        distances = model.templates.distances(observed, starts, observer.count(settings.window))
        windows = [self._judge(int(start) * observer.step, row) for start, row in zip(starts, distances, strict=True)]
        used = int(starts[-1]) + hop
        self._observed = observed.since(used)
        self._canvases = self._canvases[used * observer.step :]
        self._start += used * observer.step
        return windows

    def _judge(self, offset: int, distances: Array) -> Window:
        model, length = self._model, self._model.settings.window
        first, last = (round((self._start + offset + k) * self._framer.stride) for k in (0, length - 1))
        frame = (first + last + 1) // 2 if model.settings.centred else last
        by_target = np.full(len(model.targets), np.inf)
        np.minimum.at(by_target, model.owners[model.templates.clips], distances)
        by_target /= model.scales
        distance, name = float(by_target.min()), model.targets[by_target.argmin()]
        if not (np.isfinite(distance) and moves(self._canvases[offset : offset + length])):
            return Window(first, last, frame, np.inf, None, None)
        return Window(first, last, frame, distance, name, name if distance < model.threshold else None, (*by_target,))
