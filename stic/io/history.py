"""Carrying a scan's `PixelHistory` from file to file, so that no conversion loses it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from planes.volume import PixelHistory

JPEG = "ISO_10918_1"
_TERM = r"ISO_\d{5}_\d{1,2}"  # DICOM's names for codecs; any other text from a header stays out of our files
_HIGHEST_RATIO = 10_000


def lossy(method: str | None, ratio: float | None) -> PixelHistory:
    """Lossy compression, with whichever of its method and ratio are believable."""
    return PixelHistory(
        lossy=True,
        lossy_method=method if method and re.fullmatch(_TERM, method) else None,
        lossy_ratio=ratio if ratio and 1 < ratio < _HIGHEST_RATIO else None,
    )


def combined(parts: Sequence[PixelHistory]) -> PixelHistory:
    """Of a scan that is made of several files: the worst that any of them says."""
    said = {part.burned_in for part in parts}
    burned_in = True if True in said else None if None in said else False
    return replace(max(parts, key=lambda part: part.lossy), burned_in=burned_in)


def as_text(history: PixelHistory) -> str:
    """For a format that has only a free note, of which NIfTI allows 80 letters."""
    words = []
    if history.lossy:
        words.append(f"lossy={history.lossy_method or '?'}/{history.lossy_ratio or 0:.1f}")
    if history.burned_in is not None:
        words.append(f"burned-in={'yes' if history.burned_in else 'no'}")
    return " ".join(words)


def parsed(text: str) -> PixelHistory:
    """What `as_text` wrote; nothing for any other note."""
    compression, burned_in = re.search(r"\blossy=(\S+)/(\d+\.\d)", text), re.search(r"\bburned-in=(yes|no)", text)
    history = lossy(compression[1], float(compression[2])) if compression else PixelHistory()
    return replace(history, burned_in=burned_in[1] == "yes" if burned_in else None)
