"""How one volume's findings compare with its labels: a score for each view."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from planes.candidates import Candidates
from planes.finder import Retrieval
from planes.geometry import Finding, Plane
from planes.measure.quality import assess
from planes.metrics import angle_deg, distance_mm, is_right, precision_recall_f1, turn_deg
from planes.views import view_name
from stic.datasets.subjects import Subject, findings_of
from stic.errors import InputError
from stic.io.identity import voxel_hash
from stic.io.markups import Mark
from stic.models.registry import FinderFile

NON_STANDARD = "non-standard"


@dataclass(frozen=True)
class Score:
    """A measure is None where it does not apply. A miss has infinite errors, so that it counts against medians."""

    view: str
    patient: str = ""
    diagnoses: tuple[str, ...] = ()
    label: Mark | None = None
    finding: Finding | None = None
    is_independent: bool = True  # of predictions: an accepted one flatters the model that made it
    present: bool | None = None
    angle_deg: float | None = None
    distance_mm: float | None = None
    turn_deg: float | None = None
    success: bool | None = None
    refused: bool | None = None
    false_claim: bool | None = None
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    accuracy: float | None = None  # the share of the view's candidates that were classed as it


def with_errors(score: Score, label: Finding, found: Finding) -> Score:
    if not isinstance(label, Plane):
        return replace(score, finding=found, present=False, false_claim=bool(found))
    score = replace(score, finding=found, present=True, refused=not found)
    if not isinstance(found, Plane):
        return replace(score, angle_deg=np.inf, distance_mm=np.inf, success=False)
    angle, distance, turn = (error(label, found) for error in (angle_deg, distance_mm, turn_deg))
    return replace(score, angle_deg=angle, distance_mm=distance, turn_deg=turn, success=is_right(label, found))


def retrieval_scores(subject: Subject, labels: Mapping[str, Finding], retrieval: Retrieval) -> dict[str, Score]:
    """For each view that can be scored on the candidates, and for the candidates that are no labelled view."""
    blank = Score(NON_STANDARD, subject.patient, subject.diagnoses)
    scores, is_standard = {}, np.zeros(len(retrieval.candidates), bool)
    for index, view in enumerate(retrieval.views):
        relevant = retrieval.candidates.relevant(labels.get(view))
        if relevant is not None:
            precision, recall, f1 = precision_recall_f1(np.flatnonzero(retrieval.retrieved[:, index]), relevant)
            accuracy = float(retrieval.classed[relevant, index].mean())
            scores[view] = replace(
                blank, view=view, present=True, precision=precision, recall=recall, f1=f1, accuracy=accuracy
            )
            is_standard[relevant] = True
    is_labelled = [view in labels for view in retrieval.views]
    wrongly_classed = retrieval.classed[~is_standard][:, is_labelled].any(1)
    return scores | {NON_STANDARD: replace(blank, accuracy=float(1 - wrongly_classed.mean()))}


def _scores(
    subject: Subject, marks: Mapping[str, Mark], findings: Sequence[Finding], retrieval: Retrieval
) -> list[Score]:
    scores = retrieval_scores(subject, findings_of(marks), retrieval)
    for found in findings:
        if mark := marks.get(found.view):
            score = scores.get(found.view, Score(found.view, subject.patient, subject.diagnoses))
            score = replace(score, label=mark, is_independent=mark.status != "accepted")
            scores[found.view] = with_errors(score, mark.finding, found)
    if any(mark.status == "accepted" for mark in marks.values()):  # they also decide what is non-standard
        scores[NON_STANDARD] = replace(scores[NON_STANDARD], is_independent=False)
    return list(scores.values())


def as_named_by(model: FinderFile, marks: Mapping[str, Mark]) -> dict[str, Mark]:
    """A lab's model may know a standard view by another of its names, from before that view was in the table."""
    known = model.header.views
    own_names = {view_name(view): view for view in known if view_name(view) not in known}
    return {own_names.get(view, view): mark for view, mark in marks.items()}


@dataclass(frozen=True)
class Scored:
    voxel_hash: str
    by_model: list[list[Score]]
    outside_candidates: list[str]  # the labelled views that no candidate plane is near


def score_subject(allow_trained: bool, task: tuple[Subject, Sequence[FinderFile]]) -> Scored:
    subject, models = task
    volume, marks = subject.open()
    voxels, candidates, by_model = voxel_hash(volume), Candidates.of(volume), []
    for model in models:
        if not allow_trained and voxels in model.header.training.hashes:
            raise InputError(
                f"{subject.name}: {model.path.name} was trained on this volume, so its score would flatter it. "
                "Score other volumes, use --folds, or add --allow-trained."
            )
        answer = model.open().model.find(volume, model.header.views)
        retrieval = answer.retrieval or Retrieval.nearest_to(candidates, answer.findings)
        by_model.append(_scores(subject, as_named_by(model, marks), assess(volume, answer)[1], retrieval))
    planes = {view: mark.finding for view, mark in marks.items() if isinstance(mark.finding, Plane)}
    return Scored(voxels, by_model, [view for view, plane in planes.items() if not candidates.in_cone(plane)])
