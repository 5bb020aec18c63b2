"""`stic export`: the planes of a volume or a cohort as files for other tools. A label wins over a prediction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from planes.geometry import Finding, Plane
from planes.views import FOUR_CHAMBER, view_name
from stic.datasets import batches, survey
from stic.datasets.cohort import LABELS, Cohort, Listing, labels_in, reviewed
from stic.datasets.dataset import Entry
from stic.errors import InputError
from stic.io.markups import Mark
from stic.io.outputs import ResultFolder
from stic.io.results import GEOMETRY
from stic.io.table import NotATable, write_table
from stic.models.registry import FinderFile
from stic.parallel import Workers
from stic.render.figures import Marks
from stic.workflows import find
from stic.workflows.export_volume import Cells, Choices, Exporter

MANIFEST = "manifest.csv"
_COLUMNS = ["volume", "view", "file", "status", "message", "review", "reader", "confidence", "mirrored", "pixel_mm"]
_COLUMNS += ["size", "frame_time_ms", *GEOMETRY]


@dataclass(frozen=True)
class Request:
    """`views` are all, if there are none. With a `reader`, no other's labels count."""

    out: Path
    model: FinderFile
    choices: Choices
    views: Sequence[str] = ()
    reader: str | None = None


@dataclass(frozen=True)
class _Job:
    request: Request
    cohort: Cohort
    entry: Entry
    labelled: Sequence[Entry]
    folder: ResultFolder


def run_export(cohort: Cohort, labels: Path | None, request: Request, workers: Workers) -> list[Cells]:
    """The manifest's rows. A lone volume's failure is raised; in a cohort, it is a row."""
    if request.choices.names:
        find.check_naming(request.model, request.out)
    is_markups = labels is not None and not (survey.is_dataset(labels) or (labels / LABELS).exists())
    listing = {} if is_markups else _listing(cohort, labels)
    described = cohort.described(listing)
    is_lone = [one.entry.path for one in described] == [cohort.source.absolute()] and not cohort.batch
    volumes = described if is_lone else [one for one in described if one.kind not in ("clip", "other")]
    if not volumes:
        raise InputError(f"{cohort.source}: it holds no volume. Run `stic info` on it to see why.")
    if is_markups and not is_lone:
        raise InputError(f"{labels}: markups are the labels of one volume. Name that, or give a dataset CSV.")

    def job(entry: Entry) -> _Job:
        rows = [replace(entry, labels=labels)] if is_markups else listing.get(entry.path.resolve(), [])
        inputs = [entry.path, *(row.labels for row in rows if row.labels)]
        own = ResultFolder(batches.result_folder(request.out.absolute(), entry), "export", entry.name, inputs)
        return _Job(request, cohort, entry, rows, replace(whole, inputs=inputs) if is_lone else own)

    whole = ResultFolder(request.out, "export", cohort.source, [cohort.source] if cohort.source.is_file() else [])
    whole.claim([MANIFEST])
    jobs = [job(one.entry) for one in volumes]
    rows = _export(jobs[0]) if is_lone else _export_all(jobs, workers)
    with whole.file(MANIFEST) as draft:
        write_table(draft, _COLUMNS, rows)
    return rows


def _listing(cohort: Cohort, labels: Path | None) -> Listing:
    """The labels that were named; or those that the viewer would have saved, over a dataset's own."""
    if labels:
        if not labels.exists():
            raise InputError(f"{labels}: no such file. Check the path of the labels.")
        return cohort.listing(labels / LABELS if labels.is_dir() else labels)
    own = cohort.listing(cohort.source) if survey.is_dataset(cohort.source) else {}
    try:
        return own if own and not cohort.batch else own | cohort.listing(cohort.home / LABELS)
    except NotATable:  # another program's file of that name
        return own


def _export_all(jobs: Sequence[_Job], workers: Workers) -> list[Cells]:
    done: dict[int, list[Cells]] = {}
    for index, outcome in workers.attempt(partial(_export, threads=1), jobs, "Exporting"):
        entry = jobs[index].entry
        if isinstance(outcome, Exception):
            done[index] = [{"volume": entry.name, "status": "error", "message": survey.reason_of(outcome, entry)}]
        else:
            folder = batches.result_folder(Path(), entry).as_posix()
            done[index] = [row | {"file": f"{folder}/{row['file']}"} if "file" in row else row for row in outcome]
    return [row for index in sorted(done) for row in done[index]]


def _export(job: _Job, threads: int | None = None) -> list[Cells]:
    request, choices, volume = job.request, job.request.choices, job.entry.load()
    search = cache(lambda: find.search(volume, request.model, threads=threads))
    predictions = {found.view: found for found in job.cohort.recorded(job.entry) or search().findings}
    labels = [mark for mark in labels_in(job.labelled) if request.reader in (None, mark.reader)]
    everything = reviewed(predictions.values(), labels)

    def chosen(view: str) -> Mark:
        return _only(everything, view_name(view, list(everything)), predictions)

    marks = {mark.finding.view: mark for mark in map(chosen, request.views or everything)}
    four = chosen(FOUR_CHAMBER.name) if choices.upright else None
    planes = [mark.finding for mark in marks.values() if isinstance(mark.finding, Plane)]
    exporter = Exporter(volume, planes, four.finding if four and isinstance(four.finding, Plane) else None, choices)
    job.folder.start([*exporter.names, MANIFEST])

    def row(mark: Mark, cells: Cells) -> Cells:
        found = mark.finding
        about = {"volume": job.entry.name, "view": found.view, "review": mark.status, "reader": mark.reader}
        if not isinstance(found, Plane):
            return {**about, **cells, "status": "not found", "message": found.reason}
        unknown = {} if predictions.get(found.view) else {"mirrored": None}
        return {
            **about,
            **cells,
            "status": "written",
            "confidence": None if mark.is_label else found.confidence,
        } | unknown

    structures = search().structures if choices.names else None
    written = exporter.write_views(
        job.folder, Marks(choices.title, choices.scale_bar, structures and cache(structures))
    )
    rows = [row(marks[str(cells["view"])], cells) for cells in written]
    rows += [row(mark, {}) for mark in marks.values() if not mark.finding]
    if four:
        rows.append(row(four, {"view": "upright", **(exporter.write_upright(job.folder) if four.finding else {})}))
    return rows


def _only(everything: Mapping[str, Sequence[Mark]], view: str, predictions: Mapping[str, Finding]) -> Mark:
    """Markups do not say whether a plane is mirrored, so a label takes that from the prediction that it replaces."""
    if view not in everything:
        raise InputError(f"unknown view {view!r}. Choose among {', '.join(everything)}.")
    mark, *others = everything[view]
    if others:
        readers = " and ".join(repr(one.reader) for one in everything[view])
        raise InputError(f"{view} has labels by {readers}. Choose one with --reader.")
    plane, predicted = mark.finding, predictions.get(view)
    if not (isinstance(plane, Plane) and isinstance(predicted, Plane)):
        return mark
    is_turned_over = bool(plane.normal @ predicted.normal < 0)
    return replace(mark, finding=replace(plane, mirrored=predicted.mirrored != is_turned_over))
