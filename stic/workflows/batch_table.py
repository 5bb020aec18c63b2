"""A batch's results.csv: a row for each volume and view, with a reader's plane wherever there is one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from planes.geometry import Plane
from stic.datasets import batches
from stic.datasets.batches import Record
from stic.datasets.cohort import LABELS, Cohort, Listing, labels_in, reviewed
from stic.datasets.dataset import Entry, spacing_cell
from stic.io.markups import Mark
from stic.io.outputs import ResultFolder
from stic.io.results import GEOMETRY, geometry_cells
from stic.io.table import read_table, write_table

TABLE = "results.csv"
_COLUMNS = ["volume", "view", "status", "confidence", "message", *GEOMETRY, "method", "folder", "spacing"]
_COLUMNS += ["quality", "problems", "shows", "size_mm", "review", "reader"]


@dataclass(frozen=True)
class Row:
    volume: str
    view: str
    status: str
    message: str = ""
    confidence: float | None = None
    geometry: Mapping[str, float] | None = None
    folder: str = ""
    spacing: str = ""
    quality: str = ""
    problems: str = ""
    shows: str = ""
    size_mm: float | None = None
    review: str = ""
    reader: str = ""

    def cells(self, method: str) -> dict[str, object]:
        return {**vars(self), **(self.geometry or {}), "method": method}


def batch_folder(out: Path, source: Path) -> ResultFolder:
    return ResultFolder(out, "batch", source, [source] if source.is_file() else [])


def rows_of(entry: Entry, record: Record, review: Listing) -> list[Row]:
    """Of a volume that was done. Labels that were placed at another spacing are in other millimetres, and stay out."""
    listed = review.get(entry.path.resolve(), ())
    labels = labels_in(row for row in listed if record.is_at(row.spacing))
    folder = batches.result_folder(Path(), entry).as_posix()
    shared = Row(entry.name, "", "", folder=folder, spacing=spacing_cell(record.spacing_mm))
    if record.quality:
        problems = "; ".join(problem.kind for problem in record.quality.problems)
        shared = replace(shared, quality=record.quality.verdict, problems=problems)
    return [_with_mark(shared, mark) for marks in reviewed(record.planes, labels).values() for mark in marks]


def _with_mark(row: Row, mark: Mark) -> Row:
    found, confidence = mark.finding, None if mark.is_label else mark.finding.confidence
    row = replace(row, view=found.view, confidence=confidence, review=mark.status, reader=mark.reader)
    if not isinstance(found, Plane):
        return replace(row, status="not found", message=found.reason)
    picture = replace(row, shows="; ".join(found.shows), size_mm=found.size_mm)
    return replace(picture, status="found", geometry=geometry_cells(found))


def write_rows(folder: ResultFolder, rows: Iterable[Mapping[str, object]]) -> None:
    with folder.file(TABLE) as draft:
        write_table(draft, _COLUMNS, rows)


def carry_over_review(cohort: Cohort, entry: Entry) -> None:
    """Bring one volume's rows up to date with its labels. A table of release 0.2.0 is in another frame, and stays."""
    from filelock import FileLock

    record, table = cohort.record(entry), cohort.home / TABLE
    if record is None or record.format_version == 1 or not table.exists():
        return
    with FileLock(cohort.home / f".{TABLE}.lock"):  # other readers' viewers may be at it too
        review, rows = cohort.listing(cohort.home / LABELS), read_table(table, ["volume"]).rows
        if own := [number for number, row in enumerate(rows) if row["volume"] == entry.name]:
            fresh = [row.cells(rows[own[0]].get("method", "")) for row in rows_of(entry, record, review)]
            write_rows(batch_folder(cohort.home, cohort.source), [*rows[: own[0]], *fresh, *rows[own[-1] + 1 :]])
