"""Cubic windows on a volume, as the 3D networks see them. A window maps the cube from -0.5 to 0.5 to millimetres."""

from functools import cache

import numpy as np

from planes.geometry import NO_TAPS, Array, affine_from
from planes.support import enclosed
from planes.volume import Volume

CHANNELS = 3
LEAST_LIT = 0.25  # grey; anything darker at a cube's rim is padding
_TAPS = np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]]) / 4  # in voxels


def steps(side: int) -> Array:
    """The centres of the cube's cells along one axis."""
    return (np.arange(side) + 0.5) / side - 0.5


def lattice(side: int) -> Array:
    """(side³, 3) centres of the cube's cells, x fastest."""
    return np.stack(np.meshgrid(*[steps(side)] * 3, indexing="ij")[::-1], -1).reshape(-1, 3)


def from_index(side: int) -> Array:
    """4 x 4, from a cell's index to the cube."""
    return affine_from(np.eye(3) / side, [steps(side)[0]] * 3)


def cut(volume: Volume, window: Array, side: int, smooth: bool = True) -> Array:
    """The first phase inside `window`: float32 (z, y, x).

    `smooth` averages four samples a voxel, so that fine speckle does not alias.
    """
    return volume.phase(0).sample_lattice(window @ from_index(side), (side,) * 3, taps=_TAPS if smooth else NO_TAPS)[0]


def network_input(cube: Array) -> Array:
    """(3, z, y, x): grey levels standardised over the window, where was scanned, and local contrast."""
    scanned = enclosed(cube > LEAST_LIT)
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


def seen_through(volume: Volume, window: Array, side: int, floor: int) -> Array:
    """The network's input for a window on the first phase. `floor` is the grey of what was not scanned."""
    return network_input(np.maximum(cut(volume, window, side) - floor, 0))


def filtered(cube: Array, matrix: Array) -> Array:
    """With a (side, new side) matrix applied along each axis."""
    for _ in range(3):
        cube = cube.reshape(len(matrix), -1).T @ matrix
    return cube.reshape((matrix.shape[1],) * 3)


@cache
def _gaussian(side: int) -> Array:
    offsets = np.arange(side)[:, None] - np.arange(side)
    return (np.exp(-np.minimum(offsets**2 / 18, 12)) / 7.5).astype("f4")


def _neighbourhood(cube: Array) -> Array:
    return filtered(cube, _gaussian(len(cube)))


def pooled(cube: Array, stride: int) -> Array:
    """The mean of each block of `stride` voxels a side."""
    return filtered(cube, np.repeat(np.eye(len(cube) // stride, dtype="f4"), stride, 0) / stride)
