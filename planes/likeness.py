"""Whether pictures or volumes show one scene from moment to moment, or only share a scanner's screen."""

from collections.abc import Iterable, Iterator

import numpy as np

from planes.geometry import Array

# Phases of one heart score over 0.6 and a clip's frames nearly always over 0.5; different patients, under 0.3.
SAME_SCENE = 0.4
_CELLS = {2: 64, 3: 32}  # along the longest side, for each number of axes
_AROUND = 1 / 16  # of that side: how far the cells reach whose mean grey a cell is compared with
_FLAT = 0.75  # grey levels of contrast, under which a cell shows nothing
_FEWEST_CELLS = 50


def likenesses(pictures: Iterable[Array]) -> Iterator[float]:
    """Of each picture to the one before: near 0 if unrelated, 1 if the same. Blank pictures are passed by."""
    before = None
    for now in map(_pattern, pictures):
        if np.count_nonzero(now) < _FEWEST_CELLS:
            continue
        if before is not None:
            products = before * now
            yield float(products.sum() / max(np.count_nonzero(products), _FEWEST_CELLS))
        before = now


def _pattern(picture: Array) -> Array:
    """For coarse cells: 1 where it is brighter than the scanned cells around, -1 where darker, and else 0.

    Only the sign is kept, so that bright lettering counts for no more than its area.
    """
    count = _CELLS[picture.ndim]
    step = max(1, max(picture.shape) // count)
    quarter_points = (step // 4, step * 3 // 4)
    cells = picture
    for axis, length in enumerate(picture.shape):
        starts = np.arange(0, length, step)
        first, second = (cells.take(starts + offset, axis, mode="clip") for offset in quarter_points)
        cells = np.add(first, second, dtype=np.float32) / 2
    # The rim of the sector is the same in every scan, so it is left out.
    scanned = _sum_around(cells <= cells.min() + 1, 1) == 0
    reach = round(_AROUND * count)
    around = _sum_around(cells * scanned, reach) / np.maximum(_sum_around(scanned, reach), 1)
    contrast = (cells - around) * scanned
    return (np.sign(contrast) * (np.abs(contrast) > _FLAT)).astype(np.int8)


def _sum_around(cells: Array, reach: int) -> Array:
    for length in cells.shape:
        near = np.abs(np.arange(length)[:, None] - np.arange(length)) <= reach
        cells = np.tensordot(cells, near.astype(np.float32), (0, 0))
    return cells
