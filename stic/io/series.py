"""Several files that make one scan: a folder of slices, phases or frames, and videos that are stacks of slices.

Files are one scan if their headers give each its place or its moment in one DICOM series. Otherwise they must be
numbered as one series, by name or within a DICOM series, and each must look like the one before.
"""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from warnings import catch_warnings

import numpy as np

from planes.flow import Flow
from planes.geometry import Array
from planes.grids import Grid
from planes.likeness import SAME_SCENE, likenesses
from stic.errors import InputError
from stic.files import contents, natural_order
from stic.io import history
from stic.io.grey import to_grey
from stic.io.recognise import HEAD, format_of, without_data_files
from stic.io.scan import NotAScan, Scan, SeriesPlace, believable_grid, check_size, mean_step
from stic.io.slices import Clock, Placed, as_stacked

Opener = Callable[[Path], AbstractContextManager[Scan]]
_FRAMES_TO_A_CUT = 20  # a clip may jump this seldom, as when the probe is lifted; a heartbeat never does


class NotOneScan(InputError):
    def __init__(self, why: str) -> None:
        super().__init__(
            f"the folder's files are not the frames or phases of one scan: {why}. Name one of those that "
            "`stic info` lists, or use `stic batch` for a cohort."
        )


def as_stack(scan: Scan) -> Scan:
    """A clip's frames as the slices of one phase."""
    if scan.kind == "volume":
        return scan
    if scan.frames < 2:
        raise InputError("one picture is no stack of slices. Give a video, or a folder of them.")

    def read() -> Array:
        from planes.sector import Overlays

        slices = np.require(to_grey(scan.read()), requirements=["C", "W"])
        overlays = Overlays(slices)
        for picture in slices:
            overlays.erase(picture)
        return slices[None]

    size = (*scan.size, scan.frames)
    return Scan(f"{scan.format} stack", 1, size, read, patient=scan.patient, history=scan.history)


@dataclass
class _Files:
    """The headers of some scans, which are alike and hold one moment each. One file is open at a time."""

    scans: dict[Path, Scan]
    damage: InputError | None  # of a file that could not be opened
    are_stacks: bool
    open_file: Opener

    @classmethod
    def of(cls, paths: Iterable[Path], stack: bool, open_file: Opener) -> _Files:
        stills: dict[Path, Scan] = {}
        phases: dict[Path, Scan] = {}
        damage = None
        for path in paths:
            try:
                with open_file(path) as opened:
                    is_still = opened.kind == "clip" and opened.frames == 1
                    scan = as_stack(opened) if stack and not is_still else opened
            except NotAScan:
                continue
            except InputError as error:
                damage = damage or error
                continue
            # Without its readers, which would keep every file's map open.
            (stills if is_still else phases)[path] = replace(scan, read=_unread, stream=None, read_flow=None)
            if not is_still:  # checked at once, so that a cohort's folder is not read to its end
                _check_alike(phases[next(iter(phases))], phases[path])
        scans = phases or stills  # beside volumes or videos, stills are thumbnails
        if not phases:
            for scan in stills.values():
                _check_alike(stills[next(iter(stills))], scan)
        sliced = Counter(scan.place.series for scan in scans.values() if scan.place and scan.place.slice)
        if sum(count > 1 for count in sliced.values()) > 1:
            raise NotOneScan("they are the slices of several series")
        return cls(scans, damage, stack and bool(phases), open_file)

    @property
    def first(self) -> Scan:
        return next(iter(self.scans.values()))

    def _places(self) -> list[SeriesPlace]:
        """Of all the files, or of none unless they are one DICOM series."""
        places = [scan.place for scan in self.scans.values() if scan.place]
        return places if len(places) == len(self.scans) and len({place.series for place in places}) == 1 else []

    def _clocks(self) -> list[Clock]:
        """Those that every header has."""
        readings = zip(*(place.moments for place in self._places()), strict=True)
        complete = [reading for reading in readings if all(time is not None for time, _ in reading)]
        return [Clock(np.array([time for time, _ in reading]), reading[0][1]) for reading in complete]

    def _instances(self) -> list[Clock]:
        numbers = [place.instance for place in self._places()]
        return [Clock(np.array(numbers))] if numbers and None not in numbers else []

    def _ordered_by(self, clocks: Iterable[Clock]) -> tuple[list[Path], float | None] | None:
        paths = list(self.scans)
        for times, unit_ms in clocks:
            if len(set(times)) == len(paths):
                return [paths[i] for i in np.argsort(times)], unit_ms * (mean_step(np.sort(times)) or 0)
        return None

    def placed(self) -> Placed | None:
        """Where each lies, if they are the slices of a volume."""
        slices = [place.slice for place in self._places() if place.slice]
        if len(slices) < len(self.scans):
            return None
        placed = Placed(*map(np.array, zip(*slices, strict=True)))
        return placed if placed.is_spread else None

    def timed(self) -> tuple[list[Path], float | None] | None:
        """The files in order, and the time between them, if their headers alone show them to be one scan."""
        return self._ordered_by(self._clocks())

    def numbered(self) -> list[Path] | None:
        """The files in order, if they are numbered as one series."""
        by_header = self._ordered_by(self._instances())
        patterns = {re.sub(r"\d+", "0", path.name.casefold()) for path in self.scans}
        return by_header[0] if by_header else list(self.scans) if len(patterns) == 1 else None

    def each(self, paths: Iterable[Path]) -> Iterator[Array]:
        """Each file's one picture or volume."""
        for path in paths:
            with self.open_file(path) as scan:
                yield (as_stack(scan) if self.are_stacks else scan).read()[0]

    def read(self, paths: Sequence[Path]) -> Array:
        """In the type that they are stored in, so that all of them get one grey scale."""
        data = np.empty((len(paths), *self.first.size[::-1]), np.uint8)
        for slot, part in enumerate(self.each(paths)):
            if not np.can_cast(part.dtype, data.dtype):
                dtype = np.result_type(part.dtype, data.dtype)
                check_size(len(paths), self.first.size, dtype.itemsize)
                data = data.astype(dtype)
            data[slot] = part
        return data

    def agree(self, pictures: Iterable[Array]) -> bool:
        """Whether each file's picture follows from the last. It stops reading as soon as they do not."""
        cuts_left = len(self.scans) // _FRAMES_TO_A_CUT if self.first.kind == "clip" else 0
        for likeness in likenesses(to_grey(picture[None])[0] for picture in pictures):
            cuts_left -= likeness < SAME_SCENE
            if cuts_left < 0:
                return False
        return True

    def as_slices(self, placed: Placed) -> Scan:
        order, frame_time = placed.arranged([*self._clocks(), *self._instances()])
        paths, first = list(self.scans), self.first
        size, affine = (*first.size, order.shape[1]), placed.affine(order, first.pixel_mm)
        return Scan(
            "DICOM series",
            len(order),
            size,
            lambda: self.read([paths[number] for number in order.flat]).reshape(len(order), *size[::-1]),
            believable_grid(size, affine) if first.pixel_mm else None,
            frame_time_ms=frame_time,
            patient=first.patient,
            axes=affine,
            earlier=as_stacked(order),
        )

    def as_moments(self, are_slices: bool) -> Scan:
        """Pictures that the user calls slices need be neither numbered nor alike."""
        timed = self.timed()
        paths, frame_time = timed or (self.numbered() or (list(self.scans) if are_slices else None), None)
        if paths is None:
            raise NotOneScan("they are not numbered as one series, such as time1, time2")

        def read() -> Array:
            data = self.read(paths)
            if not (timed or are_slices or self.agree(data)):
                raise NotOneScan("they show different scenes")
            return data

        name = f"folder of {self.first.format}"
        whole = replace(self.first, format=name, frames=len(paths), read=read, frame_time_ms=frame_time, advice="")
        return replace(whole, read_flow=partial(self._flow, paths)) if len(whole.channels) > 1 else whole

    def _flow(self, paths: Sequence[Path], grid: Grid) -> Flow | None:
        flows: list[Flow] = []
        for path in paths:
            with self.open_file(path) as scan:
                flow = scan.read_flow(grid) if scan.read_flow else None
            if flow is None or (flows and flow.data.shape != flows[0].data.shape):
                return None
            flows.append(replace(flow, data=np.array(flow.data)))
        return replace(flows[0], data=np.concatenate([flow.data for flow in flows]))


def _unread() -> Array:
    raise AssertionError("only the header was kept")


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


def files_in(folder: Path) -> list[Path]:
    visible = (path for path in contents(folder) if not path.name.startswith("."))
    return without_data_files(sorted(visible, key=natural_order))


def dicom_series(paths: Iterable[Path]) -> list[list[Path]]:
    """The groups of several files that share a series. A folder's `#2` is the second of these."""
    groups = defaultdict(list)
    for path in paths:
        with suppress(Exception), catch_warnings(action="ignore"), path.open("rb") as file:  # opening it will say
            if format_of(file.read(HEAD)) == "dicom":
                from stic.io.dicom_file import series_of

                groups[series_of(file)].append(path)
    return [group for series, group in groups.items() if series and len(group) > 1]


def scan_folder(folder: Path, series: int | None, stack: bool, open_file: Opener, resources: ExitStack) -> Scan:
    """All of it, or the DICOM series of that number. Content is compared as it is read."""
    paths = files_in(folder)
    if series is not None:
        groups = dicom_series(paths)
        if not 1 <= series <= len(groups):
            raise InputError(f"the folder has {len(groups)} DICOM series. Run `stic info` on it to list them.")
        paths = groups[series - 1]
    found = _Files.of(paths, stack, open_file)
    if found.damage:
        raise found.damage
    if not found.scans:
        raise NotAScan("the folder holds no scans. Run `stic info` on it to see why.")
    if len(found.scans) == 1:
        return resources.enter_context(open_file(next(iter(found.scans))))
    placed = found.placed()
    scan = found.as_slices(placed) if placed else found.as_moments(stack and found.first.kind == "clip")
    return replace(scan, history=history.combined([one.history for one in found.scans.values()]), place=None)


def is_one_scan(paths: Sequence[Path], stack: bool, open_file: Opener) -> bool:
    """For a walk, which otherwise takes each file alone. Copies of one file are not a series."""
    try:
        found = _Files.of(paths, stack, open_file)
        if len(found.scans) < 2:
            return False
        if found.placed() or found.timed():
            return True
        checksums = set()

        def pictures() -> Iterator[Array]:
            for picture in found.each(found.numbered() or ()):
                checksums.add(zlib.crc32(np.ascontiguousarray(picture).data))
                yield picture

        return found.agree(pictures()) and len(checksums) > 1
    except InputError, OSError:
        return False
