"""What is fixed on validation patients: when a plane is classed as a view, retrieved, or refused."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve

from planes.embedding.case import Case
from planes.embedding.classifier import Classifier
from planes.embedding.ranking import Ranking
from planes.geometry import Array, Plane
from planes.metrics import precision_recall_f1

_MARGINS = np.linspace(0, 1.2, 60) ** 2
_FAR = 3  # offset steps from a view, beyond which a candidate does not show it


def thresholds(classifier: Classifier, cases: Sequence[Case]) -> dict[str, Array]:
    """Each view's cut for its SVM, margin with the best F1 and floor for "not found", and a logistic confidence.

    Few volumes lack a view, so the best decision far from a view stands in for a volume that lacks it.
    """
    decisions = [classifier.decisions(case.bags_for(classifier)) for case in cases]
    rankings = [Ranking(classifier, case.candidates, own) for case, own in zip(cases, decisions, strict=True)]
    cuts, floors, achieved = np.zeros((3, len(classifier.views)))
    margins = np.full(len(classifier.views), 0.1)
    shown, missing = [], []
    for index, view in enumerate(classifier.views):
        truths, values, scores, present, absent = [], [], [], [], []
        for case, own, ranking in zip(cases, decisions, rankings, strict=True):
            label, relevant = case.labels.get(view), case.relevant(view)
            if isinstance(label, Plane) and relevant is not None:
                truths.append(np.isin(np.arange(len(own)), relevant))
                values.append(own[:, index])
                scores.append(ranking.scores[:, index])
                present.append(ranking.evidence[index])
                gaps = case.candidates.gaps_mm(label)
                absent.append(ranking.pooled[gaps >= min(_FAR * case.candidates.step_mm, gaps.max()), index].max())
        if truths:
            false_rates, true_rates, trials = roc_curve(np.ravel(truths), np.ravel(values))
            cuts[index] = trials[1:][(true_rates - false_rates)[1:].argmax()]
            margins[index], achieved[index] = _best_margin(np.array(scores), np.array(truths))
            floors[index] = min(np.quantile(present, 0.02), (np.median(present) + np.median(absent)) / 2)
            shown += present
            missing += absent
    chosen = {"cuts": cuts, "margins": margins, "floors": floors, "validation_f1": achieved}
    return chosen | {"calibration": _calibration(shown, missing)}


def _best_margin(scores: Array, truths: Array) -> tuple[float, float]:
    """With its mean F1, from (volumes, candidates) arrays. F1 is smoothed over margins, since volumes are few."""
    f1 = np.zeros(len(_MARGINS))
    for own, truth in zip(scores, truths, strict=True):
        relevant = np.flatnonzero(truth)
        f1 += [precision_recall_f1(np.flatnonzero(own >= own.max() - margin), relevant)[2] for margin in _MARGINS]
    f1 /= len(scores)
    best = np.convolve(f1, [1, 2, 3, 4, 3, 2, 1], "same").argmax()
    return _MARGINS[best], f1[best]


def _calibration(shown: list[float], missing: list[float]) -> Array:
    """The slope and offset of the log odds that a view is there."""
    if not shown:
        return np.array([1.0, 0.0])
    scale = np.std(shown + missing) + 1e-9
    fitted = LogisticRegression().fit(np.c_[shown + missing] / scale, [1] * len(shown) + [0] * len(missing))
    return np.array([fitted.coef_[0, 0] / scale, fitted.intercept_[0]])
