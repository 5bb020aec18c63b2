"""The folder of results for one volume."""

import json
from pathlib import Path
from typing import Any

from planes.geometry import Plane
from planes.volume import Volume
from stic import files
from stic.errors import InputError
from stic.io.dicom_writer import write_cine
from stic.io.markups import Mark, read_marks, write_marks
from stic.io.table import write_table
from stic.workflows import pictures
from stic.workflows.find import Result

MARKUPS, SUMMARY, OVERVIEW, SCORES = "planes.mrk.json", "planes.json", "overview.png", "candidates.csv"
_ENDINGS = (".png", ".gif", ".dcm")


def write_report(folder: Path, source: Path, name: str, volume: Volume, result: Result) -> None:
    """Replace the folder's earlier results, unless that would overwrite the input or somebody's labels."""
    earlier = read_marks(folder / MARKUPS) if (folder / MARKUPS).exists() else {}
    if any(mark.is_label for mark in earlier.values()):
        raise InputError(f"{folder / MARKUPS}: it holds labels, which would be lost. Move it, or choose another --out.")
    ours = {files.safe_name(view) + end for view, mark in earlier.items() if mark.finding for end in _ENDINGS}
    wanted = {files.safe_name(found.view) + end for found in result.findings if found for end in _ENDINGS}
    for target in (folder / file for file in ours | wanted):
        if target.exists() and (target.name not in ours or (source.exists() and target.samefile(source))):
            raise InputError(f"{target}: it is no earlier result, and would be overwritten. Choose another --out.")

    # The markups come first: they say which pictures are ours to replace, should this run be cut short.
    for stale in (ours - wanted) | ({SCORES} if earlier else set()):
        (folder / stale).unlink(missing_ok=True)
    write_marks(folder / MARKUPS, [Mark(found, "predicted") for found in result.findings], result.provenance)
    tiles = []
    for found in result.findings:
        if isinstance(found, Plane):
            frames, pixel_mm = pictures.cine_of(volume, found)
            images, stem = (pictures.annotated(frames, pixel_mm, pictures.title_of(found)), files.safe_name(found.view))
            files.write(folder / f"{stem}.png", pictures.png(images[0]))
            files.write(folder / f"{stem}.gif", pictures.gif(images, volume.frame_time_ms))
            write_cine(folder / f"{stem}.dcm", frames, pixel_mm, volume.frame_time_ms, stem)
        tiles.append(images[0] if found else pictures.tile(volume, found))
    files.write(folder / OVERVIEW, pictures.png(pictures.sheet(tiles, min(len(tiles), 3))))
    if result.details:
        _write_scores(folder / SCORES, result.details)
    files.write(folder / SUMMARY, json.dumps(result.to_json(name), indent=1))


def _write_scores(path: Path, details: dict[str, Any]) -> None:
    candidates = details["candidates"]
    geometry = [f"{name}_{axis}" for name in ("center", "normal") for axis in "xyz"]
    columns = ["candidate", *geometry, *(f"score_{view}" for view in details["views"])]
    parts = zip(candidates.centers.tolist(), candidates.normals.tolist(), details["scores"].tolist(), strict=True)
    write_table(path, columns, (dict(zip(columns, [n, *a, *b, *c], strict=True)) for n, (a, b, c) in enumerate(parts)))
