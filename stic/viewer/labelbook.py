"""Where the viewer saves: a dataset CSV, and a markups file for each volume and reader."""

import hashlib
import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from filelock import FileLock

from stic import files
from stic.datasets.cohort import LABELS
from stic.datasets.dataset import COLUMNS, Entry, spacing_cell
from stic.errors import InputError
from stic.io.annotations import Annotations, read_annotations, write_labels
from stic.io.markups import SUFFIX, Mark
from stic.io.table import read_table, resolve, write_table
from stic.io.table_edit import Sheet

type Row = dict[str, str]


class Conflict(InputError):
    """The labels on disk are not the ones that the page loaded."""


@dataclass(frozen=True)
class Labels:
    """One reader's, of one volume. The diagnosis is None until they have a row. A save must quote the `revision`."""

    marks: dict[str, Mark] = field(default_factory=dict)
    annotations: Annotations = field(default_factory=Annotations)
    diagnosis: str | None = None
    revision: str = ""


def is_unclaimed(row: Row) -> bool:
    """Whether it only lists a volume, with whatever the lab knows of it."""
    return not (row.get("labels") or row.get("reader"))


class LabelBook:
    """Nothing is kept in memory between saves, so other tabs' and other programs' changes are seen."""

    def __init__(self, dataset: Path, reader: str, blind: bool = False) -> None:
        self.dataset, self._reader, self._blind, self._lock = dataset.absolute(), reader, blind, threading.Lock()

    def is_mine(self, row: Row) -> bool:
        return row.get("reader", "").casefold() == self._reader.casefold() and not is_unclaimed(row)

    def _numbered(self, rows: Sequence[Row], entry: Entry) -> dict[int, Row]:
        """The volume's."""
        path = entry.path.resolve()
        return {n: row for n, row in enumerate(rows) if resolve(self.dataset, row["volume"]).resolve() == path}

    def _file(self, row: Row) -> Path | None:
        path = resolve(self.dataset, row["labels"]) if row.get("labels") else None
        return path if path and path.exists() else None

    def _revision(self, row: Row | None) -> str:
        if row is None:
            return ""
        content = files.digest(files.contents(path)) if (path := self._file(row)) else ""
        return hashlib.sha256(f"{content} {row.get('diagnosis', '')}".encode()).hexdigest()[:16]

    def read(self, entry: Entry) -> Labels:
        with self._lock:
            rows = read_table(self.dataset, ["volume"]).rows if self.dataset.exists() else []
            row = next(filter(self.is_mine, reversed(self._numbered(rows, entry).values())), None)
            if row is None:
                return Labels()
            path, about = self._file(row), (row.get("diagnosis", ""), self._revision(row))
            if path is None:
                return Labels({}, Annotations(), *about)
            marks = {view: mark for view, mark in entry.read_marks(path).items() if mark.is_label}
            return Labels(marks, read_annotations(path), *about)

    def save(self, entry: Entry, labels: Labels) -> str:
        """Gives the new revision. If the dataset cannot be written, the label file stays as it was."""
        self.dataset.parent.mkdir(parents=True, exist_ok=True)
        with self._lock, FileLock(self.dataset.with_name(f".{self.dataset.name}.lock")):  # against other viewers
            if not self.dataset.exists():
                write_table(self.dataset, COLUMNS, [])
            sheet = Sheet.read(self.dataset, "volume")
            rows = self._numbered(sheet.table.rows, entry)
            mine = next((number for number in reversed(rows) if self.is_mine(rows[number])), None)
            if self._revision(None if mine is None else rows[mine]) != labels.revision:
                raise Conflict("These labels were changed elsewhere since this page loaded them.")
            number = mine if mine is not None else next((n for n in rows if self._may_claim(rows[n])), None)
            row = self._cells(entry, rows, number, labels.diagnosis or "")
            path, marks = resolve(self.dataset, row["labels"]), labels.marks.values()
            if path.exists():
                with files.replacing(path) as draft:
                    write_labels(draft, marks, labels.annotations)
                    sheet.put(number, row)
            else:  # so that no row ever names a file that is not there
                write_labels(path, marks, labels.annotations)
                try:
                    sheet.put(number, row)
                except InputError, OSError:
                    path.unlink()
                    raise
            return self._revision(row)

    def _may_claim(self, row: Row) -> bool:
        """The lab's diagnosis stays where it is for the next blind reader, who is shown no other reader's."""
        return is_unclaimed(row) and not (self._blind and row.get("diagnosis"))

    def _cells(self, entry: Entry, rows: dict[int, Row], number: int | None, diagnosis: str) -> Row:
        """Of the row with this number; or of a new one, which takes the lab's cells from another."""
        if number is None:
            volume = files.relative(entry.path, self.dataset.parent)
            row = entry.columns | {"volume": volume} | next(iter(rows.values()), {}) | {"labels": "", "reader": ""}
        else:
            row = dict(rows[number])
        row |= {"labels": self._own_file(row), "diagnosis": diagnosis, "reader": row.get("reader") or self._reader}
        if entry.stack and not entry.columns.get("stack"):
            row["stack"] = "yes"
        return row | {"spacing": row.get("spacing") or spacing_cell(entry.spacing)}

    def _own_file(self, row: Row) -> str:
        """Only a file named for this dataset, volume and reader is rewritten. Any other may hold more than labels."""
        dataset = "" if self.dataset.name == LABELS else f"/{self.dataset.name}"
        stem = f"labels/{files.safe_name(f'{row["volume"]}/{row.get("reader") or self._reader}{dataset}')}"
        if re.fullmatch(rf"{re.escape(stem)}(-\d+)?{re.escape(SUFFIX)}", row.get("labels", "")):
            return row["labels"]
        names = (f"{stem}{f'-{number}' * (number > 1)}{SUFFIX}" for number in count(1))
        return next(name for name in names if not resolve(self.dataset, name).exists())
