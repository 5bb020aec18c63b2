"""A dataset: a CSV with a row a volume."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from planes.volume import Volume
from stic.errors import InputError
from stic.io import load
from stic.io.scan import Spacing
from stic.io.table import read_table, resolve

COLUMNS = ["volume", "labels", "diagnosis", "patient"]


@dataclass(frozen=True)
class Entry:
    """A volume and how to open it. `name` is its path as the user knows it, with forward slashes."""

    name: str
    path: Path
    spacing: Spacing = None
    stack: bool = False
    labels: Path | None = None
    columns: dict[str, str] = field(default_factory=dict)

    @property
    def diagnoses(self) -> tuple[str, ...]:
        parts = unicodedata.normalize("NFKC", self.columns.get("diagnosis", "")).lower().split("+")
        return tuple(sorted({part.strip(" .") for part in parts} - {""}))

    @property
    def patient(self) -> str:
        """Without a patient, a volume is its own."""
        return self.columns.get("patient", "").casefold() or self.name

    def load(self) -> Volume:
        return load(self.path, self.spacing, self.stack)


def read_dataset(path: Path, spacing: Spacing = None, stack: bool = False) -> list[Entry]:
    """`spacing` and `stack` apply to the rows that do not give their own."""
    table = read_table(path, ["volume"])
    entries = []
    for line, row in zip(table.lines, table.rows, strict=True):
        if not row["volume"]:
            raise InputError(f"{path}, line {line}: the volume cell is empty. Fill it, or delete the row.")
        entries.append(
            Entry(
                row["volume"].replace("\\", "/"),
                resolve(path.absolute(), row["volume"]),
                _spacing(row["spacing"], f"{path}, line {line}") if row.get("spacing") else spacing,
                row["stack"].lower() in ("yes", "true", "1") if row.get("stack") else stack,
                resolve(path.absolute(), row["labels"]) if row.get("labels") else None,
                row,
            )
        )
    if not entries:
        raise InputError(f"{path}: it lists no volumes. Add a row for each.")
    return entries


def _spacing(text: str, where: str) -> tuple[float, ...]:
    """One number for cubic voxels, or three; decimal commas too."""
    bare = text.lower().replace("mm", "").strip("()[] ")
    parts = re.split(r"[\s;x×,]+", bare) if "." in bare else re.split(r"[\s;x×]+", bare.replace(",", "."))
    if len(parts) not in (1, 3) or not all(re.fullmatch(r"[0-9]*\.?[0-9]+", part) for part in parts):
        raise InputError(f"{where}: the spacing {text!r} is unclear. Write three sizes in mm, as 0.4 0.4 0.5.")
    return tuple(float(part) for part in parts) * (3 // len(parts))
