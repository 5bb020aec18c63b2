"""Telling the ultrasound in a screen capture from the text, rulers and markers round it and over it."""

import cv2
import numpy as np

from planes.geometry import Array

_WORKING = 160  # pixels across
_SAMPLED = 24  # frames that are enough to show the sector
NOISE = 3  # grey levels that compression and capture add to a still or black pixel
_MOSTLY_MOVING = 0.25  # of what is lit: with less than this changing, the probe was held still
_SOLID, _THINNEST = 0.8, 7  # a patch is this full over this many working pixels; lettering and rulers are not
_MINOR_PATCH = 0.15  # of the largest patch's area

# A mark varies less than the tissue beside it. Compression lets about a fifth of the tissue's variation through.
_FIXED = 0.4
_WIDEST_STROKE = 0.05  # of the picture's longer side
_LEAST_TISSUE = 6  # deviation in grey levels, under which nothing beside a pixel tells against it
_UNCHANGING, _FAINTEST = 2.5, 12  # deviation, and grey above black, of a mark of any size


def sector_mask(frames: Array) -> Array:
    """The scanned region of (time, row, column) frames: the hull of the large patches that are lit.

    Where the frames differ, a patch must also change, which rules out panels and logos.
    """
    some = frames[:: len(frames) // _SAMPLED + 1]
    brightest = some.max(0)
    lit, changing = brightest > int(black_level(brightest[::4, ::4])) + NOISE, brightest - some.min(0) > NOISE
    is_moving = np.count_nonzero(changing) > _MOSTLY_MOVING * np.count_nonzero(lit)
    hull = _hull_of_patches(changing if is_moving else lit)
    return hull if hull.any() else ~hull


def black_level(picture: Array) -> float:
    return float(np.percentile(picture, 2))


def _hull_of_patches(pixels: Array) -> Array:
    rows, columns = pixels.shape
    size = [max(8, round(side * _WORKING / max(rows, columns))) for side in (columns, rows)]
    fullness = cv2.resize(pixels * np.uint8(255), size, interpolation=cv2.INTER_AREA)
    solid = cv2.morphologyEx((fullness > _SOLID * 255).view(np.uint8), cv2.MORPH_OPEN, np.ones((_THINNEST,) * 2, "u1"))
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not outlines:
        return np.zeros((rows, columns), bool)
    areas = [cv2.contourArea(outline) for outline in outlines]
    large = [outline for outline, area in zip(outlines, areas, strict=True) if area > _MINOR_PATCH * max(areas)]
    hull = cv2.fillConvexPoly(solid * 0, cv2.convexHull(np.concatenate(large)), (1,))
    return cv2.resize(hull, (columns, rows), interpolation=cv2.INTER_NEAREST) > 0


def bounding_box(mask: Array) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return slice(top, top + height), slice(left, left + width)


class Overlays:
    """What stays on the screen while the tissue in (time, row, column) frames changes."""

    def __init__(self, frames: Array) -> None:
        self.sector = _hull_of_patches(np.ptp(frames, axis=0) > NOISE)
        self.box = bounding_box(self.sector)
        self._marks = _fixed_marks(frames[:, *self.box], black_level(frames[0])) if self.sector.any() else None

    def erase(self, picture: Array) -> None:
        """In place: blank all outside the sector, and paint over the marks inside it."""
        picture *= self.sector
        if self._marks is not None and self._marks.any():
            marks = self._marks * self.sector[self.box]
            picture[self.box] = cv2.inpaint(picture[self.box], marks, 2, cv2.INPAINT_TELEA)


def _fixed_marks(frames: Array, black: float) -> Array:
    """Of any grey, with the pixels round them that their smooth edges reach."""
    total, squares = np.zeros((2, *frames.shape[1:]))
    for frame in frames:
        total += frame
        squares += np.square(frame, dtype=float)
    mean = total / len(frames)
    deviation = np.sqrt(np.maximum(squares / len(frames) - mean**2, 0)).astype(np.float32)
    stroke = 2 * max(3, round(_WIDEST_STROKE * max(deviation.shape) / 2)) + 1
    beside = cv2.morphologyEx(deviation, cv2.MORPH_CLOSE, np.ones((stroke, stroke), np.uint8))
    strokes = (deviation < _FIXED * beside) & (beside > _LEAST_TISSUE)
    panels = (deviation < _UNCHANGING) & (mean > black + _FAINTEST)
    return cv2.dilate((strokes | panels).astype(np.uint8), np.ones((5, 5), np.uint8))
