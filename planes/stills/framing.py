"""From frames on a screen to what the 2D networks see."""

from typing import Any

import cv2
import numpy as np

from planes.geometry import Array
from planes.sector import bounding_box, sector_mask


def cut_out(frames: Array, step: int = 1) -> Array:
    """Every so many frames, cut to the sector that they share, so that no burned-in text is left round it."""
    mask = sector_mask(frames)
    box = bounding_box(mask)
    return frames[::step, *box] * mask[box]


def on_square(picture: Array, side: int) -> Array:
    rows, columns = (max(1, length * side // max(picture.shape)) for length in picture.shape)
    square, top, left = np.zeros((side, side), np.uint8), (side - rows) // 2, (side - columns) // 2
    square[top : top + rows, left : left + columns] = cv2.resize(picture, (columns, rows), interpolation=cv2.INTER_AREA)
    return square


def network_input(squares: Any) -> Any:
    """NumPy's or PyTorch's float (..., row, column) grey levels, standardised over the pixels that are lit."""

    def total(values: Any) -> Any:
        return values.sum(axis=(-2, -1), keepdims=True, dtype=squares.dtype)

    lit = squares > 1
    count = total(lit) + 1e-3
    centred = squares - total(squares * lit) / count
    return (centred / ((total(centred**2 * lit) / count) ** 0.5 + 2)).clip(-3, 4)
