"""Scoring findings against labels: a row for each volume and view, and statistics over rows."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from planes.candidates import Candidates
from planes.geometry import Array, Finding, Plane
from planes.metrics import angle_deg, distance_mm, precision_recall_f1

SUCCESS_DEG, SUCCESS_MM = 10.0, 2.0
NON_STANDARD = "non-standard"
_RESAMPLES = 1000

Row = dict[str, Any]
# Each statistic's column, and whether it is a median. A miss has infinite errors, so it counts against medians.
_STATISTICS = {
    "precision": ("precision", False),
    "recall": ("recall", False),
    "f1": ("f1", False),
    "angle_deg": ("angle_deg", True),
    "distance_mm": ("distance_mm", True),
    "success_rate": ("success", False),
    "refusal_rate": ("refused", False),
    "false_claim_rate": ("false_claim", False),
}


def plane_errors(label: Finding, found: Finding) -> Row:
    row: Row = {"view": label.view, "present": bool(label), "found": bool(found), "confidence": found.confidence}
    if not isinstance(label, Plane):
        return row | {"false_claim": bool(found)}
    angle, distance = (
        (angle_deg(label, found), distance_mm(label, found)) if isinstance(found, Plane) else (np.inf,) * 2
    )
    success = angle <= SUCCESS_DEG and distance <= SUCCESS_MM
    return row | {"refused": not found, "angle_deg": angle, "distance_mm": distance, "success": success}


def details_for(candidates: Candidates, findings: Sequence[Finding]) -> dict[str, Any]:
    """A method that gives one plane a view retrieves the three candidates nearest to it."""
    retrieved = np.zeros((len(candidates), len(findings)), bool)
    for index, found in enumerate(findings):
        if isinstance(found, Plane):
            retrieved[candidates.nearest(found), index] = True
    return {"candidates": candidates, "views": [f.view for f in findings], "retrieved": retrieved, "classed": retrieved}


def retrieval_rows(labels: Mapping[str, Finding], details: dict[str, Any]) -> dict[str, Row]:
    """For each view that can be scored on the grid, and for the candidates that are no labelled view."""
    rows, standard = {}, np.zeros(len(details["candidates"]), bool)
    for index, view in enumerate(details["views"]):
        relevant = details["candidates"].relevant(labels.get(view))
        if relevant is not None:
            scores = precision_recall_f1(np.flatnonzero(details["retrieved"][:, index]), relevant)
            rows[view] = dict(zip(("precision", "recall", "f1"), scores, strict=True))
            rows[view]["accuracy"] = float(details["classed"][relevant, index].mean())
            standard[relevant] = True
    labelled = [view in labels for view in details["views"]]
    return rows | {NON_STANDARD: {"accuracy": float(1 - details["classed"][~standard][:, labelled].any(1).mean())}}


def grouped(rows: Iterable[Row], key: Callable[[Row], Iterable[str]]) -> dict[str, list[Row]]:
    """A row goes into each group that `key` names."""
    groups = defaultdict(list)
    for row in rows:
        for name in key(row):
            groups[name].append(row)
    return dict(groups)


def _resampled(rows: Sequence[Row], patients: Sequence[str], counts: Array) -> dict[str, Array]:
    """Each statistic under each row of `counts`, which says how often each patient is drawn."""
    place, result = {patient: index for index, patient in enumerate(patients)}, {}
    for name, (column, is_median) in _STATISTICS.items():
        known = sorted((row[column], place[row["patient"]]) for row in rows if column in row)
        if not known:
            result[name] = np.full(len(counts), np.nan)
            continue
        values, weights = np.array([value for value, _ in known], float), counts[:, [who for _, who in known]]
        below, total = weights.cumsum(1), weights.sum(1)
        if is_median:
            middles = [values[(below >= (total[:, None] + 1 + upper) // 2).argmax(1)] for upper in (0, 1)]
            result[name] = np.where(total > 0, np.mean(middles, 0), np.nan)
        else:
            result[name] = weights @ values / np.where(total > 0, total, np.nan)
    return result


def statistics(rows: Sequence[Row], minus: Sequence[Row] | None = None) -> dict[str, Any]:
    """Statistics of one view's rows, with 95% bootstrap intervals by patient; None where there is no finite value.

    With `minus`, the paired differences from those rows: both sets are resampled by the same patients.
    """
    patients = sorted({row["patient"] for row in rows} | {row["patient"] for row in minus or ()})
    drawn = np.random.default_rng(0).multinomial(len(patients), np.full(len(patients), 1 / len(patients)), _RESAMPLES)
    counts = np.vstack([np.ones(len(patients), int), drawn])
    values = _resampled(rows, patients, counts)
    if minus is not None:
        with np.errstate(invalid="ignore"):
            values = {name: values[name] - other for name, other in _resampled(minus, patients, counts).items()}
    present = sum(row["present"] for row in rows)
    result: dict[str, Any] = {"present": present, "absent": len(rows) - present, "intervals": {}}
    for name, series in values.items():
        result[name] = float(series[0]) if np.isfinite(series[0]) else None
        defined = series[1:][~np.isnan(series[1:])]
        if len(patients) > 1 and len(defined):
            ends = np.quantile(defined, [0.025, 0.975], method="nearest")
            result["intervals"][name] = ends.tolist() if np.isfinite(ends).all() else None
    return result


def by_view(rows: Sequence[Row], minus: Sequence[Row] | None = None) -> dict[str, Any]:
    views, others = (
        grouped((r for r in part if "present" in r), lambda r: [r["view"]]) for part in (rows, minus or ())
    )
    if minus is None:
        return {view: statistics(group) for view, group in views.items()}
    return {view: statistics(group, others[view]) for view, group in views.items() if view in others}


def accuracy_table(rows: Sequence[Row]) -> dict[str, dict[str, float]]:
    """The paper's Table 1: the share of each view's candidates that are classed as it, by diagnosis."""
    table = {}
    for view, group in grouped((row for row in rows if "accuracy" in row), lambda row: [row["view"]]).items():
        parts = grouped(group, lambda row: _diagnosis_groups(row["diagnoses"]))
        table[view] = {name: float(np.mean([row["accuracy"] for row in part])) for name, part in sorted(parts.items())}
    return table


def _diagnosis_groups(diagnoses: Sequence[str]) -> set[str]:
    return {"all", *diagnoses, *(["abnormal"] if set(diagnoses) - {"normal"} else [])}
