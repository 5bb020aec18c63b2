"""Where the viewer saves: a dataset.csv, and a markups file for each volume and reader."""

import hashlib
import threading
from pathlib import Path

from filelock import FileLock

from stic import files
from stic.datasets.dataset import COLUMNS, Entry, spacing_cell
from stic.errors import InputError
from stic.io.markups import SUFFIX, Mark, read_marks, write_marks
from stic.io.table import Table, read_table, resolve, write_table


class Conflict(InputError):
    """The labels on disk are not the ones that the page loaded."""


class LabelBook:
    """Nothing is kept in memory between saves, so other tabs' and other programs' changes are seen."""

    def __init__(self, dataset: Path, reader: str) -> None:
        self.dataset, self._reader, self._lock = dataset.absolute(), reader, threading.Lock()

    def _table(self) -> Table:
        return read_table(self.dataset, ["volume"]) if self.dataset.exists() else Table(list(COLUMNS), [], [])

    def _rows(self, table: Table) -> dict[Path, dict[str, str]]:
        """Each volume's row for this reader, or else one that nobody has labelled."""
        rows = {}
        for row in table.rows:
            mine, path = row.get("reader", "") == self._reader, resolve(self.dataset, row["volume"]).resolve()
            if mine or (not row.get("labels") and not row.get("reader") and path not in rows):
                rows[path] = row
        return rows

    def labelled(self) -> set[Path]:
        rows = self._rows(self._table())
        return {path for path, row in rows.items() if any(mark.is_label for mark in self._marks(row).values())}

    def _marks(self, row: dict[str, str], entry: Entry | None = None) -> dict[str, Mark]:
        """Only with the volume's `entry` are their planes sure to be in its frame."""
        path = resolve(self.dataset, row["labels"]) if row.get("labels") else None
        return (entry.read_marks if entry else read_marks)(path) if path and path.exists() else {}

    def _revision(self, row: dict[str, str]) -> str:
        path = resolve(self.dataset, row["labels"]) if row.get("labels") else None
        content = files.digest(files.contents(path)) if path and path.exists() else ""
        return hashlib.sha256(f"{content} {row.get('diagnosis', '')}".encode()).hexdigest()[:16]

    def read(self, entry: Entry) -> tuple[dict[str, Mark], str, str]:
        """The labels, the diagnosis, and the revision that a save must quote."""
        with self._lock:
            row = self._rows(self._table()).get(entry.path.resolve(), {})
            labels = {view: mark for view, mark in self._marks(row, entry).items() if mark.is_label}
            return labels, row.get("diagnosis", entry.columns.get("diagnosis", "")), self._revision(row)

    def save(self, entry: Entry, marks: list[Mark], diagnosis: str, revision: str) -> str:
        # Other readers' viewers may be rewriting the same dataset.
        with self._lock, FileLock(self.dataset.with_name(f".{self.dataset.name}.lock")):
            table = self._table()
            row = self._rows(table).get(entry.path.resolve(), {})
            if self._revision(row) != revision:
                raise Conflict("These labels were changed elsewhere since this page loaded them. Reload to see that.")
            if not row:
                others = (r for r in table.rows if resolve(self.dataset, r["volume"]).resolve() == entry.path.resolve())
                row = entry.columns | next(others, {}) | {"volume": files.relative(entry.path, self.dataset.parent)}
                row["labels"] = ""
                table.rows.append(row)
            # Only files in this form are rewritten: one made in Slicer or by a batch may hold more than labels.
            own = f"labels/{files.safe_name(row['volume'] + '/' + self._reader)}{SUFFIX}"
            row |= {"labels": own, "diagnosis": diagnosis, "reader": self._reader, "stack": "yes" * entry.stack}
            row["spacing"] = row.get("spacing") or spacing_cell(entry.spacing)
            earlier = self._marks(row, entry)
            if earlier and revision == self._revision({}):  # left by a crash before its row was written
                marks = list((earlier | {mark.finding.view: mark for mark in marks}).values())
            original = self.dataset.with_name(f".{self.dataset.name}.original")
            if self.dataset.exists() and not original.exists():  # rewriting drops titles and unnamed columns
                files.write(original, self.dataset.read_bytes())
            write_marks(resolve(self.dataset, own), marks)
            columns = dict.fromkeys([*table.columns, *COLUMNS, *(name for name, cell in row.items() if cell)])
            write_table(self.dataset, list(columns), table.rows)
            return self._revision(row)
