"""Watching a stream of frames for enrolled targets, in constant memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np

from planes.geometry import Array
from planes.kdt.observations import CANVAS, Box, Observer, crop, screen_box, to_canvas
from planes.kdt.settings import VideoSettings
from planes.kdt.systems import squared_distances
from planes.kdt.templates import Templates
from planes.volume import Clip

_SAME_GREY = 0.3  # root mean square difference below which two frames are one
_FEWEST_DISTINCT = 6
_SAME_RATE = 0.15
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
        return Observer(self.settings.observation, self.words)

    @cached_property
    def templates(self) -> Templates:
        return Templates(self.canvases, self.observer, self.settings)

    def scan(self, frames: Iterable[Array], frame_time_ms: float | None = None) -> Iterator[Window]:
        """The windows of a recording, which is taken in blocks: faster than `Localizer.push`, and the same."""
        localizer, stream = Localizer(self, frame_time_ms), iter(frames)
        while block := list(islice(stream, _BLOCK)):
            yield from localizer.extend(block)


def moves(canvases: Array) -> bool:
    """Whether enough of the frames differ from all before them, and are not blank."""
    pixels = canvases[:, ::3, ::3].reshape(len(canvases), -1).astype(float)
    same = squared_distances(pixels @ pixels.T) < _SAME_GREY**2 * pixels.shape[1]
    distinct = len(pixels) - np.tril(same, -1).any(1).sum()
    return bool(distinct >= _FEWEST_DISTINCT and pixels.std(1).min() > 0.5)


class Framer:
    """Brings frames to the canvas and the model's frame rate. It crops by the first `wait` frames that move."""

    def __init__(self, source_ms: float | None, model_ms: float | None, wait: int) -> None:
        ratio = model_ms / source_ms if model_ms and source_ms else 1
        self.stride = 1 if abs(ratio - 1) < _SAME_RATE else ratio
        self._wait, self._shape = wait, (0, 0)
        self._held: list[Array] = []
        self._box: Box | None = None
        self._taken = self._given = 0
        self._last = np.zeros((CANVAS, CANVAS), np.uint8)

    def __call__(self, frame: Array) -> Iterator[Array]:
        if frame.ndim != 2 or frame.dtype != np.uint8:
            raise ValueError(f"a frame must be grey uint8 (row, column), not {frame.dtype} {frame.shape}")
        if frame.shape != self._shape:
            yield from self.flush()
            self._shape, self._box = frame.shape, None
        if self._box is not None:
            yield from self._retime(to_canvas(frame, self._box))
            return
        self._held.append(frame.copy())
        if len(self._held) == self._wait:
            yield from self.flush()

    def flush(self) -> Iterator[Array]:
        held, self._held = self._held, []
        if held:
            box = screen_box(np.array(held))
            canvases = np.array([to_canvas(frame, box) for frame in held])
            self._box = box if moves(canvases) else None
            for canvas in canvases:
                yield from self._retime(canvas)

    def _retime(self, canvas: Array) -> Iterator[Array]:
        while (behind := self._taken - self._given * self.stride) >= 0:
            yield np.rint(canvas * (1 - behind) + self._last * behind).astype(np.uint8) if behind else canvas
            self._given += 1
        self._taken, self._last = self._taken + 1, canvas


class Localizer:
    """Give it grey uint8 frames as they arrive; it answers with the windows that they complete."""

    def __init__(self, model: VideoModel, frame_time_ms: float | None = None) -> None:
        self._model, self._framer = model, Framer(frame_time_ms, model.frame_time_ms, model.settings.window)
        self._canvases = np.empty((0, CANVAS, CANVAS), np.uint8)
        self._observations = model.templates.observations[0, :0]
        self._products = np.empty((0, model.templates.observations[..., 0].size), np.float32)
        self._start = 0  # the next window's first frame, where all three buffers begin

    def push(self, frame: Array) -> list[Window]:
        return self.extend([frame])

    def extend(self, frames: Iterable[Array]) -> list[Window]:
        model, observer, settings = self._model, self._model.observer, self._model.settings
        self._canvases = np.concatenate([self._canvases, *(c[None] for f in frames for c in self._framer(f))])
        if len(self._canvases) < settings.window:
            return []
        fresh = observer(crop(self._canvases[len(self._observations) * observer.step :]))
        observations = np.concatenate([self._observations, fresh])
        products = np.concatenate([self._products, model.templates.products(fresh)])
        hop = max(1, min(settings.shift, settings.window // 2) // observer.step)
        starts = np.arange(0, observer.count(len(self._canvases)) - observer.count(settings.window) + 1, hop)
        distances = model.templates.distances(observations, products, starts, observer.count(settings.window))
        windows = [self._judge(int(start) * observer.step, row) for start, row in zip(starts, distances, strict=True)]
        used = int(starts[-1]) + hop
        self._observations, self._products = observations[used:], products[used:]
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


def canvases_of(clip: Clip, model_ms: float | None, wait: int) -> Array:
    framer = Framer(clip.frame_time_ms, model_ms, wait)
    return np.array([canvas for frame in clip.data for canvas in framer(frame)] + list(framer.flush()))
