"""The cardiac axis: the angle between the ventricular septum and the chest's line from back to front."""

from dataclasses import dataclass

import numpy as np

from planes.geometry import Array, Plane, unit
from planes.heart import VENTRICLES, Landmark, Layout, span_of
from planes.measure.values import Unmeasured
from planes.sections import Chances

_PIXELS, _WIDTH = 96, 0.7  # of the picture in which the septum is sought, and its width in spans
_THICKEST, _SHORTEST = 0.11, 0.1  # of a septum, in spans


@dataclass(frozen=True)
class Axis:
    """Two lines in the four-chamber plane, each a point and a direction."""

    septum: Array
    to_apex: Array
    spine: Array
    to_front: Array

    @property
    def degrees(self) -> float:
        return float(np.degrees(np.arccos(np.clip(self.to_apex @ self.to_front, -1, 1))))


def axis_in(plane: Plane, layout: Layout, ventricles: Chances, chest_center: Array | None) -> Axis | Unmeasured:
    """The way to the front is the mean of two: the body's as it was seen, and that from the spine to `chest_center`."""
    septum = _septum(plane, layout.heart_frame, ventricles)
    if septum is None:
        return Unmeasured("the ventricular septum was not seen")
    to_front = -layout.body_frame[:3, 1]
    flat = unit(to_front - (to_front @ plane.normal) * plane.normal)
    spine = plane.project(layout.landmarks[Landmark.SPINE])
    return Axis(*septum, spine, flat if chest_center is None else unit(flat + unit(chest_center - spine)))


def _septum(plane: Plane, pose: Array, ventricles: Chances) -> tuple[Array, Array] | None:
    """The line through the middle of the gap between the cavities, in those rows across the heart that have both."""
    span = span_of(pose)
    if abs(plane.normal @ pose[:3, 2]) < span / 2:
        return None
    upright = Plane(plane.project(pose[:3, 3]), plane.normal, pose[:3, 0])
    points = upright.pixels(_PIXELS, _WIDTH * span / _PIXELS)
    names = ventricles(points).argmax(-1)
    left, right = (names == part for part in VENTRICLES)
    left_wall, right_wall = _PIXELS - 1 - left[:, ::-1].argmax(1), right.argmax(1)
    gap = (right_wall - left_wall) * _WIDTH / _PIXELS
    rows = np.flatnonzero(left.any(1) & right.any(1) & (gap > 0) & (gap < _THICKEST))
    if len(rows) * _WIDTH / _PIXELS < _SHORTEST:
        return None
    middles = (points[rows, left_wall[rows]] + points[rows, right_wall[rows]]) / 2
    along = np.linalg.svd(middles - middles.mean(0), full_matrices=False)[2][0]
    return middles.mean(0), -along * np.sign(along @ pose[:3, 1])
