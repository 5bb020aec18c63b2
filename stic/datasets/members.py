"""The scans that a command was given, each with its labels. A label wins over a prediction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from planes.geometry import Finding, Plane
from planes.measure.drawn import Drawing
from planes.views import view_name
from stic.datasets import batches, survey
from stic.datasets.cohort import LABELS, Cohort, drawings_in, labels_in, reviewed
from stic.datasets.dataset import Entry
from stic.errors import InputError
from stic.io.markups import Mark
from stic.io.outputs import ResultFolder
from stic.io.scan import Spacing


@dataclass(frozen=True)
class Review:
    """By view: one volume's predictions, and the marks that count."""

    predictions: dict[str, Finding]
    marks: dict[str, list[Mark]]

    def only(self, name: str) -> Mark:
        """Markups do not say whether a plane is mirrored, so a label takes that from the prediction it replaces."""
        view = view_name(name, list(self.marks))
        if view not in self.marks:
            raise InputError(f"unknown view {view!r}. Choose among {', '.join(self.marks)}.")
        mark, *others = self.marks[view]
        if others:
            readers = " and ".join(repr(one.reader) for one in self.marks[view])
            raise InputError(f"{view} has labels by {readers}. Choose one with --reader.")
        plane, predicted = mark.finding, self.predictions.get(view)
        if not (isinstance(plane, Plane) and isinstance(predicted, Plane)):
            return mark
        is_turned_over = bool(plane.normal @ predicted.normal < 0)
        return replace(mark, finding=replace(plane, mirrored=predicted.mirrored != is_turned_over))


@dataclass(frozen=True)
class Member:
    """`labelled` are its rows in each dataset, the latest last. It `is_lone` if the user named it, and nothing else."""

    cohort: Cohort
    entry: Entry
    name: str
    kind: str
    labelled: Sequence[Sequence[Entry]]
    is_lone: bool

    @property
    def folder(self) -> Path:
        """Of its own files, within a command's output."""
        return Path() if self.is_lone else batches.result_folder(Path(), replace(self.entry, name=self.name))

    def folder_in(self, whole: ResultFolder) -> ResultFolder:
        inputs = [self.entry.path, *(row.labels for rows in self.labelled for row in rows if row.labels)]
        own = ResultFolder(whole.path.absolute() / self.folder, whole.command, self.name)
        return replace(whole if self.is_lone else own, inputs=inputs)

    def review(self, predict: Callable[[], Sequence[Finding]], reader: str | None) -> Review:
        """`predict` is asked unless a batch has the answer. With a `reader`, no other's labels count."""
        predictions = self.cohort.recorded(self.entry) or predict()
        reviews = ([mark for mark in labels_in(rows) if reader in (None, mark.reader)] for rows in self.labelled)
        return Review({found.view: found for found in predictions}, reviewed(predictions, *reviews))

    def drawings(self, reader: str | None) -> list[Drawing]:
        return [one for rows in self.labelled for one in drawings_in(rows) if reader in (None, one.reader)]


def members_of(paths: Sequence[Path], labels: Path | None, spacing: Spacing, stack: bool) -> list[Member]:
    """`labels` are one volume's markups, or a dataset. Files that are no scans are left out unless they were named."""
    if labels and not labels.exists():
        raise InputError(f"{labels}: no such file. Check the path of the labels.")
    is_markups = labels is not None and not (survey.is_dataset(labels) or (labels / LABELS).exists())
    is_alone, listings, members = len(paths) == 1, {}, []
    for path in paths:
        cohort = Cohort.of(path, spacing, stack)
        alike = path if cohort.batch or survey.is_dataset(path) else cohort.home  # a folder's files share a listing
        if alike not in listings:
            named = [] if is_markups or not labels else [cohort.listing(labels / LABELS if labels.is_dir() else labels)]
            listings[alike] = named if labels else cohort.listings()
        described = cohort.described(listings[alike], is_alone)
        is_named = [one.entry.path for one in described] == [cohort.source.absolute()] and not cohort.batch
        if is_markups and not (is_named and is_alone):
            raise InputError(f"{labels}: markups are the labels of one volume. Name that, or give a dataset CSV.")
        for one in described:
            entry = one.entry
            listed = [listing.get(entry.path.resolve(), []) for listing in listings[alike]]
            rows = [[replace(entry, labels=labels)]] if is_markups else listed
            name = str(path) if is_named else entry.name if is_alone else f"{path}: {entry.name}"
            if is_named or one.kind != "other":
                members.append(Member(cohort, entry, name, one.kind, rows, is_named and is_alone))
    return members


def output_of(command: str, out: Path, members: Sequence[Member]) -> ResultFolder:
    sources = list(dict.fromkeys(member.cohort.source for member in members))
    source = sources[0] if len(sources) == 1 else "\n".join(str(one.resolve()) for one in sources)
    return ResultFolder(out, command, source, [one for one in sources if one.is_file()])
