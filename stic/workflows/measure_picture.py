"""The measures of one four-chamber still or clip."""

from dataclasses import dataclass

import cv2
import numpy as np

from planes.ellipse import Outlines
from planes.geometry import Array
from planes.measure.ratios import if_whole, ratios_of
from planes.measure.values import AXIS, OF_BEAT, Unmeasured, Values, unmeasured
from planes.sector import sector_mask
from planes.views import FOUR_CHAMBER
from stic.models.registry import OUTLINES, STILLS

_LEAST_CHANCE = 0.05  # of the four-chamber view; the classifier doubts many a true one
_SURER = 0.5  # in a clip, a frame counts if it has this share of the best frame's chance
_DIASTOLE = 0.9  # the quantile of the heart's area that is taken for its largest, since one frame may be misjudged


@dataclass(frozen=True)
class MeasuredPicture:
    """`outlines` are in the pixels of `picture`, which are square; `stretch` takes those to the file's."""

    values: Values
    frame: int | None = None
    picture: Array | None = None
    outlines: Outlines | None = None
    stretch: tuple[float, float] = (1, 1)


def measure_picture(frames: Array, pixel_mm: tuple[float, float] | None, step: int) -> MeasuredPicture:
    """`frames` are every `step`th of a clip. Of those that show the view, one near end-diastole is measured."""
    values, size = unmeasured([*OF_BEAT, AXIS], "it needs a volume"), np.array(frames.shape[:0:-1])
    square = np.rint(size * np.divide(pixel_mm or 1, np.max(pixel_mm or 1))).astype(int).clip(1)
    if (square != size).any():
        frames = np.array([cv2.resize(frame, square.tolist(), interpolation=cv2.INTER_AREA) for frame in frames])
    classifier, sector = STILLS.shared().model, sector_mask(frames)
    chances = classifier.each(frames)[:, classifier.classes.index(FOUR_CHAMBER.name)]
    if chances.max() < _LEAST_CHANCE:
        return MeasuredPicture(values | ratios_of(Unmeasured("it shows no four-chamber view")))

    likely, outliner = np.flatnonzero(chances >= _SURER * chances.max()).tolist(), OUTLINES.shared().model
    found = {number: if_whole(outliner.outlines(frames[number], sector), sector) for number in likely}
    whole = {number: outlines for number, outlines in found.items() if isinstance(outlines, Outlines)}
    if not whole:
        return MeasuredPicture(values | ratios_of(found[int(chances.argmax())]))
    by_area = sorted(whole, key=lambda number: whole[number].heart.area / whole[number].chest.area)
    chosen = by_area[round(_DIASTOLE * (len(by_area) - 1))]
    x, y = (size / square).tolist()
    return MeasuredPicture(
        values | ratios_of(whole[chosen]), chosen * step, frames[chosen] * sector, whole[chosen], (x, y)
    )
