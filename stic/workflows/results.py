"""The files of one volume's results, as `find --out`, `batch` and `demo` write them."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from planes.finder import Retrieval
from planes.geometry import Plane
from planes.sections import Chances
from planes.volume import Volume
from stic import files
from stic.io.outputs import ResultFolder
from stic.io.results import Result

if TYPE_CHECKING:
    from PIL.Image import Image

MARKUPS, SUMMARY, OVERVIEW, SCORES = "planes.mrk.json", "planes.json", "overview.png", "candidates.csv"
_FLOW = ".flow"


def result_folder(path: Path, source: Path, name: str | None = None) -> ResultFolder:
    """For the results of the volume at `source`. In a batch, a volume is known by its `name` in the cohort."""
    return ResultFolder(path, "find", name or source, [source])


def result_names(views: Iterable[str], with_flow: bool = False) -> list[str]:
    endings = [".png", ".gif", ".dcm", *[f"{_FLOW}.png", f"{_FLOW}.gif"] * with_flow]
    return [MARKUPS, SUMMARY, OVERVIEW, *(files.safe_name(view) + ending for view in views for ending in endings)]


def write_result(folder: ResultFolder, name: str, volume: Volume, result: Result, named: bool = False) -> list[str]:
    """Replace the volume's earlier results, and give the names of the new files. If `named`, so are the structures."""
    from stic.io.markups import Mark, write_marks
    from stic.render.overview import overview
    from stic.render.pictures import png

    names = result_names((found.view for found in result.findings if found), with_flow=volume.flow is not None)
    names += [SCORES] * bool(result.retrieval)
    folder.start(names)
    with folder.file(MARKUPS) as draft:
        marks = [Mark(found, "predicted") for found in result.findings]
        write_marks(draft, marks, asdict(result.provenance), result.landmarks)
    outlines = [result.structures(phase) for phase in range(volume.frames)] if named and result.structures else []
    folder.write(OVERVIEW, png(overview(dict(_write_views(folder, volume, result, outlines)), result.quality)))
    if result.retrieval:
        with folder.file(SCORES) as draft:
            _write_scores(draft, result.retrieval)
    folder.write(SUMMARY, json.dumps(result.to_json(name), indent=1))
    return names


def _write_views(
    folder: ResultFolder, volume: Volume, result: Result, outlines: list[Chances]
) -> Iterator[tuple[str, Image]]:
    """Yields each view's name and its tile of the overview."""
    from stic.io.cines import write_cut
    from stic.io.dicom_writer import study_of
    from stic.render import pictures
    from stic.render.outlines import outlined

    shown, study = volume.first_shown, study_of(volume)
    warning = ", ".join(problem.kind for problem in result.quality.problems)
    for found in result.findings:
        if not isinstance(found, Plane):
            yield found.view, pictures.missing(found)
            continue
        cine, stem = pictures.Cine.of(volume, found, warning=warning), files.safe_name(found.view)
        images = [outlined(image, found, one, found.shows) for image, one in zip(cine.images, outlines, strict=False)]
        images = images or cine.images
        folder.write(f"{stem}.png", pictures.png(images[shown]))
        folder.write(f"{stem}.gif", pictures.gif(images, volume.frame_time_ms))
        with folder.file(f"{stem}.dcm") as draft:
            write_cut(draft, cine.cut, stem, study)
        if coloured := pictures.with_flow(cine, volume, found, warning):
            folder.write(f"{stem}{_FLOW}.png", pictures.png(coloured[shown]))
            folder.write(f"{stem}{_FLOW}.gif", pictures.gif(coloured, volume.frame_time_ms))
        yield found.view, images[shown]


def _write_scores(path: Path, retrieval: Retrieval) -> None:
    from stic.io.table import write_table

    geometry = [f"{name}_{axis}" for name in ("center", "normal") for axis in "xyz"]
    columns = ["candidate", *geometry, *(f"score_{view}" for view in retrieval.views)]
    parts = retrieval.candidates.centers.tolist(), retrieval.candidates.normals.tolist(), retrieval.scores.tolist()
    rows = (
        [number, *center, *normal, *scores] for number, (center, normal, scores) in enumerate(zip(*parts, strict=True))
    )
    write_table(path, columns, (dict(zip(columns, row, strict=True)) for row in rows))
