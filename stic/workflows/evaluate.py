"""Scoring a model against a dataset's labels."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from planes import scoring
from planes.candidates import Candidates
from planes.scoring import Row
from stic import __version__, files
from stic.errors import InputError
from stic.io.markups import Mark
from stic.io.scan import Spacing
from stic.io.table import write_table
from stic.modelfile import read_header
from stic.workflows.find import METHODS, RESULT_FORMAT_VERSION, load_finder, model_path
from stic.workflows.parallel import Workers
from stic.workflows.subjects import FileSubject, Subject, findings_of, labelled_subjects, patient_folds, voxel_hash
from stic.workflows.train import Recipe

_WORST = 6
_MEASURES = ["label_status", "present", "found", "confidence", "angle_deg", "distance_mm", "success"]
_MEASURES += ["precision", "recall", "f1"]


@dataclass(frozen=True)
class Plan:
    """What `stic evaluate`'s options ask for."""

    method: str | None = None
    model: Path | None = None
    by: list[str] = field(default_factory=list)
    compare: str | None = None
    folds: int | None = None
    config: Path | None = None
    steps: int | None = None
    cache: Path | None = None
    allow_trained: bool = False


def rows_for(subject: Subject, marks: dict[str, Mark], findings: Sequence[Any], details: dict[str, Any]) -> list[Row]:
    """A row for each labelled view that was looked for, and one for the non-standard candidates."""
    rows = scoring.retrieval_rows(findings_of(marks), details)
    for found in findings:
        if mark := marks.get(found.view):
            seen = {"label_status": mark.status, "label": mark.finding, "finding": found}
            rows[found.view] = rows.get(found.view, {}) | scoring.plane_errors(mark.finding, found) | seen
    if any(mark.status == "accepted" for mark in marks.values()):  # they also decide what is non-standard
        rows[scoring.NON_STANDARD]["label_status"] = "accepted"
    about = {"subject": subject, "patient": subject.patient, "diagnoses": subject.diagnoses}
    return [row | about | {"view": view} for view, row in rows.items()]


def score_subject(allow_trained: bool, task: tuple[Subject, Sequence[Path]]) -> list[list[Row]]:
    """The subject's rows for each of the models."""
    subject, models = task
    volume, marks = subject.open()
    scored = []
    for finder in (load_finder(model=model) for model in models):
        if not allow_trained and voxel_hash(volume) in finder.header["training"].get("hashes", ()):
            raise InputError(
                f"{subject.name}: {finder.path.name} was trained on this volume, so its score would flatter it. "
                "Score other volumes, use --folds, or add --allow-trained."
            )
        result = finder.run(volume, threads=1)
        details = result.details or scoring.details_for(Candidates.of(volume), result.findings)
        scored.append(rows_for(subject, marks, result.findings, details))
    return scored


def evaluate_dataset(
    dataset: Path, plan: Plan, out: Path | None, workers: Workers, spacing: Spacing = None, stack: bool = False
) -> dict[str, Any]:
    subjects = labelled_subjects(dataset, spacing, stack)
    columns = {name: name.strip().lower().replace(" ", "_").replace("-", "_") for name in plan.by}
    for name, column in columns.items():
        if column not in _columns(subjects[0]):
            raise InputError(
                f"{dataset}: it has no column {name!r}. Group by one of {', '.join(_columns(subjects[0]))}."
            )
    if out and (out / "volumes.csv").resolve() == dataset.resolve():
        raise InputError(f"{dataset}: the results would overwrite it. Choose another --out.")
    if not plan.folds and (plan.config or plan.steps):
        raise InputError("--config and --steps say how to train, which only --folds does. Add --folds, or drop them.")
    other = []
    if plan.compare:
        other = [model_path(plan.compare, None) if plan.compare in METHODS else model_path(None, plan.compare)]

    with TemporaryDirectory(prefix=".folds-", dir=_scratch(out or dataset.parent) if plan.folds else None) as scratch:
        models = _models(subjects, plan, Path(scratch).absolute(), workers)
        header = read_header(models[0])
        tasks = [(subject, [model, *other]) for subject, model in zip(subjects, models, strict=True)]
        scored = workers.map(partial(score_subject, plan.allow_trained), tasks, "Scoring")
    rows, others = ([row for parts in scored for part in parts[k : k + 1] for row in part] for k in (0, 1))
    independent = _independent(rows)
    report = {
        "method": header["kind"],
        "model": "one a fold" if plan.folds else models[0].name,
        "folds": plan.folds,
        "volumes": len({subject.name for subject in subjects}),
        "patients": len({subject.patient for subject in subjects}),
        "views": scoring.by_view(independent),
        "accepted": scoring.by_view([row for row in rows if row.get("label_status") == "accepted"]),
        "accuracy": scoring.accuracy_table(independent),
        "groups": {column: _groups(independent, column) for column in columns.values()},
        "reader_agreement": _agreement(subjects),
        "format_version": RESULT_FORMAT_VERSION,
        "package_version": __version__,
        "settings": header.get("settings"),
        "seed": header.get("seed"),
    }
    if other:
        report["difference"] = scoring.by_view(independent, _independent(others))
    if out:
        _write(out, report, rows)
    return report


def _scratch(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)  # beside the data, where a cluster's workers can see it
    return folder


def _independent(rows: list[Row]) -> list[Row]:
    return [row for row in rows if row.get("label_status") != "accepted"]


def _columns(subject: Subject) -> dict[str, str]:
    return subject.entry.columns if isinstance(subject, FileSubject) else {}


def _groups(rows: list[Row], column: str) -> dict[str, Any]:
    groups = scoring.grouped(rows, lambda row: [_columns(row["subject"])[column]])
    return {value: scoring.by_view(group) for value, group in sorted(groups.items())}


def _models(subjects: list[Subject], plan: Plan, scratch: Path, workers: Workers) -> list[Path]:
    """The model for each subject: under cross-validation, one that never saw its patient."""
    if not plan.folds:
        return [model_path(plan.method, plan.model)] * len(subjects)
    folds = patient_folds(subjects, plan.folds, 0)
    recipe = Recipe(plan.method, plan.config, plan.model, plan.steps, plan.cache or scratch)
    for fold in range(plan.folds):
        rest = [subject for subject, own in zip(subjects, folds, strict=True) if own != fold]
        recipe.train(rest, scratch / f"fold-{fold}.safetensors", workers)
    return [scratch / f"fold-{fold}.safetensors" for fold in folds]


def _agreement(subjects: Sequence[Subject]) -> dict[str, Any]:
    """Between the rows that label one volume, each pair once."""
    readings = scoring.grouped(({"of": s} for s in subjects if isinstance(s, FileSubject)), lambda r: [r["of"].name])
    rows = [
        scoring.plane_errors(mark.finding, other.finding) | {"patient": a.patient}
        for group in readings.values()
        for a, b in combinations((row["of"] for row in group), 2)
        for view, mark in a.marks.items()
        if (other := b.marks.get(view)) and "accepted" not in (mark.status, other.status)
    ]
    return scoring.by_view(rows)


def _write(out: Path, report: dict[str, Any], rows: list[Row]) -> None:
    from stic.workflows import pictures, plots

    scored = [row for row in rows if "present" in row]
    table: dict[int, Row] = {}
    for row in scored:
        subject = row["subject"]
        line = table.setdefault(id(subject), _columns(subject) | {"volume": subject.name})
        line |= {f"{row['view']}_{name}": None if row.get(name) == np.inf else row.get(name) for name in _MEASURES}
    write_table(out / "volumes.csv", list(dict.fromkeys(k for line in table.values() for k in line)), table.values())

    present = [row for row in _independent(scored) if row["present"]]
    views = scoring.grouped(present, lambda row: [row["view"]])
    if views:
        errors = {
            v: (np.array([r["angle_deg"] for r in g]), np.array([r["distance_mm"] for r in g]))
            for v, g in views.items()
        }
        plots.errors(out / "errors.png", errors)
        tiles = []
        for row in sorted(
            present, key=lambda r: -r["angle_deg"] / scoring.SUCCESS_DEG - r["distance_mm"] / scoring.SUCCESS_MM
        )[:_WORST]:
            volume = row["subject"].open()[0]
            miss = (
                f"found: {row['angle_deg']:.0f} deg, {row['distance_mm']:.1f} mm off" if row["found"] else row["view"]
            )
            tiles.append(pictures.tile(volume, row["label"], f"{row['view']} label\n{row['subject'].name[-40:]}"))
            tiles.append(pictures.tile(volume, row["finding"], miss))
        files.write(out / "worst.png", pictures.png(pictures.sheet(tiles, min(4, len(tiles)))))
    files.write(out / "evaluation.json", json.dumps(report, indent=1, allow_nan=False))
