"""Dense HOG3D descriptors (Kläser, Marszałek and Schmid, 2008)."""

import numpy as np

from planes.compiled import compiled
from planes.geometry import Array

CELL = 4  # pixels; a descriptor has 2 x 2 x 2 blocks, each of 2 x 2 cells by two frames
_PHI = (1 + 5**0.5) / 2
# One of each opposite pair of an icosahedron's face normals.
_FACES = np.array(
    [[1, 1, 1], [1, 1, -1], [1, -1, 1], [1, -1, -1]]
    + [np.roll([0, 1 / _PHI, sign * _PHI], shift) for sign in (1, -1) for shift in range(3)],
    np.float32,
) / np.float32(3**0.5)
_NEIGHBOUR = np.float32(5**0.5 / 3)  # the cosine between adjacent faces


@compiled(fastmath=True)
def _cell_histograms(frames: Array) -> Array:
    """(frame pair, cell row, cell column, 20 faces), from the mean gradient of each 2 x 2 x 2 block of pixels."""
    count, rows, columns = frames.shape
    out = np.zeros((count // 2, rows // CELL, columns // CELL, 20), np.float32)
    votes = np.empty(10, np.float32)
    for t in range(count // 2):
        for y in range(0, rows // CELL * CELL, 2):
            for x in range(0, columns // CELL * CELL, 2):
                gx = gy = gt = np.float32(0)
                for n in range(8):
                    value = np.float32(frames[2 * t + n // 4, y + n // 2 % 2, x + n % 2])
                    gx += value if n % 2 else -value
                    gy += value if n // 2 % 2 else -value
                    gt += value if n // 4 else -value
                length, total = np.sqrt(gx * gx + gy * gy + gt * gt), np.float32(1e-12)
                for face in range(10):
                    votes[face] = _FACES[face, 0] * gx + _FACES[face, 1] * gy + _FACES[face, 2] * gt
                    total += max(abs(votes[face]) - _NEIGHBOUR * length, 0) ** 2
                for face in range(10):
                    share = max(abs(votes[face]) - _NEIGHBOUR * length, 0) * length / np.sqrt(total)
                    out[t, y // CELL, x // CELL, face + 10 * (votes[face] < 0)] += share
    return out


def hog3d(frames: Array) -> Array:
    """(steps, positions, 160) descriptors of 16 x 16 pixels by 4 frames: every 4 pixels and every 2 frames."""
    cells = _cell_histograms(np.ascontiguousarray(frames))
    blocks = cells[:, :-1] + cells[:, 1:]
    blocks = blocks[:, :, :-1] + blocks[:, :, 1:]
    patches = np.lib.stride_tricks.sliding_window_view(blocks, (2, 3, 3), (0, 1, 2))[..., ::2, ::2]
    flat = np.moveaxis(patches, 3, -1).reshape(len(patches), -1, 160)
    return flat / (np.sqrt(np.einsum("...i,...i", flat, flat))[..., None] + 100)  # the floor keeps noise quiet
