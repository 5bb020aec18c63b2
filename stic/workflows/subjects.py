"""Labelled volumes to train on or score against: files of a dataset, or phantoms made when needed."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from planes.geometry import Finding, Plane
from planes.support import Support
from planes.volume import Volume
from stic import files
from stic.errors import InputError
from stic.io import split_member
from stic.io.dataset import Entry, read_dataset
from stic.io.markups import Mark, read_marks
from stic.io.scan import Spacing

if TYPE_CHECKING:
    from stic.phantom import Phantom

TRAINING_SEEDS = 7_000_000  # phantoms from here on are trained on; users' seeds are far below


@dataclass(frozen=True)
class FileSubject:
    entry: Entry
    marks: dict[str, Mark]

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def patient(self) -> str:
        return self.entry.patient

    @property
    def diagnoses(self) -> tuple[str, ...]:
        return self.entry.diagnoses

    def identity(self) -> str:
        """Changes whenever the voxels or their geometry could."""
        source, member = split_member(self.entry.path)
        return repr((files.digest(source), member, self.entry.spacing, self.entry.stack))

    def open(self) -> tuple[Volume, dict[str, Mark]]:
        volume = self.entry.load()
        support = Support(volume)
        for view, mark in self.marks.items():
            if isinstance(mark.finding, Plane) and not support.contains(mark.finding.disc(40)).any():
                raise InputError(
                    f"{self.entry.labels}: its {view} plane misses {self.name}. Check the row's labels and spacing."
                )
        return volume, self.marks


@dataclass(frozen=True)
class PhantomSubject:
    seed: int
    size: tuple[int, int, int] = (221, 164, 188)
    frames: int = 40
    style: str = "clinical"
    any_rotation: bool = False

    @property
    def name(self) -> str:
        return f"phantom-{self.seed:04}"

    @property
    def patient(self) -> str:
        return self.name

    @property
    def diagnoses(self) -> tuple[str, ...]:
        return ("abnormal" if self.seed % 2 else "normal",)

    @property
    def marks(self) -> dict[str, Mark]:
        return exact_marks(replace(self, frames=1).make())  # the planes do not depend on the phase count

    def identity(self) -> str:
        return repr(self)

    def make(self) -> "Phantom":
        from stic.phantom import make_phantom

        return make_phantom(self.seed, self.size, self.frames, self.style, self.any_rotation)

    def open(self) -> tuple[Volume, dict[str, Mark]]:
        phantom = self.make()
        return phantom.volume, exact_marks(phantom)


Subject: TypeAlias = FileSubject | PhantomSubject


def exact_marks(phantom: "Phantom") -> dict[str, Mark]:
    return {
        view: Mark(label, "placed blind" if label else "absent", "phantom") for view, label in phantom.labels.items()
    }


def findings_of(marks: dict[str, Mark]) -> dict[str, Finding]:
    return {view: mark.finding for view, mark in marks.items()}


def labelled_subjects(dataset: Path, spacing: Spacing = None, stack: bool = False) -> list[Subject]:
    """The rows that have at least one label. A prediction is none."""
    subjects: list[Subject] = []
    for entry in read_dataset(dataset, spacing, stack):
        marks = {view: mark for view, mark in read_marks(entry.labels).items() if mark.is_label} if entry.labels else {}
        if marks and not split_member(entry.path)[0].exists():
            raise InputError(f"{dataset}: the volume {entry.name} is missing. Paths are relative to this file.")
        subjects += [FileSubject(entry, marks)] if marks else []
    if not subjects:
        raise InputError(f"{dataset}: no volume has labels (predictions are not labels). Make some with `stic view`.")
    return subjects


def voxel_hash(volume: Volume) -> str:
    """The same for one scan in any lossless format and axis order: a hash of its first phase's histogram."""
    return hashlib.sha256(np.bincount(volume.data[0].ravel(), minlength=256).astype("<i8").tobytes()).hexdigest()[:24]


def patient_folds(subjects: Sequence[Subject], folds: int, seed: int) -> list[int]:
    """A fold for each subject. A patient's volumes share one, and normal and abnormal are spread evenly."""
    abnormal = {subject.patient: subject.diagnoses != ("normal",) for subject in subjects}
    if len(abnormal) < folds:
        raise InputError(f"{len(abnormal)} labelled patients are too few to split {folds} ways. Label more patients.")
    names = sorted(abnormal)
    shuffled = sorted((names[i] for i in np.random.default_rng(seed).permutation(len(names))), key=abnormal.__getitem__)
    fold = {name: place % folds for place, name in enumerate(shuffled)}
    return [fold[subject.patient] for subject in subjects]
