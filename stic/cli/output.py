"""Printing results. Users' text is printed as it is, less any characters that would steer a terminal."""

import json
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from planes.geometry import Finding, Plane

if TYPE_CHECKING:
    from stic.io.results import Result


def print_json(value: object) -> None:
    print(json.dumps(value, indent=1, allow_nan=False))


def note(message: str) -> None:
    print(_printable(message), file=sys.stderr)


def note_outside_candidates(counts: Mapping[str, int]) -> None:
    if counts:
        listed = ", ".join(f"{view} ({count})" for view, count in counts.items())
        note(f"stic: these labels lie outside the embedding method's candidates, which follow the slices: {listed}.")


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _text(cell: object) -> str:
    return "-" if cell is None else f"{cell:.2f}" if isinstance(cell, float) else _printable(str(cell))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A line that goes to a file or a pipe is never wrapped."""
    from rich.cells import cell_len, set_cell_size

    cells = [[*map(_text, row), *[""] * (len(header) - len(row))] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(set_cell_size, row, widths, strict=True)).rstrip() for row in cells]
    if sys.stdout.isatty() and max(map(cell_len, lines)) > shutil.get_terminal_size().columns:
        lines = _wrapped(cells)
    print("\n".join(lines))


def _wrapped(cells: Sequence[Sequence[str]]) -> list[str]:
    """Rich takes milliseconds a row, so it gets only the tables that do not fit."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(Text(name), overflow="fold") for name in cells[0]), box=None, pad_edge=False)
    for row in cells[1:]:
        table.add_row(*map(Text, row))
    console = Console()
    with console.capture() as padded:
        console.print(table)
    return [line.rstrip() for line in padded.get().splitlines()]


def print_result(result: Result) -> None:
    def row(found: Finding) -> list[object]:
        if not isinstance(found, Plane):
            return [found.view, "not found", None, found.reason]
        center, normal = (" ".join(f"{v:6.1f}" for v in found.center_mm), " ".join(f"{v:6.3f}" for v in found.normal))
        return [found.view, "found", found.confidence, f"{center}   {normal}"]

    print_table(["View", "Result", "Confidence", "Centre (mm) and normal"], map(row, result.findings))
    print(f"Volume {result.quality}")
