"""From descriptors to the SVMs' decisions: words, bags, embedded codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from planes.embedding.describe import Descriptors
from planes.embedding.intersection import PiecewiseDecision
from planes.embedding.settings import Learning
from planes.features.codebook import count_words
from planes.geometry import Array

Bags = tuple[Array, Array]  # SIFT and STIP, a row a plane
_PARTS = ("starts", "knots", "values")


@dataclass
class Classifier:
    """One side of a model: for volumes that are `beating`, or else for single phases, which have only SIFT words."""

    learning: Learning
    views: list[str]
    arrays: dict[str, Array]
    beating: bool = True

    @cached_property
    def _words(self) -> Bags:
        return self.arrays["sift_words"].astype("f4"), self.arrays["stip_words"].astype("f4")

    def bags(self, descriptors: Descriptors, rows: Array | None = None) -> Bags:
        """Square roots of the word histograms of all planes, or of those in the sorted `rows`."""
        bags = []
        pairs = (descriptors.sift, descriptors.sift_counts), (descriptors.stip, descriptors.stip_counts)
        for (found, counts), words in zip(pairs, self._words, strict=True):
            if rows is not None:
                found, counts = found[np.repeat(np.isin(np.arange(len(counts)), rows), counts)], counts[rows]
            groups = np.repeat(np.arange(len(counts)), counts)
            bags.append(np.sqrt(count_words(found, groups, len(counts), words, self.learning.nearest_words)))
        return bags[0], bags[1]

    def codes(self, bags: Bags) -> Array:
        """What the SVMs classify."""
        if "sift_weights" not in self.arrays:
            choice = self.learning.representation if self.beating else "sift"
            return {"sift": bags[0], "stip": bags[1]}[choice] if choice != "concatenation" else np.hstack(bags)
        code = self.learning.code if self.beating else "sift"
        named = [(bag, name) for bag, name in zip(bags, ("sift", "stip"), strict=True) if code in (name, "fused")]
        return np.mean([(bag - self.arrays[f"{name}_mean"]) @ self.arrays[f"{name}_weights"] for bag, name in named], 0)

    def store(self, decisions: Sequence[PiecewiseDecision]) -> None:
        for index, decision in enumerate(decisions):
            tables = decision.starts, decision.knots.astype("f4"), decision.values.astype("f4")
            self.arrays |= {f"{index}/{part}": table for part, table in zip(_PARTS, tables, strict=True)}

    def decisions(self, bags: Bags) -> Array:
        """The SVMs' decision values, (planes, views)."""
        codes = self.codes(bags)
        tables = ([self.arrays[f"{index}/{part}"] for part in _PARTS] for index in range(len(self.views)))
        return np.column_stack([PiecewiseDecision(*table)(codes) for table in tables])
