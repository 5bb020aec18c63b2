"""Bringing frames of any size, screen and rate to the localiser's canvas."""

from collections.abc import Iterator

import cv2
import numpy as np

from planes.geometry import Array
from planes.kdt.observations import CANVAS
from planes.kdt.systems import squared_distances
from planes.sector import NOISE, black_level, bounding_box, sector_mask
from planes.volume import Clip, Recording

Box = tuple[slice, slice]

_SAME_GREY = 0.3  # root mean square difference below which two frames are one
_FEWEST_DISTINCT = 6
_SAME_RATE = 0.15
_GLANCE = 64  # samples across a frame that are watched for a change of sector
_BLOCK = np.ones((3, 3), np.uint8)  # of those samples: only this much counts, so that text and traces do not
_GROWN = 0.02  # of the crop's area, newly in use outside it
_RETREATED = 0.04  # of the crop's side, left blank along an edge
_QUICK_REFIT = 4  # frames after a change, when a first new crop is taken
_SAME_EDGE = 0.02  # of the crop's side


def moves(canvases: Array) -> bool:
    """Whether enough of the frames differ from all before them, and are not blank."""
    pixels = canvases[:, ::3, ::3].reshape(len(canvases), -1).astype(float)
    same = squared_distances(pixels @ pixels.T) < _SAME_GREY**2 * pixels.shape[1]
    distinct = len(pixels) - np.tril(same, -1).any(1).sum()
    return bool(distinct >= _FEWEST_DISTINCT and pixels.std(1).min() > 0.5)


def _screen_box(frames: Array) -> Box:
    """The sector's box, when the frames are a screen capture; dark tissue at an edge is no reason to crop."""
    box = bounding_box(sector_mask(frames))
    outside: Array = np.ones(frames.shape[1:], bool)
    outside[box] = False
    still = np.ptp(frames[:: len(frames) // 12 + 1], axis=0) <= 1
    rows, columns = frames.shape[1:]
    bordered = box[0].start > 0.05 * rows or min(box[1].start, columns - box[1].stop) > 0.05 * columns
    framed = bordered and outside.mean() > 0.15 and still[outside].mean() > 0.9
    return box if framed else (slice(0, rows), slice(0, columns))


def _edges(box: Box) -> Array:
    """Top, left, bottom and right."""
    return np.array([box[0].start, box[1].start, box[0].stop, box[1].stop])


def _sides(box: Box) -> Array:
    """The length across each of the `_edges`."""
    return np.tile([side.stop - side.start for side in box], 2)


class _Crop:
    """A box, and what the screen looked like inside and outside it in the `frames` that it was fitted to."""

    def __init__(self, frames: Array, box: Box) -> None:
        self.box, self._step = box, max(1, max(frames.shape[1:]) // _GLANCE)
        glances = frames[:, :: self._step, :: self._step]
        inside = np.zeros(frames.shape[1:], bool)
        inside[box] = True
        self._inside = inside[:: self._step, :: self._step]
        self._darkest, self._brightest = glances.min(0).astype(int) - NOISE, glances.max(0).astype(int) + NOISE
        surround = glances[0][~self._inside]
        self._blank = float(np.median(surround)) if surround.size else black_level(glances.max(0))
        self._used = self._box_in_use(glances.max(0))

    def _box_in_use(self, glance: Array) -> Box | None:
        shown = (np.abs(glance - np.float32(self._blank)) > NOISE) & self._inside
        solid = cv2.erode(shown.astype(np.uint8), _BLOCK)
        return bounding_box(solid) if solid.any() else None

    def canvas(self, frame: Array) -> Array:
        return cv2.resize(frame[self.box], (CANVAS, CANVAS), interpolation=cv2.INTER_AREA)

    def is_outdated(self, frame: Array) -> bool:
        """Whether the sector has grown out of the box, or drawn back within it.

        A probe that loses contact darkens the bottom or one side, which leaves the sector where it was.
        """
        glance = frame[:: self._step, :: self._step]
        new = ((glance < self._darkest) | (glance > self._brightest)) & ~self._inside
        if cv2.morphologyEx(new.astype(np.uint8), cv2.MORPH_OPEN, _BLOCK).sum() > _GROWN * self._inside.sum():
            return True
        used = self._box_in_use(glance)
        if used is None or self._used is None:
            return False
        inwards = (_edges(used) - _edges(self._used)) * [1, 1, -1, -1]
        retreated = inwards > _RETREATED * _sides(self._used)
        return bool(retreated[0] or retreated.sum() > 1)

    def refitted(self, frames: Array) -> _Crop:
        box = _screen_box(frames)
        is_same = (np.abs(_edges(box) - _edges(self.box)) <= _SAME_EDGE * _sides(self.box)).all()
        return _Crop(frames, self.box if is_same else box)


class Framer:
    """Crops frames to their sector, and brings them to the canvas and the model's frame rate.

    It holds back the first `wait` frames that move, to find the sector. When that changes later, as with the depth,
    it is found again from the next `wait` frames, which are not held back.
    """

    def __init__(self, source_ms: float | None, model_ms: float | None, wait: int) -> None:
        ratio = model_ms / source_ms if model_ms and source_ms else 1
        self.stride = 1 if abs(ratio - 1) < _SAME_RATE else ratio
        self._wait, self._shape = wait, (0, 0)
        self._held: list[Array] = []
        self._since_change: list[Array] = []
        self._crop: _Crop | None = None
        self._taken = self._given = 0
        self._last = np.zeros((CANVAS, CANVAS), np.uint8)

    def __call__(self, frame: Array) -> Iterator[Array]:
        if frame.ndim != 2 or frame.dtype != np.uint8:
            raise ValueError(f"a frame must be grey uint8 (row, column), not {frame.dtype} {frame.shape}")
        if frame.shape != self._shape:
            yield from self.flush()
            self._shape, self._crop, self._since_change = frame.shape, None, []
        if self._crop is not None:
            self._crop = self._follow(self._crop, frame)
            yield from self._retime(self._crop.canvas(frame))
            return
        self._held.append(frame.copy())
        if len(self._held) == self._wait:
            yield from self.flush()

    def _follow(self, crop: _Crop, frame: Array) -> _Crop:
        if self._since_change or crop.is_outdated(frame):
            self._since_change.append(frame.copy())
        if len(self._since_change) in (_QUICK_REFIT, self._wait):
            crop = crop.refitted(np.array(self._since_change))
        if len(self._since_change) == self._wait:
            self._since_change = []
        return crop

    def flush(self) -> Iterator[Array]:
        held, self._held = np.array(self._held), []
        if len(held):
            crop = _Crop(held, _screen_box(held))
            canvases = np.array([crop.canvas(frame) for frame in held])
            self._crop = crop if moves(canvases) else None
            for canvas in canvases:
                yield from self._retime(canvas)

    def _retime(self, canvas: Array) -> Iterator[Array]:
        while (behind := self._taken - self._given * self.stride) >= 0:
            yield np.rint(canvas * (1 - behind) + self._last * behind).astype(np.uint8) if behind else canvas
            self._given += 1
        self._taken, self._last = self._taken + 1, canvas


def canvases_of(clip: Clip | Recording, model_ms: float | None, wait: int) -> Array:
    framer = Framer(clip.frame_time_ms, model_ms, wait)
    return np.array([canvas for frame in clip.data for canvas in framer(frame)] + list(framer.flush()))
