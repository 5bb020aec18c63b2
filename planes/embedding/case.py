"""A labelled volume, as training sees it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from planes.candidates import Candidates
from planes.embedding.classifier import Bags, Classifier
from planes.embedding.describe import Descriptors
from planes.geometry import Array, Finding, Plane


@dataclass(frozen=True)
class Case:
    """A labelled volume. Its descriptors are fetched when needed, so that a cohort need not fit in memory."""

    candidates: Candidates
    descriptors: Callable[[], Descriptors]
    labels: dict[str, Finding]
    diagnoses: tuple[str, ...]
    bags: Bags | None = None  # of all candidates, if already counted with the model's words

    def relevant(self, view: str) -> Array | None:
        """The three nearest candidates, if the view is present and within their cone."""
        return self.candidates.relevant(self.labels.get(view))

    def height(self, view: str) -> float:
        """The view's distance from the beat's centre along the sweep, in radii; NaN if either is unknown."""
        label, beat = self.labels.get(view), self.candidates.beat
        if not (isinstance(label, Plane) and beat):
            return np.nan
        return -np.sign(label.normal @ self.candidates.frame[:3, 2]) * label.height(beat.center_mm) / beat.radius_mm

    def bags_for(self, model: Classifier, rows: Array | None = None) -> Bags:
        if self.bags is None:
            return model.bags(self.descriptors(), rows)
        sift, stip = (bag[slice(None) if rows is None else rows].astype("f4") for bag in self.bags)
        return sift, stip
