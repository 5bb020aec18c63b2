"""The 2D classifier, run without PyTorch."""

from collections.abc import Sequence

import cv2
import numpy as np

from planes.geometry import Array
from planes.onnx_session import Session
from planes.sector import bounding_box, sector_mask

OTHER = "other"
SIDE = 128
_FRAMES = 6  # of a clip


def framed(frames: Array, side: int) -> Array:
    """Up to six frames cut to the sector, so that no burned-in text is left, on black squares."""
    mask = sector_mask(frames)
    box = bounding_box(mask)
    rows, columns = mask[box].shape
    size = max(1, columns * side // max(rows, columns)), max(1, rows * side // max(rows, columns))
    chosen = frames[:: -(-len(frames) // _FRAMES)]
    squares = np.zeros((len(chosen), side, side), np.uint8)
    left, top = (side - size[0]) // 2, (side - size[1]) // 2
    for square, frame in zip(squares, chosen, strict=True):
        square[top : top + size[1], left : left + size[0]] = cv2.resize(
            (frame * mask)[box], size, interpolation=cv2.INTER_AREA
        )
    return squares


def network_input(square: Array) -> Array:
    grey = square.astype(np.float32)
    lit = grey[grey > 1] if (grey > 1).any() else grey
    return np.clip((grey - lit.mean()) / (lit.std() + 2), -3, 4)[None]


class StillClassifier:
    """`classes` name the graph's outputs. A picture that shows nothing is "other", or else the last of them."""

    def __init__(self, graph: Array, classes: Sequence[str]) -> None:
        self._session, self.classes = Session(graph.tobytes()), list(classes)
        if self._session.output_shape != (len(classes),) or len(set(classes)) < len(classes):
            raise ValueError("each of the graph's outputs needs a name of its own")

    def scores(self, frames: Array) -> Array:
        """The probability of each of `classes` for (time, row, column) frames, over mirrors and two zooms."""
        if frames[:: len(frames) // _FRAMES + 1].std((1, 2)).max() < 1:
            return np.eye(len(self.classes))[self.classes.index(OTHER) if OTHER in self.classes else -1]
        margin = SIDE // 8
        looks = [
            look
            for square in framed(frames, SIDE + 2 * margin)
            for look in (
                cv2.resize(square, (SIDE, SIDE), interpolation=cv2.INTER_AREA),
                square[margin:-margin, margin:-margin],
            )
        ]
        logits = np.mean([self._session(network_input(look[:, ::way])) for look in looks for way in (1, -1)], 0)
        odds = np.exp(logits - logits.max())
        return odds / odds.sum()
