"""CSV files as spreadsheets save them, and CSV files that are safe to open in one."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stic import files
from stic.errors import InputError

_MOST_BYTES = 64 << 20
_MOST_TITLE_LINES = 1000
_MOST_HEADING_LINES = 8  # a quoted heading may be wrapped
_SEPARATORS = ",;\t|"
_FENCE = "```"  # which ends a table that was copied from Markdown
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NEGATIVE = re.compile(r"-[0-9]+([.,][0-9]+)?([eE]-?[0-9]+)?")
_PATH = re.compile(r"\w[./\\][A-Za-z]")  # every row names a file
_KNOWN_COLUMNS = (
    *("volume", "labels", "diagnosis", "patient", "spacing", "stack", "reader"),
    *("clip", "target", "start_frame", "end_frame"),
)
_SPELLINGS = {name.replace("_", "") + suffix: name for name in _KNOWN_COLUMNS for suffix in ("", "id", "mm")}
_LABEL_COLUMNS = ("labels", "diagnosis", "target")


class NotATable(InputError):
    """A file with no header line that names the required columns."""


@dataclass
class Table:
    """`rows` have the names that `column_names` gives as keys; `lines` gives each row's line in the file.

    `headings` has those names too, and an empty one for each column that has none.
    """

    headings: list[str]
    header_line: int
    separator: str
    rows: list[dict[str, str]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        return [name for name in self.headings if name]


def column_names(headings: Sequence[str]) -> list[str]:
    """In lower case, with underscores. `Patient ID` is the known column `patient`, unless that stands beside it."""
    plain = [re.sub(r"[\s-]+", "_", _cell(heading).lower()) for heading in headings]
    known = [_SPELLINGS.get(re.sub(r"[^\w;|]|_", "", name)) for name in plain]
    return [name if meant is None or meant in plain else meant for name, meant in zip(plain, known, strict=True)]


def _cell(text: str) -> str:
    text = text.strip()
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def read_table(path: Path, required: Sequence[str]) -> Table:
    """The table under the first line that names the `required` columns, whatever separates them."""
    return parse_table(path, read_text(path)[0], required)


def parse_table(path: Path, text: str, required: Sequence[str]) -> Table:
    lines = io.StringIO(text.removeprefix("\ufeff") + "\n", newline=None).readlines()
    for separator in _SEPARATORS:
        for number in range(min(len(lines), _MOST_TITLE_LINES)):
            try:
                headings = next(_reader(lines[number : number + _MOST_HEADING_LINES], separator))
            except csv.Error:
                continue
            columns = column_names(headings)
            if set(required) <= set(columns) and not any(mark in "".join(columns) for mark in _SEPARATORS[1:]):
                return _filled(Table(columns, number + 1, separator), path, _records(path, lines, number, separator))
    if "\0" in "".join(lines[:_MOST_TITLE_LINES]):
        raise NotATable(f"{path}: not CSV text. If it is a spreadsheet, save it as CSV.")
    raise NotATable(f"{path}: no line names the columns {', '.join(required)}. Add that header line.")


def read_text(path: Path) -> tuple[str, str]:
    """And its encoding."""
    from ftfy import guess_bytes

    try:
        if path.stat().st_size > _MOST_BYTES:
            raise NotATable(f"{path}: over {_MOST_BYTES >> 20} MB, too large for a dataset. Give a CSV file.")
        return guess_bytes(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeError:
        raise NotATable(f"{path}: its text is damaged or cut short. Save it again as CSV.") from None


def _reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _records(path: Path, lines: list[str], header: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each record from the `header` on, with the number of its first line."""
    reader, start = _reader(lines[header:], separator), header
    try:
        for cells in reader:
            end = header + reader.line_num
            if any("\n" in cell for cell in cells):
                _check_quotes(lines[start:end], cells, separator)
            yield start + 1, cells
            start = end
    except csv.Error:
        raise InputError(f"{path}, line {start + 1}: a quotation mark is not closed. Close it, or remove it.") from None


def _check_quotes(lines: list[str], cells: list[str], separator: str) -> None:
    """A quoted cell may run over several lines, but not to the file's end, nor over whole rows."""
    next(_reader(lines, separator, strict=True))
    swallowed = [line for cell in cells for line in cell.split("\n")[1:]]
    if any(line.count(separator) >= len(cells) - 1 and _PATH.search(line) for line in swallowed):
        raise csv.Error


def _filled(table: Table, path: Path, records: Iterator[tuple[int, list[str]]]) -> Table:
    columns, named = table.headings, table.columns
    if len(set(named)) < len(named):
        twice = next(name for name in named if named.count(name) > 1)
        raise InputError(f"{path}: two columns have the same name, {twice!r}. Rename one.")
    _, headings = next(records)
    header = [_cell(heading).lower() for heading in headings]
    for line, raw in records:
        cells = [_cell(cell) for cell in raw]
        if any("\0" in cell for cell in cells):
            raise InputError(f"{path}, line {line}: a cell holds a NUL character. Retype that cell.")
        if any(cells[len(columns) :]):
            raise InputError(f"{path}, line {line}: more cells than columns. Quote cells that hold the separator.")
        if "".join(cells) not in ("", _FENCE) and [cell.lower() for cell in cells] != header:
            table.rows.append(dict.fromkeys(named, "") | {n: c for n, c in zip(columns, cells, strict=False) if n})
            table.lines.append(line)
    return table


def holds_labels(path: Path) -> bool:
    """Whether the file is a dataset with labels, diagnoses or marked targets; or one too damaged to tell."""
    for key in ("volume", "clip"):
        try:
            return any(row.get(name) for row in read_table(path, [key]).rows for name in _LABEL_COLUMNS)
        except NotATable:
            continue
        except InputError:
            return True
    return False


def safe(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which `read_table` drops."""
    if isinstance(value, float):
        return "" if value != value else round(value, 6)
    is_formula = isinstance(value, str) and _FORMULA.match(value) and not _NEGATIVE.fullmatch(value)
    return f"'{value}" if is_formula else value


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(safe, columns))
    writer.writerows([safe(row.get(name)) for name in columns] for row in rows)
    files.write(path, text.getvalue().encode(errors="backslashreplace"))


def resolve(table: Path, cell: str) -> Path:
    """A path cell, written on any system, relative to its table."""
    return table.parent / cell.replace("\\", "/")
