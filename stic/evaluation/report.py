"""A model's scores on a dataset, summed up."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import combinations
from typing import Any

from stic.datasets.patients import joined_by_voxels
from stic.datasets.subjects import FileSubject
from stic.evaluation.bins import group_names
from stic.evaluation.scores import Score, Scored, with_errors
from stic.evaluation.statistics import Statistics, accuracy_table, by_view, grouped
from stic.io.results import Stamped
from stic.models.registry import FinderFile

ByView = dict[str, Statistics]
_OF_A_COMPARISON = ("compared_model", "compared", "difference")


@dataclass(frozen=True)
class Reading:
    """One reader's labels of one volume, and the scores against them of the model and of its rival, if any."""

    subject: FileSubject
    voxel_hash: str
    scores: list[Score]
    other_scores: list[Score]
    outside_candidates: list[str]


@dataclass(frozen=True, kw_only=True)
class Report(Stamped):
    """docs/cohorts.md defines each part."""

    method: str
    model: str
    folds: int | None
    volumes: int
    patients: int
    views: ByView
    accepted: ByView
    unscored: dict[str, int]
    outside_candidates: dict[str, int]
    accuracy: dict[str, dict[str, float]]
    groups: dict[str, dict[str, ByView]]
    reader_agreement: ByView
    compared_model: str | None
    compared: ByView | None
    difference: ByView | None
    settings: Mapping[str, object]
    seed: int | None

    def to_json(self) -> dict[str, Any]:
        return {name: part for name, part in asdict(self).items() if name not in _OF_A_COMPARISON or part is not None}


def readings_of(subjects: Sequence[FileSubject], scored: Sequence[Scored]) -> list[Reading]:
    """Only now that the volumes have been opened is it known which rows hold the same one."""
    readings = []
    for place, subject in joined_by_voxels(subjects, [one.voxel_hash for one in scored]).items():
        own, *other = ([replace(score, patient=subject.patient) for score in part] for part in scored[place].by_model)
        one = scored[place]
        readings.append(Reading(subject, one.voxel_hash, own, other[0] if other else [], one.outside_candidates))
    return readings


def report_on(
    readings: Sequence[Reading], model: FinderFile, rival: FinderFile | None, folds: int | None, columns: Iterable[str]
) -> Report:
    scores = [score for reading in readings for score in reading.scores]
    others = [score for reading in readings for score in reading.other_scores]
    labelled = Counter(view for reading in readings for view in reading.subject.marks)
    return Report(
        method=model.header.kind,
        model="one a fold" if folds else model.path.name,
        folds=folds,
        volumes=len({reading.voxel_hash for reading in readings}),
        patients=len({reading.subject.patient for reading in readings}),
        views=by_view(_independent(scores)),
        accepted=by_view(score for score in scores if not score.is_independent),
        unscored=dict(labelled - Counter(score.label.finding.view for score in scores if score.label)),
        outside_candidates=dict(Counter(view for reading in readings for view in reading.outside_candidates)),
        accuracy=accuracy_table(_independent(scores)),
        groups={column: _groups(readings, column) for column in columns},
        reader_agreement=by_view(_between_readers(readings)),
        compared_model=rival.path.name if rival else None,
        compared=by_view(_independent(others)) if others else None,
        difference=by_view(_independent(scores), _independent(others)) if others else None,
        settings=model.header.settings,
        seed=model.header.seed,
    )


def _independent(scores: Iterable[Score]) -> list[Score]:
    return [score for score in scores if score.is_independent]


def _groups(readings: Sequence[Reading], column: str) -> dict[str, ByView]:
    cells = [reading.subject.columns[column] for reading in readings]
    names = {cell: cell for cell in sorted(cells)} if column == "patient" else group_names(cells)
    groups = grouped(readings, lambda reading: [names[reading.subject.columns[column]]])
    ordered = {name: groups[name] for name in names.values()}
    scores = {name: _independent(score for one in group for score in one.scores) for name, group in ordered.items()}
    return {value: by_view(group) for value, group in scores.items() if group}


def _between_readers(readings: Sequence[Reading]) -> list[Score]:
    """Each pair of readings of one volume once, the first taken as the label."""
    scores = []
    for of_one_volume in grouped(readings, lambda reading: [reading.voxel_hash]).values():
        for first, second in combinations((reading.subject for reading in of_one_volume), 2):
            for view, mark in first.marks.items():
                other = second.marks.get(view)
                if other and "accepted" not in (mark.status, other.status):
                    scores.append(with_errors(Score(view, first.patient), mark.finding, other.finding))
    return scores
