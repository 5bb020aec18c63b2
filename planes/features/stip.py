"""Space-time interest points (Laptev, 2005) with HOG and HOF descriptors, on a cine that loops.

Cines are (row, column, frame). Gradients are kept at every other pixel, which the smoothing allows.
A fetus lies any way round, so each patch is turned before it is described: away from the picture's centre if that
is the heart's, and else to its own mean gradient.
"""

from functools import cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import cv2
import numpy as np

from planes.compiled import compiled
from planes.features.place import RADIUS_BYTES, polar, radius_bytes
from planes.geometry import Array

_LENGTH = 162  # 3 x 3 x 2 cells, of 4 gradient bins, then of 4 flow bins and one for stillness
_HARRIS_K = 0.0005
_WEAKEST = 1e-16
_SAMPLES = 12  # across a patch
_CELLS = 3 * 3 * 2
F = np.float32
U = np.uint64


class Scales(NamedTuple):
    sigma: float  # pixels
    tau: float  # frames
    patch: float  # pixels across


@cache
def _periodic_gaussian(frames: int, deviation: float) -> Array:
    lag = np.arange(frames)[:, None] - np.arange(frames)
    weights = np.exp(-(np.minimum(lag % frames, -lag % frames) ** 2) / (2 * deviation**2))
    return (weights / weights.sum(0)).astype(F)


def _blur(cine: Array, space: float, time: float) -> Array:
    reach = 2 * int(np.ceil(2.5 * space)) + 1
    flat = cv2.GaussianBlur(cine, (reach, reach), space).reshape(-1, cine.shape[2])
    return (flat @ _periodic_gaussian(cine.shape[2], time)).reshape(cine.shape)


def harris_response(cine: Array, sigma: float, tau: float) -> tuple[Array, Array, Array]:
    """The corner measure, the three gradients and the six second moments, all at half resolution."""
    gradients, products = _gradients(_blur(cine, sigma, tau), F(sigma), F(tau))
    moments = np.stack([_blur(product, sigma * 2**0.5 / 2, tau * 2**0.5) for product in products])
    response = np.empty(moments.shape[1:], F)
    _corner_measure(moments.reshape(len(moments), -1), response.ravel())
    return response, gradients, moments


def stip_descriptors(cine: Array, mask: Array, scales: Scales, most: int, placed: bool = False) -> Array:
    """uint8 (points, 162) at the `most` strongest corners inside `mask`.

    If `placed`, four more bytes give each point's distance from the centre.
    """
    if cine.shape[2] < 3 or not mask.any():
        return np.empty((0, _LENGTH + placed * RADIUS_BYTES), np.uint8)
    response, gradients, moments = harris_response(np.ascontiguousarray(cine), scales.sigma, scales.tau)
    is_peak = np.zeros(response.shape, bool)
    _mark_peaks(response, np.ascontiguousarray(mask[::2, ::2]), is_peak)
    peaks = np.flatnonzero(is_peak)
    strongest = peaks[np.argsort(-response.ravel()[peaks], kind="stable")[:most]]
    points = np.column_stack(np.unravel_index(strongest, response.shape))
    radii, outward = polar(2 * points[:, 1::-1], len(cine))
    angles = outward if placed else _mean_directions(gradients, points)
    found = _describe(gradients, moments, points, angles, scales.patch / 2, max(0.5, 0.75 * scales.tau))
    return np.hstack([found, radius_bytes(radii)]) if placed else found


def _gradients(cine: Array, sigma: F, tau: F) -> tuple[Array, list[Array]]:
    """Scale-normalised x, y and t gradients, and their products xx, xy, xt, yy, yt, tt."""
    rows, columns, frames = cine.shape
    gradients = np.empty((3, (rows + 1) // 2, (columns + 1) // 2, frames), F)
    _differentiate(cine, sigma / 2, tau / 2, gradients)
    return gradients, [gradients[a] * gradients[b] for a, b in combinations_with_replacement(range(3), 2)]


@compiled(slow=True, fastmath=True)
def _differentiate(cine: Array, space_gain: F, time_gain: F, gradients: Array) -> None:
    rows, columns, frames = cine.shape
    for i in range(gradients.shape[1]):
        y, up, down = 2 * i, max(2 * i - 1, 0), min(2 * i + 1, rows - 1)
        for j in range(gradients.shape[2]):
            x, left, right = 2 * j, max(2 * j - 1, 0), min(2 * j + 1, columns - 1)
            for t in range(frames):
                later = t + 1 if t + 1 < frames else 0
                gradients[0, i, j, t] = space_gain * (cine[y, right, t] - cine[y, left, t])
                gradients[1, i, j, t] = space_gain * (cine[down, x, t] - cine[up, x, t])
                gradients[2, i, j, t] = time_gain * (cine[y, x, later] - cine[y, x, t - 1])


@compiled(fastmath=True)
def _corner_measure(moments: Array, out: Array) -> None:
    for i in range(len(out)):
        xx, xy, xt, yy, yt, tt = (
            moments[0, i],
            moments[1, i],
            moments[2, i],
            moments[3, i],
            moments[4, i],
            moments[5, i],
        )
        determinant = xx * (yy * tt - yt * yt) - xy * (xy * tt - F(2) * yt * xt) - xt * xt * yy
        trace = xx + yy + tt
        out[i] = determinant - F(_HARRIS_K) * trace * trace * trace


@compiled()
def _mark_peaks(response: Array, mask: Array, is_peak: Array) -> None:
    rows, columns, frames = response.shape
    for y in range(1, rows - 1):
        for x in range(1, columns - 1):
            for t in range(frames if mask[y, x] else 0):
                value = response[y, x, t]
                if value <= _WEAKEST or value <= response[y, x - 1, t] or value <= response[y, x, t - 1]:
                    continue
                for n in range(27):
                    if response[y + n % 3 - 1, x + n // 3 % 3 - 1, (t + n // 9 - 1) % frames] > value:
                        break
                else:
                    is_peak[y, x, t] = True


def _mean_directions(gradients: Array, points: Array) -> Array:
    sums = [gradients[:2, max(0, y - 2) : y + 3, max(0, x - 2) : x + 3, t].sum((1, 2)) for y, x, t in points]
    across, down = np.reshape(sums, (-1, 2)).T
    return np.arctan2(down, across)


def _describe(gradients: Array, moments: Array, points: Array, angles: Array, width: float, frame_step: float) -> Array:
    edges, flows = np.zeros((len(points), _CELLS, 4), F), np.zeros((len(points), _CELLS, 5), F)
    lags = np.rint((np.arange(4) - 1.5) * frame_step * 1.01).astype(int)
    frames = (points[:, 2:] + lags) % gradients.shape[3]
    turns = np.column_stack([np.cos(angles), np.sin(angles)]).astype(float)
    _count(gradients, moments, points, frames, turns, width, edges, flows)
    parts = (part.reshape(len(points), _CELLS * part.shape[2]) for part in (edges, flows))
    shares = np.hstack([part / (part.sum(1, keepdims=True) + 1e-12) for part in parts])
    return np.minimum(255, 512 * np.sqrt(shares)).astype(np.uint8)


@compiled(fastmath=True)
def _quadrant(x: F, y: F, cos: F, sin: F) -> int:
    """Of a vector, in axes turned by an angle. It has no branches, which would be guessed wrong half of the time."""
    along, across = x * cos + y * sin, y * cos - x * sin
    is_along = abs(along) > abs(across)
    return int(is_along * (along < 0) + (not is_along) * (2 + (across < 0)))


@compiled(fastmath=True)
def _count(
    gradients: Array,
    moments: Array,
    points: Array,
    frames: Array,
    turns: Array,
    width: float,
    edges: Array,
    flows: Array,
) -> None:
    """Fill each point's histograms from a turned patch in its four `frames`."""
    _, rows, columns, _ = gradients.shape
    for p in range(len(points)):
        y, x, cos, sin = points[p, 0], points[p, 1], turns[p, 0], turns[p, 1]
        for row in range(_SAMPLES):
            for column in range(_SAMPLES):
                u, v = ((column + 0.5) / _SAMPLES - 0.5) * width, ((row + 0.5) / _SAMPLES - 0.5) * width
                down, across = np.rint(y + u * sin + v * cos), np.rint(x + u * cos - v * sin)
                if not (0 <= down < rows and 0 <= across < columns):
                    continue
                i, j = U(down), U(across)
                for step in range(4):
                    k, cell = U(frames[p, step]), U(step // 2 * 9 + row * 3 // _SAMPLES * 3 + column * 3 // _SAMPLES)
                    gx, gy = gradients[0, i, j, k], gradients[1, i, j, k]
                    edges[p, cell, U(_quadrant(gx, gy, F(cos), F(sin)))] += np.sqrt(gx * gx + gy * gy)
                    # Lucas-Kanade flow, from the moments that the detector already has.
                    xx, xy, yy = moments[0, i, j, k] + F(1e-5), moments[1, i, j, k], moments[3, i, j, k] + F(1e-5)
                    xt, yt = moments[2, i, j, k], moments[4, i, j, k]
                    fx, fy, least = xy * yt - yy * xt, xy * xt - xx * yt, F(0.05) * (xx * yy - xy * xy)
                    is_still = fx * fx + fy * fy < least * least
                    flows[p, cell, U(max(4 * is_still, _quadrant(fx, fy, F(cos), F(sin))))] += 1
