"""What every method of finding views offers, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from planes.candidates import Candidates
from planes.geometry import Array, Finding, Plane
from planes.volume import Volume

NO_HEART = "no heart of fetal size was recognised; if there is one, check the spacing"


@dataclass(frozen=True)
class Retrieval:
    """Verdicts on a volume's candidate planes, as (candidates, views) arrays."""

    candidates: Candidates
    views: Sequence[str]
    scores: Array
    classed: Array  # as the view, each on its own
    retrieved: Array  # among the volume's best for the view

    @classmethod
    def nearest_to(cls, candidates: Candidates, findings: Sequence[Finding]) -> "Retrieval":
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


class Finder(Protocol):
    @property
    def views(self) -> list[str]:
        """The names of those that it can find."""

    def find(self, volume: Volume, views: Sequence[str], threads: int = 1) -> Answer: ...


class Witness(Protocol):
    """Something that knows a fetal heart when it sees one, and can vouch for another method's planes."""

    def usual_planes(self, volume: Volume, threads: int = 1) -> dict[str, Plane] | None:
        """Where views usually lie, given the heart's pose; None if the volume holds no heart of fetal size."""
