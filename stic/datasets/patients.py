"""Which rows are one patient, and splitting subjects so that no patient falls on both sides."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from warnings import catch_warnings

import numpy as np

from planes.geometry import Plane
from stic.datasets.subjects import FileSubject, Subject
from stic.errors import InputError
from stic.io.identity import voxel_hash
from stic.parallel import Workers


def joined_by_voxels(subjects: Sequence[FileSubject], hashes: Sequence[str]) -> dict[int, FileSubject]:
    """Rows with one `voxel_hash` become one patient's, by their places. A row that only repeats another is left out."""
    same_as = {subject.patient: subject.patient for subject in subjects}

    def patient_of(subject: FileSubject) -> str:
        patient = subject.patient
        while same_as[patient] != patient:
            patient = same_as[patient]
        return patient

    first_rows: dict[str, FileSubject] = {}
    readings: dict[tuple[object, ...], int] = {}
    for place, (subject, voxels) in enumerate(zip(subjects, hashes, strict=True)):
        same_as[patient_of(subject)] = patient_of(first_rows.setdefault(voxels, subject))
        readings.setdefault((voxels, *_reading(subject)), place)
    return {place: replace(subjects[place], patient=patient_of(subjects[place])) for place in readings.values()}


def _reading(subject: FileSubject) -> list[object]:
    """Equal for two rows if one reader placed the same planes in both."""
    marks = [
        (
            view,
            mark.status,
            mark.reader,
            tuple(mark.finding.frame.round(3).flat if isinstance(mark.finding, Plane) else ()),
        )
        for view, mark in sorted(subject.marks.items())
    ]
    return [subject.columns.get("reader"), *marks]


def _hash_of(subject: FileSubject) -> str:
    return voxel_hash(subject.entry.load())


def distinct_subjects(subjects: Sequence[FileSubject], workers: Workers) -> list[FileSubject]:
    """Ready to be split: no volume can then fall on both sides under two names."""
    return list(joined_by_voxels(subjects, workers.map(_hash_of, subjects, "Comparing volumes")).values())


def patient_folds(subjects: Sequence[Subject], folds: int, seed: int) -> list[int]:
    """A fold for each subject. A patient's volumes share one, and normal and abnormal are spread evenly."""
    from sklearn.model_selection import StratifiedGroupKFold

    patients = [subject.patient for subject in subjects]
    if len(set(patients)) < folds:
        raise InputError(
            f"{len(set(patients))} labelled patients are too few to split {folds} ways. Label more patients."
        )
    is_normal = [subject.diagnoses == ("normal",) for subject in subjects]
    strata = is_normal if max(Counter(is_normal).values()) >= folds else [True] * len(subjects)
    fold_of = np.empty(len(subjects), int)
    with catch_warnings(action="ignore"):  # that some fold has no abnormal heart
        splits = StratifiedGroupKFold(folds, shuffle=True, random_state=seed).split(patients, strata, patients)
        for fold, (_, held_out) in enumerate(splits):
            fold_of[held_out] = fold
    return [int(fold) for fold in fold_of]
