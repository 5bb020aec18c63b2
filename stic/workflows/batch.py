"""A whole cohort. Each volume's record is written last, so a run can stop anywhere and go on later."""

import errno
import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from stic import __version__, files
from stic.errors import InputError
from stic.io import open_scan, split_member
from stic.io.dataset import Entry
from stic.io.scan import NotAScan, Spacing
from stic.io.table import write_table
from stic.modelfile import read_header
from stic.workflows import survey
from stic.workflows.contact_sheet import write_contact_sheet
from stic.workflows.find import RESULT_FORMAT_VERSION, load_finder, model_path
from stic.workflows.parallel import Workers
from stic.workflows.report import write_report

_RECORD = "record.json"
_GEOMETRY = {"center_mm": "center", "normal": "normal", "x_axis": "x_axis"}
_COLUMNS = ["volume", "view", "status", "confidence", "message"]
_COLUMNS += [f"{name}_{axis}" for name in _GEOMETRY.values() for axis in "xyz"] + ["method", "folder"]

Record = dict[str, Any]


@dataclass(frozen=True)
class Batch:
    out: Path
    model: Path
    model_digest: str
    method: str
    views: list[str]

    def folder(self, entry: Entry) -> Path:
        return result_folder(self.out, entry)

    def settings(self, entry: Entry) -> list[Any]:
        return [__version__, self.model_digest, entry.spacing and list(entry.spacing), entry.stack]

    def current(self, entry: Entry) -> Record | None:
        """The entry's record, if it was made from this very file with these settings."""
        record = read_record(self.out, entry)
        return record if record and record.get("settings") == self.settings(entry) else None

    def is_finished(self, entry: Entry) -> bool:
        """A file that was only touched or copied gets its new signature, so that it is not hashed again."""
        signature, record = _signature(entry), self.current(entry)
        if not record or record["status"] == "error":
            return False
        if record["signature"] != signature:
            self.save(entry, record | {"signature": signature})
        return True

    def save(self, entry: Entry, record: Record) -> None:
        stamped = record | {"format_version": RESULT_FORMAT_VERSION, "settings": self.settings(entry)}
        files.write(self.folder(entry) / _RECORD, json.dumps(stamped))

    def rows(self, entry: Entry, record: Record) -> list[dict[str, Any]]:
        base = {"volume": entry.name, "method": self.method}
        if record["status"] != "done":
            return [
                base | {"view": view, "status": record["status"], "message": record["message"]} for view in self.views
            ]
        return [
            base
            | {"view": p["view"], "status": "found" if p["found"] else "not found", "confidence": p["confidence"]}
            | {"message": p.get("reason", ""), "folder": self.folder(entry).relative_to(self.out).as_posix()}
            | {
                f"{name}_{axis}": v
                for key, name in _GEOMETRY.items()
                for axis, v in zip("xyz", p[key] or (), strict=False)
            }
            for p in record["planes"]
        ]


def result_folder(out: Path, entry: Entry) -> Path:
    return out / "volumes" / files.safe_name(entry.name + "/")  # the slash forces a hash: A.dcm is not a.dcm


def _signature(entry: Entry) -> list[list[int]] | None:
    source = split_member(entry.path)[0]
    return files.signature(source) if source.exists() else None


def read_record(out: Path, entry: Entry) -> Record | None:
    """The entry's record, unless its file has changed since or a result is missing."""
    folder, source = result_folder(out, entry), split_member(entry.path)[0]
    try:
        record: Record = json.loads((folder / _RECORD).read_bytes())
        if record["status"] == "error":
            return record
        same = record["signature"] == files.signature(source) or record["digest"] == files.digest(source)
        return record if same and all((folder / name).is_file() for name in record["files"]) else None
    except (OSError, ValueError, KeyError):
        return None


def _process(batch: Batch, entry: Entry) -> None:
    folder, source = batch.folder(entry), split_member(entry.path)[0]
    (folder / _RECORD).unlink(missing_ok=True)
    for draft in folder.glob(".part-*"):
        draft.unlink(missing_ok=True)
    record: Record = {"status": "skipped", "signature": _signature(entry), "files": []}
    try:
        with open_scan(entry.path, entry.spacing, entry.stack) as scan:
            if scan.kind == "clip":
                raise NotAScan("a 2D clip or still, not a volume")
            volume = scan.volume()
    except NotAScan as error:
        record["message"] = survey.reason_of(error, entry)
    else:
        result = load_finder(model=batch.model).run(volume, threads=1)
        write_report(folder, source, entry.name, volume, result)
        record |= {"status": "done", "planes": result.to_json(entry.name)["planes"]}
        record["files"] = sorted(file.name for file in folder.iterdir() if not file.name.startswith("."))
    batch.save(entry, record | {"digest": files.digest(source)})


def run_batch(
    source: Path,
    out: Path,
    method: str | None = None,
    model: Path | None = None,
    workers: Workers | None = None,
    shard: tuple[int, int] = (0, 1),
    spacing: Spacing = None,
    stack: bool = False,
) -> list[dict[str, Any]]:
    """Do this shard's unfinished volumes, tabulate every shard's finished ones, and return this shard's rows."""
    if not source.exists():
        raise InputError(f"{source}: no such file or folder. Give a folder of volumes or a dataset CSV.")
    if source.resolve() in (out.resolve(), (out / "results.csv").resolve()):
        raise InputError(f"{out}: results would be mixed with the input. Give --out a folder of its own.")
    if (out / "results.csv").exists() and not (out / survey.BATCH_MARKER).exists():
        raise InputError(
            f"{out / 'results.csv'}: no batch wrote it, and it would be overwritten. Choose another --out."
        )
    entries = list({entry.name: entry for entry in survey.discover(source, spacing, stack, skip=out)}.values())
    if not entries:
        raise InputError(f"{source}: it holds no files. Give a folder of volumes or a dataset CSV.")
    path = model_path(method, model)
    header = read_header(path)
    batch = Batch(out.absolute(), path, files.digest(path), header["kind"], header["views"])
    about = {"source": files.relative(source.absolute(), out), "spacing": spacing, "stack": stack}
    files.write(out / survey.BATCH_MARKER, json.dumps(about | {"format_version": RESULT_FORMAT_VERSION}))

    mine = entries[shard[0] % shard[1] :: shard[1]]
    unfinished = [entry for entry in mine if not batch.is_finished(entry)]
    for index, error in (workers or Workers()).attempt(partial(_process, batch), unfinished, "Finding planes"):
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise InputError(f"{out}: the disk is full. Free some space and run again; finished volumes are kept.")
        if error is not None:
            entry = unfinished[index]
            batch.save(entry, {"status": "error", "message": survey.reason_of(error, entry) or type(error).__name__})
    names = {entry.name for entry in mine}
    return [row for row in _tabulate(batch, entries) if row["volume"] in names]


def _tabulate(batch: Batch, entries: list[Entry]) -> list[dict[str, Any]]:
    """Write again until nothing has changed meanwhile, so that the last shard to write leaves no one out."""
    written = None
    while True:
        rows = [row for entry in entries if (record := batch.current(entry)) for row in batch.rows(entry, record)]
        if rows == written:
            return rows
        write_table(batch.out / "results.csv", _COLUMNS, rows)
        write_contact_sheet(batch.out, rows)
        written = rows
