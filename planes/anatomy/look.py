"""The anatomy network's answer for one window, in millimetres."""

from dataclasses import dataclass

import numpy as np

from planes import cubes
from planes.anatomy import window as w
from planes.geometry import Array, transform, unit
from planes.grids import AffineGrid
from planes.heart import span_of
from planes.volume import Volume

_VOTERS = 64  # the surest cells; the others' odds are too small to count
_AGREED = 1.5 / w.COARSE  # of the window: votes farther than this from the best are for another place
_LOGIT_UNIT = 12  # steps of a stored logit to one, which keeps 21 below the greatest


@dataclass(frozen=True)
class Look:
    """Arrays by landmark: its place, the error expected along each of the window's axes, and how sure it is."""

    window: Array
    places: Array
    errors: Array
    sureness: Array
    to_left: Array
    to_head: Array
    body_error: float  # radians
    logits: Volume  # a phase for each structure

    @classmethod
    def of(cls, outputs: Array, window: Array, lit: Array) -> Look:
        """`lit` is the network's input channel of what was scanned."""
        names, coarse = np.split(outputs, [w.FINE**3 * w.STRUCTURES])
        votes, body = w.coarse_parts(coarse.reshape(-1, w.COARSE_CHANNELS))
        places, errors, sureness = (np.array(part) for part in zip(*map(_count, votes.swapaxes(0, 1)), strict=True))

        expected = w.expected_error(body[:, w.BODY_LOG_ERROR])
        weights = (cubes.pooled(lit, w.SIDE // w.COARSE).ravel() + 1e-6) / expected**2
        mean = weights @ body / weights.sum()
        to_left, to_head = (unit(window[:3, :3] @ mean[part] + 1e-6) for part in (w.TO_LEFT, w.TO_HEAD))
        body_error = 10 * float(weights @ expected / weights.sum())

        by_structure = np.ascontiguousarray(names.reshape(-1, w.STRUCTURES).T)
        coded = (255 + _LOGIT_UNIT * (by_structure - by_structure.max(0))).clip(0).astype(np.uint8)
        grid = AffineGrid((w.FINE,) * 3, window @ cubes.from_index(w.FINE))
        logits = Volume(coded.reshape(-1, *grid.size), grid)
        width = span_of(window)
        return cls(window, transform(window, places), errors * width, sureness, to_left, to_head, body_error, logits)

    def odds(self, points_mm: Array) -> tuple[Array, Array]:
        """Each structure's chance at (n, 3) points, and whether each is in the window."""
        logits = self.logits.sample(points_mm)
        odds = np.exp((logits - 255) / np.float32(_LOGIT_UNIT))
        return odds / (odds @ np.ones(w.STRUCTURES, "f4"))[:, None], logits @ np.ones(w.STRUCTURES, "f4") > 0


def _count(votes: Array) -> tuple[Array, Array, float]:
    """One landmark's place and errors in the window, and the share of all the odds that are for that place."""
    voters = np.argpartition(votes[:, w.ODDS], -_VOTERS)[-_VOTERS:]
    own, top = votes[voters].astype(float), max(0.0, float(votes[:, w.ODDS].max()))
    odds = np.exp(own[:, w.ODDS] - top) + 1e-30
    places = w.CELL_CENTERS[voters] + w.WAY_UNIT * own[:, w.WAY]
    odds *= np.linalg.norm(places - places[odds.argmax()], axis=1) < _AGREED
    errors = w.expected_error(own[:, w.LOG_ERROR])
    weights = odds[:, None] / errors**2
    total = np.exp(votes[:, w.ODDS] - top).sum() + np.exp(-top)
    return (weights * places).sum(0) / weights.sum(0), odds @ errors / odds.sum(), float(odds.sum() / total)
