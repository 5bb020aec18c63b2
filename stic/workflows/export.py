"""`stic export`: the planes of a volume or a cohort as files for other tools. A label wins over a prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from planes.geometry import Plane
from planes.views import FOUR_CHAMBER
from stic.datasets import survey
from stic.datasets.members import Member, output_of
from stic.errors import InputError
from stic.io.markups import Mark
from stic.io.outputs import ResultFolder
from stic.io.results import GEOMETRY
from stic.io.table import write_table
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
    member: Member
    folder: ResultFolder


def run_export(source: Path, members: Sequence[Member], request: Request, workers: Workers) -> list[Cells]:
    """The manifest's rows. A lone volume's failure is raised; in a cohort, it is a row."""
    if request.choices.names:
        find.check_naming(request.model, request.out)
    members = [one for one in members if one.is_lone or one.kind != "clip"]
    if not members:
        raise InputError(f"{source}: it holds no volume. Run `stic info` on it to see why.")
    whole = output_of("export", request.out, members)
    whole.claim([MANIFEST])
    jobs = [_Job(request, member, member.folder_in(whole)) for member in members]
    rows = _export(jobs[0]) if members[0].is_lone else _export_all(jobs, workers)
    with whole.file(MANIFEST) as draft:
        write_table(draft, _COLUMNS, rows)
    return rows


def _export_all(jobs: Sequence[_Job], workers: Workers) -> list[Cells]:
    done: dict[int, list[Cells]] = {}
    for index, outcome in workers.attempt(partial(_export, threads=1), jobs, "Exporting"):
        member, entry = jobs[index].member, jobs[index].member.entry
        if isinstance(outcome, Exception):
            done[index] = [{"volume": entry.name, "status": "error", "message": survey.reason_of(outcome, entry)}]
        else:
            folder = member.folder.as_posix()
            done[index] = [row | {"file": f"{folder}/{row['file']}"} if "file" in row else row for row in outcome]
    return [row for index in sorted(done) for row in done[index]]


def _export(job: _Job, threads: int | None = None) -> list[Cells]:
    request, choices, volume = job.request, job.request.choices, job.member.entry.load()
    search = cache(lambda: find.search(volume, request.model, threads=threads))
    review = job.member.review(lambda: search().findings, request.reader)
    marks = {mark.finding.view: mark for mark in map(review.only, request.views or review.marks)}
    four = review.only(FOUR_CHAMBER.name) if choices.upright else None
    planes = [mark.finding for mark in marks.values() if isinstance(mark.finding, Plane)]
    exporter = Exporter(volume, planes, four.finding if four and isinstance(four.finding, Plane) else None, choices)
    job.folder.start([*exporter.names, MANIFEST])

    def row(mark: Mark, cells: Cells) -> Cells:
        found = mark.finding
        about = {"volume": job.member.entry.name, "view": found.view, "review": mark.status, "reader": mark.reader}
        if not isinstance(found, Plane):
            return {**about, **cells, "status": "not found", "message": found.reason}
        unknown = {} if review.predictions.get(found.view) else {"mirrored": None}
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
