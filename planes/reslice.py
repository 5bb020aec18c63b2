"""Trilinear sampling of every phase at once: the one interpolator of the project.

Points go in runs. Finding their cells and blending the cells' corners then take vector instructions, and only
fetching the corners does not. Indices are unsigned, which spares each a test for counting from the end.
"""

import numpy as np
from numpy.typing import ArrayLike

from planes.compiled import compiled
from planes.geometry import NO_TAPS, Array

_EDGE = 1e-7  # a point this far past the outer voxel centres, by rounding, is still inside
_RUN = 128  # points
F = np.float32
U = np.uint64


@compiled(fastmath=True)
def _add_values(
    memory: Array, origin: int, shape: Array, strides: Array, starts: Array, index: Array, out: Array
) -> None:
    """To `out`, (phase, line, point): the values at each of `starts`, (line, tap, axis), plus `index`, (axis, point).

    The first voxel is at `origin` in `memory`. `shape` and `strides` are of x, y, z and time.
    """
    dx, dy, dz, dt = U(strides[0]), U(strides[1]), U(strides[2]), U(strides[3])
    cells, shares, c = np.empty((1, _RUN)), np.empty((4, _RUN), F), np.empty((8, _RUN), np.uint8)
    for line in range(len(starts)):
        for first in range(0, index.shape[1], _RUN):
            count = U(min(_RUN, index.shape[1] - first))
            for tap in range(starts.shape[1]):
                for p in range(count):
                    cells[0, p], shares[3, p] = origin, 1
                for axis in range(3):
                    start, stride, last = starts[line, tap, axis], strides[axis], shape[axis] - 1.0
                    for p in range(count):
                        at = start + index[axis, U(first) + p]
                        cell = max(min(np.floor(at), last - 1), 0.0)
                        cells[0, p] += cell * stride
                        shares[axis, p] = max(min(at - cell, 1.0), 0.0)
                        shares[3, p] *= F((at >= -_EDGE) & (at <= last + _EDGE))
                for t in range(U(shape[3])):
                    for p in range(count):
                        near = U(np.int64(cells[0, p])) + t * dt
                        far = near + dz
                        c[0, p], c[1, p] = memory[near], memory[near + dx]
                        c[2, p], c[3, p] = memory[near + dy], memory[near + dy + dx]
                        c[4, p], c[5, p] = memory[far], memory[far + dx]
                        c[6, p], c[7, p] = memory[far + dy], memory[far + dy + dx]
                    for p in range(count):
                        u, v, w, is_inside = shares[0, p], shares[1, p], shares[2, p], shares[3, p]
                        front = _mix(_mix(F(c[0, p]), F(c[1, p]), u), _mix(F(c[2, p]), F(c[3, p]), u), v)
                        back = _mix(_mix(F(c[4, p]), F(c[5, p]), u), _mix(F(c[6, p]), F(c[7, p]), u), v)
                        out[t, line, U(first) + p] += is_inside * _mix(front, back, w)


@compiled(fastmath=True)
def _mix(low: F, high: F, share: F) -> F:
    return low + share * (high - low)


def _mean_values(voxels: Array, starts: Array, index: Array, dtype: type) -> Array:
    """(phase, line, point). Any strides work: the voxels are handed over as the stretch of memory that holds them."""
    if not np.isfinite(starts.sum() + index.sum()):
        raise ValueError("positions to sample must be finite")
    shape = np.array(voxels.T.shape)
    strides = np.array(voxels.T.strides) * (shape > 1)
    reaches = strides * (shape - 1)
    rising = voxels.T[tuple(slice(None, None, -1 if stride < 0 else 1) for stride in strides)]
    memory = np.lib.stride_tricks.as_strided(rising, [np.abs(reaches).sum() + 1], [1], writeable=False)
    out = np.zeros((len(voxels), len(starts), len(index)), F)
    _add_values(memory, -reaches.clip(max=0).sum(), shape, strides, starts, index.T.copy(), out)
    if starts.shape[1] > 1:
        out /= starts.shape[1]
    return np.add(out, 0.5, out=out).astype(dtype) if np.issubdtype(dtype, np.integer) else out


def interpolate(voxels: Array, index: Array, dtype: type = F, taps: ArrayLike = NO_TAPS) -> Array:
    """Values of uint8 (time, z, y, x) `voxels` at (..., 3) fractional (x, y, z) indices, as (time, ...).

    Each is the mean over the (n, 3) `taps` round its index. Points outside give zero, and an integer `dtype` rounds.
    """
    values = _mean_values(voxels, np.array([taps], float), np.asarray(index, float).reshape(-1, 3), dtype)
    return values.reshape(len(voxels), *index.shape[:-1])


def lattice(affine: Array, nx: int, ny: int, nz: int) -> Array:
    """(z, y, x, 3): where a 4 x 4 matrix takes each index (x, y, z)."""
    x, y, z = (np.arange(count)[:, None] * affine[:3, axis] for axis, count in enumerate((nx, ny, nz)))
    rows = (z[:, None] + y + affine[:3, 3]).reshape(-1, 3)
    return (np.tile(rows, nx) + x.ravel()).reshape(nz, ny, nx, 3)


def on_lattice(voxels: Array, affine: Array, size: tuple[int, int, int], dtype: type, taps: Array) -> Array:
    """`interpolate` over a `lattice`, in whose cells the `taps` are."""
    nx, ny, nz = size
    starts = np.arange(nz)[:, None, None] * affine[:3, 2] + taps @ affine[:3, :3].T
    return _mean_values(voxels, starts, lattice(affine, nx, ny, 1).reshape(-1, 3), dtype).reshape(-1, nz, ny, nx)
