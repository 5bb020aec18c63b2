"""Statistics over many volumes' scores, with 95% intervals that count patients, not volumes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from planes.geometry import Array
from stic.evaluation.scores import Score

_RESAMPLES = 1000
_ENDS = (0.025, 0.975)
_Z = 1.959964  # the normal quantile of the upper end

# Each statistic's measure in a `Score`, and how it is summed up.
_STATISTICS: dict[str, tuple[str, Literal["mean", "median", "rate"]]] = {
    "precision": ("precision", "mean"),
    "recall": ("recall", "mean"),
    "f1": ("f1", "mean"),
    "angle_deg": ("angle_deg", "median"),
    "distance_mm": ("distance_mm", "median"),
    "turn_deg": ("turn_deg", "median"),
    "success_rate": ("success", "rate"),
    "refusal_rate": ("refused", "rate"),
    "false_claim_rate": ("false_claim", "rate"),
}


@dataclass(frozen=True)
class Statistics:
    """Of one view; None where there is no finite value. `intervals` has the same names as the statistics."""

    present: int
    absent: int
    intervals: dict[str, list[float] | None]
    precision: float | None
    recall: float | None
    f1: float | None
    angle_deg: float | None
    distance_mm: float | None
    turn_deg: float | None
    success_rate: float | None
    refusal_rate: float | None
    false_claim_rate: float | None


def grouped[Item](items: Iterable[Item], key: Callable[[Item], Iterable[str]]) -> dict[str, list[Item]]:
    """An item goes into each group that `key` names."""
    groups = defaultdict(list)
    for item in items:
        for name in key(item):
            groups[name].append(item)
    return dict(groups)


def statistics(scores: Sequence[Score], minus: Sequence[Score] | None = None) -> Statistics:
    """With `minus`, the paired differences from those scores: both sets are resampled by the same patients."""
    patients = sorted({score.patient for score in (*scores, *(minus or ()))})
    draws = np.random.default_rng(0).multinomial(len(patients), np.full(len(patients), 1 / len(patients)), _RESAMPLES)
    counts = np.vstack([np.ones(len(patients), int), draws])  # the first row is the sample itself
    values: dict[str, float | None] = {}
    intervals: dict[str, list[float] | None] = {}
    for name, (measure, summary) in _STATISTICS.items():
        series = _resampled(scores, measure, summary == "median", patients, counts)
        if minus is not None:
            with np.errstate(invalid="ignore"):
                series -= _resampled(minus, measure, summary == "median", patients, counts)
        value, resampled = float(series[0]), series[1:][~np.isnan(series[1:])]
        values[name] = value if np.isfinite(value) else None
        if not len(resampled):
            continue
        ends = np.quantile(resampled, _ENDS, method="nearest")
        if summary == "rate":
            counted = len({score.patient for score in scores if getattr(score, measure) is not None})
            intervals[name] = _wilson(value, counted) if minus is None else _widened(ends, value, counted)
        elif len(patients) > 1:
            intervals[name] = ends.tolist() if np.isfinite(ends).all() else None
    present = sum(bool(score.present) for score in scores)
    return Statistics(present, len(scores) - present, intervals, **values)


def _resampled(scores: Sequence[Score], measure: str, is_median: bool, patients: Sequence[str], counts: Array) -> Array:
    """The measure's mean or median under each row of `counts`, which says how often each patient is drawn."""
    place = {patient: index for index, patient in enumerate(patients)}
    known = sorted((value, place[score.patient]) for score in scores if (value := getattr(score, measure)) is not None)
    if not known:
        return np.full(len(counts), np.nan)
    values, weights = np.array([value for value, _ in known], float), counts[:, [patient for _, patient in known]]
    totals = weights.sum(1)
    if not is_median:
        return weights @ values / np.where(totals > 0, totals, np.nan)
    drawn_so_far = weights.cumsum(1)
    lower, upper = (values[(drawn_so_far >= rank[:, None]).argmax(1)] for rank in ((totals + 1) // 2, totals // 2 + 1))
    return np.where(totals > 0, (lower + upper) / 2, np.nan)


def _unseen_share(patients: int) -> float:
    """Wilson's upper end for something that none of the patients showed."""
    return _Z**2 / (patients + _Z**2)


def _wilson(rate: float, patients: int) -> list[float]:
    """Resampling a few patients who all agree would show no doubt at all."""
    doubt = _unseen_share(patients)
    middle = rate + doubt * (0.5 - rate)
    half = float(np.sqrt(doubt * (1 - doubt) * rate * (1 - rate) + doubt**2 / 4))
    return [max(0.0, min(rate, middle - half)), min(1.0, max(rate, middle + half))]


def _widened(ends: Array, difference: float, patients: int) -> list[float]:
    """A difference of rates is no surer than if the two models had never been seen to differ."""
    doubt = _unseen_share(patients)
    return np.clip([min(ends[0], difference - doubt), max(ends[1], difference + doubt)], -1, 1).tolist()


def by_view(scores: Iterable[Score], minus: Iterable[Score] | None = None) -> dict[str, Statistics]:
    def views_of(some: Iterable[Score]) -> dict[str, list[Score]]:
        return grouped((score for score in some if score.present is not None), lambda score: [score.view])

    if minus is None:
        return {view: statistics(group) for view, group in views_of(scores).items()}
    others = views_of(minus)
    return {view: statistics(group, others[view]) for view, group in views_of(scores).items() if view in others}


def accuracy_table(scores: Iterable[Score]) -> dict[str, dict[str, float]]:
    """The paper's Table 1: the share of each view's candidates that are classed as it, by diagnosis."""
    table = {}
    for view, group in grouped((s for s in scores if s.accuracy is not None), lambda score: [score.view]).items():
        parts = sorted(grouped(group, _diagnosis_groups).items())
        table[view] = {name: float(np.mean([score.accuracy or 0 for score in part])) for name, part in parts}
    return table


def _diagnosis_groups(score: Score) -> set[str]:
    is_abnormal = bool(set(score.diagnoses) - {"normal"})
    return {"all", *score.diagnoses, *["abnormal"] * is_abnormal}
