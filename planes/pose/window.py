"""The cube that the network sees, and the layout of its answer."""

from collections.abc import Callable
from typing import Any

import numpy as np

from planes.geometry import Array, affine_from, transform
from planes.support import enclosed
from planes.volume import Volume

CHANNELS = 3
SIDE = 48  # voxels in
STRIDE = 4  # voxels to each cell out
CELLS = SIDE // STRIDE
CLOSE_UP = 0.95  # width in spans of the windows that refine a plane

# Output channels. Each view then has two more: the height above its plane, and that height's log error.
COORDINATES, LOG_ERROR, IN_HEART, FIRST_VIEW = slice(0, 3), 3, 4, 5
HEART_RADIUS = 0.27


def lattice(count: int) -> Array:
    """(count³, 3) centres of the cells of the cube from -0.5 to 0.5, x fastest."""
    steps = (np.arange(count) + 0.5) / count - 0.5
    return np.stack(np.meshgrid(steps, steps, steps, indexing="ij")[::-1], -1).reshape(-1, 3)


VOXEL_CENTERS, CELL_CENTERS = lattice(SIDE), lattice(CELLS)
_GAUSSIAN = (np.exp(-np.minimum((np.arange(SIDE)[:, None] - np.arange(SIDE)) ** 2 / 18, 12)) / 7.5).astype("f4")
_TAPS = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) / (4 * SIDE)


def cut(volume: Volume, window: Array, smooth: bool = True) -> Array:
    """The first phase inside `window`, which maps the unit cube to millimetres: float32 (z, y, x).

    `smooth` averages four samples a voxel, so that fine speckle does not alias.
    """
    first = volume.phase(0)
    taps = _TAPS if smooth else np.zeros((1, 3))
    total = sum(first.sample_lattice(window @ _corner(tap), (SIDE,) * 3) for tap in taps)
    return np.asarray(total)[..., 0] / np.float32(len(taps))


def _corner(tap: Array) -> Array:
    return affine_from(np.eye(3) / SIDE, VOXEL_CENTERS[0] + tap)


def network_input(cube: Array) -> Array:
    """(3, z, y, x): grey levels standardised over the window, where was scanned, and local contrast."""
    scanned = enclosed(cube > 0.25)
    inner = scanned.copy()  # less the rim, which interpolation with the padding has darkened
    for axis in range(3):
        kept, around = np.moveaxis(inner, axis, 0), np.moveaxis(scanned, axis, 0)
        kept[1:] &= around[:-1]
        kept[:-1] &= around[1:]
    values = cube[inner] if inner.any() else cube
    lit = inner.astype("f4")
    grey = (cube - values.mean()) / (values.std() + 1) * lit
    share = _neighbourhood(lit) + 1e-3
    detail = (grey - _neighbourhood(grey) / share) * lit
    detail /= np.sqrt(_neighbourhood(detail**2) / share + 0.02)
    return np.stack([grey, lit, detail]).clip(-4, 4)


def _neighbourhood(cube: Array) -> Array:
    for _ in range(3):
        cube = cube.reshape(SIDE, -1).T @ _GAUSSIAN
    return cube.reshape(SIDE, SIDE, SIDE)


def lit_share(inputs: Array) -> Array:
    """For each output cell, the share of its voxels that were scanned."""
    share = inputs[1]
    for _ in range(3):
        share = share.reshape(CELLS, STRIDE, -1).mean(1).T
    return share.ravel()


def heart_weight(coordinates: Array) -> Array:
    """How much a cell at these heart coordinates says about the pose."""
    return np.exp(-(coordinates**2).sum(-1) / (2 * 0.27**2))


def view_weight(height: Array, offset: Array) -> Array:
    """How much a cell says about a plane, from its height above it and its offset from its centre, in spans."""
    return np.exp(-(height**2) / (2 * 0.2**2) - (offset**2).sum(-1) / (2 * 0.33**2))


def expected_error(output: Any, exp: Callable[[Any], Any] = np.exp) -> Any:
    """In spans, from a log-error channel of NumPy or PyTorch."""
    return 0.004 + 0.2 * exp((2 * output).clip(-8, 2))


def cell_points(window: Array) -> Array:
    return transform(window, CELL_CENTERS)
