"""What every method of finding views offers, and what it answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from planes.candidates import Candidates
from planes.geometry import Array, Finding, NotFound, Plane
from planes.heart import Landmark, Layout
from planes.sections import Chances
from planes.support import LEAST_COVERAGE
from planes.volume import Volume

NO_HEART = "no heart of fetal size was recognised; if there is one, check the spacing"
LEAST_CONFIDENCE = 0.15
_EDGE_MARGIN = 0.05  # of coverage: a small error in a plane at the sweep's edge would claim an absent view
# Given the landmarks that a person has moved: the planes of the views that depend on one of them.
type Replan = Callable[[Mapping[Landmark, Array], Landmark], list[Plane]]


@dataclass(frozen=True)
class Retrieval:
    """Verdicts on a volume's candidate planes, as (candidates, views) arrays."""

    candidates: Candidates
    views: Sequence[str]
    scores: Array
    classed: Array  # as the view, each on its own
    retrieved: Array  # among the volume's best for the view

    @classmethod
    def nearest_to(cls, candidates: Candidates, findings: Sequence[Finding]) -> Retrieval:
        """A method that gives one plane a view retrieves the candidates nearest to it."""
        retrieved = np.zeros((len(candidates), len(findings)), bool)
        for index, found in enumerate(findings):
            if isinstance(found, Plane):
                retrieved[candidates.nearest(found), index] = True
        return cls(candidates, [found.view for found in findings], retrieved.astype(float), retrieved, retrieved)


@dataclass(frozen=True)
class Answer:
    """A finding for each view that was asked for; and the candidates, from a method that chooses among them."""

    findings: list[Finding]
    retrieval: Retrieval | None = None
    heart: Plane | None = None  # the usual four-chamber picture of the heart that was found, one span wide
    landmarks: Mapping[Landmark, Array] = field(default_factory=dict)  # those that were seen
    structures: Callable[[int], Chances] | None = None  # in a phase, from a method that sees them
    layout: Layout | None = None  # likewise
    planes_with: Replan | None = None


def judged(plane: Plane, coverage: float, evidence: Array, calibration: Array) -> Finding:
    """With its confidence, from logistic weights for the evidence and then a bias; or refused."""
    confidence = float(1 / (1 + np.exp(-(evidence @ calibration[:-1] + calibration[-1]))))
    if coverage < LEAST_COVERAGE + _EDGE_MARGIN:
        return NotFound(plane.view, f"it lies outside the sweep ({coverage:.0%} of it was scanned)")
    if confidence < LEAST_CONFIDENCE:
        return NotFound(plane.view, "the anatomy is too unclear to place it", confidence)
    return replace(plane, confidence=confidence)


def mean_confidence(findings: Sequence[Finding]) -> float | None:
    """Of a volume's views, by which to review the doubtful ones first."""
    return float(np.mean([found.confidence or 0 for found in findings])) if findings else None


class Finder(Protocol):
    @property
    def views(self) -> list[str]:
        """The names of those that it can find."""

    def find(self, volume: Volume, views: Sequence[str], threads: int = 1) -> Answer: ...


class Witness(Protocol):
    """Something that knows a fetal heart when it sees one, and can vouch for another method's planes."""

    def usual_planes(self, volume: Volume, threads: int = 1) -> dict[str, Plane] | None:
        """Where views usually lie, given the heart's pose; None if the volume holds no heart of fetal size."""
