"""Finding planes with a trained pose network: locate the heart, refine each view on its own evidence, and judge it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from planes.finder import NO_HEART, Answer
from planes.geometry import Array, Finding, NotFound, Plane
from planes.heart import FETAL_SPANS_MM, span_of
from planes.onnx_session import Session
from planes.pose.search import Located, Search
from planes.support import LEAST_COVERAGE
from planes.volume import Volume

LEAST_CONFIDENCE = 0.15
_LEAST_HEART = 0.5  # the network must think a heart likelier than not where the pose puts one
_FEWEST_CELLS = 200  # of the scanned region's coarse grid; fewer cannot hold a heart
_EDGE_MARGIN = 0.05  # of coverage: a small error in a plane at the sweep's edge would claim an absent view
_LEAST_SCATTER = 0.005  # spans, added so that two looks that agree by chance do not count as certainty


@dataclass(frozen=True)
class Estimate:
    """A view's plane before it is judged. `evidence` is what confidence is calibrated on."""

    plane: Plane
    coverage: float
    heart: float
    evidence: Array


class PoseModel:
    """A `Finder` and a `Witness`. `arrays` holds the ONNX `graph`, each view's usual place, and the calibration."""

    def __init__(self, views: Sequence[str], arrays: dict[str, Array]) -> None:
        self.views, self.arrays = list(views), arrays
        self.session = Session(arrays["graph"].tobytes())

    def usual_plane(self, view: str, pose: Array) -> Plane:
        center, normal, x_axis, (width,) = np.split(self.arrays["usual_planes"][self.views.index(view)], [3, 6, 9])
        return Plane(center, normal, x_axis, view, size_mm=float(width)).moved(pose)

    def usual_planes(self, volume: Volume, threads: int = 1) -> dict[str, Plane] | None:
        with ThreadPoolExecutor(threads) as pool:
            located = _fetal_heart(Search(self.session, volume, pool.map))
        if located is None or located.fit.heart < _LEAST_HEART:
            return None
        return {view: self.usual_plane(view, located.fit.pose) for view in self.views}

    def estimate(self, volume: Volume, views: Sequence[str], threads: int = 1) -> list[Estimate] | None:
        """Each view's best plane, however poor; None when nothing the size of a fetal heart is there."""
        with ThreadPoolExecutor(threads) as pool:
            search = Search(self.session, volume, pool.map)
            located = _fetal_heart(search)
            return located and [self._estimate(search.branch(), view, located) for view in views]

    def _estimate(self, search: Search, view: str, located: Located) -> Estimate:
        fit, agreement = located
        plane, error, scatter = search.refine(fit.pose, self.views.index(view), self.usual_plane(view, fit.pose))
        evidence = [np.log(error), np.log(fit.error), np.log(scatter + _LEAST_SCATTER), agreement, fit.heart]
        return Estimate(plane, search.support.coverage(plane), fit.heart, np.array(evidence))

    def judge(self, estimate: Estimate) -> Finding:
        view, (*weights, offset) = estimate.plane.view, self.arrays["calibration"]
        confidence = float(1 / (1 + np.exp(-(estimate.evidence @ weights + offset))))
        if estimate.heart < _LEAST_HEART:
            return NotFound(view, "no fetal heart was recognised in this volume")
        if estimate.coverage < LEAST_COVERAGE + _EDGE_MARGIN:
            return NotFound(view, f"it lies outside the sweep ({estimate.coverage:.0%} of it was scanned)")
        if confidence < LEAST_CONFIDENCE:
            return NotFound(view, "the anatomy is too unclear to place it", confidence)
        return replace(estimate.plane, confidence=confidence)

    def find(self, volume: Volume, views: Sequence[str], threads: int = 1) -> Answer:
        estimates = self.estimate(volume, views, threads)
        if estimates is None:
            return Answer([NotFound(view, NO_HEART) for view in views])
        return Answer([self.judge(estimate) for estimate in estimates])


def _fetal_heart(search: Search) -> Located | None:
    if search.support.mask.sum() < _FEWEST_CELLS:
        return None
    located, (smallest, largest) = search.locate(), FETAL_SPANS_MM
    return located if smallest < span_of(located.fit.pose) < largest else None
