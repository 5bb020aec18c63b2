"""Trilinear sampling of every phase at once: the one interpolator of the project."""

import numpy as np

from planes.compiled import compiled
from planes.geometry import Array

_EDGE = 1e-7  # a point this far past the outer voxel centres, by rounding, is still inside


@compiled(fastmath=True)
def _interpolate(voxels: Array, index: Array, bias: float, out: Array) -> None:
    nz, ny, nx, phases = voxels.shape
    one, half = np.float32(1), np.float32(bias)
    for p in range(len(index)):
        x, y, z = index[p, 0], index[p, 1], index[p, 2]
        if min(x, y, z) < -_EDGE or max(x - nx, y - ny, z - nz) > _EDGE - 1:
            continue
        x0, y0, z0 = int(x), int(y), int(z)
        x1, y1, z1 = min(x0 + 1, nx - 1), min(y0 + 1, ny - 1), min(z0 + 1, nz - 1)
        u, v, w = np.float32(x - x0), np.float32(y - y0), np.float32(z - z0)
        a, b, c, d = (one - w) * (one - v), (one - w) * v, w * (one - v), w * v
        for t in range(phases):
            left = a * np.float32(voxels[z0, y0, x0, t]) + b * np.float32(voxels[z0, y1, x0, t])
            left += c * np.float32(voxels[z1, y0, x0, t]) + d * np.float32(voxels[z1, y1, x0, t])
            right = a * np.float32(voxels[z0, y0, x1, t]) + b * np.float32(voxels[z0, y1, x1, t])
            right += c * np.float32(voxels[z1, y0, x1, t]) + d * np.float32(voxels[z1, y1, x1, t])
            out[p, t] = left + u * (right - left) + half


@compiled()
def lattice(affine: Array, nx: int, ny: int, nz: int) -> Array:
    """(z, y, x, 3): where a 4 x 4 matrix takes each index (x, y, z)."""
    out = np.empty((nz, ny, nx, 3))
    for z in range(nz):
        for y in range(ny):
            for axis in range(3):
                start = affine[axis, 1] * y + affine[axis, 2] * z + affine[axis, 3]
                for x in range(nx):
                    out[z, y, x, axis] = start + affine[axis, 0] * x
    return out


def interpolate(voxels: Array, index: Array, dtype: type = np.float32) -> Array:
    """Values of (z, y, x, time) `voxels` at (..., 3) fractional (x, y, z) indices, as (..., time).

    Points outside give zero, and an integer `dtype` rounds. Any strides work; when time is contiguous,
    the phases share vector instructions as well as weights.
    """
    points = np.ascontiguousarray(index, dtype=float).reshape(-1, 3)
    if not np.isfinite(points.sum()):
        raise ValueError("positions to sample must be finite")
    out: Array = np.zeros((len(points), voxels.shape[3]), dtype)
    frozen = voxels.view()
    frozen.flags.writeable = False  # one compiled version then serves mapped files and arrays alike
    _interpolate(frozen, points, 0.5 * np.issubdtype(dtype, np.integer), out)
    return out.reshape(*index.shape[:-1], -1)
