"""Fit an embedding model to described volumes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from planes.candidates import RELEVANT, Candidates
from planes.embedding.correlation import SemanticCorrelation, similarity_factor
from planes.embedding.describe import Descriptors
from planes.embedding.model import Bags, EmbeddingModel
from planes.embedding.settings import Settings
from planes.embedding.svm import IntersectionSVM
from planes.features.codebook import learn_words
from planes.geometry import Array, Finding, Plane
from planes.metrics import angle_deg, precision_recall_f1

_HARD = 30  # the candidates nearest a view, which are likelier to be drawn as its negatives
_SVM_NEGATIVES = 3000  # the kernel grows with the square of this
_PARALLEL_DEG = 15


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

    def bags_for(self, model: EmbeddingModel, rows: Array | None = None) -> Bags:
        if self.bags is None:
            return model.bags(self.descriptors(), rows)
        sift, stip = (bag[slice(None) if rows is None else rows].astype("f4") for bag in self.bags)
        return sift, stip


def learn_vocabularies(cases: Sequence[Case], settings: Settings) -> dict[str, Array]:
    """From the candidates near labelled views, so that words go to anatomy that tells views apart."""
    learning, rng = settings.learning, np.random.default_rng(settings.learning.seed)
    counts = {"sift": learning.sift_words, "stip": learning.stip_words}
    samples: dict[str, list[Array]] = {name: [] for name in counts}
    for case in cases:
        descriptors = case.descriptors()
        planes = [label for label in case.labels.values() if isinstance(label, Plane)]
        near = np.zeros(len(case.candidates), bool)
        for plane in planes:
            near[np.argsort(case.candidates.gaps_mm(plane))[:_HARD]] = True
        for name, count in counts.items():
            found = getattr(descriptors, name)[np.repeat(near, getattr(descriptors, f"{name}_counts"))]
            samples[name].append(found[rng.permutation(len(found))[: 30 * max(count, 700) // len(cases) + 1]])
    words = {}
    for name, count in counts.items():
        pooled = np.concatenate(samples[name])
        pooled = pooled if len(pooled) else np.zeros((1, pooled.shape[1]))  # stills have no STIP points
        words[f"{name}_words"] = np.rint(learn_words(pooled, count, learning.seed)).astype(np.uint8)
    return words


def _choose_rows(rng: np.random.Generator, case: Case, views: Sequence[str], negatives: int) -> tuple[Array, Array]:
    """Sorted candidates to train on, and their (rows, views) signs: 1, -1, or 0 where unknown."""
    count = len(case.candidates)
    signs, chance = np.zeros((count, len(views)), int), np.ones(count)
    for index, view in enumerate(views):
        label = case.labels.get(view)
        signs[:, index] = 0 if label is None else -1
        if isinstance(label, Plane):
            order = np.argsort(case.candidates.gaps_mm(label), kind="stable")
            chance[order[:_HARD]] *= 4
            signs[order[:RELEVANT], index] = case.candidates.in_cone(label)
    drawn = rng.choice(count, min(negatives, count // 2), replace=False, p=chance / chance.sum())
    rows = np.union1d(np.flatnonzero((signs > 0).any(1)), drawn)
    return rows, signs[rows]


def fit(
    training: Sequence[Case],
    validation: Sequence[Case],
    views: Sequence[str],
    settings: Settings,
    words: dict[str, Array],
    sides: Sequence[str] = ("full", "still"),
) -> EmbeddingModel:
    """Learn the embedding and the SVMs on `training`, then fix the thresholds on `validation`."""
    learning, rng = settings.learning, np.random.default_rng(settings.learning.seed)
    model = EmbeddingModel(settings, list(views), dict(words))
    chosen = [_choose_rows(rng, case, views, learning.negatives // len(training) + 1) for case in training]
    parts = [case.bags_for(model, rows) for case, (rows, _) in zip(training, chosen, strict=True)]
    bags = np.vstack([part[0] for part in parts]), np.vstack([part[1] for part in parts])
    signs = np.vstack([part for _, part in chosen])
    for view, column in zip(views, signs.T, strict=True):
        if not (column > 0).any():
            raise ValueError(f"no training volume shows {view} within 45 degrees of its slices")

    if learning.representation in ("supervised", "cca"):
        names = sorted({name for case in training for name in case.diagnoses})
        flags = [[name in case.diagnoses for name in names] for case in training]
        diagnoses = np.repeat(np.array(flags, float), [len(rows) for rows, _ in chosen], 0)
        classes = np.where((signs > 0).any(1), signs.argmax(1), len(views))
        factor = similarity_factor(classes, diagnoses if learning.use_diagnosis else None)
        model.arrays |= _embed(bags, factor if learning.representation == "supervised" else None, settings)

    model.arrays |= _usual_geometry(training, views)
    negative = np.flatnonzero((signs <= 0).all(1))
    rows = np.setdiff1d(np.arange(len(signs)), rng.permutation(negative)[_SVM_NEGATIVES:])
    bags, signs = (bags[0][rows], bags[1][rows]), signs[rows]
    held_out = [case.bags_for(model) for case in validation]
    for side in sides:
        model.store(side, IntersectionSVM(learning.svm_c).fit(model.codes(bags, side), signs).decisions_)
        pairs = zip(validation, held_out, strict=True)
        pooled = [model.pooled(case.candidates, model.decisions(bag, side)) for case, bag in pairs]
        model.arrays |= {f"{side}/{name}": value for name, value in _thresholds(model, validation, pooled).items()}
    return model


def _usual_geometry(cases: Sequence[Case], views: Sequence[str]) -> dict[str, Array]:
    """Each view's deviation of tilt from the sweep's slices, and which pairs of views lie parallel."""
    planes = [{view: label for view, label in case.labels.items() if isinstance(label, Plane)} for case in cases]
    tilts = [
        [
            case.candidates.tilts_deg(known[view].normal)
            for case, known in zip(cases, planes, strict=True)
            if view in known
        ]
        for view in views
    ]
    angles = [[[angle_deg(p[a], p[b]) for p in planes if a != b and a in p and b in p] for b in views] for a in views]
    return {
        "usual_tilts": np.array([np.sqrt((np.square(t).sum() + 30**2) / (2 * len(t) + 1)) for t in tilts]),
        "parallel": np.array([[np.median(pair or [90]) < _PARALLEL_DEG for pair in row] for row in angles], float),
    }


def _embed(bags: Bags, factor: Array | None, settings: Settings) -> dict[str, Array]:
    learning = settings.learning
    fitted = SemanticCorrelation(learning.dimensions, learning.ridge).fit(*bags, factor)
    scale = np.ones(len(fitted.strengths_))
    if factor is not None:
        scale[np.linalg.matrix_rank(factor - factor.mean(0)) :] = learning.residual_weight
    return {
        "sift_mean": fitted.x_mean_,
        "stip_mean": fitted.y_mean_,
        "sift_weights": (fitted.x_weights_ * scale).astype("f4"),
        "stip_weights": (fitted.y_weights_ * scale).astype("f4"),
    }


def _thresholds(model: EmbeddingModel, cases: Sequence[Case], pooled: Sequence[Array]) -> dict[str, Array]:
    """The margin with the best F1, the floor for "not found", and a logistic confidence.

    Few volumes lack a view, so the best score far from a view stands in for a volume that lacks it.
    """
    margins, floors, achieved, shown, missing = [], [], [], [], []
    ranked = [model.scores(case.candidates, values) for case, values in zip(cases, pooled, strict=True)]
    for index, view in enumerate(model.views):
        known = [
            (case, values[:, index], score[:, index], relevant)
            for case, values, score in zip(cases, pooled, ranked, strict=True)
            if (relevant := case.relevant(view)) is not None
        ]
        if not known:
            margins.append(0.5)
            floors.append(0.0)
            achieved.append(0.0)
            continue
        trials = np.linspace(0, 1.5, 40)
        f1 = [
            sum(precision_recall_f1(np.flatnonzero(s >= s.max() - margin), relevant)[2] for *_, s, relevant in known)
            for margin in trials
        ]
        chosen = np.convolve(f1, [1, 2, 3, 2, 1], "same").argmax()
        margins.append(trials[chosen])
        achieved.append(f1[chosen] / len(known))
        present = [values.max() for _, values, *_ in known]
        absent = []
        for case, values, _, relevant in known:
            gaps = case.candidates.gaps_mm(case.candidates.planes()[relevant[0]])
            absent.append(values[gaps >= min(3 * case.candidates.step_mm, gaps.max())].max())
        floors.append(min(np.quantile(present, 0.02), (np.median(present) + np.median(absent)) / 2))
        shown += present
        missing += absent
    calibration = np.array([1.0, 0.0])
    if shown:
        logistic = LogisticRegression(C=10).fit(np.c_[shown + missing], [1] * len(shown) + [0] * len(missing))
        calibration = np.array([logistic.coef_[0, 0], logistic.intercept_[0]])
    chosen_values = {"margins": margins, "floors": floors, "validation_f1": achieved, "calibration": calibration}
    return {name: np.array(values) for name, values in chosen_values.items()}
