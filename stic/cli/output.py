"""Printing results. Users' text is printed as it is, less any characters that would steer a terminal."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from planes.geometry import Finding, Plane


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=1, allow_nan=False))


def note(message: str) -> None:
    print(message, file=sys.stderr)


def _text(cell: Any) -> str:
    text = "-" if cell is None else f"{cell:.2f}" if isinstance(cell, float) else str(cell)
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A row's last cell may be long; it does not widen its column."""
    lines = [[_text(cell) for cell in row] for row in (header, *rows)]
    widths = [max(len(line[k]) for line in lines if k < len(line) - 1) for k in range(len(header) - 1)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, [*widths, 0], strict=False)).rstrip())


def print_findings(findings: Iterable[Finding]) -> None:
    def row(found: Finding) -> list[Any]:
        if not isinstance(found, Plane):
            return [found.view, "not found", None, found.reason]
        center, normal = (" ".join(f"{v:6.1f}" for v in found.center_mm), " ".join(f"{v:6.3f}" for v in found.normal))
        return [found.view, "found", found.confidence, center, normal]

    print_table(["View", "Result", "Confidence", "Centre (mm)", "Normal"], map(row, findings))
