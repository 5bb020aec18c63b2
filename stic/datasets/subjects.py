"""Labelled volumes to train on or score against: files of a dataset, or phantoms made when needed."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from planes.geometry import Finding, Plane
from planes.support import Support
from planes.volume import Volume
from stic.datasets.dataset import Entry, read_dataset
from stic.errors import InputError
from stic.io import split_member
from stic.io.markups import Mark, read_marks
from stic.io.scan import Spacing

if TYPE_CHECKING:
    from planes.phantom import Phantom

TRAINING_SEEDS = 7_000_000  # phantoms from here on are trained on; users' seeds are far below
_LABEL_REACH_MM = 40  # a label whose plane meets nothing scanned this near its centre belongs to another volume


@dataclass(frozen=True)
class FileSubject:
    entry: Entry
    marks: dict[str, Mark]
    patient: str

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def diagnoses(self) -> tuple[str, ...]:
        return self.entry.diagnoses

    @property
    def columns(self) -> Mapping[str, str]:
        return self.entry.columns

    def open(self) -> tuple[Volume, dict[str, Mark]]:
        volume = self.entry.load()
        support = Support(volume)
        for view, mark in self.marks.items():
            if isinstance(mark.finding, Plane) and not support.contains(mark.finding.disc(_LABEL_REACH_MM)).any():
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
    def columns(self) -> Mapping[str, str]:
        return {}

    def make(self) -> Phantom:
        from planes.phantom import make_phantom

        return make_phantom(self.seed, self.size, self.frames, self.style, self.any_rotation)

    def open(self) -> tuple[Volume, dict[str, Mark]]:
        phantom = self.make()
        return phantom.volume, exact_marks(phantom)


type Subject = FileSubject | PhantomSubject


def training_phantoms(count: int) -> list[PhantomSubject]:
    return [PhantomSubject(TRAINING_SEEDS + 1 + number) for number in range(count)]


def exact_marks(phantom: Phantom) -> dict[str, Mark]:
    return {
        view: Mark(label, "placed blind" if label else "absent", "phantom") for view, label in phantom.labels.items()
    }


def findings_of(marks: Mapping[str, Mark]) -> dict[str, Finding]:
    return {view: mark.finding for view, mark in marks.items()}


def labelled_subjects(dataset: Path, spacing: Spacing = None, stack: bool = False) -> list[FileSubject]:
    """The rows that have at least one label. A prediction is none."""
    subjects = []
    for entry in read_dataset(dataset, spacing, stack):
        if not (entry.labels and any(mark.is_label for mark in read_marks(entry.labels).values())):
            continue
        if not split_member(entry.path)[0].exists():
            raise InputError(f"{dataset}: the volume {entry.name} is missing. Paths are relative to this file.")
        marks = {view: mark for view, mark in entry.read_marks(entry.labels).items() if mark.is_label}
        subjects.append(FileSubject(entry, marks, entry.patient))
    if not subjects:
        raise InputError(f"{dataset}: no volume has labels (predictions are not labels). Make some with `stic view`.")
    return subjects


def files_of(dataset: Path) -> list[Path]:
    """The dataset, and all that its rows name."""
    return [dataset, *(path for entry in read_dataset(dataset) for path in (entry.path, entry.labels) if path)]
