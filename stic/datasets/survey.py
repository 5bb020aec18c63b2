"""Finding the scans in a scanner's dump, and saying what each is."""

import os
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

from stic import files
from stic.datasets import batches
from stic.datasets.dataset import Entry, read_dataset
from stic.errors import InputError
from stic.io import open_scan
from stic.io.recognise import without_data_files
from stic.io.scan import NotAScan, Spacing, Summary
from stic.io.series import dicom_series, is_one_scan

_NOT_SCANS = (".json", ".csv", ".safetensors", ".html")
_RESULT_FOLDER = re.compile(r".*-[0-9a-f]{10}")


def is_dataset(source: Path) -> bool:
    return source.suffix.lower() in (".csv", ".tsv", ".txt") and not source.is_dir()


def _walk(folder: Path, stack: bool) -> Iterator[Path]:
    """Files, archive members, folders that are one scan, and folders that cannot be listed."""
    seen: set[Path] = set()
    unreadable: list[OSError] = []
    for root, folders, names in os.walk(folder, onerror=unreadable.append, followlinks=True):
        here = Path(root)
        if here.resolve() in seen:
            folders.clear()
            continue
        seen.add(here.resolve())
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if here.name == batches.VOLUMES and batches.Marker.read(here.parent):
            folders[:] = [name for name in folders if not _RESULT_FOLDER.fullmatch(name)]
        names = [name for name in names if not name.startswith(".") and not name.lower().endswith(_NOT_SCANS)]
        yield from _scans_among(here, names, stack)
    yield from (Path(error.filename) for error in unreadable)


def _scans_among(folder: Path, names: list[str], stack: bool) -> Iterator[Path]:
    """The folder, if its files are one scan. Else each DICOM series that is one, and the other files alone."""
    paths = without_data_files(sorted((folder / name for name in names), key=files.natural_order))
    regular = [path for path in paths if os.path.isfile(path)]  # noqa: PTH113  (it is false where stat is denied)
    if len(regular) > 1 and is_one_scan(regular, stack, open_scan):
        yield folder
        return
    taken: set[Path] = set()
    for number, series in enumerate(dicom_series(regular), 1):
        if len(series) < len(regular) and is_one_scan(series, stack, open_scan):
            taken.update(series)
            yield folder.absolute().with_name(f"{folder.absolute().name}#{number}")
    yield from (member for path in paths if path not in taken for member in _members(path))


def scans_in(folder: Path, stack: bool = False) -> list[Path]:
    """What may be a scan in a folder tree, in natural order."""
    return sorted(_walk(folder, stack), key=files.natural_order)


def _members(path: Path) -> list[Path]:
    count = 0
    try:
        if path.exists() and not (path.is_file() or path.is_dir()):
            return []  # a pipe or a device
        if path.suffix.lower() != ".dcm" and is_zipfile(path):
            from stic.io.archive import members

            with ZipFile(path) as archive:
                count = len(members(archive))
    except Exception:  # opening it as one scan will say what is wrong
        count = 0
    return [path.with_name(f"{path.name}#{n + 1}") for n in range(count)] if count > 1 else [path]


def discover(source: Path, spacing: Spacing = None, stack: bool = False, alone: bool = True) -> list[Entry]:
    """The entries of a dataset CSV, of a folder tree, or of one file.

    `spacing` overrides a volume's own only if the source is that one volume, and the user named it `alone`.
    """
    if is_dataset(source):
        return read_dataset(source, spacing, stack)
    source = source.absolute()
    paths = scans_in(source, stack) if source.is_dir() else _members(source)
    override = spacing if alone and paths == [source] else None
    names = {path: path.relative_to(source).as_posix() if source in path.parents else path.name for path in paths}
    return [Entry(name, path, override, stack, fallback_spacing=spacing) for path, name in names.items()]


@dataclass(frozen=True)
class Description:
    """What an entry is, from its header. Its `spacing` is here the one that it needs from the user, if any."""

    entry: Entry
    kind: str
    summary: Summary | None = None
    reason: str = ""  # why `find` cannot use it
    patient: str = field(default="", repr=False)  # an identifier, which must never be output

    @property
    def usable(self) -> bool:
        return not self.reason

    def to_json(self) -> dict[str, Any]:
        said = {"file": self.entry.name, "kind": self.kind, "usable": self.usable}
        return said | (asdict(self.summary) if self.summary else {}) | ({"reason": self.reason} if self.reason else {})


def describe(entry: Entry) -> Description:
    found = None
    try:
        with entry.open() as scan:
            found = Description(replace(entry, spacing=scan.given_spacing), scan.kind, scan.summary(), "", scan.patient)
            scan.require_grid()
        return found
    except InputError as error:
        found = found or Description(entry, "other" if isinstance(error, NotAScan) else "unreadable")
        return replace(found, reason=reason_of(error, entry))


def reason_of(error: Exception | str, entry: Entry) -> str:
    """An error's message, without the path on this machine."""
    return str(error).removeprefix(f"{entry.path}: ").replace(f"{entry.path.parent}{os.sep}", "")
