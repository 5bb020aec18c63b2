"""Small pictures of a video's frames that show the ultrasound, and nothing else that was on the screen."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator

import numpy as np
from PIL import Image

from planes.geometry import Array
from planes.sector import Overlays

_SIDE = 320
_AROUND = 16  # frames to each side, in which tissue changes and lettering does not


def of_sector(frames: Iterable[Array], numbers: Collection[int]) -> Iterator[tuple[int, Image.Image]]:
    """The frames of these numbers, each with its number, in one pass over the video."""
    waiting, recent = deque(sorted(numbers)), deque[Array](maxlen=2 * _AROUND + 1)
    latest = -1

    def next_one() -> tuple[int, Image.Image]:
        number = waiting.popleft()
        return number, _thumbnail(np.array(recent), min(number - latest, 0) - 1)

    for latest, frame in enumerate(frames):
        recent.append(frame)
        if waiting[0] + _AROUND == latest:
            yield next_one()
        if not waiting:
            return
    while waiting:
        yield next_one()


def _thumbnail(frames: Array, index: int) -> Image.Image:
    overlays, picture = Overlays(frames), frames[index].copy()
    overlays.erase(picture)
    image = Image.fromarray(picture[overlays.box] if overlays.sector.any() else picture)
    image.thumbnail((_SIDE, _SIDE))
    return image
