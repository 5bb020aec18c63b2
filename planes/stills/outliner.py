"""The ellipses round the heart and round the chest in a four-chamber picture, found without PyTorch."""

import cv2
import numpy as np

from planes.ellipse import Ellipse, Outlines
from planes.geometry import Array
from planes.onnx_session import Session
from planes.sector import bounding_box
from planes.stills.framing import network_input

CLOSE_UP = 1.35  # a close window's half width, in chest radii
_WHOLE = 0.56  # the first window's half width, in widths of the sector
_LEAST_SHARE = 0.003  # of a window; a smaller patch is no heart


def window_of(picture: Array, center: Array, half_width: float, side: int) -> tuple[Array, float, Array]:
    """A square of the picture, black beyond its edges; and the scale and offset from its pixels to the picture's."""
    width = max(2, round(2 * half_width))
    corner = np.rint(center - (width - 1) / 2)
    part = cv2.warpAffine(picture, np.column_stack([np.eye(2), -corner]), (width, width), flags=cv2.INTER_NEAREST)
    square = cv2.resize(part, (side, side), interpolation=cv2.INTER_AREA if width > side else cv2.INTER_LINEAR)
    return square, width / side, corner + (width / side - 1) / 2


class Outliner:
    """One look at the whole sector finds the chest. Two at the chest, one of them mirrored, outline both."""

    def __init__(self, graph: Array) -> None:
        self._session = Session(graph.tobytes())

    def outlines(self, picture: Array, sector: Array) -> Outlines | None:
        """None where there is no heart in a chest. `sector` says which pixels are ultrasound."""
        rows, columns = bounding_box(sector)
        shown = picture * sector
        middle = np.array([columns.start + columns.stop, rows.start + rows.stop]) / 2
        rough = self._look(shown, middle, _WHOLE * max(shown[rows, columns].shape), (1,))
        return rough and self._look(shown, np.array(rough.chest.center), CLOSE_UP * rough.chest.radius, (1, -1))

    def _look(self, picture: Array, center: Array, half_width: float, ways: tuple[int, ...]) -> Outlines | None:
        side = self._session.input_shape[-1]
        square, scale, offset = window_of(picture, center, half_width, side)
        inputs = network_input(square[None].astype(np.float32))
        logits = np.mean([self._session(inputs[..., ::way])[..., ::way] for way in ways], 0)
        heart, chest = (_largest_patch(cv2.resize(part, (side, side)) > 0) for part in logits)
        if min(heart.mean(), chest.mean()) < _LEAST_SHARE:
            return None
        return Outlines(*(Ellipse.of_region(patch).moved(scale, offset) for patch in (heart, chest)))


def _largest_patch(inside: Array) -> Array:
    count, labels, stats, _ = cv2.connectedComponentsWithStats(inside.view(np.uint8))
    return labels == 1 + stats[1:, cv2.CC_STAT_AREA].argmax() if count > 1 else inside
