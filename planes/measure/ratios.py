"""The cardiothoracic ratios of two ellipses."""

import numpy as np

from planes.ellipse import Outlines
from planes.geometry import Array
from planes.measure.values import RATIOS, Unmeasured, Values

_LEAST_OF_HEART, _LEAST_OF_CHEST = 0.9, 0.67  # of its rim in the picture; the rest of an ellipse follows from it


def if_whole(outlines: Outlines | None, sector: Array) -> Outlines | Unmeasured:
    """`sector` says which of the picture's pixels are ultrasound."""
    if outlines is None:
        return Unmeasured("no heart in a chest was seen")
    for name, ellipse, least in zip(Outlines._fields, outlines, (_LEAST_OF_HEART, _LEAST_OF_CHEST), strict=True):
        x, y = np.rint(ellipse.rim()).astype(int).T
        framed = (x >= 0) & (x < sector.shape[1]) & (y >= 0) & (y < sector.shape[0])
        if (share := sector[y[framed], x[framed]].sum() / len(x)) < least:
            return Unmeasured(f"only {share:.0%} of the {name}'s outline is in the picture")
    return outlines


def ratios_of(outlines: Outlines | Unmeasured) -> Values:
    if isinstance(outlines, Unmeasured):
        return dict.fromkeys(RATIOS, outlines)
    heart, chest = ((min(one.semi_axes), one.circumference, one.area) for one in outlines)
    return {name: part / whole for name, part, whole in zip(RATIOS, heart, chest, strict=True)}
