"""`stic measure`: numbers from volumes, and from four-chamber stills and clips."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

import numpy as np

from planes.measure.drawn import Drawing
from planes.measure.values import NAMES, Unmeasured, Values, unmeasured
from planes.views import FOUR_CHAMBER
from planes.volume import Clip, Volume
from stic.cores import one_thread_for_matrices
from stic.datasets import survey
from stic.datasets.members import Member, output_of
from stic.errors import InputError
from stic.io import Source, open_source
from stic.io.outputs import ResultFolder
from stic.io.results import Stamped
from stic.io.scan import Scan
from stic.io.table import write_table
from stic.models.registry import FinderFile
from stic.parallel import Workers
from stic.progress import track
from stic.workflows import find

if TYPE_CHECKING:
    from stic.workflows.measure_picture import MeasuredPicture
    from stic.workflows.measure_volume import MeasuredVolume

TABLE, ANSWER = "measures.csv", "measures.json"
_DIGITS = 4
_MOST_FRAMES = 32  # of a clip, evenly spread


class Measures(TypedDict):
    """`frame` is that of a clip which the ellipses are of, and `drawn` what readers measured in the viewer.

    `error` says why a file could not be read.
    """

    file: str | None
    measures: dict[str, float | None]
    reasons: dict[str, str]
    ellipses: dict[str, dict[str, Any]] | None
    frame: NotRequired[int]
    drawn: NotRequired[list[dict[str, Any]]]
    error: NotRequired[str]


def _answer(file: str | None, values: Values) -> Measures:
    numbers = {name: None if isinstance(value := values[name], Unmeasured) else round(value, _DIGITS) for name in NAMES}
    reasons = {name: value.reason for name in NAMES if isinstance(value := values[name], Unmeasured)}
    return {"file": file, "measures": numbers, "reasons": reasons, "ellipses": None}


def _picture_answer(file: str | None, measured: MeasuredPicture) -> Measures:
    answer = _answer(file, measured.values)
    if measured.outlines and measured.frame is not None:
        parts = ((name, asdict(one.stretched(*measured.stretch))) for name, one in measured.outlines._asdict().items())
        answer["ellipses"] = {name: {key: np.round(own[key], 2).tolist() for key in own} for name, own in parts}
        answer["frame"] = measured.frame
    return answer


def _of_clip(clip: Clip | Scan) -> MeasuredPicture:
    from stic.workflows.measure_picture import measure_picture

    step = -(-clip.frames // _MOST_FRAMES)
    if isinstance(clip, Clip):
        return measure_picture(clip.data[::step], clip.spacing_mm, step)
    return measure_picture(clip.every(step), clip.pixel_mm, step)


def _of_volume(volume: Volume, threads: int, member: Member | None = None, reader: str | None = None) -> MeasuredVolume:
    from stic.workflows.measure_volume import measure_volume

    result = find.search(volume, FinderFile.of(None, None), FOUR_CHAMBER.name, threads)
    [plane] = result.findings
    if member and FOUR_CHAMBER.name in (review := member.review(lambda: result.findings, reader)).marks:
        plane = review.only(FOUR_CHAMBER.name).finding
    return measure_volume(volume, result, plane, threads)


def measure(source: Volume | Clip | Source) -> Measures:
    """Of a volume, or of a four-chamber still or clip: each measure's number, or else None and the reason."""
    file = os.fspath(source) if isinstance(source, str | os.PathLike) else None
    if isinstance(source, Clip):
        return _picture_answer(file, _of_clip(source))
    if not isinstance(source, Volume):
        with open_source(source, as_clip=isinstance(source, np.ndarray)) as scan:
            if scan.kind == "clip":
                return _picture_answer(file, _of_clip(scan))
            source = scan.volume()
    with one_thread_for_matrices():
        return _answer(file, _of_volume(source, find.usual_threads()).values)


@dataclass(frozen=True)
class _Job:
    member: Member
    reader: str | None
    folder: ResultFolder | None


def run_measure(members: Sequence[Member], reader: str | None, out: Path | None, workers: Workers) -> list[Measures]:
    """A lone scan's failure is raised; among others, it is a row."""
    whole = output_of("measure", out, members) if out else None
    if whole:
        whole.claim([TABLE, ANSWER])
    jobs = [_Job(member, reader, whole and member.folder_in(whole)) for member in members]
    if members[0].is_lone:
        answers = [_measure(jobs[0], find.usual_threads())]
    else:
        answers = [answer for _, answer in sorted(_measure_all(jobs, workers))]
    if whole:
        drawn = sorted({name for answer in answers for name in drawn_cells(answer)})
        with whole.file(TABLE) as draft:
            write_table(draft, ["file", *NAMES, *drawn, "reasons", "folder"], map(_row, members, answers, strict=True))
        whole.write(ANSWER, json.dumps([{**answer, **asdict(Stamped())} for answer in answers], indent=1))
    return answers


def _measure_all(jobs: Sequence[_Job], workers: Workers) -> Iterator[tuple[int, Measures]]:
    """Pictures take less time than starting a worker, so only volumes go to those."""

    def failed(number: int, error: Exception) -> tuple[int, Measures]:
        member = jobs[number].member
        reason = survey.reason_of(error, member.entry)
        return number, {**_answer(member.name, unmeasured(NAMES, reason)), "error": reason}

    volumes = [number for number, job in enumerate(jobs) if job.member.kind == "volume"]
    for number in track(sorted(set(range(len(jobs))) - set(volumes)), "Measuring pictures"):
        try:
            yield number, _measure(jobs[number])
        except InputError as error:
            yield failed(number, error)
    if volumes:
        for index, outcome in workers.attempt(_measure, [jobs[number] for number in volumes], "Measuring volumes"):
            yield failed(volumes[index], outcome) if isinstance(outcome, Exception) else (volumes[index], outcome)


def _measure(job: _Job, threads: int = 1) -> Measures:
    member = job.member
    with member.entry.open() as scan:
        source = _of_clip(scan) if scan.kind == "clip" else scan.volume()
    if job.folder:
        from stic.workflows import measure_files
    if not isinstance(source, Volume):
        if job.folder:
            measure_files.write_picture(job.folder, source, [TABLE, ANSWER])
        return _picture_answer(member.name, source)
    measured = _of_volume(source, threads, member, job.reader)
    if job.folder:
        measure_files.write_volume(job.folder, source, measured, [TABLE, ANSWER])
    answer = _answer(member.name, measured.values)
    if drawings := [one for one in member.drawings(job.reader) if one.values()]:
        answer["drawn"] = [*map(_drawn_json, drawings)]
    return answer


def _drawn_json(drawing: Drawing) -> dict[str, Any]:
    about = {name: getattr(drawing, name) for name in ("name", "tool", "view", "phase", "reader")}
    return about | {"values": {name: round(value, _DIGITS) for name, value in drawing.values().items()}}


def drawn_cells(answer: Measures) -> dict[str, float]:
    """Each under its reader, its name and its quantity."""
    named = ((": ".join(filter(None, (one["reader"], one["name"]))), one["values"]) for one in answer.get("drawn", ()))
    return {f"{name} {quantity}": value for name, values in named for quantity, value in values.items()}


def reasons_in_words(answer: Measures) -> list[str]:
    """Each reason once, after the measures that it is for."""
    grouped: dict[str, list[str]] = {}
    for name, reason in answer["reasons"].items():
        grouped.setdefault(reason, []).append(name)
    return [f"{'all' if len(names) == len(NAMES) else ', '.join(names)}: {reason}" for reason, names in grouped.items()]


def _row(member: Member, answer: Measures) -> dict[str, object]:
    has_files = any(value is not None for value in answer["measures"].values())
    folder = member.folder.as_posix() if has_files else None
    about = {"file": answer["file"], "reasons": "; ".join(reasons_in_words(answer)), "folder": folder}
    return {**about, **answer["measures"], **drawn_cells(answer)}
