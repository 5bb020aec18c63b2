"""Looking at one volume through the pose network: locate the heart, settle on its pose, refine each view.

Counts and thresholds were chosen on validation phantoms. Errors are in spans.
"""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from planes import cubes
from planes.beat import glance_at_beat
from planes.geometry import Array, Plane, affine_from, random_rotation
from planes.heart import FETAL_SPANS_MM, span_of
from planes.metrics import gaps_mm
from planes.onnx_session import Session
from planes.pose import window as w
from planes.pose.fitting import PoseFit, agreement_with, consensus, fit_plane, fit_pose, is_distinct
from planes.support import Support
from planes.volume import Volume

_LOOKS_A_ROUND, _ROUNDS = 4, 3
# Fixed turns and mirrors, so that answers are repeatable. The network errs differently in each.
_TURNS = [random_rotation(np.random.default_rng(seed)) * (-1) ** seed for seed in range(_LOOKS_A_ROUND * (1 + _ROUNDS))]
_GOLDEN_STEP = 0.618  # of the beat, from one look to the next: any run of looks then covers it evenly

# Widths of windows, as shares of the scanned region's.
_OVER_THE_MIDDLE, _OVER_THE_BEAT, _OVER_A_CORNER = (1.3, 0.8), (1.0, 0.6), 0.6
_NARROWEST, _WIDEST = 0.2, 1.5
_CORNER_REACH = 0.8  # deviations of the scanned region, from its middle to a corner window's

_FEWEST_CELLS = 200  # of the scanned region's coarse grid; fewer cannot hold a heart
_LEAST_HEART = 0.5  # the network must think a heart likelier than not where the pose puts one
_HEART_SEEN = 0.7  # under this in every first look, the corners are searched too
_AGREED, _SMALL_ERROR = 0.9, 0.17  # looks that agree this well, and expect no more than this, end the rounds
_MOST_RIVALS = 6
_LEAST_SUPPORT, _SUPPORT_POWER = 0.1, 0.25  # agreement with earlier looks only breaks near ties between rivals

_SETTLING_ROUNDS, _SETTLING_ZOOMS = 3, (0.93, 1.05)
_AT_REST = 0.15  # norm of the change of pose: about 6 degrees, of which the next round would keep a small part
_REFINING_ZOOMS = (0.92, 1.06)


class Located(NamedTuple):
    fit: PoseFit
    agreement: float  # the share of looks from different sides that support it
    rivals: Sequence[Array] = ()  # other poses, likeliest first, if the looks did not agree


class Refined(NamedTuple):
    plane: Plane
    error: float  # that the network expects
    scatter: float  # between the last looks' planes


class Search:
    """The network's looks at one volume. Successive looks take different phases, so the beat averages out."""

    def __init__(self, session: Session, volume: Volume, spread: Callable[..., Any] = map) -> None:
        self._session, self.volume, self.spread, self._looks = session, volume.without_blank_phases(), spread, 0
        self.support = Support(volume)

    def look(self, windows: Sequence[Array]) -> list[tuple[Array, Array, Array]]:
        """For each window: the network's outputs, how much of each cell was scanned, and the window."""

        def one(number: int, window: Array) -> tuple[Array, Array, Array]:
            inputs = self.network_input(int(number * _GOLDEN_STEP % 1 * self.volume.frames), window, w.SIDE)
            return self._session(inputs), w.lit_share(inputs), window

        self._looks += len(windows)
        return list(self.spread(one, range(self._looks - len(windows), self._looks), windows))

    def network_input(self, phase: int, window: Array, side: int) -> Array:
        return cubes.seen_through(self.volume.phase(phase), window, side, self.support.floor)

    def branch(self) -> Search:
        """A copy that goes on from here, so that one view's answer does not depend on which others are asked."""
        return copy(self)

    def fit(self, windows: Sequence[Array]) -> list[PoseFit]:
        return [fit_pose(*seen) for seen in self.look(windows)]

    def upright(self, poses: Sequence[Array]) -> list[PoseFit]:
        """A look at the heart as each pose has it, which is how the network knows it best."""
        return self.fit([pose @ _zoom(w.CLOSE_UP) for pose in poses])

    def heart(self) -> Located | None:
        """None unless a heart of fetal size is there."""
        if self.support.mask.sum() < _FEWEST_CELLS:
            return None
        located, (smallest, largest) = self.locate(), FETAL_SPANS_MM
        is_fetal = smallest < span_of(located.fit.pose) < largest
        return located if is_fetal and located.fit.heart >= _LEAST_HEART else None

    def locate(self) -> Located:
        """The heart's pose, from first looks over the whole volume and then rounds of closer ones."""
        points = self.support.points_mm()
        width = float(np.sqrt(12 * points.var(0).max()))  # of an even spread with this variance
        pose, _ = consensus(self._first_looks(points, width))
        close: list[PoseFit] = []
        rivals: list[Array] = []
        for start in range(_LOOKS_A_ROUND, len(_TURNS), _LOOKS_A_ROUND):
            span = np.clip(span_of(pose), _NARROWEST * width, _WIDEST * width)
            axes, center = pose[:3, :3] * span / span_of(pose), pose[:3, 3]
            close += self.fit([affine_from(axes @ turn, center) for turn in _TURNS[start : start + _LOOKS_A_ROUND]])
            pose, agreement = consensus(close)
            if agreement > _AGREED and np.median([fit.error for fit in close]) < _SMALL_ERROR:
                break
        else:
            (pose, *rivals), agreement = self._ranked_rivals(pose, close)
        return Located(self.settle(pose), agreement, rivals)

    def _first_looks(self, points: Array, width: float) -> list[PoseFit]:
        middle, beating = points.mean(0), glance_at_beat(self.volume, points)
        places = [
            place
            for wide, narrow in zip(_OVER_THE_MIDDLE, _OVER_THE_BEAT, strict=True)
            for place in ((middle, wide), (beating, narrow))
        ]
        fits = self._turned_looks(places, width)
        if max(fit.heart for fit in fits) < _HEART_SEEN:  # a small heart may lie well off centre
            corners = middle + np.sign(cubes.lattice(2)) * _CORNER_REACH * points.std(0)
            fits += self._turned_looks([(corner, _OVER_A_CORNER) for corner in corners], width)
        return fits

    def _turned_looks(self, places: Sequence[tuple[Array, float]], width: float) -> list[PoseFit]:
        """At each centre, through a window of its share of `width`, each turned another way."""
        turned = zip(_TURNS, places, strict=False)
        return self.fit([affine_from(turn * share * width, center) for turn, (center, share) in turned])

    def _ranked_rivals(self, pose: Array, close: list[PoseFit]) -> tuple[list[Array], float]:
        """When the looks disagree: the heart's near symmetries and the surest looks are each looked at upright."""
        rivals = [pose @ np.diag([sideways, 1, lengthways, 1]) for sideways in (1, -1) for lengthways in (1, -1)]
        for fit in sorted(close, key=lambda fit: fit.error):
            if is_distinct(fit.pose, rivals) and len(rivals) < _MOST_RIVALS:
                rivals.append(fit.pose)
        improved = [fit.pose for fit in self.upright(rivals)]
        fits = self.upright(improved)
        support = np.array([agreement_with(fit.pose, close) for fit in fits])
        doubts = np.array([fit.error for fit in fits]) / (_LEAST_SUPPORT + support) ** _SUPPORT_POWER
        ranked: list[Array] = []
        for index in doubts.argsort(kind="stable"):
            if is_distinct(fits[index].pose, ranked):
                ranked.append(fits[index].pose)
        return ranked, float(support[doubts.argmin()])

    def settle(self, pose: Array) -> PoseFit:
        """Improve a pose until it stops moving, so that the answer does not depend on the way there."""
        for _ in range(_SETTLING_ROUNDS):
            fits = self.upright([pose @ _zoom(zoom) for zoom in _SETTLING_ZOOMS])
            before, (pose, _) = pose, consensus(fits)
            change = np.linalg.solve(before, pose) - np.eye(4)
            if np.linalg.norm(change) < _AT_REST:
                break
        error = float(np.mean([fit.error for fit in fits]))
        heart = float(np.mean([fit.heart for fit in fits]))
        return PoseFit(pose, error, heart)

    def refine(self, pose: Array, view: int, guess: Plane) -> Refined:
        """The plane of the network's output number `view`: one look at the guess, then the mean of two more."""
        span, axes = span_of(pose), pose[:3, :3] * w.CLOSE_UP
        (first,) = self.look([affine_from(axes, guess.center_mm)])
        plane, _ = fit_plane(*first, view, guess, span)
        looks = self.look([affine_from(axes * zoom, plane.center_mm) for zoom in _REFINING_ZOOMS])
        (a, a_error), (b, b_error) = (fit_plane(*seen, view, plane, span) for seen in looks)
        mean = replace(a, center_mm=(a.center_mm + b.center_mm) / 2, normal=a.normal + b.normal)
        return Refined(mean, (a_error + b_error) / 2, float(gaps_mm(a, b.center_mm, b.normal)) / span)


def _zoom(factor: float) -> Array:
    return affine_from(np.eye(3) * factor)
