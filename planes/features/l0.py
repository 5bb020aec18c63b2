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
    stages, stiffness, twiddles = _plan(rows)
    betas = 2 * weight * kappa ** np.arange(np.ceil(np.log(beta_max / (2 * weight)) / np.log(kappa)))
    out, width = np.empty(frames.shape, F), columns * _LANES
    scratch = np.empty((3, width + _LANES), F)
    for start in range(0, count, BATCH):
        image = np.zeros((rows, 2, width), F)
        halves = [slice(first, first + _LANES) for first in range(start, min(count, start + BATCH), _LANES)]
        for part, half in enumerate(halves):
            _cells(image, part)[..., : frames[..., half].shape[2]] = frames[..., half]
        smooth, change = image.copy(), np.zeros_like(image)
        for beta in betas:
            _start_round(image, smooth, change, F(weight / beta), F(beta), *scratch)
            _solve(change, beta, stages, stiffness, twiddles, scratch[0, :width])
        smooth += change
        for part, half in enumerate(halves):
            out[..., half] = _cells(smooth, part)[..., : out[..., half].shape[2]]
    return out


def _cells(data: Array, part: int) -> Array:
    """The real or the imaginary part of (row, part, width), as (row, column, frame)."""
    return data.reshape(len(data), 2, -1, _LANES)[:, part]


@cache
def _plan(rows: int) -> tuple[Array, Array, Array]:
    """The radix and length of each stage of the FFT, DᵀD at the frequency that ends up in each row, and twiddles."""
    stages, rest = [], rows
    for radix in (3, 4, 2):
        while rest % radix == 0:
            stages.append((radix, rest))
            rest //= radix
    if rest != 1:
        raise ValueError(f"L0 smoothing needs a size that is a product of 2s and 3s, such as 96, not {rows}")
    frequencies = np.zeros(1, int)
    for radix, _ in reversed(stages):
        frequencies = (np.arange(radix)[:, None] + radix * frequencies).ravel()
    angles = 2 * np.pi * np.arange(rows) / rows
    twiddles = np.column_stack((np.cos(angles), np.sin(angles))).astype(F)
    return np.array(stages), 4 * np.sin(np.pi * frequencies / rows) ** 2, twiddles


@compiled(fastmath=True)
def _row(data: Array, number: int) -> Array:
    """Counting round. Given plain steps, LLVM tests all the rows for overlap at once, and runs slow code."""
    return data[number % len(data)]


@compiled(fastmath=True)
def _twiddle(twiddles: Array, step: int) -> tuple[F, F]:
    return twiddles[step % len(twiddles), 0], twiddles[step % len(twiddles), 1]


@compiled(fastmath=True)
def _turn(re: F, im: F, twiddle: tuple[F, F]) -> tuple[F, F]:
    cos, sin = twiddle
    return re * cos - im * sin, re * sin + im * cos


@compiled(fastmath=True)
def _butterflies(block: Array, radix: int, twiddles: Array, sign: F) -> None:
    """One stage, in place, on (row, real then imaginary part). With a positive `sign`, the forward one's adjoint.

    The forward stage turns its outputs by the twiddles, and the adjoint its inputs; the other turn is by nothing.
    """
    rows, gap, width = len(block), len(block) // radix, np.uint64(block.shape[1] // 2)
    for k in range(gap):
        step = k * (len(twiddles) // rows)
        early, late = (step, 0) if sign > 0 else (0, step)
        in1, in2, in3 = _twiddle(twiddles, early), _twiddle(twiddles, 2 * early), _twiddle(twiddles, 3 * early)
        out1, out2, out3 = _twiddle(twiddles, -late), _twiddle(twiddles, -2 * late), _twiddle(twiddles, -3 * late)
        p, q, r, s = _row(block, k), _row(block, k + gap), _row(block, k + 2 * gap), _row(block, k + 3 * gap)
        if radix == 2:
            for i in range(width):
                j = i + width
                a, b, (c, d) = p[i], p[j], _turn(q[i], q[j], in1)
                p[i], p[j] = a + c, b + d
                q[i], q[j] = _turn(a - c, b - d, out1)
        elif radix == 3:
            height = sign * F(0.75**0.5)
            for i in range(width):
                j = i + width
                a, b, (c, d), (e, f) = p[i], p[j], _turn(q[i], q[j], in1), _turn(r[i], r[j], in2)
                p[i], p[j] = a + c + e, b + d + f
                a, b, c, d = (a - F(0.5) * (c + e), b - F(0.5) * (d + f), height * (f - d), height * (c - e))
                q[i], q[j] = _turn(a + c, b + d, out1)
                r[i], r[j] = _turn(a - c, b - d, out2)
        else:
            for i in range(width):
                j = i + width
                a, b, (c, d) = p[i], p[j], _turn(q[i], q[j], in1)
                (e, f), (g, h) = _turn(r[i], r[j], in2), _turn(s[i], s[j], in3)
                a, b, e, f = a + e, b + f, a - e, b - f
                c, d, g, h = c + g, d + h, sign * (h - d), sign * (c - g)
                p[i], p[j] = a + c, b + d
                q[i], q[j] = _turn(e + g, f + h, out1)
                r[i], r[j] = _turn(a - c, b - d, out2)
                s[i], s[j] = _turn(e - g, f - h, out3)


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
    width, cell = np.uint64(len(here)), np.uint64(_LANES)
    for i in range(width - cell):
        across[cell + i] = here[cell + i] - here[i]
    for i in range(cell):
        across[width + i] = here[i] - here[width - cell + i]
    for i in range(width):
        h, v = across[cell + i], below[i] - here[i]
        weak = F(h * h + v * v < limit)
        across[cell + i], down[i] = h * weak, v * weak
    for i in range(cell):
        across[i] = across[width + i]


@compiled(slow=True, fastmath=True)
def _start_round(
    image: Array, smooth: Array, change: Array, limit: F, beta: F, across: Array, down: Array, above: Array
) -> None:
    """Add the last round's `change` to `smooth`, and replace it with what the next change must solve.

    Solving for the change keeps float32 accurate when beta is large. A row is updated just before it is needed.
    """
    rows, width, cell = len(image), np.uint64(image.shape[2]), np.uint64(_LANES)
    for part in range(2):
        for y in range(-2, rows):
            here, below = _row(smooth, y)[part], _row(smooth, y + 1)[part]
            if y < rows - 2:
                step = _row(change, y + 1)[part]
                for i in range(width):
                    below[i] += step[i]
            if y >= -1:
                above, down = down, above
                _weak_gradients(here, below, limit, across, down)
            if y >= 0:
                out, original = _row(change, y)[part], _row(image, y)[part]
                for i in range(width):
                    out[i] = original[i] - here[i] + beta * (across[cell + i] - across[i] + down[i] - above[i])


@compiled(fastmath=True)
def _solve(data: Array, beta: float, stages: Array, stiffness: Array, twiddles: Array, echo: Array) -> None:
    """(1 + beta DᵀD)⁻¹, in place. Depth first: each few rows go down the FFT and back while they are in cache."""
    rows = len(data)
    joined = data.reshape(rows, -1)
    for y in range(rows):
        for stage in range(len(stages)):
            radix, length = stages[stage, 0], stages[stage, 1]
            if y % length == 0:
                _butterflies(joined[y : y + length], radix, twiddles, F(-1))
        for part in range(2):
            _solve_row(data[y, part], 1 + beta * stiffness[y], beta, 1 / rows, echo)
        for stage in range(len(stages) - 1, -1, -1):
            radix, length = stages[stage, 0], stages[stage, 1]
            if (y + 1) % length == 0:
                _butterflies(joined[y + 1 - length : y + 1], radix, twiddles, F(1))
