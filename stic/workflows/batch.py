"""`stic batch`: a whole cohort, in a run that can stop anywhere and go on later."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from stic import __version__, files
from stic.datasets import batches, survey
from stic.datasets.batches import Marker, Record, Settings
from stic.datasets.cohort import LABELS, Cohort, Listing
from stic.datasets.dataset import Entry
from stic.errors import InputError
from stic.io import source_files, split_member
from stic.io.outputs import ResultFolder
from stic.io.scan import NotAScan, Spacing
from stic.models.registry import FinderFile
from stic.parallel import Workers
from stic.render.contact_sheet import Card, preview_of, write_contact_sheet
from stic.workflows import find, results
from stic.workflows.batch_table import TABLE, Row, batch_folder, rows_of, write_rows

SHEET, _PREVIEW = "index.html", "preview.jpg"
_TRIES = 3  # at a file that changes while it is read


@dataclass(frozen=True)
class _Batch:
    out: Path
    model: FinderFile
    model_digest: str
    named: bool

    def settings(self, entry: Entry, spacing: Spacing) -> Settings:
        return Settings(__version__, self.model_digest, list(spacing) if spacing else None, entry.stack, self.named)

    def current(self, entry: Entry) -> Record | None:
        """The entry's record, if it was made from these very files with these settings."""
        record = Record.read(self.out, entry)
        if record is None:
            return None
        return record if record.settings == self.settings(entry, record.spacing_for(entry)) else None

    def is_finished(self, entry: Entry) -> bool:
        """A file that was only touched or copied gets its new signature, so that it is not hashed again."""
        signature, record = _signature(entry), self.current(entry)
        if not record or record.status == "error":
            return False
        if record.signature != signature:
            replace(record, signature=signature).save(self.out, entry)
        return True

    def process(self, entry: Entry) -> None:
        """A record is kept only if the files were untouched from before they were read until they were hashed."""
        batches.forget(self.out, entry)
        for _ in range(_TRIES):
            signature, record = _signature(entry), self._find(entry)
            digest = files.digest(source_files(entry.path))
            if _signature(entry) == signature:
                replace(record, signature=signature, digest=digest).save(self.out, entry)
                return
        raise InputError("it kept changing while it was read. Run again once it has been copied.")

    def _find(self, entry: Entry) -> Record:
        try:
            with entry.open() as scan:
                if scan.kind == "clip":
                    raise NotAScan("a 2D clip or still, not a volume")
                volume = scan.volume()
        except NotAScan as error:
            return Record("skipped", self.settings(entry, entry.spacing), survey.reason_of(error, entry))
        result = find.search(volume, self.model, threads=1)
        folder = results.result_folder(batches.result_folder(self.out, entry), entry.path, entry.name)
        names = results.write_result(folder, entry.name, volume, result, self.named)
        folder.write(_PREVIEW, preview_of(folder.path / results.OVERVIEW))
        return Record(
            "done",
            self.settings(entry, scan.given_spacing),
            planes=result.findings,
            quality=result.quality,
            lacked_spacing=scan.given_spacing is not None and entry.spacing is None,
            spacing_mm=result.provenance.spacing_mm,
            files=[*names, _PREVIEW],
        )

    def fail(self, entry: Entry, error: Exception) -> None:
        if isinstance(error, OSError) and error.errno in files.NO_ROOM:
            raise InputError(f"{self.out}: the disk is full. Free some space and run again; finished volumes are kept.")
        reason = survey.reason_of(str(error).replace(f"{self.out}{os.sep}", ""), entry) or type(error).__name__
        Record("error", self.settings(entry, entry.spacing), reason).save(self.out, entry)

    def rows(self, entry: Entry, record: Record, review: Listing) -> list[Row]:
        if record.status != "done":
            return [Row(entry.name, view, record.status, record.message) for view in self.model.header.views]
        return rows_of(entry, record, review)

    def card(self, entry: Entry, record: Record) -> Card:
        preview = batches.result_folder(self.out, entry) / _PREVIEW
        return Card(entry.name, record.status, record.message, record.planes, preview)


def _signature(entry: Entry) -> list[list[int]] | None:
    try:
        return files.signature(source_files(entry.path))
    except OSError:  # opening the volume says what is wrong
        return None


def _cohort(source: Path, spacing: Spacing, stack: bool) -> list[Entry]:
    if not split_member(source)[0].exists():
        raise InputError(f"{source}: no such file or folder. Give a folder of volumes or a dataset CSV.")
    entries = list({entry.name: entry for entry in survey.discover(source, spacing, stack)}.values())
    if not entries:
        raise InputError(f"{source}: it holds no files. Give a folder of volumes or a dataset CSV.")
    if not (source.is_dir() or survey.is_dataset(source)) and survey.describe(entries[0]).kind == "other":
        raise InputError(f"{source}: it is no folder, dataset or scan. If it is a spreadsheet, save it as CSV.")
    return entries


def run_batch(
    source: Path,
    out: Path,
    model: FinderFile,
    workers: Workers,
    shard: tuple[int, int],
    spacing: Spacing,
    stack: bool,
    named: bool = False,
) -> list[Row]:
    """Do this shard's unfinished volumes, tabulate every shard's finished ones, and return this shard's rows."""
    if source.resolve() == out.resolve():
        raise InputError(f"{out}: results would be mixed with the input. Give --out a folder of its own.")
    if named:
        find.check_naming(model, out)
    entries = _cohort(source, spacing, stack)
    folder = batch_folder(out, source)
    folder.claim([batches.MARKER, TABLE, SHEET])
    marker = Marker(files.relative(source.absolute(), out), stack, fallback_spacing=spacing)
    folder.write(batches.MARKER, marker.to_text())

    batch = _Batch(out.absolute(), model, files.digest([model.path]), named)
    number, shards = shard
    mine = entries[number % shards :: shards]
    unfinished = [entry for entry in mine if not batch.is_finished(entry)]
    for index, error in workers.attempt(batch.process, unfinished, "Finding planes"):
        if error is not None:
            batch.fail(unfinished[index], error)
    names = {entry.name for entry in mine}
    return [row for row in _tabulate(batch, entries, folder) if row.volume in names]


def _tabulate(batch: _Batch, entries: list[Entry], folder: ResultFolder) -> list[Row]:
    """Write again until nothing has changed meanwhile, so that the last shard to write leaves no one out."""
    written, cohort = None, Cohort.of(batch.out)
    is_own_input = (batch.out / LABELS).resolve() == cohort.source
    review = {} if is_own_input else cohort.listing(batch.out / LABELS)
    while True:
        finished = [(entry, record) for entry in entries if (record := batch.current(entry))]
        rows = [row for entry, record in finished for row in batch.rows(entry, record, review)]
        if rows == written:
            return rows
        write_rows(folder, (row.cells(batch.model.header.kind) for row in rows))
        with folder.file(SHEET) as draft:
            write_contact_sheet(draft, [batch.card(entry, record) for entry, record in finished])
        written = rows
