"""A second opinion on the outflow views, from a network that began as SonoNet-16 (Baumgartner et al., 2017).

That has seen real outflow views, of which no public set has any.
"""

import cv2
import numpy as np

from planes.geometry import Array
from planes.onnx_session import Session

GRAPH, MEANINGS = "second/graph", "second/meanings"
_MEAN_SIDE, _STRIDE = 176, 16  # half the pixels that it was made for, and as accurate


def second_input(picture: Array) -> Array:
    """In its own proportions, at zero mean and unit deviation."""
    cells = np.array(picture.shape) * _MEAN_SIDE / np.sqrt(picture.size) / _STRIDE
    rows, columns = (_STRIDE * int(count) for count in cells.round().clip(4, 32))
    small = cv2.resize(picture, (columns, rows), interpolation=cv2.INTER_AREA).astype(np.float32)
    return ((small - small.mean()) / (small.std() + 1))[None]


class SecondOpinion:
    """`meanings` is (its class, ours): how far the one speaks for the other."""

    def __init__(self, graph: Array, meanings: Array) -> None:
        self._session, self._meanings = Session(graph.tobytes()), meanings
        self.views = meanings.any(0)

    def support(self, picture: Array) -> Array:
        """For each of our classes, its odds against all that is no outflow view: nearly none, where it is at a loss."""
        logits = self._session(second_input(picture)).astype(float)
        odds = np.exp((logits - logits.max()).clip(-100))
        return odds @ self._meanings / odds[~self._meanings.any(1)].sum()
