"""Printing results. Users' text is printed as it is, less any characters that would steer a terminal."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from planes.geometry import Finding, Plane

if TYPE_CHECKING:
    from stic.io.results import Result

_UNLIMITED = 100_000  # columns: a line that goes to a file or a pipe is never wrapped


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


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(name, overflow="fold") for name in header), box=None, pad_edge=False)
    for row in rows:
        cells = ("-" if cell is None else f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        table.add_row(*(Text(_printable(cell)) for cell in cells))
    console = Console(width=None if sys.stdout.isatty() else _UNLIMITED)
    with console.capture() as padded:
        console.print(table)
    print("\n".join(line.rstrip() for line in padded.get().splitlines()))


def print_result(result: Result) -> None:
    def row(found: Finding) -> list[object]:
        if not isinstance(found, Plane):
            return [found.view, "not found", None, found.reason]
        center, normal = (" ".join(f"{v:6.1f}" for v in found.center_mm), " ".join(f"{v:6.3f}" for v in found.normal))
        return [found.view, "found", found.confidence, f"{center}   {normal}"]

    print_table(["View", "Result", "Confidence", "Centre (mm) and normal"], map(row, result.findings))
    print(f"Volume {result.quality}")
