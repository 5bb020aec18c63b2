"""Finding planes with a trained pose network: locate the heart, then refine each view on its own evidence."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from planes.geometry import Array, Finding, NotFound, Plane, affine_from, random_rotation
from planes.metrics import gaps_mm
from planes.onnx_session import Session
from planes.pose import window as w
from planes.pose.fitting import PoseFit, agreement_with, consensus, fit_plane, fit_pose, turn_between
from planes.support import LEAST_COVERAGE, Support
from planes.volume import Volume

LEAST_CONFIDENCE = 0.15
_SPANS_MM = (18, 130)  # hearts of 18 to 34 weeks span 34 to 83 mm
_ROUNDS = 3
_EDGE_MARGIN = 0.05  # of coverage: a small error in a plane at the sweep's edge would claim an absent view
# Fixed turns and mirrors, so that answers are repeatable. The network errs differently in each.
_TURNS = [random_rotation(np.random.default_rng(seed)) * (-1) ** seed for seed in range(4 + 4 * _ROUNDS)]


@dataclass(frozen=True)
class Estimate:
    """A view's plane before it is judged. `evidence` is what confidence is calibrated on."""

    plane: Plane
    coverage: float
    heart: float
    evidence: Array


class Search:
    """The network's looks at one volume. Successive looks take different phases, so the beat averages out."""

    def __init__(self, session: Session, volume: Volume, spread: Callable[..., Any] = map) -> None:
        self._session, self._volume, self._spread, self._looks = session, volume, spread, 0
        self.support = Support(volume)

    def look(self, windows: Sequence[Array]) -> list[tuple[Array, Array, Array]]:
        """For each window: the network's outputs, how much of each cell was scanned, and the window."""

        def one(turn: int, window: Array) -> tuple[Array, Array, Array]:
            phase = self._volume.phase(int(turn * 0.618 % 1 * self._volume.frames))
            inputs = w.network_input(np.maximum(w.cut(phase, window) - self.support.floor, 0))
            return self._session(inputs), w.lit_share(inputs), window

        self._looks += len(windows)
        return list(self._spread(one, range(self._looks - len(windows), self._looks), windows))

    def branch(self) -> "Search":
        """A copy that goes on from here, so that one view's answer does not depend on which others are asked."""
        return copy(self)

    def fit(self, windows: Sequence[Array]) -> list[PoseFit]:
        return [fit_pose(*seen) for seen in self.look(windows)]

    def locate(self) -> tuple[PoseFit, float]:
        """The heart's pose, and the share of looks from different sides that agree on it."""
        points = self.support.points_mm()
        center, width = points.mean(0), float(np.sqrt(12 * points.var(0).max()))
        beating, turns = self._beating(points, center), iter(_TURNS)
        starts = (center, 1.3), (beating, 1.0), (center, 0.8), (beating, 0.6)
        fits = self.fit([affine_from(next(turns) * size * width, at) for at, size in starts])
        if max(fit.heart for fit in fits) < 0.7:  # a small heart may lie well off centre
            corners = center + 4 * w.lattice(2) * 0.8 * points.std(0)
            fits += self.fit([affine_from(turn * 0.6 * width, at) for turn, at in zip(_TURNS, corners, strict=False)])
        pose, _ = consensus(fits)
        close: list[PoseFit] = []
        for _ in range(_ROUNDS):
            linear = pose[:3, :3] * np.clip(w.span_of(pose), 0.2 * width, 1.5 * width) / w.span_of(pose)
            close += self.fit([affine_from(linear @ next(turns), pose[:3, 3]) for _ in range(4)])
            pose, agreement = consensus(close)
            if agreement > 0.9 and np.median([fit.error for fit in close]) < 0.17:
                return self.settle(pose), agreement

        # In doubt, the rivals are looked at upright: the best looks, and the heart's near symmetries.
        rivals = [pose @ np.diag([x, 1, z, 1]) for x in (1, -1) for z in (1, -1)]
        for fit in sorted(close, key=lambda fit: fit.error):
            if len(rivals) < 6 and min(turn_between(fit.pose, rival) for rival in rivals) > 0.6:
                rivals.append(fit.pose)
        fits = self.upright([fit.pose for fit in self.upright(rivals)])
        support = [agreement_with(fit.pose, close) for fit in fits]
        best = int(np.argmin([fit.error / (0.1 + share) ** 0.25 for fit, share in zip(fits, support, strict=True)]))
        return self.settle(fits[best].pose), support[best]

    def _beating(self, points: Array, center: Array) -> Array:
        """Where the volume changes most through the beat; without phases, its `center`."""
        if self._volume.frames < 2:
            return center
        some = points[:: len(points) // 8000 + 1]
        phases = [self._volume.phase(k * self._volume.frames // 4).sample(some)[:, 0] for k in range(4)]
        change = np.var(phases, 0)
        change = np.maximum(change - np.quantile(change, 0.9), 0)
        return change @ some / change.sum() if change.any() else center

    def upright(self, poses: Sequence[Array]) -> list[PoseFit]:
        """A look at the heart as each pose has it, which is how the network knows it best."""
        return self.fit([pose @ affine_from(np.eye(3) * w.CLOSE_UP) for pose in poses])

    def settle(self, pose: Array) -> PoseFit:
        """Improve a pose until it stops moving, so that the answer does not depend on the way there."""
        for _ in range(3):
            fits = self.upright([pose @ affine_from(np.eye(3) * zoom) for zoom in (0.93, 1.05)])
            before, pose = pose, consensus(fits)[0]
            if np.linalg.norm(np.linalg.solve(before, pose) - np.eye(4)) < 0.15:
                break
        error, heart = np.mean([(fit.error, fit.heart) for fit in fits], 0)
        return PoseFit(pose, error, heart)

    def refine(self, pose: Array, view: int, plane: Plane) -> tuple[Plane, float, float]:
        """The view's plane, its expected error, and how far apart the last looks put it, both in spans."""
        span, axes = w.span_of(pose), pose[:3, :3] * w.CLOSE_UP
        plane, _ = fit_plane(*self.look([affine_from(axes, plane.center_mm)])[0], view, plane, span)
        windows = [affine_from(axes * zoom, plane.center_mm) for zoom in (0.92, 1.06)]
        (a, a_error), (b, b_error) = (fit_plane(*seen, view, plane, span) for seen in self.look(windows))
        mean = replace(a, center_mm=(a.center_mm + b.center_mm) / 2, normal=a.normal + b.normal)
        return mean, (a_error + b_error) / 2, float(gaps_mm(a, b.center_mm, b.normal)) / span


class PoseModel:
    """`arrays` holds the ONNX `graph`, each view's usual place in the heart, and the confidence's weights."""

    def __init__(self, views: Sequence[str], arrays: dict[str, Array]) -> None:
        self.views, self.arrays = list(views), arrays
        self.session = Session(arrays["graph"].tobytes())

    def usual_plane(self, view: str, pose: Array) -> Plane:
        row = self.arrays["usual_planes"][self.views.index(view)]
        return Plane(row[:3], row[3:6], row[6:9], view, size_mm=float(row[9])).moved(pose)

    def estimate(self, volume: Volume, views: Sequence[str], threads: int = 1) -> list[Estimate] | None:
        """Each view's best plane, however poor; None when nothing the size of a fetal heart is there."""
        with ThreadPoolExecutor(threads) as pool:
            search = Search(self.session, volume, pool.map)
            if search.support.mask.sum() < 200:
                return None
            fit, agreement = search.locate()
            if not _SPANS_MM[0] < w.span_of(fit.pose) < _SPANS_MM[1]:
                return None
            return [self._estimate(search.branch(), view, fit, agreement) for view in views]

    def _estimate(self, search: Search, view: str, fit: PoseFit, agreement: float) -> Estimate:
        plane, error, scatter = search.refine(fit.pose, self.views.index(view), self.usual_plane(view, fit.pose))
        coverage = search.support.coverage(plane)
        evidence = [np.log(error), np.log(fit.error), np.log(scatter + 0.005), agreement, fit.heart]
        return Estimate(plane, coverage, fit.heart, np.array(evidence))

    def judge(self, estimate: Estimate) -> Finding:
        view, weights = estimate.plane.view, self.arrays["calibration"]
        confidence = float(1 / (1 + np.exp(-(estimate.evidence @ weights[:-1] + weights[-1]))))
        if estimate.heart < 0.5:
            return NotFound(view, "no fetal heart was recognised in this volume")
        if estimate.coverage < LEAST_COVERAGE + _EDGE_MARGIN:
            return NotFound(view, f"it lies outside the sweep ({estimate.coverage:.0%} of it was scanned)")
        if confidence < LEAST_CONFIDENCE:
            return NotFound(view, "the anatomy is too unclear to place it", confidence)
        return replace(estimate.plane, confidence=confidence)

    def find(self, volume: Volume, views: Sequence[str], threads: int = 1) -> tuple[list[Finding], dict[str, Any]]:
        estimates = self.estimate(volume, views, threads)
        if estimates is None:
            reason = "no heart of fetal size was recognised; if there is one, check the spacing"
            return [NotFound(view, reason) for view in views], {}
        return [self.judge(estimate) for estimate in estimates], {}
