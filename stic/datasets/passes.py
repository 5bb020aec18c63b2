"""A video dataset: a CSV with a row for each time that a reader saw the probe pass over a target."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations, product
from pathlib import Path
from statistics import median
from typing import NamedTuple

from planes.kdt.events import Interval
from stic.errors import InputError
from stic.io.table import read_table

COLUMNS = ["clip", "target", "start_frame", "end_frame"]


class _Mark(NamedTuple):
    target: str
    first: int
    last: int
    reader: str


def read_passes(path: Path, targets: Sequence[str]) -> dict[str, list[Interval]]:
    """Each clip's passes. A pass is the median of overlapping marks, at most one from each reader."""
    table, known = read_table(path, COLUMNS), {target.casefold(): target for target in targets}
    marks: dict[str, set[_Mark]] = defaultdict(set)
    for line, row in zip(table.lines, table.rows, strict=True):
        where, of_clip = f"{path}, line {line}", marks[row["clip"].replace("\\", "/")]
        first, last = (row[name].removesuffix(".0") for name in ("start_frame", "end_frame"))
        if not (row["target"] or first or last):
            continue  # a clip with no target in it
        if not (first.isdecimal() and last.isdecimal()) or int(first) > int(last):
            raise InputError(f"{where}: frames must be whole numbers from 0, the start first. Correct them.")
        if row["target"].casefold() not in known:
            raise InputError(f"{where}: unknown target {row['target']!r}. The model has {', '.join(targets)}.")
        of_clip.add(_Mark(known[row["target"].casefold()], int(first), int(last), row.get("reader", "").casefold()))
    if not marks:
        raise InputError(f"{path}: it lists no clips. Add a row for each time a target appears.")
    return {clip: _merged(sorted(of_clip)) for clip, of_clip in marks.items()}


def _overlap(a: _Mark, b: _Mark) -> float:
    """Frames in both over frames in either; not above 0 for marks that cannot be of one pass."""
    if a.target != b.target or a.reader == b.reader:
        return 0
    return (min(a.last, b.last) - max(a.first, b.first) + 1) / (max(a.last, b.last) - min(a.first, b.first) + 1)


def _merged(marks: list[_Mark]) -> list[Interval]:
    """The marks that overlap most are joined first."""
    group_of = {mark: frozenset([mark]) for mark in marks}
    pairs = [pair for pair in combinations(marks, 2) if _overlap(*pair) > 0]
    for a, b in sorted(pairs, key=lambda pair: -_overlap(*pair)):
        if all(_overlap(*pair) > 0 for pair in product(group_of[a], group_of[b])):
            joined = group_of[a] | group_of[b]
            group_of |= dict.fromkeys(joined, joined)
    return sorted(
        (min(group).target, round(median(mark.first for mark in group)), round(median(mark.last for mark in group)))
        for group in set(group_of.values())
    )
