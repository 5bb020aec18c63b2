"""Several files that make one scan: a folder of frames or phases, and videos that are stacks of slices."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path

import numpy as np

from planes.geometry import Array
from stic.errors import InputError
from stic.files import natural_order
from stic.io.scan import NotAScan, Scan

Opener = Callable[[Path], AbstractContextManager[Scan]]


def as_stack(scan: Scan) -> Scan:
    """A clip's frames as the slices of one phase."""
    if scan.kind == "volume":
        return scan
    if scan.frames < 2:
        raise InputError("one picture is no stack of slices. Give a video, or a folder of them.")

    def read() -> Array:
        from planes.sector import erase_overlays

        slices = np.require(scan.read(), requirements=["C", "W"])
        erase_overlays(slices)
        return slices[None]

    return Scan(f"{scan.format} stack", 1, (*scan.size, scan.frames), read, patient=scan.patient)


def scan_folder(folder: Path, stack: bool, open_file: Opener) -> Scan:
    """Stills as a clip, or single-phase volumes as a beat, in natural order. One file is open at a time."""
    found = {}
    for path in sorted(folder.iterdir(), key=natural_order):
        try:
            if path.is_file() and not path.name.startswith("."):
                with open_file(path) as scan:
                    found[path] = replace(scan, read=lambda: np.empty(0))
        except NotAScan:
            continue
    if not found:
        raise NotAScan("the folder holds no scans. Run `stic info` on it to see why.")
    if any(scan.kind == "volume" or scan.frames > 1 for scan in found.values()):  # then stills are thumbnails
        found = {path: scan for path, scan in found.items() if scan.kind == "volume" or scan.frames > 1}
    videos = stack and all(scan.kind == "clip" and scan.frames > 1 for scan in found.values())
    first, *rest = scans = [as_stack(scan) if videos else scan for scan in found.values()]
    if (rest and any(scan.frames > 1 for scan in scans)) or not all(_alike(first, scan) for scan in rest):
        raise InputError(
            "the folder's files are not the frames or phases of one scan. Name one file, use `stic batch` "
            "for a cohort, or add --stack and --spacing for videos of slices."
        )

    def read() -> Array:
        data = np.empty((len(found), first.frames, *first.size[::-1]), np.uint8)
        for slot, path in zip(data, found, strict=True):
            with open_file(path) as scan:
                slot[...] = (as_stack(scan) if videos else scan).read()
        return data.reshape(-1, *first.size[::-1])

    return replace(first, format=f"folder of {first.format}", frames=len(found) * first.frames, read=read, stream=None)


def _alike(a: Scan, b: Scan) -> bool:
    if (a.size, a.patient, a.pixel_mm, a.grid is None) != (b.size, b.patient, b.pixel_mm, b.grid is None):
        return False
    return a.grid is None or b.grid is None or np.allclose(a.grid.bounds_mm, b.grid.bounds_mm, atol=0.01)
