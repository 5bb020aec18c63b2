"""The volumes behind a path that a user gives: one of them, a folder, a dataset, or a batch's results."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from planes.geometry import Finding
from planes.measure.drawn import Drawing
from stic.datasets import survey
from stic.datasets.batches import Marker, Record
from stic.datasets.dataset import Entry, read_rows
from stic.errors import InputError
from stic.io import split_member
from stic.io.annotations import read_annotations
from stic.io.markups import Mark
from stic.io.scan import Spacing
from stic.io.table import NotATable

LABELS = "dataset.csv"  # in the folder that was reviewed
type Listing = dict[Path, list[Entry]]  # a dataset's rows, by their volume


@dataclass(frozen=True)
class Cohort:
    source: Path  # of the volumes
    home: Path  # the folder that was named, or that holds what was
    spacing: Spacing
    stack: bool
    batch: Marker | None

    @classmethod
    def of(cls, path: Path, spacing: Spacing = None, stack: bool = False) -> Self:
        if not split_member(path)[0].exists():
            raise InputError(f"{path}: no such file or folder. Check the path.")
        home, batch = path if path.is_dir() else path.parent, Marker.read(path)
        if not batch:
            return cls(path, home, spacing, stack, None)
        source = (home / batch.source).resolve()
        if not split_member(source)[0].exists():
            raise InputError(f"{home}: its volumes are no longer at {source}. Put them there, or open their folder.")
        return cls(source, home, batch.fallback_spacing or spacing, batch.stack, batch)

    @property
    def datasets(self) -> list[Path]:
        """Where its labels may be, the latest last: those that came with the volumes, and a review's."""
        folder = self.source if self.source.is_dir() else self.source.parent
        own = self.source if survey.is_dataset(self.source) else folder / LABELS
        return [own] if not self.batch or own.resolve() == (self.home / LABELS).resolve() else [own, self.home / LABELS]

    def listings(self, but: Path | None = None) -> list[Listing]:
        """Of its `datasets`, less any file of that name that is another program's."""
        listings = []
        for dataset in self.datasets:
            with suppress(NotATable):
                if not (but and but.resolve() == dataset.resolve()):
                    listings.append(self.listing(dataset))
        return listings

    def listing(self, dataset: Path) -> Listing:
        """Empty, if there is no such dataset yet."""
        rows = defaultdict(list)
        for entry in read_rows(dataset, self.spacing, self.stack) if dataset.exists() else ():
            rows[entry.path.resolve()].append(entry)
        return dict(rows)

    def described(self, listings: Sequence[Listing], alone: bool = True) -> list[survey.Description]:
        """Each file once. A listed one is opened as its row says, since its labels were placed at that spacing."""
        found = {entry.path.resolve(): entry for entry in survey.discover(self.source, self.spacing, self.stack, alone)}
        described = []
        for path, entry in found.items():
            *_, row = entry, *(row for listing in listings for row in listing.get(path, ()))
            spacing = row.spacing or entry.spacing or (self.batch.spacing if self.batch else None)
            described.append(self._described(replace(row, name=entry.name, spacing=spacing)))
        return described

    def _described(self, entry: Entry) -> survey.Description:
        """A volume that a batch has done is not opened again: thousands of headers take minutes."""
        record = Record.read(self.home, entry) if self.batch else None
        if record and record.planes and record.settings.stack == entry.stack:
            known = replace(entry, spacing=record.spacing_for(entry))
            if record.is_at(known.spacing):
                return survey.Description(known, "volume")
        return survey.describe(entry)

    def record(self, entry: Entry) -> Record | None:
        """A batch's, if its planes were found at the spacing that the volume is now opened with."""
        record = Record.read(self.home, entry) if self.batch else None
        return record if record and record.planes and record.is_at(entry.spacing) else None

    def recorded(self, entry: Entry) -> list[Finding] | None:
        record = self.record(entry)
        return self.planes_of(record, entry) if record else None

    @staticmethod
    def planes_of(record: Record, entry: Entry) -> list[Finding]:
        return entry.in_present_frame(record.planes) if record.format_version == 1 else record.planes


def labels_in(rows: Iterable[Entry]) -> list[Mark]:
    """Every reader's, of one volume."""
    return [
        replace(mark, reader=row.columns.get("reader") or mark.reader)
        for row in rows
        if row.labels
        for mark in row.read_marks(row.labels).values()
        if mark.is_label
    ]


def drawings_in(rows: Iterable[Entry]) -> list[Drawing]:
    """Likewise."""
    return [one for row in rows if row.labels and row.labels.exists() for one in read_annotations(row.labels).drawings]


def reviewed(predictions: Iterable[Finding], *reviews: Iterable[Mark]) -> dict[str, list[Mark]]:
    """By view: its labels in the last review that has any, one from each reader; or else its prediction."""
    marks = {found.view: [Mark(found, "predicted")] for found in predictions}
    for labels in reviews:
        labelled = defaultdict(list)
        for mark in labels:
            labelled[mark.finding.view].append(mark)
        marks |= labelled
    return marks
