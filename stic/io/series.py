"""Several files that make one scan: a folder of frames or phases, and videos that are stacks of slices.

Files are one scan if their headers give each its moment in one DICOM series. Otherwise they must be numbered as
one series, by name or within a DICOM series, and each must look like the one before.
"""

import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from planes.geometry import Array
from planes.likeness import SAME_SCENE, likenesses
from stic.errors import InputError
from stic.files import contents, natural_order
from stic.io import history
from stic.io.scan import NotAScan, Scan

Opener = Callable[[Path], AbstractContextManager[Scan]]
_FRAMES_TO_A_CUT = 20  # a clip may jump this seldom, as when the probe is lifted; a heartbeat never does


class NotOneScan(InputError):
    def __init__(self, why: str) -> None:
        super().__init__(
            f"the folder's files are not the frames or phases of one scan: {why}. Name one file, or use "
            "`stic batch` for a cohort."
        )


def as_stack(scan: Scan) -> Scan:
    """A clip's frames as the slices of one phase."""
    if scan.kind == "volume":
        return scan
    if scan.frames < 2:
        raise InputError("one picture is no stack of slices. Give a video, or a folder of them.")

    def read() -> Array:
        from planes.sector import Overlays

        slices = np.require(scan.read(), requirements=["C", "W"])
        overlays = Overlays(slices)
        for picture in slices:
            overlays.erase(picture)
        return slices[None]

    size = (*scan.size, scan.frames)
    return Scan(f"{scan.format} stack", 1, size, read, patient=scan.patient, history=scan.history, place=scan.place)


@dataclass
class _Folder:
    """The headers of a folder's scans, which are alike and hold one moment each. One file is open at a time."""

    scans: dict[Path, Scan]
    damage: InputError | None  # of a file that could not be opened
    stack: bool
    open_file: Opener

    @classmethod
    def of(cls, folder: Path, stack: bool, open_file: Opener) -> "_Folder":
        stills: dict[Path, Scan] = {}
        phases: dict[Path, Scan] = {}
        damage = None
        for path in sorted((path for path in contents(folder) if not path.name.startswith(".")), key=natural_order):
            try:
                with open_file(path) as opened:
                    is_still = opened.kind == "clip" and opened.frames == 1
                    scan = replace(as_stack(opened) if stack and not is_still else opened, read=lambda: np.empty(0))
            except NotAScan:
                continue
            except InputError as error:
                damage = damage or error
                continue
            (stills if is_still else phases)[path] = scan
            if not is_still:  # checked at once, so that a cohort's folder is not read to its end
                _check_alike(phases[next(iter(phases))], scan)
        scans = phases or stills  # beside volumes or videos, stills are thumbnails
        for scan in scans.values():
            _check_alike(scans[next(iter(scans))], scan)
        return cls(scans, damage, stack and bool(phases), open_file)

    @property
    def first(self) -> Scan:
        return next(iter(self.scans.values()))

    def timed(self) -> list[Path] | None:
        """The files in order, if their headers alone show them to be one scan."""
        return self._by_header("moment")

    def numbered(self) -> list[Path] | None:
        """The files in order, if they are numbered as one series."""
        patterns = {re.sub(r"\d+", "0", path.name.casefold()) for path in self.scans}
        return list(self.scans) if len(patterns) == 1 else self._by_header("instance")

    def _by_header(self, field: str) -> list[Path] | None:
        series = {scan.place and scan.place.series for scan in self.scans.values()}
        values = {path: getattr(scan.place, field, None) for path, scan in self.scans.items()}
        distinct = set(values.values()) - {None}
        if len(series) > 1 or len(distinct) < len(values):
            return None
        return sorted(values, key=lambda path: values[path] or 0)

    def read(self, paths: Iterable[Path]) -> Iterator[Array]:
        for path in paths:
            with self.open_file(path) as scan:
                yield (as_stack(scan) if self.stack else scan).read()

    def agree(self, pictures: Iterable[Array]) -> bool:
        """Whether each file's picture follows from the last. It stops reading as soon as they do not."""
        cuts_left = len(self.scans) // _FRAMES_TO_A_CUT if self.first.kind == "clip" else 0
        for likeness in likenesses(pictures):
            cuts_left -= likeness < SAME_SCENE
            if cuts_left < 0:
                return False
        return True


def _check_alike(first: Scan, other: Scan) -> None:
    if first is other:
        return
    if first.frames > 1 or other.frames > 1:
        if first.kind == other.kind == "clip":
            raise NotOneScan("they are videos (for videos of slices, add --stack and --spacing)")
        raise NotOneScan("some hold several phases already")
    if first.patient != other.patient:
        raise NotOneScan("they are of different patients")
    same = (first.size, first.pixel_mm, first.grid is None) == (other.size, other.pixel_mm, other.grid is None)
    if same and first.grid and other.grid:
        same = np.allclose(first.grid.bounds_mm, other.grid.bounds_mm, atol=0.01)
    if not same:
        raise NotOneScan("their sizes or places differ")


def scan_folder(folder: Path, stack: bool, open_file: Opener) -> Scan:
    """Stills as a clip, or single-phase volumes as a beat. Their content is compared as it is read."""
    found = _Folder.of(folder, stack, open_file)
    if found.damage:
        raise found.damage
    if not found.scans:
        raise NotAScan("the folder holds no scans. Run `stic info` on it to see why.")
    first = found.first
    timed, named_slices = found.timed(), stack and first.kind == "clip"
    paths = timed or found.numbered() or (list(found.scans) if named_slices else None)
    if paths is None:
        raise NotOneScan("they are not numbered as one series, such as time1, time2")

    def read() -> Array:
        data = np.empty((len(paths), first.frames, *first.size[::-1]), np.uint8)
        for slot, part in zip(data, found.read(paths), strict=True):
            slot[...] = part
        if not (timed or named_slices or found.agree(data[:, 0])):
            raise NotOneScan("they show different scenes")
        return data.reshape(-1, *first.size[::-1])

    past = history.combined([scan.history for scan in found.scans.values()])
    frames = len(paths) * first.frames
    return replace(first, format=f"folder of {first.format}", frames=frames, read=read, stream=None, history=past)


def is_one_scan(folder: Path, stack: bool, open_file: Opener) -> bool:
    """For a walk, which otherwise takes each file alone. Copies of one file are not a series."""
    try:
        found = _Folder.of(folder, stack, open_file)
        if len(found.scans) < 2:
            return False
        if found.timed():
            return True
        paths, checksums = found.numbered(), set()

        def pictures() -> Iterator[Array]:
            for data in found.read(paths or ()):
                checksums.add(zlib.crc32(np.ascontiguousarray(data[0]).data))
                yield data[0]

        return found.agree(pictures()) and len(checksums) > 1
    except (InputError, OSError):
        return False
