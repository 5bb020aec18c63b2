"""The volumes behind a path that a user gives: one of them, a folder, a dataset, or a batch's results."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from planes.geometry import Finding
from stic.datasets import survey
from stic.datasets.batches import Marker, Record
from stic.datasets.dataset import Entry, read_rows
from stic.errors import InputError
from stic.io import split_member
from stic.io.markups import Mark
from stic.io.scan import Spacing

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

    def listing(self, dataset: Path) -> Listing:
        """Empty, if there is no such dataset yet."""
        rows = defaultdict(list)
        for entry in read_rows(dataset, self.spacing, self.stack) if dataset.exists() else ():
            rows[entry.path.resolve()].append(entry)
        return dict(rows)

    def described(self, listing: Listing) -> list[survey.Description]:
        """Each file once. A listed one is opened as its row says, since its labels were placed at that spacing."""
        found = {entry.path.resolve(): entry for entry in survey.discover(self.source, self.spacing, self.stack)}
        described = []
        for path, entry in found.items():
            row = listing.get(path, [entry])[-1]
            spacing = row.spacing or entry.spacing or (self.batch.spacing if self.batch else None)
            described.append(survey.describe(replace(row, name=entry.name, spacing=spacing)))
        return described

    def record(self, entry: Entry) -> Record | None:
        """A batch's, if its planes were found at the spacing that the volume is now opened with."""
        record = Record.read(self.home, entry) if self.batch else None
        return record if record and record.planes and record.is_at(entry.spacing) else None

    def recorded(self, entry: Entry) -> list[Finding] | None:
        record = self.record(entry)
        if record is None:
            return None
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


def reviewed(predictions: Iterable[Finding], labels: Iterable[Mark]) -> dict[str, list[Mark]]:
    """By view: its labels, one from each reader who gave any, or else its prediction."""
    labelled = defaultdict(list)
    for mark in labels:
        labelled[mark.finding.view].append(mark)
    return {found.view: [Mark(found, "predicted")] for found in predictions} | labelled
