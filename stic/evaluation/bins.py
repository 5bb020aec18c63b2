"""Grouping volumes by a column of numbers, such as the week of gestation."""

import re
from collections.abc import Iterable

import numpy as np

_MOST_VALUES = 6  # a column with no more numbers than this is taken as codes
_BINS = 4
_NUMBER = re.compile(r"-?[0-9]+([.,][0-9]+)?")


def group_names(cells: Iterable[str]) -> dict[str, str]:
    """Each distinct cell's group, in order. Many numbers go into quartiles, named by their least and greatest."""
    cells = list(cells)
    numbers = {cell: float(cell.replace(",", ".")) for cell in cells if _NUMBER.fullmatch(cell)}
    words = sorted(set(cells) - numbers.keys())
    if len(set(numbers.values())) <= max(_MOST_VALUES, len(words)):
        return {cell: cell for cell in sorted(set(cells))}
    edges = np.quantile([numbers[cell] for cell in cells if cell in numbers], np.arange(1, _BINS) / _BINS)
    ordered = np.array(sorted(numbers, key=numbers.__getitem__))
    bins = np.split(ordered, np.searchsorted([numbers[cell] for cell in ordered], edges, "right"))
    named = {str(cell): " to ".join(dict.fromkeys([own[0], own[-1]])) for own in bins for cell in own}
    return named | {word: word for word in words}
