"""What a scanner's dump holds, and the dataset that it could start."""

import hmac
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

from stic import files
from stic.errors import InputError
from stic.io import open_scan
from stic.io.dataset import COLUMNS, Entry, read_dataset
from stic.io.scan import NotAScan, Spacing
from stic.io.table import write_table
from stic.progress import track

_PHASE = re.compile(r"(time|phase|frame|t)[ _-]?\d+(\.\w+)*", re.IGNORECASE)
_NOT_SCANS = (".json", ".csv", ".safetensors", ".html")
BATCH_MARKER = "batch.json"


def _walk(folder: Path, skip: Path | None) -> Iterator[Path]:
    """Files, archive members, and whole folders whose files are named as phases: time1, time2, ..."""
    seen = set()
    for root, folders, names in os.walk(folder, followlinks=True):
        here = Path(root)
        if here.resolve() in seen or (here != folder and (here.resolve() == skip or BATCH_MARKER in names)):
            folders.clear()
            continue
        seen.add(here.resolve())
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        names = [name for name in names if not name.startswith(".") and not name.lower().endswith(_NOT_SCANS)]
        phases = [name for name in names if _PHASE.fullmatch(name)]
        if len(phases) > 1 and not folders and _is_one_beat(here / phases[0]):
            yield here
        else:
            yield from (member for name in names for member in _members(here / name))


def _is_one_beat(first: Path) -> bool:
    try:
        with open_scan(first) as scan:
            return scan.kind == "clip" or scan.frames == 1
    except InputError:
        return True


def _members(path: Path) -> list[Path]:
    if path.exists() and not path.is_file():
        return []  # a pipe or a device
    count = 0
    try:
        if path.suffix.lower() != ".dcm" and is_zipfile(path):
            from stic.io.archive import members

            with ZipFile(path) as archive:
                count = len(members(archive))
    except Exception:  # opening it as one scan will say what is wrong
        count = 0
    return [path.with_name(f"{path.name}#{n + 1}") for n in range(count)] if count > 1 else [path]


def discover(source: Path, spacing: Spacing = None, stack: bool = False, skip: Path | None = None) -> list[Entry]:
    """The entries of a dataset CSV, of a folder tree (less the folder `skip`), or of one file."""
    if source.suffix.lower() in (".csv", ".tsv", ".txt"):
        return read_dataset(source, spacing, stack)
    source = source.absolute()
    paths = (
        sorted(_walk(source, skip and skip.resolve()), key=files.natural_order) if source.is_dir() else _members(source)
    )
    names = (path.relative_to(source).as_posix() if source in path.parents else path.name for path in paths)
    return [Entry(name, path, spacing, stack) for name, path in zip(names, paths, strict=True)]


def describe(entry: Entry) -> tuple[dict[str, Any], str]:
    """What the entry is and whether `find` can use it; and, apart from that, its patient's identifier."""
    row: dict[str, Any] = {"file": entry.name, "kind": None, "usable": False}
    patient = ""
    try:
        with open_scan(entry.path, entry.spacing, entry.stack) as scan:
            row, patient = row | scan.summary(), scan.patient
            scan.require_grid()
            row["usable"] = True
    except InputError as error:
        row["reason"] = reason_of(error, entry)
        row["kind"] = row["kind"] or ("other" if isinstance(error, NotAScan) else "unreadable")
    return row, patient


def reason_of(error: Exception, entry: Entry) -> str:
    """An error's message, without the path on this machine."""
    return str(error).removeprefix(f"{entry.path}: ").replace(f"{entry.path.parent}{os.sep}", "")


def survey(entries: Sequence[Entry], dataset: Path | None, secret_file: Path) -> list[dict[str, Any]]:
    """Describe each entry; with `dataset`, list the usable ones there under pseudonyms."""
    described = [describe(entry) for entry in track(entries, "Reading headers")]
    if dataset:
        secret = _secret(secret_file)
        rows = [
            {
                "volume": files.relative(entry.path, dataset.parent),
                "patient": patient and "P-" + hmac.new(secret, patient.encode(), "sha256").hexdigest()[:12],
                "spacing": " ".join(map(str, entry.spacing or ())),
                "stack": "yes" * entry.stack,
            }
            for entry, (row, patient) in zip(entries, described, strict=True)
            if row["usable"]
        ]
        write_table(dataset, COLUMNS + [name for name in ("spacing", "stack") if any(row[name] for row in rows)], rows)
    return [row for row, _ in described]


def _secret(path: Path) -> bytes:
    """Made once, and readable by its owner alone. Without it, a pseudonym cannot be checked against an ID."""
    if not path.exists():
        with files.replacing(path) as draft:
            draft.touch(0o600)
            draft.write_text(os.urandom(32).hex())
    secret = path.read_bytes().strip()
    if len(secret) < 16:
        raise InputError(f"{path}: the secret is under 16 characters. Restore it, or delete it to make a new one.")
    return secret
