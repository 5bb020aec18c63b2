"""From the SVMs' decisions on a volume's candidates to their order, and to a plane between them."""

import numpy as np

from planes.candidates import Candidates
from planes.embedding.classifier import Classifier
from planes.geometry import Array, Plane, unit

_NEIGHBOURS = 2.7  # offset steps from the best candidate, within which others show the same anatomy
_OFF_CENTER = 0.5  # radii from the beat's centre, beyond which a view is clearly above or below it


class Ranking:
    """`pooled` and `scores` are (candidates, views). Scores compare only within a volume; `evidence` across them."""

    def __init__(self, classifier: Classifier, candidates: Candidates, decisions: Array) -> None:
        learning, self._arrays, self._candidates = classifier.learning, classifier.arrays, candidates
        steps = candidates.mutual_gaps_mm() / (candidates.step_mm + 1e-9)

        # Neighbours look alike, so a lone high decision is noise.
        weights = np.exp(-0.5 * (steps / (learning.pooling + 1e-4)) ** 2)
        self.pooled = weights @ decisions / weights.sum(1, keepdims=True)
        own = (self.pooled - self.pooled.mean(0)) / (self.pooled.std(0) + 1e-9)
        self._heights = candidates.heights_mm()
        if candidates.beat:
            mean, deviation = self._arrays["usual_heights"] * candidates.beat.radius_mm
            own -= 0.5 * learning.height_prior * ((np.abs(self._heights[:, None]) - np.abs(mean)) / deviation) ** 2

        # The views are nearly parallel, so an orientation gains from how well it shows the others.
        best = own.reshape(-1, candidates.offsets, own.shape[1]).max(1)
        others = np.repeat(best @ self._arrays["parallel"], candidates.offsets, 0)
        tilts = candidates.tilts_deg(candidates.normals)[:, None] / self._arrays["usual_tilts"]
        self.scores = own + learning.context * others - 0.5 * learning.prior * tilts**2

        # The SVMs tell tilts apart only weakly, so the middle of the good candidates beats the best one.
        self._votes = np.exp(self.scores - self.scores.max(0))
        if learning.voting:
            self.scores = np.log(np.exp(-0.5 * (steps / learning.voting) ** 2) @ self._votes + 1e-300)
        self.best = self.scores.argmax(0)
        self._near = np.abs(self._heights[:, None] - self._heights[self.best]) <= _NEIGHBOURS * candidates.step_mm
        self.evidence = self.pooled.max(0, where=self._near, initial=-np.inf)

    def plane(self, view: int) -> Plane:
        """Off the grid: the mean of the candidates round the best, by their votes."""
        weights = self._votes[:, view] * self._near[:, view]
        return self._at(weights @ self._heights / weights.sum(), unit(weights @ self._candidates.normals))

    def anchor(self, view: int) -> int | None:
        """For a view above or below the beat's centre, the parallel view nearest that centre; perhaps itself."""
        off_center = self._candidates.beat and abs(self._arrays["usual_heights"][0, view]) > _OFF_CENTER
        return self._parallel(view)[0] if off_center else None

    def expected(self, view: int) -> Plane | None:
        """Where a view that has an anchor usually lies.

        The head may be at either end of the sweep. The nearest such view, the likeliest to be scanned, says which.
        """
        beat, anchor = self._candidates.beat, self.anchor(view)
        if beat is None or anchor is None:
            return None
        usual = self._arrays["usual_heights"][0]
        guide = next(other for other in self._parallel(view) if abs(usual[other]) > _OFF_CENTER)
        up = np.sign(self._heights[self.best[guide]] * usual[guide])
        return self._at(up * usual[view] * beat.radius_mm, self.plane(anchor).normal)

    def _parallel(self, view: int) -> list[int]:
        """Itself and the views parallel to it, outwards from the beat's centre."""
        alike = [view, *np.flatnonzero(self._arrays["parallel"][view])]
        return sorted(alike, key=lambda other: abs(self._arrays["usual_heights"][0, other]))

    def _at(self, height_mm: float, normal: Array) -> Plane:
        return self._candidates.upright(self._candidates.origin_mm + height_mm * normal, normal)
