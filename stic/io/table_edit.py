"""Changing a few cells of someone's CSV file, and no other byte of it."""

import codecs
import csv
import io
import os
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Self

from stic import files
from stic.errors import InputError
from stic.io.table import Table, parse_table, read_text, safe

_LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True)
class Sheet:
    path: Path
    text: str
    encoding: str
    table: Table

    @classmethod
    def read(cls, path: Path, key: str) -> Self:
        """`key` is a column that it must have."""
        text, encoding = read_text(path)
        if encoding == "utf-16":  # whose codec would write this machine's byte order
            is_big = path.read_bytes().startswith(codecs.BOM_UTF16_BE)
            text, encoding = f"\ufeff{text}", "utf-16-be" if is_big else "utf-16-le"
        return cls(path, text, encoding, parse_table(path, text, [key]))

    def put(self, row: int | None, cells: Mapping[str, str]) -> None:
        """Write these cells of a row, or of a new one. A column that the file lacks is added after the others."""
        before = {} if row is None else self.table.rows[row]
        changed = {name: text for name, text in cells.items() if text != before.get(name, "")}
        if changed:
            self._write(self._with(row, changed))

    def _with(self, row: int | None, cells: Mapping[str, str]) -> str:
        table = self.table
        added = [name for name in cells if name not in table.headings]
        headings = [*table.headings, *added]
        starts = [0, *accumulate(map(len, io.StringIO(self.text, newline="")))]
        lines, pieces, done = [table.header_line, *table.lines], [], 0
        for number, line in enumerate(lines, -1):
            own = {name: name for name in added} if number < 0 else cells if number == row else {}
            raw = self._cells_from(starts[line - 1])
            end = starts[line - 1] + len(table.separator.join(raw))
            pieces += [self.text[done : starts[line - 1]], self._record(raw, own, headings, bool(added))]
            done = end
        if row is None:
            line_end = _LINE_END.search(self.text)
            pieces += [line_end[0] if line_end else "\r\n", self._record([], cells, headings, True)]
        return "".join(pieces) + self.text[done:]

    def _cells_from(self, start: int) -> list[str]:
        """Those of the record that starts there, as they are written."""
        cell, cells = re.compile(rf'(?:\ufeff? *"(?:[^"]|"")*+")?[^{self.table.separator}\r\n]*'), []
        while match := cell.match(self.text, start):
            cells.append(match[0])
            if not self.text.startswith(self.table.separator, match.end()):
                break
            start = match.end() + 1
        return cells

    def _record(self, raw: list[str], cells: Mapping[str, str], headings: list[str], is_widened: bool) -> str:
        if is_widened or cells:
            raw = raw + [""] * (len(headings) - len(raw))
        for name, text in cells.items():
            csv.writer(quoted := io.StringIO(), delimiter=self.table.separator).writerow([safe(text), ""])
            raw[headings.index(name)] = quoted.getvalue().removesuffix(f"{self.table.separator}\r\n")
        return self.table.separator.join(raw)

    def _write(self, text: str) -> None:
        path, name = self.path.resolve(), self.path.name
        locked = InputError(f"{name} is read-only, or open in a spreadsheet. Close it there, and save again.")
        # LibreOffice would write its own copy over ours later. Excel stops us by itself.
        if path.with_name(f".~lock.{path.name}#").exists() or not os.access(path, os.W_OK):
            raise locked
        try:
            with files.replacing(path) as draft:
                draft.write_bytes(text.encode(self.encoding))
                with suppress(OSError):  # a file system without modes
                    shutil.copymode(path, draft)
        except PermissionError:
            raise locked from None
        except UnicodeEncodeError as error:
            letter = error.object[error.start]
            raise InputError(f"{name} has no way to hold {letter!r}. Save it as CSV UTF-8, and save again.") from None
