"""`stic evaluate`: score a model against a dataset's labels."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from planes.metrics import RIGHT_DEG, RIGHT_MM
from stic.datasets.patients import distinct_subjects, patient_folds
from stic.datasets.subjects import FileSubject, files_of, labelled_subjects
from stic.errors import InputError
from stic.evaluation.report import Reading, Report, readings_of, report_on
from stic.evaluation.scores import Score, as_named_by, score_subject
from stic.evaluation.statistics import grouped
from stic.io.outputs import ResultFolder
from stic.io.scan import Spacing
from stic.io.table import column_names, write_table
from stic.models.registry import METHODS, FinderFile
from stic.parallel import Workers
from stic.training.options import Options, trainer_for

_TABLES, _PICTURES = ("evaluation.json", "volumes.csv"), ("errors.png", "calibration.png", "worst.png")
_MEASURES = ("angle_deg", "distance_mm", "success", "precision", "recall", "f1", "turn_deg")
_WORST = 6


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

    def rivals(self) -> list[FinderFile]:
        if not self.compare:
            return []
        return [FinderFile.of(self.compare) if self.compare in METHODS else FinderFile.of(model=self.compare)]


def run_evaluate(
    dataset: Path, plan: Plan, out: Path | None, workers: Workers, spacing: Spacing, stack: bool
) -> Report:
    subjects = labelled_subjects(dataset, spacing, stack)
    columns = [_column_named(dataset, name, subjects[0].columns) for name in plan.by]
    folder = ResultFolder(out, "evaluate", dataset, files_of(dataset)) if out else None
    if folder:
        folder.claim(_TABLES + _PICTURES)
    rivals = plan.rivals()

    def scored_by(models: Sequence[FinderFile]) -> list[Reading]:
        tasks = [(subject, [model, *rivals]) for subject, model in zip(subjects, models, strict=True)]
        return readings_of(subjects, workers.map(partial(score_subject, plan.allow_trained), tasks, "Scoring"))

    if plan.folds:
        subjects = distinct_subjects(subjects, workers)
        home = out or dataset.parent  # where a cluster's workers can see it
        home.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".folds-", dir=home) as scratch:
            models = _cross_trained(subjects, plan, plan.folds, Path(scratch).absolute(), workers)
            readings = scored_by(models)
    else:
        models = [_model_to_score(dataset, subjects, plan)] * len(subjects)
        readings = scored_by(models)

    report = report_on(readings, models[0], rivals[0] if rivals else None, plan.folds, columns)
    if folder:
        _write(folder, report, readings)
    return report


def _column_named(dataset: Path, name: str, columns: Collection[str]) -> str:
    for column in (column_names([name, *columns])[0], column_names([name])[0]):
        if column in columns:
            return column
    raise InputError(f"{dataset}: it has no column {name!r}. Group by one of {', '.join(columns)}.")


def _model_to_score(dataset: Path, subjects: Sequence[FileSubject], plan: Plan) -> FinderFile:
    if plan.config or plan.steps:
        raise InputError("--config and --steps say how to train, which only --folds does. Add --folds, or drop them.")
    model = FinderFile.of(plan.method, plan.model)
    labelled = {view for subject in subjects for view in as_named_by(model, subject.marks)}
    if labelled.isdisjoint(model.header.views):
        raise InputError(
            f"{dataset}: nothing can be scored. Its labels are named {', '.join(map(repr, sorted(labelled)))}, and the "
            f"model finds {', '.join(model.header.views)}. Rename the planes, or train a model on them."
        )
    return model


def _cross_trained(
    subjects: Sequence[FileSubject], plan: Plan, folds: int, scratch: Path, workers: Workers
) -> list[FinderFile]:
    """For each subject, a model that never saw its patient."""
    options = Options(plan.cache or scratch, plan.config, plan.model, plan.steps)
    train, fold_of, models = trainer_for(plan.method, options), patient_folds(subjects, folds, 0), []
    for fold in range(folds):
        path = scratch / f"fold-{fold}.safetensors"
        train([subject for subject, own in zip(subjects, fold_of, strict=True) if own != fold], path, options, workers)
        models.append(FinderFile.of(model=path))
    return [models[fold] for fold in fold_of]


def _write(folder: ResultFolder, report: Report, readings: Sequence[Reading]) -> None:
    shown = [(reading.subject, s) for reading in readings for s in reading.scores if s.present and s.is_independent]
    folder.start(_TABLES + _PICTURES if shown else _TABLES)
    rows = [_table_row(reading) for reading in readings]
    with folder.file("volumes.csv") as draft:
        write_table(draft, list(dict.fromkeys(column for row in rows for column in row)), rows)
    if shown:
        _draw(folder, shown)
        _draw_calibration(folder, [score for reading in readings for score in reading.scores if score.is_independent])
    folder.write("evaluation.json", json.dumps(report.to_json(), indent=1, allow_nan=False))


def _table_row(reading: Reading) -> dict[str, object]:
    """The dataset's own cells, then each view's measures."""
    row: dict[str, object] = {**reading.subject.columns, "volume": reading.subject.name}
    for score in reading.scores:
        if score.label and score.finding is not None:
            cells: dict[str, object] = {
                "label_status": score.label.status,
                "present": score.present,
                "found": bool(score.finding),
            }
            cells |= {"confidence": score.finding.confidence} | {name: getattr(score, name) for name in _MEASURES}
            row |= {f"{score.view}_{name}": None if cell == np.inf else cell for name, cell in cells.items()}
    return row


def _draw_calibration(folder: ResultFolder, scores: Sequence[Score]) -> None:
    from stic.render import plots

    claims = [(score.finding.confidence or 0, bool(score.success)) for score in scores if score.finding]
    with folder.file("calibration.png") as draft:
        plots.calibration(draft, *np.reshape(claims, (-1, 2)).T)


def _draw(folder: ResultFolder, shown: Sequence[tuple[FileSubject, Score]]) -> None:
    from stic.render import pictures, plots

    views = grouped((score for _, score in shown), lambda score: [score.view])
    errors = {view: np.array([(s.angle_deg, s.distance_mm) for s in scores]) for view, scores in views.items()}
    with folder.file("errors.png") as draft:
        plots.errors(draft, errors)

    def badness(pair: tuple[FileSubject, Score]) -> float:
        return (pair[1].angle_deg or 0) / RIGHT_DEG + (pair[1].distance_mm or 0) / RIGHT_MM

    tiles = []
    for subject, score in sorted(shown, key=badness, reverse=True)[:_WORST]:
        assert score.label and score.finding is not None
        volume = subject.entry.load()
        verdict = f"found: {score.angle_deg:.0f} deg, {score.distance_mm:.1f} mm off" if score.finding else score.view
        tiles.append(pictures.tile(volume, score.label.finding, f"{score.view} label\n{subject.name[-40:]}"))
        tiles.append(pictures.tile(volume, score.finding, verdict))
    folder.write("worst.png", pictures.png(pictures.sheet(tiles, min(4, len(tiles)))))
