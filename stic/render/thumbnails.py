"""Pictures of a video's frames that show the ultrasound, and nothing else that was on the screen."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator

import cv2
import numpy as np
from PIL import Image

from planes.geometry import Array
from planes.sector import Overlays

SMALL = 320, 320
_AROUND = 16  # frames to each side, in which tissue changes and lettering does not
_FROZEN = 0.1  # mean difference in grey levels, under which a frame repeats the one before


def of_sector(frames: Iterable[Array], numbers: Collection[int]) -> Iterator[tuple[int, Image.Image]]:
    """The frames of these numbers, each with its number, in one pass over the video.

    A frozen frame is judged by the live ones round it. Where there are none, its picture is black.
    """
    recent, waiting = deque[Array](maxlen=2 * _AROUND + 1), deque[tuple[int, Array, int]]()
    live, last = 0, max(numbers, default=-1)
    for number, frame in enumerate(frames):
        if not recent or cv2.norm(frame, recent[-1], cv2.NORM_L1) > _FROZEN * frame.size:
            recent.append(frame)
            live += 1
        if number in numbers:
            waiting.append((number, frame, live + _AROUND))
        while waiting and waiting[0][2] == live:
            wanted, picture, _ = waiting.popleft()
            yield wanted, _cut(picture, np.array(recent))
        if number >= last and not waiting:
            return
    yield from ((wanted, _cut(picture, np.array(recent))) for wanted, picture, _ in waiting)


def _cut(frame: Array, around: Array) -> Image.Image:
    overlays, picture = Overlays(around), frame.copy()
    overlays.erase(picture)
    return Image.fromarray(picture[overlays.box] if overlays.sector.any() else picture)
