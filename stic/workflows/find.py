"""`stic find`: the views of one volume, by either method."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from planes.finder import Retrieval
from planes.geometry import Finding, Plane
from planes.views import view_name
from planes.volume import Volume
from stic import files
from stic.cores import allotted_cores
from stic.errors import InputError
from stic.io import PathLike, Source, load
from stic.io.outputs import ResultFolder
from stic.io.results import Provenance, result_to_json
from stic.io.scan import Spacing
from stic.models.registry import FinderFile
from stic.render.notebook import Findings, shown_in

ALL = "ALL"
MARKUPS, SUMMARY, OVERVIEW, SCORES = "planes.mrk.json", "planes.json", "overview.png", "candidates.csv"
_FLOW = ".flow"
_MOST_THREADS = 4  # the search looks through no more windows at once


@dataclass(frozen=True)
class Result:
    findings: list[Finding]
    retrieval: Retrieval | None
    provenance: Provenance

    def to_json(self, volume: str) -> dict[str, Any]:
        return result_to_json(volume, self.findings, self.provenance)


def views_named(model: FinderFile, wanted: str) -> Sequence[str]:
    known = model.header.views
    name = view_name(wanted, known)
    if name != ALL and name not in known:
        raise InputError(f"unknown view {wanted!r}. This model finds {', '.join(known)}; or ask for all.")
    return known if name == ALL else [name]


def search(volume: Volume, model: FinderFile, wanted: str = ALL, threads: int | None = None) -> Result:
    views, stored = views_named(model, wanted), model.open()
    answer = stored.model.find(volume, views, threads or min(allotted_cores(), _MOST_THREADS))
    provenance = Provenance(
        method=stored.header.kind,
        model=model.path.name,
        settings=stored.header.settings,
        seed=stored.header.seed,
        spacing_mm=volume.spacing_mm.round(6).tolist(),
    )
    return Result(answer.findings, answer.retrieval, provenance)


def find_all(volume: Volume | Source, method: str | None = None, model: PathLike | None = None) -> dict[str, Finding]:
    """Every view that the model knows: a `Plane`, or a falsy `NotFound` with its reason."""
    return _findings(volume, FinderFile.of(method, model), ALL)


def find(volume: Volume | Source, view: str, method: str | None = None, model: PathLike | None = None) -> Finding:
    """One view's `Plane`, or a falsy `NotFound` with its reason."""
    if view_name(view) == ALL:
        raise InputError("find gives one view. Call stic.find_all for all of them.")
    (finding,) = _findings(volume, FinderFile.of(method, model), view).values()
    return finding


def _findings(source: Volume | Source, model: FinderFile, wanted: str) -> Findings:
    volume = source if isinstance(source, Volume) else load(source)
    return Findings({found.view: shown_in(volume, found) for found in search(volume, model, wanted).findings})


def run_find(path: Path, wanted: str, model: FinderFile, out: Path | None, spacing: Spacing, stack: bool) -> Result:
    volume = load(path, spacing, stack)
    result = search(volume, model, wanted)
    if out:
        write_result(result_folder(out, path), str(path), volume, result)
    return result


def result_folder(path: Path, source: Path, name: str | None = None) -> ResultFolder:
    """For the results of the volume at `source`. In a batch, a volume is known by its `name` in the cohort."""
    return ResultFolder(path, "find", name or source, [source])


def result_names(views: Iterable[str], with_flow: bool = False) -> list[str]:
    endings = [".png", ".gif", ".dcm", *[f"{_FLOW}.png", f"{_FLOW}.gif"] * with_flow]
    return [MARKUPS, SUMMARY, OVERVIEW, *(files.safe_name(view) + ending for view in views for ending in endings)]


def write_result(folder: ResultFolder, name: str, volume: Volume, result: Result) -> list[str]:
    """Replace the volume's earlier results, and give the names of the new files."""
    from stic.io.dicom_writer import study_of, write_cine
    from stic.io.markups import Mark, write_marks
    from stic.render import pictures

    names = result_names((found.view for found in result.findings if found), with_flow=volume.flow is not None)
    names += [SCORES] * bool(result.retrieval)
    folder.start(names)
    with folder.file(MARKUPS) as draft:
        write_marks(draft, [Mark(found, "predicted") for found in result.findings], asdict(result.provenance))
    tiles, shown, study = [], volume.first_shown, study_of(volume)
    for found in result.findings:
        if not isinstance(found, Plane):
            tiles.append(pictures.tile(volume, found))
            continue
        cine, stem = pictures.Cine.of(volume, found), files.safe_name(found.view)
        tiles.append(cine.images[shown])
        folder.write(f"{stem}.png", pictures.png(cine.images[shown]))
        folder.write(f"{stem}.gif", pictures.gif(cine.images, volume.frame_time_ms))
        with folder.file(f"{stem}.dcm") as draft:
            write_cine(draft, cine.frames, cine.pixel_mm, volume.frame_time_ms, stem, volume.history, study)
        if coloured := pictures.with_flow(cine, volume, found):
            folder.write(f"{stem}{_FLOW}.png", pictures.png(coloured[shown]))
            folder.write(f"{stem}{_FLOW}.gif", pictures.gif(coloured, volume.frame_time_ms))
    folder.write(OVERVIEW, pictures.png(pictures.overview(tiles)))
    if result.retrieval:
        with folder.file(SCORES) as draft:
            _write_scores(draft, result.retrieval)
    folder.write(SUMMARY, json.dumps(result.to_json(name), indent=1))
    return names


def _write_scores(path: Path, retrieval: Retrieval) -> None:
    from stic.io.table import write_table

    geometry = [f"{name}_{axis}" for name in ("center", "normal") for axis in "xyz"]
    columns = ["candidate", *geometry, *(f"score_{view}" for view in retrieval.views)]
    parts = retrieval.candidates.centers.tolist(), retrieval.candidates.normals.tolist(), retrieval.scores.tolist()
    rows = (
        [number, *center, *normal, *scores] for number, (center, normal, scores) in enumerate(zip(*parts, strict=True))
    )
    write_table(path, columns, (dict(zip(columns, row, strict=True)) for row in rows))
