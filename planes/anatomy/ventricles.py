"""Both ventricles through the beat, from a network that looks at nothing else."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from planes import cubes
from planes.geometry import Array, affine_from
from planes.heart import VENTRICLES
from planes.measure.cavities import Cavities
from planes.onnx_session import Session
from planes.volume import Volume

SIDE, CELLS = 48, 24  # voxels in, and cells out
NAMES = 1 + len(VENTRICLES)
_WIDTH, _MIDDLE = 0.63, (0.01, -0.06, -0.04)  # in the heart frame


def window_at(pose: Array) -> Array:
    return pose @ affine_from(np.eye(3) * _WIDTH, _MIDDLE)


class Segmenter:
    def __init__(self, graph: Array) -> None:
        self._session = Session(graph.tobytes())

    def through_beat(self, volume: Volume, pose: Array, floor: int, threads: int = 1) -> Cavities:
        """Every phase is seen through one window, so that what is misjudged in one is misjudged alike in all."""
        window, shown = window_at(pose), np.array([not volume.is_blank(phase) for phase in range(volume.frames)])

        def shares_in(phase: int) -> Array:
            logits = self._session(cubes.seen_through(volume.phase(phase), window, SIDE, floor)).T.copy()
            odds = np.exp(logits - logits.max(0))
            return (odds[1:] / odds.sum(0)).T

        shares = np.zeros((volume.frames, CELLS**3, len(VENTRICLES)), "f4")
        with ThreadPoolExecutor(threads) as pool:
            shares[shown] = list(pool.map(shares_in, np.flatnonzero(shown)))
        return Cavities(shares, window, shown)
