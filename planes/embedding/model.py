"""A trained embedding model: scoring candidates, and finding planes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from planes.candidates import Candidates
from planes.embedding.classifier import Bags, Classifier
from planes.embedding.describe import Describer, Descriptors
from planes.embedding.ranking import Ranking
from planes.embedding.settings import Settings
from planes.geometry import Array, Finding, NotFound, Plane
from planes.metrics import distance_mm
from planes.support import LEAST_COVERAGE
from planes.volume import Volume

SIDES = {"full": True, "still": False}  # each one's prefix in a model's arrays, and whether its volumes beat
_SAFE_COVERAGE = 0.75
_CLEARANCE = 0.1  # of the picture's width, to the end of the sweep, when no beat says where a view should be
_APART_MM = 4  # parallel views lie further apart than this, even at 18 weeks
_STEEPEST_DEG = 34  # a mean of candidates is this steep only when they crowd the rim of their cone


def retrieve(classifier: Classifier, candidates: Candidates, bags: Bags) -> dict[str, Any]:
    """(candidates, views) arrays. `classed` is each SVM's own verdict on a plane; `retrieved` are those
    near the volume's best, if the view is there at all.
    """
    decisions = classifier.decisions(bags)
    ranking = Ranking(classifier, candidates, decisions)
    scores = ranking.scores
    near = scores >= scores.max(0) - classifier.arrays["margins"]
    retrieved = near & (ranking.evidence >= classifier.arrays["floors"])
    arrays = {"scores": scores, "retrieved": retrieved, "classed": decisions > classifier.arrays["cuts"]}
    return arrays | {"ranking": ranking, "candidates": candidates, "views": classifier.views}


class EmbeddingModel:
    """`arrays` is what a model file holds. One that was trained on single phases has only the still side."""

    def __init__(self, settings: Settings, views: list[str], arrays: dict[str, Array]) -> None:
        self.settings, self.views, self.arrays = settings, views, arrays
        self._sides: dict[bool, Classifier] = {}
        nothing = np.zeros((0, 1), np.uint8), np.zeros(1, int)
        for side, beating in SIDES.items():
            own = {name.partition("/")[2]: array for name, array in arrays.items() if name.startswith(f"{side}/")}
            if own or not beating:
                classifier = self._sides[beating] = Classifier(settings.learning, views, own, beating)
                classifier.decisions(classifier.bags(Descriptors(*nothing, *nothing)))  # fails if it is damaged

    def find(self, volume: Volume, views: Sequence[str], threads: int = 1) -> tuple[list[Finding], dict[str, Any]]:
        """A finding for each view, and the candidates with their scores."""
        features = self.settings.features
        describe = Describer(volume, features if True in self._sides else features.still(), threads)
        classifier, candidates = self._sides[describe.beating], describe.candidates
        sift, stip = map(np.vstack, zip(*describe.map(classifier.bags, candidates.planes()), strict=True))
        details = retrieve(classifier, candidates, (sift, stip))
        ranking, (slope, offset) = details["ranking"], classifier.arrays["calibration"]

        def judge(index: int) -> Finding:
            view, best = self.views[index], ranking.best[index]
            plane = replace(ranking.plane(index), view=view)
            confidence = float(1 / (1 + np.exp(-slope * ranking.evidence[index] - offset)))
            if reason := _misplaced(describe, plane, ranking.expected(index)):
                return NotFound(view, reason)
            if not details["retrieved"][best, index] or not sift[best].any():
                return NotFound(view, "no candidate plane looks like this view", confidence)
            if (anchor := ranking.anchor(index)) not in (None, index) and not judge(anchor):
                return NotFound(view, f"it is placed from {self.views[anchor]}, which was not found")
            if not candidates.beat and view != "A4C" and "A4C" in self.views:
                heart = self.views.index("A4C")
                if classifier.arrays["parallel"][index, heart] and distance_mm(ranking.plane(heart), plane) < _APART_MM:
                    return NotFound(view, "its best plane is the four-chamber one")
            return replace(plane, confidence=confidence)

        return [judge(self.views.index(view)) for view in views], details


def _misplaced(describe: Describer, plane: Plane, expected: Plane | None) -> str:
    """Why a view's best plane cannot be the view, if so.

    When a view was not scanned, its best plane is the last one inside the sweep, and so is partly scanned itself.
    Only a view through the beat's centre, which certainly was scanned, is held to the lower share.
    """
    beat, coverage = describe.candidates.beat, describe.support.coverage
    if expected and coverage(expected) < _SAFE_COVERAGE:
        return "its usual place lies outside the scanned region"
    if coverage(plane) < (LEAST_COVERAGE if beat and not expected else _SAFE_COVERAGE):
        return "its best plane lies outside the scanned region"
    if not beat and plane.view != "A4C":  # which is where a sweep is aimed
        step = _CLEARANCE * describe.candidates.size_mm * plane.normal
        if min(coverage(replace(plane, center_mm=plane.center_mm + way * step)) for way in (1, -1)) < _SAFE_COVERAGE:
            return "its best plane is at the end of the sweep, so the view may lie outside the scanned region"
    if beat and expected and plane.height(beat.center_mm) * expected.height(beat.center_mm) < 0:
        return "its best plane lies on the wrong side of the heart"
    if describe.candidates.tilts_deg(plane.normal) > _STEEPEST_DEG:
        return "it may be tilted too far from the slices for this method; try the pose method"
    return ""
