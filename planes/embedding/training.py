"""Fit one side of an embedding model to described volumes."""

from collections.abc import Sequence

import numpy as np

from planes.candidates import RELEVANT
from planes.embedding.case import Case
from planes.embedding.classifier import Bags, Classifier
from planes.embedding.correlation import SemanticCorrelation, similarity_factor
from planes.embedding.settings import Settings
from planes.embedding.svm import IntersectionSVM
from planes.embedding.thresholds import thresholds
from planes.features.codebook import learn_words
from planes.geometry import Array, Plane
from planes.metrics import angle_deg

_HARD = 30  # the candidates nearest a view, which are likelier to be drawn as its negatives
_SVM_NEGATIVES = 3000  # the kernel grows with the square of this
_PARALLEL_DEG = 15
_BEAT_ERROR = 0.1  # radii by which the centre of another kind of heart's beat may be off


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
    beating: bool = True,
) -> Classifier:
    """Learn the embedding and the SVMs on `training`, then fix the thresholds on `validation`."""
    learning, rng = settings.learning, np.random.default_rng(settings.learning.seed)
    model = Classifier(learning, list(views), dict(words), beating)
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
        supervised = learning.representation == "supervised"
        # A single phase has no second kind of feature to correlate with, so its labels stand in.
        embedded = _embed(bags if beating else (bags[0], factor), factor if supervised else None, settings)
        model.arrays |= {name: array for name, array in embedded.items() if beating or name.startswith("sift")}

    model.arrays |= _usual_geometry(training, views)
    negative = np.flatnonzero((signs <= 0).all(1))
    rows = np.setdiff1d(np.arange(len(signs)), rng.permutation(negative)[_SVM_NEGATIVES:])
    bags, signs = (bags[0][rows], bags[1][rows]), signs[rows]
    model.store(IntersectionSVM(learning.svm_c).fit(model.codes(bags), signs).decisions_)
    model.arrays |= thresholds(model, validation)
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
        "usual_heights": _usual_heights(np.array([[case.height(view) for view in views] for case in cases])),
    }


def _usual_heights(heights: Array) -> Array:
    """Each view's mean and deviation, from (cases, views) heights whose sign is each case's own; NaN is unknown."""
    known, heights = ~np.isnan(heights), np.nan_to_num(heights)
    usual = np.linalg.eigh(heights.T @ heights)[1][:, -1]
    heights *= np.where(heights @ usual < 0, -1, 1)[:, None]
    count = np.maximum(known.sum(0), 1)
    mean = heights.sum(0) / count
    variance = (known * (heights - mean) ** 2).sum(0) / count
    return np.array([mean, np.sqrt(variance + _BEAT_ERROR**2 + 1 / count**2)])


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
