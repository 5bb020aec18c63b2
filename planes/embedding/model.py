"""A trained embedding model: scoring candidates, and finding planes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from planes.candidates import Candidates
from planes.embedding.describe import Describer, Descriptors
from planes.embedding.intersection import PiecewiseDecision
from planes.embedding.settings import Settings
from planes.features.codebook import count_words
from planes.geometry import Array, Finding, NotFound, Plane, rotation, unit
from planes.support import LEAST_COVERAGE
from planes.volume import Volume

Bags = tuple[Array, Array]  # SIFT and STIP, a row a plane
_PARTS = ("starts", "knots", "values")


def bags_of(descriptors: Descriptors, words: Bags, nearest: int, rows: Array | None = None) -> Bags:
    """Square roots of the word histograms of all planes, or of those in the sorted `rows`."""
    bags = []
    pairs = (descriptors.sift, descriptors.sift_counts), (descriptors.stip, descriptors.stip_counts)
    for (found, counts), vocabulary in zip(pairs, words, strict=True):
        if rows is not None:
            found, counts = found[np.repeat(np.isin(np.arange(len(counts)), rows), counts)], counts[rows]
        groups = np.repeat(np.arange(len(counts)), counts)
        bags.append(np.sqrt(count_words(found, groups, len(counts), vocabulary, nearest)))
    return bags[0], bags[1]


@dataclass
class EmbeddingModel:
    """`arrays` is what a model file holds. A `side` is "full", or "still" for a volume with no motion."""

    settings: Settings
    views: list[str]
    arrays: dict[str, Array]

    def bags(self, descriptors: Descriptors, rows: Array | None = None) -> Bags:
        words = self.arrays["sift_words"], self.arrays["stip_words"]
        return bags_of(descriptors, words, self.settings.learning.nearest_words, rows)

    def codes(self, bags: Bags, side: str) -> Array:
        """What the SVMs classify."""
        learning = self.settings.learning
        choice = "sift" if side == "still" else learning.representation
        if "sift_weights" not in self.arrays:
            return {"sift": bags[0], "stip": bags[1]}[choice] if choice != "concatenation" else np.hstack(bags)
        x, y = (
            (bag - self.arrays[f"{name}_mean"]) @ self.arrays[f"{name}_weights"]
            for bag, name in zip(bags, ("sift", "stip"), strict=True)
        )
        return {"sift": x, "stip": y, "fused": (x + y) / 2}["sift" if side == "still" else learning.code]

    def store(self, side: str, decisions: Sequence[PiecewiseDecision]) -> None:
        for index, decision in enumerate(decisions):
            tables = decision.starts, decision.knots.astype("f4"), decision.values.astype("f4")
            self.arrays |= {f"{side}/{index}/{part}": table for part, table in zip(_PARTS, tables, strict=True)}

    def decisions(self, bags: Bags, side: str) -> Array:
        """The SVMs' decision values, (planes, views)."""
        codes = self.codes(bags, side)
        tables = ([self.arrays[f"{side}/{index}/{part}"] for part in _PARTS] for index in range(len(self.views)))
        return np.column_stack([PiecewiseDecision(*table)(codes) for table in tables])

    def pooled(self, candidates: Candidates, decisions: Array) -> Array:
        """Decisions averaged over nearby candidates: neighbours look alike, so a lone high value is noise."""
        gaps = np.array([candidates.gaps_mm(plane) for plane in candidates.planes()])
        weights = np.exp(-0.5 * (gaps / (self.settings.learning.pooling * candidates.step_mm + 1e-3)) ** 2)
        return weights @ decisions / weights.sum(1, keepdims=True)

    def scores(self, candidates: Candidates, pooled: Array) -> Array:
        """What ranks a volume's candidates, in deviations of its decisions.

        The views are nearly parallel, so an orientation gains from how well it shows the other views.
        It also gains from being as near the sweep's slices as the training labels were.
        """
        learning, offsets = self.settings.learning, self.settings.features.offsets
        own = (pooled - pooled.mean(0)) / (pooled.std(0) + 1e-9)
        best = own.reshape(-1, offsets, len(self.views)).max(1)
        others = np.repeat(best @ self.arrays["parallel"], offsets, 0)
        usual = -0.5 * (candidates.tilts_deg(candidates.normals)[:, None] / self.arrays["usual_tilts"]) ** 2
        return own + learning.context * others + learning.prior * usual

    def rank(self, candidates: Candidates, bags: Bags, side: str) -> dict[str, Any]:
        """(candidates, views) arrays. `classed` is each SVM's own verdict on a plane; `retrieved` are those
        near the volume's best, if the view is there at all.
        """
        decisions = self.decisions(bags, side)
        pooled = self.pooled(candidates, decisions)
        scores = self.scores(candidates, pooled)
        near = scores >= scores.max(0) - self.arrays[f"{side}/margins"]
        retrieved = near & (pooled.max(0) >= self.arrays[f"{side}/floors"])
        arrays = {"pooled": pooled, "scores": scores, "retrieved": retrieved, "classed": decisions > 0}
        return arrays | {"candidates": candidates, "views": self.views}

    def checked(self) -> "EmbeddingModel":
        """Itself, after a dry run that fails if an array is missing or misshapen."""
        nothing = np.zeros((0, 1), np.uint8), np.zeros(1, int)
        self.decisions(self.bags(Descriptors(*nothing, *nothing)), "still")
        return self

    def find(self, volume: Volume, views: Sequence[str], threads: int = 1) -> tuple[list[Finding], dict[str, Any]]:
        """A finding for each view, and the candidates with their scores."""
        features, side = self.settings.features, side_of(min(volume.frames, self.settings.features.frames))
        candidates = Candidates.of(volume, features.orientations, features.offsets)
        describe = Describer(volume, features, threads)
        planes = candidates.planes()
        descriptors = describe(planes)
        details = self.rank(candidates, self.bags(descriptors), side)
        pooled, scores, retrieved = details["pooled"], details["scores"], details["retrieved"]

        findings: list[Finding] = []
        for view in views:
            index = self.views.index(view)
            best = int(scores[:, index].argmax())
            slope, offset = self.arrays[f"{side}/calibration"]
            confidence = float(1 / (1 + np.exp(-slope * pooled[:, index].max() - offset)))
            if not retrieved[best, index] or not descriptors.sift_counts[best]:
                findings.append(NotFound(view, "no candidate plane looks like this view", confidence))
                continue
            plane = self._refine(describe, candidates, planes[best], index, side)
            if describe.support.coverage(plane) < LEAST_COVERAGE:
                findings.append(NotFound(view, "its best plane lies outside the scanned region"))
            else:
                findings.append(replace(plane, view=view, confidence=confidence))
        return findings, details

    def _refine(self, describe: Describer, candidates: Candidates, plane: Plane, view: int, side: str) -> Plane:
        """Leave the grid: twice, score a stencil of nearby planes and move to their softly weighted mean."""
        for reach in (1.0, 0.6):
            tilts = [np.zeros(3)] + [
                0.22 * reach * (np.cos(angle) * plane.x_axis + np.sin(angle) * plane.y_axis)
                for angle in np.arange(6) * np.pi / 3
            ]
            normals = np.repeat([rotation(tilt) @ plane.normal for tilt in tilts], 3, 0)
            centers = plane.center_mm + np.tile([-0.7, 0, 0.7], 7)[:, None] * reach * candidates.step_mm * normals
            stencil = [candidates.upright(*pair) for pair in zip(centers, normals, strict=True)]
            decisions = self.decisions(self.bags(describe(stencil)), side)[:, view]
            weights = np.exp(1.5 * (decisions - decisions.max()) / (decisions.std() + 1e-9))
            plane = candidates.upright(weights @ centers / weights.sum(), unit(weights @ normals))
        return plane


def side_of(frames: int) -> str:
    return "full" if frames >= 3 else "still"
