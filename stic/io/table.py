"""CSV files as spreadsheets save them, and CSV files that are safe to open in one."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stic import files
from stic.errors import InputError

_MOST_BYTES = 64 << 20
_FORMULA = re.compile(r"'*\s*[=+\-@]")


@dataclass
class Table:
    """`rows` have lower-case column names as keys; `lines` gives each row's line in the file."""

    columns: list[str]
    rows: list[dict[str, str]]
    lines: list[int]


def _cell(text: str) -> str:
    text = text.strip()
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def read_table(path: Path, required: Sequence[str]) -> Table:
    """The table under the first line that names the `required` columns, whatever separates them."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path}: over {_MOST_BYTES >> 20} MB, too large for a dataset. Give a CSV file.")
        text = path.read_text("utf-8-sig")
        for separator in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            for cells in reader:
                columns = [re.sub(r"[\s-]+", "_", _cell(cell).lower()) for cell in cells]
                if set(required) <= set(columns) and not any(mark in "".join(columns) for mark in ";\t|"):
                    return _body(path, reader, columns)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    except (UnicodeError, csv.Error):
        raise InputError(f"{path}: not CSV text in UTF-8. Save it as 'CSV UTF-8'.") from None
    raise InputError(f"{path}: no line names the columns {', '.join(required)}. Add that header line.")


def _body(path: Path, reader: Any, columns: list[str]) -> Table:
    named = [name for name in columns if name]
    if len(set(named)) < len(named):
        raise InputError(f"{path}: two columns have the same name. Rename one.")
    table = Table(named, [], [])
    for raw in reader:
        cells = [_cell(cell) for cell in raw]
        if any("\0" in cell for cell in cells):
            raise InputError(f"{path}, line {reader.line_num}: a cell holds a NUL character. Retype that cell.")
        if any(cells[len(columns) :]):
            raise InputError(
                f"{path}, line {reader.line_num}: more cells than columns. Quote cells that hold the separator."
            )
        if any(cells) and [cell.lower() for cell in cells] != columns:
            table.rows.append(dict.fromkeys(named, "") | {n: c for n, c in zip(columns, cells, strict=False) if n})
            table.lines.append(reader.line_num)
    return table


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which `read_table` drops."""

    def safe(value: Any) -> Any:
        if isinstance(value, float):
            return "" if value != value else round(value, 6)
        return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value

    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(safe, columns))
    writer.writerows([safe(row.get(name)) for name in columns] for row in rows)
    files.write(path, text.getvalue().encode(errors="backslashreplace"))


def resolve(table: Path, cell: str) -> Path:
    """A path cell, written on any system, relative to its table."""
    return table.parent / cell.replace("\\", "/")
