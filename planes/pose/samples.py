"""Training samples: windows on labelled volumes, distorted far past what scanners do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from planes.geometry import Array, Plane, affine_from, random_rotation, rotation, transform, unit
from planes.heart import span_of
from planes.noise import smooth_noise
from planes.pose import window as w
from planes.volume import Volume

_CUBE = (w.SIDE,) * 3
_AXIS = w.VOXEL_CENTERS[: w.SIDE, 0].astype("f4")


@dataclass(frozen=True)
class Example:
    """A volume with its heart's pose, and any planes known in it, whether scanned or not."""

    volume: Volume
    pose: Array
    planes: dict[str, Plane]


def draw_sample(
    rng: np.random.Generator, example: Example, views: Sequence[str], close_share: float
) -> tuple[Array, Array, Array]:
    """Network input, then targets (4 + views, cells) and their weights (2 + views, cells).

    Targets are three heart coordinates, whether the cell is in the heart, and each view's height.
    """
    span, heartless = span_of(example.pose), rng.random() < 0.03
    window = _close_window(rng, example) if rng.random() < close_share else _any_window(rng, example)
    to_heart = np.linalg.inv(example.pose) @ window
    if heartless:
        cube = texture(rng)
    else:
        cube = w.cut(example.volume.phase(int(rng.integers(example.volume.frames))), window, smooth=False)
    inputs = w.network_input(_distort(rng, cube) * _crop(rng, to_heart))

    points, coordinates, lit = w.cell_points(window), w.cell_points(to_heart), w.lit_share(inputs)
    inside = (np.linalg.norm(coordinates, axis=1) < w.HEART_RADIUS) & (not heartless)
    targets, weights = [*coordinates.T, inside], [lit * (w.heart_weight(coordinates) + 0.02), lit]
    for view in views:
        plane = example.planes.get(view)
        if plane is None:
            targets.append(0 * lit)
            weights.append(0 * lit)
            continue
        targets.append(plane.height(points) / span)
        weights.append(lit * (w.view_weight(targets[-1], (points - plane.center_mm) / span) + 0.02))
    return inputs, np.array(targets, "f4"), np.array(weights, "f4")


def _stretch(rng: np.random.Generator) -> Array:
    axes = random_rotation(rng)
    return axes * np.exp(rng.normal(0, 0.07, 3)) @ axes.T


def _any_window(rng: np.random.Generator, example: Example) -> Array:
    width = np.exp(rng.uniform(np.log(0.7), np.log(2.1)) if rng.random() < 0.5 else rng.normal(0, 0.12))
    linear = random_rotation(rng) * rng.choice([-1, 1]) @ _stretch(rng) * width
    return example.pose @ affine_from(linear, rng.normal(0, 0.1, 3) * width * rng.uniform(0.2, 1.4))


def _close_window(rng: np.random.Generator, example: Example) -> Array:
    """Nearly upright on the heart or a view; sometimes flipped, so that a wrong guess is not confirmed."""
    centers = [transform(np.linalg.inv(example.pose), plane.center_mm) for plane in example.planes.values()]
    center = centers[rng.integers(len(centers))] if centers and rng.random() < 0.75 else np.zeros(3)
    error = rng.uniform(0.3, 1.6)
    flips = rng.choice([-1, 1], 3) if rng.random() < 0.15 else 1
    linear = rotation(rng.normal(0, 0.22 * error, 3)) * flips @ _stretch(rng)
    width = w.CLOSE_UP * np.exp(rng.normal(0, 0.08))
    return example.pose @ affine_from(linear * width, center + rng.normal(0, 0.045 * error, 3))


def _along(row: Array) -> Array:
    """The linear function ``row @ (x, y, z, 1)`` over the cube."""
    x, y, z, shift = row.astype("f4")
    return x * _AXIS + (y * _AXIS + shift)[:, None] + (z * _AXIS)[:, None, None]


def _crop(rng: np.random.Generator, to_heart: Array) -> Array:
    """A box or a cylinder round the heart, as a tight region of interest leaves it."""
    kept = np.ones(_CUBE, bool)
    if rng.random() < 0.5:
        return kept
    axes = random_rotation(rng) if rng.random() < 0.5 else rotation([0, 0, rng.normal(0, 0.8)])
    local = [_along(row) for row in axes @ to_heart[:3]]
    tightest = rng.uniform(0.25, 0.48)
    for coordinate in local:
        low, high = tightest + rng.exponential(0.1, 2)
        kept &= (coordinate > -low) & (coordinate < high)
    if rng.random() < 0.4:
        a, b = rng.permutation(3)[:2]
        kept &= (local[a] - np.float32(rng.normal(0, 0.07))) ** 2 + local[b] ** 2 < rng.uniform(0.3, 0.55) ** 2
    return kept


def _distort(rng: np.random.Generator, cube: Array) -> Array:
    lit = cube > 0.25
    grey = np.maximum(cube, 0.5) / np.float32(255)
    if rng.random() < 0.3:
        blurred = gaussian_filter1d(np.stack([grey, lit]), rng.uniform(0.4, 1.1), rng.integers(1, 4), truncate=2.5)
        grey = (blurred[0] + 1e-4) / (blurred[1] + 1e-2)
    grey = grey ** np.float32(np.exp(rng.normal(0, 0.25)))
    level = grey.mean() / (lit.mean() + 1e-3)
    if rng.random() < 0.4:  # clutter: a patchy floor that hides whatever is darker
        floor = np.float32(rng.uniform(0.1, 0.55) * level) * np.exp(
            0.35 * smooth_noise(rng, _CUBE, rng.uniform(3, 12, 3))
        )
        grey = np.sqrt(grey**2 + floor**2)
    gain = np.float32(rng.uniform(0, 0.4)) * smooth_noise(rng, _CUBE, rng.uniform(6, 20, 3))
    gain += _along(np.append(unit(rng.normal(size=3)), 0) * rng.normal(0, 0.8))
    if rng.random() < 0.25:  # a limb or the sternum shades one side
        side = _along(np.append(unit(rng.normal(size=3)), rng.uniform(-0.25, 0)) * rng.uniform(6, 20))
        gain -= np.float32(rng.uniform(0.15, 0.5)) * (1 + np.tanh(side))
    if rng.random() < 0.3:  # the shadows of ribs, over part of the window
        stripes = np.sin(_along(np.append(unit(rng.normal(size=3)) * rng.uniform(30, 75), rng.uniform(0, 7))))
        gain -= np.float32(rng.uniform(0.1, 0.5)) * (1 + stripes) * smooth_noise(rng, _CUBE, 16).clip(0, 1)
    if rng.random() < 0.3:
        gain += np.float32(rng.uniform(0, 0.16)) * smooth_noise(rng, _CUBE, rng.uniform(1, 3))
    grey *= np.exp(gain)
    if rng.random() < 0.1:  # a high reject level turns blood as black as the padding
        grey = np.maximum(grey - np.float32(rng.uniform(0.1, 0.5) * level), 0)
    return np.minimum(grey * np.float32(rng.uniform(50, 120) / (level + 1e-3)), 255) * lit


def texture(rng: np.random.Generator) -> Array:
    """Speckle, clouds or bubbles, with no heart in them."""
    field = smooth_noise(rng, _CUBE, np.exp(rng.uniform(0, 2.7)) * rng.uniform(0.7, 1.4, 3))
    if rng.random() < 0.5:
        field = np.tanh(4 * (field + np.float32(rng.uniform(0, 1.8))))
    field += np.float32(rng.uniform(0, 0.6)) * smooth_noise(rng, _CUBE, rng.uniform(1, 2.5))
    return np.clip(100 + np.float32(rng.uniform(10, 70)) * field, 1, 255)
