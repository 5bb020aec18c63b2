"""A dataset: a CSV with a row a volume."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from planes.geometry import Finding, Plane
from planes.volume import Volume
from stic.errors import InputError
from stic.io import open_scan
from stic.io.scan import Scan, Spacing
from stic.io.table import read_table, resolve

if TYPE_CHECKING:
    from stic.io.markups import Mark

COLUMNS = ["volume", "labels", "diagnosis", "patient"]
_UNKNOWN = frozenset({"", "na", "n/a", "n.a", "#n/a", "nan", "null", "unknown", "-", "--", "–", "—", "?"})
_YES, _NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0")


def _known(text: str) -> str:
    """The text, or nothing where it only says that the value is missing."""
    return "" if unicodedata.normalize("NFKC", text).lower().strip(" .") in _UNKNOWN else text


@dataclass(frozen=True)
class Entry:
    """A volume and how to open it. `name` is its path as the user knows it, with forward slashes.

    `spacing` overrides the file's own; `fallback_spacing` serves only if the file has none.
    """

    name: str
    path: Path
    spacing: Spacing = None
    stack: bool = False
    labels: Path | None = None
    columns: dict[str, str] = field(default_factory=dict)
    fallback_spacing: Spacing = None

    @property
    def diagnoses(self) -> tuple[str, ...]:
        parts = unicodedata.normalize("NFKC", self.columns.get("diagnosis", "")).lower().split("+")
        return tuple(sorted({part.strip(" .") for part in parts if _known(part)}))

    @property
    def patient(self) -> str:
        """Without a patient, a volume is its own."""
        return _known(self.columns.get("patient", "")).casefold() or self.name

    def open(self) -> AbstractContextManager[Scan]:
        return open_scan(self.path, self.spacing, self.stack, self.fallback_spacing)

    def load(self) -> Volume:
        with self.open() as scan:
            return scan.volume()

    def in_present_frame(self, findings: Iterable[Finding]) -> list[Finding]:
        """Planes that a release up to 0.2.0 placed in this volume, through the same anatomy now."""
        with self.open() as scan:
            matrix = scan.from_earlier_frame()
        return [found.moved(matrix) if isinstance(found, Plane) else found for found in findings]

    def read_marks(self, path: Path) -> dict[str, Mark]:
        """Of this volume, whichever release wrote them."""
        from stic.io.markups import read_marks

        marks = read_marks(path)
        earlier = [mark for mark in marks.values() if mark.is_in_earlier_frame]
        moved = self.in_present_frame(mark.finding for mark in earlier) if earlier else []
        for mark, found in zip(earlier, moved, strict=True):
            marks[found.view] = replace(mark, finding=found, is_in_earlier_frame=False)
        return marks


def read_dataset(path: Path, spacing: Spacing = None, stack: bool = False) -> list[Entry]:
    """`read_rows`, of which there must be some."""
    entries = read_rows(path, spacing, stack)
    if not entries:
        raise InputError(f"{path}: it lists no volumes. Add a row for each.")
    return entries


def read_rows(path: Path, spacing: Spacing, stack: bool) -> list[Entry]:
    """`spacing` serves the volumes that have none in their row or their file; `stack`, the rows that do not say."""
    table = read_table(path, ["volume"])
    entries = []
    for line, row in zip(table.lines, table.rows, strict=True):
        where = f"{path}, line {line}"
        if not row["volume"]:
            raise InputError(f"{where}: the volume cell is empty. Fill it, or delete the row.")
        own_spacing, own_stack, labels = (_known(row.get(name, "")) for name in ("spacing", "stack", "labels"))
        entries.append(
            Entry(
                name=row["volume"].replace("\\", "/"),
                path=resolve(path.absolute(), row["volume"]),
                spacing=_spacing(own_spacing, where) if own_spacing else None,
                stack=_yes_or_no(own_stack, where) if own_stack else stack,
                labels=resolve(path.absolute(), labels) if labels else None,
                columns=row,
                fallback_spacing=spacing,
            )
        )
    return entries


def spacing_cell(spacing: Spacing) -> str:
    return " ".join(map(str, spacing or ()))


def _yes_or_no(text: str, where: str) -> bool:
    if text.lower() not in _YES + _NO:
        raise InputError(f"{where}: the stack cell {text!r} is unclear. Write yes or no.")
    return text.lower() in _YES


def _spacing(text: str, where: str) -> tuple[float, ...]:
    """One number for cubic voxels, or three; decimal commas too."""
    bare = text.lower().replace("mm", "").strip("()[] ")
    parts = re.split(r"[\s;x×,]+", bare) if "." in bare else re.split(r"[\s;x×]+", bare.replace(",", "."))
    if len(parts) not in (1, 3) or not all(re.fullmatch(r"[0-9]*\.?[0-9]+", part) for part in parts):
        raise InputError(f"{where}: the spacing {text!r} is unclear. Write three sizes in mm, as 0.4 0.4 0.5.")
    return tuple(float(part) for part in parts) * (3 // len(parts))
