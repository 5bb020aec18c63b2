"""Enrolling targets, and watching a stream of frames for them in constant memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from planes.features.codebook import learn_words
from planes.features.hog3d import hog3d
from planes.geometry import Array
from planes.kdt.observations import CANVAS, Box, Observer, crop, screen_box, to_canvas
from planes.kdt.settings import VideoSettings
from planes.kdt.systems import NoSignal, squared_distances
from planes.kdt.templates import Templates
from planes.volume import Clip

_SAME_GREY = 0.3  # root mean square difference below which two frames are one
_FEWEST_DISTINCT = 6
_SAME_RATE = 0.15
_PIECES = 3  # templates taken from one long clip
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


def _moves(canvases: Array) -> bool:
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
            self._box = box if _moves(canvases) else None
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
        best = int(distances.argmin())
        if not (np.isfinite(distances[best]) and _moves(self._canvases[offset : offset + length])):
            return Window(first, last, frame, np.inf, None, None)
        name = model.targets[model.owners[model.templates.clips[best]]]
        return Window(first, last, frame, float(distances[best]), name, name if distances[best] < model.threshold else None)


def canvases_of(clip: Clip, model_ms: float | None, wait: int) -> Array:
    framer = Framer(clip.frame_time_ms, model_ms, wait)
    return np.array([canvas for frame in clip.data for canvas in framer(frame)] + list(framer.flush()))


def enroll(templates: Sequence[tuple[str, str, Clip]], settings: VideoSettings) -> VideoModel:
    """A model, still without its threshold, from (target, clip's name, clip) triples."""
    rates = [clip.frame_time_ms for *_, clip in templates if clip.frame_time_ms]
    rate = float(np.median(rates)) if rates else None
    targets = list(dict.fromkeys(target for target, *_ in templates))
    clips = [canvases_of(clip, rate, settings.window) for *_, clip in templates]
    length, pieces, owners = min(settings.template_frames, *map(len, clips)), [], []
    observer = Observer(settings.observation)
    for (target, name, _), clip in zip(templates, clips, strict=True):
        if len(clip) < 12 or observer.count(len(clip)) < settings.states + 3:
            raise NoSignal(f"{name}: no signal, the clip is too short. Record about {settings.template_frames} frames.")
        count = min(_PIECES, round(len(clip) / length))
        starts = np.linspace(0, len(clip) - length, count).astype(int) if count > 1 else [(len(clip) - length) // 2]
        moving = [piece for start in starts if _moves(piece := clip[start : start + length])]
        if not moving:
            raise NoSignal(f"{name}: no signal, the clip is frozen or black. Record it again.")
        pieces += moving
        owners += [targets.index(target)] * len(moving)
    return with_settings(VideoModel(settings, targets, np.array(pieces), np.array(owners), np.zeros(0), rate), settings)


def with_settings(model: VideoModel, settings: VideoSettings) -> VideoModel:
    """The same template clips under other settings, and so without a threshold."""
    words = np.zeros((0, 0), np.float32)
    if settings.observation == "words":
        descriptors = np.concatenate([hog3d(crop(clip)) for clip in model.canvases])
        words = learn_words(descriptors.reshape(-1, descriptors.shape[2]), settings.words, settings.seed)
    return VideoModel(settings, model.targets, model.canvases, model.owners, words, model.frame_time_ms)


def parzen_threshold(model: VideoModel, background: Iterable[Clip], false_alarm: float) -> float:
    """The distance that a window of background falls below with probability `false_alarm`.

    The density is fitted to log distances, so the threshold is positive. Windows of one clip are far from
    independent, so the kernel is as wide as the number of clips, not of windows, calls for.
    """
    from scipy.optimize import brentq
    from scipy.special import ndtr

    clips = [[w.distance for w in model.scan(clip.data, clip.frame_time_ms) if w.signal] for clip in background]
    logs = np.log([distance for clip in clips for distance in clip])
    if len(logs) < 5:
        raise NoSignal("no signal in the background video: it is too short, frozen or black. Record more of it.")
    independent = sum(map(bool, clips)) + len(logs) * model.settings.shift / 1000
    width = max(1.06 * logs.std() * independent**-0.2, 1e-3)
    ends = logs.min() - 10 * width, logs.max() + 10 * width
    return float(np.exp(brentq(lambda level: ndtr((level - logs) / width).mean() - false_alarm, *ends)))
