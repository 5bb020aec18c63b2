"""Telling the ultrasound in a screen capture from the text, rulers and markers round it."""

import cv2
import numpy as np
from skimage.morphology import convex_hull_image

from planes.geometry import Array

_WORKING = 160  # pixels across


def sector_mask(frames: Array) -> Array:
    """The scanned region of (time, row, column) frames: the hull of the large patches that are lit.

    Where the frames differ, a patch must also change, which rules out panels and logos.
    """
    some = frames[:: len(frames) // 24 + 1]
    rows, columns = frames.shape[1:]
    size = (max(8, round(columns * _WORKING / max(rows, columns))), max(8, round(rows * _WORKING / max(rows, columns))))
    brightest = some.max(0)
    lit = brightest > np.percentile(brightest[::4, ::4], 2) + 3
    changing = np.ptp(some, axis=0) > 3
    if changing.mean() > 0.25 * lit.mean():
        lit = changing
    solid = (cv2.resize(lit.astype(np.float32), size, interpolation=cv2.INTER_AREA) > 0.8).astype(np.uint8)
    solid = cv2.morphologyEx(solid, cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(solid)
    if count < 2:
        return np.ones((rows, columns), bool)
    areas = stats[:, cv2.CC_STAT_AREA] * (np.arange(count) > 0)
    hull = convex_hull_image((areas > 0.15 * areas.max())[labels])
    return cv2.resize(hull.astype(np.uint8), (columns, rows), interpolation=cv2.INTER_NEAREST) > 0


def bounding_box(mask: Array) -> tuple[slice, slice]:
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return slice(top, top + height), slice(left, left + width)


def erase_overlays(slices: Array) -> None:
    """In a stack of slices, in place: blank all outside the sector, and paint over fixed marks inside it."""
    mask = sector_mask(slices)
    box = bounding_box(mask)
    fixed = (np.ptp(slices, axis=0) < 40) & (slices.min(0) > 170) & mask
    marks = cv2.dilate(fixed.astype(np.uint8), np.ones((3, 3), np.uint8))[box]
    slices *= mask
    if 0 < marks.mean() < 0.1:
        for picture in slices:
            picture[box] = cv2.inpaint(picture[box], marks, 2, cv2.INPAINT_TELEA)
