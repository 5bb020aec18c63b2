"""L0 gradient minimisation (Xu, Lu, Xu and Jia, 2011), for all the frames of a cine at once.

Each round solves (1 + beta DᵀD) S = I + beta Dᵀ(h, v) with periodic edges. Xu does so with a 2D FFT. Here an
FFT runs down the columns only; what is left along each row is a cyclic tridiagonal system, solved exactly
by two first-order recursions. The operator is real, so one complex solve serves two frames, and frames
are the last axis, so that they share vector instructions.
"""

from functools import cache

import numpy as np

from planes.compiled import compiled
from planes.geometry import Array

_LANES = 16  # frames to a vector; twice as many are solved together
BATCH = 2 * _LANES
F = np.float32


def l0_smooth(frames: Array, weight: float = 0.02, kappa: float = 2.0, beta_max: float = 1e5) -> Array:
    """Smooth (row, column, frame) grey levels from 0 to 1. The row count must be a product of 2s and 3s."""
    rows, columns, count = frames.shape
    radices, frequencies = _plan(rows)
    betas = 2 * weight * kappa ** np.arange(np.ceil(np.log(beta_max / (2 * weight)) / np.log(kappa)))
    out = np.empty(frames.shape, F)
    for start in range(0, count, BATCH):
        batch = frames[..., start : start + BATCH]
        padded = np.zeros((rows, columns, BATCH), F)
        padded[..., : batch.shape[2]] = batch
        pairs = np.ascontiguousarray(padded.reshape(rows, columns, 2, _LANES).swapaxes(1, 2))
        solved = _minimise(pairs.reshape(rows, 2, -1), weight, betas, radices, frequencies).reshape(pairs.shape)
        unpaired = solved.swapaxes(1, 2).reshape(padded.shape)
        out[..., start : start + BATCH] = unpaired[..., : batch.shape[2]]
    return out


@cache
def _plan(rows: int) -> tuple[Array, Array]:
    """The FFT's radices, and the frequency that ends up in each row, since it does not reorder them."""
    radices, rest = [], rows
    for radix in (3, 4, 2):
        while rest % radix == 0:
            radices.append(radix)
            rest //= radix
    if rest != 1:
        raise ValueError(f"L0 smoothing needs a size that is a product of 2s and 3s, such as 96, not {rows}")
    frequencies = np.zeros(1, int)
    for radix in reversed(radices):
        frequencies = (np.arange(radix)[:, None] + radix * frequencies).ravel()
    return np.array(radices), frequencies


@compiled(fastmath=True, inline="always")
def _turn(re: F, im: F, cos: F, sin: F) -> tuple[F, F]:
    return re * cos - im * sin, re * sin + im * cos


@compiled(fastmath=True)
def _butterflies(block: Array, radix: int, twiddles: Array, inverse: bool) -> None:
    """One stage, in place, on (row, real or imaginary, width). The inverse stage is the forward one's adjoint."""
    rows, gap, width = len(block), len(block) // radix, np.uint64(block.shape[2])
    sign = F(1) if inverse else F(-1)
    for k in range(gap):
        step = k * (len(twiddles) // rows)
        c1, s1 = twiddles[step, 0], sign * twiddles[step, 1]
        c2, s2 = twiddles[2 * step, 0], sign * twiddles[2 * step, 1]
        c3, s3 = twiddles[3 * step % len(twiddles), 0], sign * twiddles[3 * step % len(twiddles), 1]
        p, q = block[k].ravel(), block[k + gap].ravel()
        r, s = block[(k + 2 * gap) % rows].ravel(), block[(k + 3 * gap) % rows].ravel()
        if radix == 2:
            for i in range(width):
                j = i + width
                a, b, c, d = p[i], p[j], q[i], q[j]
                if inverse:
                    c, d = _turn(c, d, c1, s1)
                p[i], p[j], c, d = a + c, b + d, a - c, b - d
                q[i], q[j] = (c, d) if inverse else _turn(c, d, c1, s1)
        elif radix == 3:
            height = sign * F(0.75**0.5)
            for i in range(width):
                j = i + width
                a, b, c, d, e, f = p[i], p[j], q[i], q[j], r[i], r[j]
                if inverse:
                    (c, d), (e, f) = _turn(c, d, c1, s1), _turn(e, f, c2, s2)
                p[i], p[j] = a + c + e, b + d + f
                a, b, c, d = (a - F(0.5) * (c + e), b - F(0.5) * (d + f), height * (f - d), height * (c - e))
                q[i], q[j] = (a + c, b + d) if inverse else _turn(a + c, b + d, c1, s1)
                r[i], r[j] = (a - c, b - d) if inverse else _turn(a - c, b - d, c2, s2)
        else:
            for i in range(width):
                j = i + width
                a, b, c, d, e, f, g, h = p[i], p[j], q[i], q[j], r[i], r[j], s[i], s[j]
                if inverse:
                    (c, d), (e, f), (g, h) = _turn(c, d, c1, s1), _turn(e, f, c2, s2), _turn(g, h, c3, s3)
                a, b, e, f = a + e, b + f, a - e, b - f
                c, d, g, h = c + g, d + h, sign * (h - d), sign * (c - g)
                p[i], p[j] = a + c, b + d
                q[i], q[j] = (e + g, f + h) if inverse else _turn(e + g, f + h, c1, s1)
                r[i], r[j] = (a - c, b - d) if inverse else _turn(a - c, b - d, c2, s2)
                s[i], s[j] = (e - g, f - h) if inverse else _turn(e - g, f - h, c3, s3)


@compiled(fastmath=True)
def _solve_row(row: Array, diagonal: float, beta: float, scale: float, echo: Array) -> None:
    """Solve (diagonal + beta (2 - shift - shift⁻¹)) x = scale * row round a row of _LANES-wide cells.

    Each recursion starts from nothing; what it should have carried round from the far end is added as a fading
    `echo`. The indices are unsigned and the loops flat, or the compiler would not vectorise them.
    """
    width, cell = np.uint64(len(row)), np.uint64(_LANES)
    columns = len(row) // _LANES
    pole = 2 * beta / (diagonal + 2 * beta + np.sqrt(diagonal * (diagonal + 4 * beta)))
    decay, gain = F(pole), F((1 - pole) * np.sqrt(scale / diagonal))
    felt = np.uint64(min(columns, int(-18 / np.log(pole)) + 1) * _LANES)  # as far as float32 can tell
    wrap = F(pole / (1 - pole**columns))

    for i in range(cell):
        row[i] *= gain
    for i in range(cell, width):
        row[i] = gain * row[i] + decay * row[i - cell]
    for i in range(cell):
        echo[i] = wrap * row[width - cell + i]
    for i in range(cell, felt):
        echo[i] = decay * echo[i - cell]
    for i in range(felt):
        row[i] += echo[i]

    for i in range(width - cell, width):
        row[i] *= gain
    for back in range(len(row) - _LANES - 1, -1, -1):
        row[np.uint64(back)] = gain * row[np.uint64(back)] + decay * row[np.uint64(back + _LANES)]
    for i in range(cell):
        echo[width - cell + i] = wrap * row[i]
    for back in range(len(row) - _LANES - 1, len(row) - np.int64(felt) - 1, -1):
        echo[np.uint64(back)] = decay * echo[np.uint64(back + _LANES)]
    for i in range(width - felt, width):
        row[i] += echo[i]


@compiled(fastmath=True)
def _weak_gradients(here: Array, below: Array, limit: F, across: Array, down: Array) -> None:
    """The gradients that this round sets to zero; `across` starts with a copy of its last cell."""
    width = len(here)
    ahead, out = here[_LANES:], across[_LANES:]
    for i in range(width - _LANES):
        out[i] = ahead[i] - here[i]
    for i in range(_LANES):
        out[width - _LANES + i] = here[i] - here[width - _LANES + i]
    for i in range(width):
        h, v = out[i], below[i] - here[i]
        weak = F(h * h + v * v < limit)
        out[i], down[i] = h * weak, v * weak
    for i in range(_LANES):
        across[i] = across[width + i]


@compiled(fastmath=True)
def _solve(data: Array, beta: float, radices: Array, frequencies: Array, twiddles: Array) -> None:
    """(1 + beta DᵀD)⁻¹, in place. Depth first: each few rows go down the FFT and back while they are in cache."""
    rows, echo = len(data), np.empty(data.shape[2], F)
    lengths = np.cumprod(radices[::-1])[::-1]
    for y in range(rows):
        for stage, length in enumerate(lengths):
            if y % length == 0:
                _butterflies(data[y : y + length], radices[stage], twiddles, False)
        diagonal = 1 + 4 * beta * np.sin(np.pi * frequencies[y] / rows) ** 2
        for part in range(2):
            _solve_row(data[y, part], diagonal, beta, 1 / rows, echo)
        for stage in range(len(lengths) - 1, -1, -1):
            if (y + 1) % lengths[stage] == 0:
                _butterflies(data[y + 1 - lengths[stage] : y + 1], radices[stage], twiddles, True)


@compiled(fastmath=True)
def _minimise(image: Array, weight: float, betas: Array, radices: Array, frequencies: Array) -> Array:
    """Solves for each round's change in S, which keeps float32 accurate when beta is large."""
    rows, _, width = image.shape
    angles = 2 * np.pi * np.arange(rows) / rows
    twiddles = np.column_stack((np.cos(angles), np.sin(angles))).astype(F)
    smooth, change = image.copy(), np.empty_like(image)
    across, down, above = np.empty(width + _LANES, F), np.empty(width, F), np.empty(width, F)
    for beta in betas:
        limit, pull = F(weight / beta), F(beta)
        for part in range(2):
            _weak_gradients(smooth[rows - 1, part], smooth[0, part], limit, across, down)
            for y in range(rows):
                above, down = down, above
                _weak_gradients(smooth[y, part], smooth[(y + 1) % rows, part], limit, across, down)
                out, original, current, ahead = change[y, part], image[y, part], smooth[y, part], across[_LANES:]
                for i in range(width):
                    out[i] = original[i] - current[i] + pull * (ahead[i] - across[i] + down[i] - above[i])
        _solve(change, beta, radices, frequencies, twiddles)
        total, step = smooth.ravel(), change.ravel()
        for i in range(len(total)):
            total[i] += step[i]
    return smooth
