"""Space-time interest points (Laptev, 2005) with HOG and HOF descriptors, on a cine that loops.

Cines are (row, column, frame). Gradients are kept at every other pixel, which the smoothing allows.
A fetus lies any way round, so each patch is turned before it is described: away from the picture's centre if that
is the heart's, and else to its own mean gradient.
"""

from functools import cache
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
F = np.float32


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
    return _corner_measure(moments), gradients, moments


def stip_descriptors(cine: Array, mask: Array, scales: Scales, most: int, placed: bool = False) -> Array:
    """uint8 (points, 162) at the `most` strongest corners inside `mask`.

    If `placed`, four more bytes give each point's distance from the centre.
    """
    if cine.shape[2] < 3 or not mask.any():
        return np.empty((0, _LENGTH + placed * RADIUS_BYTES), np.uint8)
    response, gradients, moments = harris_response(np.ascontiguousarray(cine), scales.sigma, scales.tau)
    points = _peaks(response, np.ascontiguousarray(mask[::2, ::2]))
    points = points[np.argsort(-response[tuple(points.T)], kind="stable")[:most]]
    radii, outward = polar(2 * points[:, 1::-1], len(cine))
    angles = outward if placed else _mean_directions(gradients, points)
    found = _describe(gradients, moments, points, angles, scales.patch / 2, max(0.5, 0.75 * scales.tau))
    return np.hstack([found, radius_bytes(radii)]) if placed else found


@compiled(fastmath=True)
def _gradients(cine: Array, sigma: F, tau: F) -> tuple[Array, Array]:
    """Scale-normalised x, y and t gradients, and their products xx, xy, xt, yy, yt, tt."""
    rows, columns, frames = cine.shape
    shape = ((rows + 1) // 2, (columns + 1) // 2, frames)
    gradients, products = np.empty((3, *shape), F), np.empty((6, *shape), F)
    for i in range(shape[0]):
        y, up, down = 2 * i, max(2 * i - 1, 0), min(2 * i + 1, rows - 1)
        for j in range(shape[1]):
            x, left, right = 2 * j, max(2 * j - 1, 0), min(2 * j + 1, columns - 1)
            for t in range(frames):
                later = t + 1 if t + 1 < frames else 0
                gradients[0, i, j, t] = F(0.5) * sigma * (cine[y, right, t] - cine[y, left, t])
                gradients[1, i, j, t] = F(0.5) * sigma * (cine[down, x, t] - cine[up, x, t])
                gradients[2, i, j, t] = F(0.5) * tau * (cine[y, x, later] - cine[y, x, t - 1])
    count = 0
    for a in range(3):
        for b in range(a, 3):
            np.multiply(gradients[a].ravel(), gradients[b].ravel(), products[count].ravel())
            count += 1
    return gradients, products


@compiled(fastmath=True)
def _corner_measure(moments: Array) -> Array:
    xx, xy, xt, yy, yt, tt = moments.reshape(6, -1)
    out = np.empty(len(xx), F)
    for i in range(len(xx)):
        determinant = xx[i] * (yy[i] * tt[i] - yt[i] * yt[i]) - xy[i] * (xy[i] * tt[i] - 2 * yt[i] * xt[i])
        out[i] = determinant - xt[i] * xt[i] * yy[i] - F(_HARRIS_K) * (xx[i] + yy[i] + tt[i]) ** 3
    return out.reshape(moments.shape[1:])


@compiled()
def _peaks(response: Array, mask: Array) -> Array:
    rows, columns, frames = response.shape
    found, count = np.empty((response.size // 4 + 1, 3), np.int64), 0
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
                    found[count] = y, x, t
                    count += 1
    return found[:count]


@compiled(fastmath=True)
def _mean_directions(gradients: Array, points: Array) -> Array:
    angles = np.empty(len(points))
    for p, (y, x, t) in enumerate(points):
        near = slice(max(0, y - 2), y + 3), slice(max(0, x - 2), x + 3)
        angles[p] = np.arctan2(gradients[1, near[0], near[1], t].sum(), gradients[0, near[0], near[1], t].sum())
    return angles


@compiled(fastmath=True, inline="always")
def _quadrant(x: float, y: float) -> int:
    return int(x < 0) if abs(x) > abs(y) else 2 + int(y < 0)


@compiled(fastmath=True)
def _describe(gradients: Array, moments: Array, points: Array, angles: Array, width: float, frame_step: float) -> Array:
    _, rows, columns, frames = gradients.shape
    out = np.empty((len(points), _LENGTH), np.uint8)
    for p in range(len(points)):
        y, x, t = points[p]
        cos, sin = np.cos(angles[p]), np.sin(angles[p])
        edges, flows = np.zeros((18, 4), F), np.zeros((18, 5), F)
        for n in range(_SAMPLES**2):
            row, column = divmod(n, _SAMPLES)
            u, v = ((column + 0.5) / _SAMPLES - 0.5) * width, ((row + 0.5) / _SAMPLES - 0.5) * width
            i, j = round(y + u * sin + v * cos), round(x + u * cos - v * sin)
            if not (0 <= i < rows and 0 <= j < columns):
                continue
            for step in range(4):
                k = (t + round((step - 1.5) * frame_step * 1.01)) % frames
                cell = step // 2 * 9 + row * 3 // _SAMPLES * 3 + column * 3 // _SAMPLES
                gx, gy = gradients[0, i, j, k], gradients[1, i, j, k]
                edges[cell, _quadrant(gx * cos + gy * sin, gy * cos - gx * sin)] += np.sqrt(gx * gx + gy * gy)
                # Lucas-Kanade flow, from the moments that the detector already has.
                xx, xy, yy = moments[0, i, j, k] + 1e-5, moments[1, i, j, k], moments[3, i, j, k] + 1e-5
                xt, yt = moments[2, i, j, k], moments[4, i, j, k]
                fx, fy = xy * yt - yy * xt, xy * xt - xx * yt
                still = fx * fx + fy * fy < (0.05 * (xx * yy - xy * xy)) ** 2
                flows[cell, 4 if still else _quadrant(fx * cos + fy * sin, fy * cos - fx * sin)] += 1
        for start, part in ((0, edges.ravel()), (72, flows.ravel())):
            scaled = np.minimum(255, 512 * np.sqrt(part / (part.sum() + 1e-12)))
            out[p, start : start + len(part)] = scaled.astype(np.uint8)
    return out
