"""Jumps in a sweep: where the fetus moved between one slice and the next.

Across a jump, neighbouring voxels differ far more than they do just before and after it, all over one plane. That
plane is a slice of the volume, or, where a fan of slices was scan-converted, tilted against them.
"""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from planes.geometry import Array, Plane
from planes.volume import Volume

_MOST_SAMPLES = 96  # along each side of a slice
_AROUND = 8  # slices on either side, whose differences are the usual ones
_USUAL = 11  # the rank among them: above the median, since an export may hold each slice twice
_RIM = 3  # slices
_ENDS = 0.08  # of the scanned voxels: a jump so near an end harms nothing, and the edge of a sector looks like one
_SLOPES = np.tan(np.radians(np.arange(-24, 25, 1.0)))
_LEAST_SHARE = 0.45  # of the fullest slice's scanned voxels: a plane with fewer is at the sweep's end
# The mean log ratio of a plane's differences to the usual ones. Over the first, a shift must confirm the jump.
_DOUBTFUL, _PLAIN = 0.33, 0.62
_MOST_SHIFT_MM, _LEAST_SHIFT_MM = 12, 1.5
_CLEARANCE_MM = 0.8  # from a jump to the two slices that are compared
_BETTER = 0.15  # in correlation, after a shift


@dataclass(frozen=True)
class Jump:
    plane: Plane
    shift_mm: float | None  # within the slices; None if the fetus turned, or moved along the sweep


def jump_in(volume: Volume, floor: int) -> Jump | None:
    """The plainest one. Voxels no brighter than `floor` are padding."""
    shown = volume.phase(volume.first_shown)
    voxels = np.ascontiguousarray(shown.data[0])
    seams = [seam for axis in range(3) for seam in _seams(voxels, floor, axis, volume.spacing_mm[::-1])]
    excess, corners = max(seams, key=lambda seam: seam[0], default=(0.0, None))
    if corners is None or excess < _DOUBTFUL:
        return None
    middle, along, across = volume.grid.to_mm(corners[:, ::-1])
    plane = Plane(middle, np.cross(along - middle, across - middle))
    shift = _shift_across(shown, plane, floor)
    if shift >= _LEAST_SHIFT_MM:
        return Jump(plane, shift)
    return Jump(plane, None) if excess >= _PLAIN else None


def _seams(voxels: Array, floor: int, axis: int, spacing: Array) -> list[tuple[float, Array]]:
    """For planes across `axis` that tilt along each other axis: the best one's excess, and three indices in it."""
    others = [other for other in range(3) if other != axis]
    strides = {other: -(-voxels.shape[other] // _MOST_SAMPLES) for other in others} | {axis: 1}
    slices = voxels[tuple(slice(None, None, strides[each]) for each in range(3))].transpose(axis, *others)
    if len(slices) < 3 * _AROUND or min(slices.shape) < 4:
        return []
    low, high = np.minimum(slices[1:], slices[:-1]), np.maximum(slices[1:], slices[:-1])
    scanned = low > floor
    for _ in range(_RIM):  # where padding was blended in
        scanned[1:-1] &= scanned[2:] & scanned[:-2]
    differences = (high - low) * scanned
    seams = []
    for tilted, level in permutations(others):
        summed = 1 + others.index(level)
        sums, counts = (part.sum(summed, dtype=np.int32) for part in (differences, scanned))
        excess, at, slope = _best_line(sums, counts, strides[tilted] * spacing[tilted] / spacing[axis])
        corners = np.tile((np.array(voxels.shape) - 1) / 2, (3, 1))
        corners[:, axis] = at + 0.5 + np.array([0, slope, 0])
        corners[1, tilted] += strides[tilted]
        corners[2, level] += 1
        seams.append((excess, corners))
    return seams


def _best_line(sums: Array, counts: Array, aspect: float) -> tuple[float, int, float]:
    """In (slices, rows) of differences: the greatest mean excess along a line, its middle slice, and its slope."""
    means = (sums + 1.0) / (counts + 1)
    padded = np.pad(means, ((_AROUND, _AROUND), (0, 0)), mode="reflect")
    usual = np.sort(sliding_window_view(padded, 2 * _AROUND + 1, axis=0))[..., _USUAL]
    excess = np.clip(np.log(means / usual), -0.5, 1) * counts
    length, rows = counts.shape
    slopes = _SLOPES * aspect
    offsets = np.rint(slopes[:, None] * (np.arange(rows) - (rows - 1) / 2)).astype(int)
    reach = int(np.abs(offsets).max())
    lines = [sliding_window_view(np.pad(part.T, ((0, 0), (reach, reach))), length, axis=1) for part in (excess, counts)]
    total, count = (line[np.arange(rows), offsets + reach].sum(1) for line in lines)
    mean = total / np.maximum(count, _LEAST_SHARE * count.max() + 1)
    passed = count.cumsum(1) / (counts.sum() + 1)
    mean[(passed < _ENDS) | (passed > 1 - _ENDS)] = 0
    slope, at = np.unravel_index(mean.argmax(), mean.shape)
    return float(mean[slope, at]), int(at), float(slopes[slope])


def _shift_across(volume: Volume, plane: Plane, floor: int) -> float:
    """How far the picture on one side must slide to match the other's; zero if sliding hardly helps."""
    width = float(np.ptp(volume.grid.bounds_mm, axis=0).max())
    step = width / (2 * _MOST_SAMPLES)
    points = plane.pixels(2 * _MOST_SAMPLES, step)
    clearance = max(_CLEARANCE_MM, 1.5 * float(volume.spacing_mm.max()))
    before, after = (_detail(volume.sample(points + way * clearance * plane.normal)[..., 0], floor) for way in (-1, 1))
    agreement = np.fft.irfft2(np.fft.rfft2(before) * np.fft.rfft2(after).conj())
    lags = np.fft.fftfreq(len(agreement), 1 / width)
    shifts = np.hypot(lags[:, None], lags)
    best = np.where(shifts < _MOST_SHIFT_MM, agreement, -1).argmax()
    return float(shifts.flat[best]) if agreement.flat[best] > agreement[0, 0] + _BETTER else 0.0


def _detail(picture: Array, floor: int) -> Array:
    """Less its slow changes of grey and the sector's outline, at unit length."""
    steps = np.arange(len(picture))
    near = np.exp(-0.5 * ((steps[:, None] - steps) / (len(picture) / 48)) ** 2)
    scanned = picture > floor
    detail = (picture - near @ (picture * scanned) @ near / (near @ scanned @ near + 1e-6)) * scanned
    return detail / (np.linalg.norm(detail) + 1e-6)
