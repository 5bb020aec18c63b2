"""Whether the best of a volume's candidates really is the view, and if not, why."""

from dataclasses import dataclass, replace

import numpy as np

from planes.candidates import CONE_DEG
from planes.embedding.classifier import Classifier
from planes.embedding.ranking import Ranking
from planes.finder import NO_HEART, Retrieval
from planes.geometry import Array, Finding, NotFound, Plane
from planes.metrics import angle_deg, distance_mm
from planes.support import LEAST_COVERAGE, Support
from planes.views import FOUR_CHAMBER

_SAFE_COVERAGE = 0.75
_CLEARANCE = 0.1  # of the picture's width, to the end of the sweep, when no beat says where a view should be
_APART_MM = 4  # parallel views lie further apart than this, even at 18 weeks
_STEEPEST_DEG = 34  # a mean of candidates is this steep only when they crowd the rim of their cone
# On validation phantoms, right planes lay within 14 degrees and 0.07 of its width of the witness's usual plane.
# The rest is room for real hearts, and for a lab's own way of placing a view.
_ASTRAY_DEG, _ASTRAY_WIDTHS = 25, 0.1


@dataclass(frozen=True)
class Judge:
    classifier: Classifier
    retrieval: Retrieval
    ranking: Ranking
    has_features: Array  # for each candidate
    support: Support
    usual_planes: dict[str, Plane] | None  # as the witness gives them

    def finding(self, view: str) -> Finding:
        if self.usual_planes is None:
            return NotFound(view, NO_HEART)
        index = self.classifier.views.index(view)
        plane = replace(self.ranking.plane(index), view=view)
        usual, best = self.usual_planes.get(view), self.ranking.best[index]
        if usual and not self.retrieval.candidates.in_cone(usual):
            return NotFound(view, f"it lies over {CONE_DEG:.0f} degrees from the slices; try the pose method")
        if reason := self._misplaced(plane, self.ranking.expected(index)):
            return NotFound(view, reason)
        slope, offset = self.classifier.arrays["calibration"]
        confidence = float(1 / (1 + np.exp(-slope * self.ranking.evidence[index] - offset)))
        if not (self.retrieval.retrieved[best, index] and self.has_features[best]):
            return NotFound(view, "no candidate plane looks like this view", confidence)
        if reason := self._unanchored(index, plane):
            return NotFound(view, reason)
        if usual and _is_astray(plane, usual):
            return NotFound(view, "its best plane is far from where this heart has the view")
        return replace(plane, confidence=confidence)

    def _misplaced(self, plane: Plane, expected: Plane | None) -> str:
        """Why a view's best plane cannot be the view, if so.

        When a view was not scanned, its best plane is the last one inside the sweep, and so is partly scanned itself.
        Only a view through the beat's centre, which certainly was scanned, is held to the lower share.
        """
        candidates, coverage = self.retrieval.candidates, self.support.coverage
        beat = candidates.beat
        if expected and coverage(expected) < _SAFE_COVERAGE:
            return "its usual place lies outside the scanned region"
        if coverage(plane) < (LEAST_COVERAGE if beat and not expected else _SAFE_COVERAGE):
            return "its best plane lies outside the scanned region"
        if not beat and plane.view != FOUR_CHAMBER.name:  # which is where a sweep is aimed
            step = _CLEARANCE * candidates.size_mm * plane.normal
            beside = (replace(plane, center_mm=plane.center_mm + way * step) for way in (1, -1))
            if min(map(coverage, beside)) < _SAFE_COVERAGE:
                return "its best plane is at the end of the sweep, so the view may lie outside the scanned region"
        if beat and expected and plane.height(beat.center_mm) * expected.height(beat.center_mm) < 0:
            return "its best plane lies on the wrong side of the heart"
        if candidates.tilts_deg(plane.normal) > _STEEPEST_DEG:
            return "it may be tilted too far from the slices for this method; try the pose method"
        return ""

    def _unanchored(self, index: int, plane: Plane) -> str:
        """Every view needs the four-chamber one; in a model without it, the parallel view nearest the beat."""
        views = self.classifier.views
        anchor = views.index(FOUR_CHAMBER.name) if FOUR_CHAMBER.name in views else self.ranking.anchor(index)
        if anchor is None or anchor == index:
            return ""
        found = self.finding(views[anchor])
        if not isinstance(found, Plane):
            return f"it is placed from {views[anchor]}, which was not found"
        is_parallel = self.classifier.arrays["parallel"][index, anchor]
        if not self.retrieval.candidates.beat and is_parallel and distance_mm(found, plane) < _APART_MM:
            return f"its best plane is that of {views[anchor]}"
        return ""


def _is_astray(plane: Plane, usual: Plane) -> bool:
    assert usual.size_mm is not None
    return angle_deg(usual, plane) > _ASTRAY_DEG or distance_mm(usual, plane) > _ASTRAY_WIDTHS * usual.size_mm
