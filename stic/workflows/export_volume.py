"""The files that `stic export` writes of one volume."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from planes import cuts
from planes.geometry import Plane
from planes.grids import AffineGrid
from planes.volume import Volume
from stic import files
from stic.errors import InputError
from stic.io import save
from stic.io.cines import write_cut, write_mp4
from stic.io.dicom_writer import study_of
from stic.io.outputs import ResultFolder
from stic.io.results import Stamped, geometry_cells
from stic.io.scan import MOST_BYTES
from stic.render import pictures
from stic.render.figures import Marks, figure

UPRIGHT, UPRIGHT_MATRIX = "upright.nii.gz", "upright.json"
_PICTURES = ("png", "gif", "mp4")
_MOST_PICTURE_PIXELS = 1 << 29  # of all phases, which are in memory together, in colour
type Cells = dict[str, object]  # of the manifest


@dataclass(frozen=True)
class Choices:
    formats: Sequence[str] = ("nii",)
    pixel_mm: float | None = None
    size: int | None = None
    slices: int | None = None
    gap_mm: float = 2.0
    mirror: bool = True
    upright: bool = False
    phase: int | None = None
    title: bool = False
    scale_bar: bool = False
    names: bool = False
    dpi: int = 300


@dataclass(frozen=True)
class _Output:
    name: str
    format: str
    plane: Plane
    grid: AffineGrid


class Exporter:
    """It works out every file at once, so that what is too large is refused before any is written."""

    def __init__(self, volume: Volume, planes: Sequence[Plane], four_chamber: Plane | None, choices: Choices) -> None:
        if (choices.phase or 0) >= volume.frames:
            raise InputError(f"it has no phase {choices.phase}. Give --phase from 0 to {volume.frames - 1}.")
        self._volume, self._choices = volume, choices
        self._outputs = [output for plane in planes for output in self._outputs_of(plane)]
        self._frame = cuts.upright_frame(four_chamber, choices.mirror) if four_chamber else None
        self.names = [output.name for output in self._outputs]
        if self._frame is not None:
            self._upright = cuts.upright_grid(volume, self._frame, choices.size, choices.pixel_mm)
            self._check_size(self._upright, MOST_BYTES)
            self.names += [UPRIGHT, UPRIGHT_MATRIX]

    def _outputs_of(self, plane: Plane) -> Iterator[_Output]:
        choices, stem = self._choices, files.safe_name(plane.view)
        plane = plane if choices.mirror else cuts.unmirrored(plane)
        wanted = [(stem, form, 1) for form in choices.formats]
        if choices.slices:
            wanted += [(f"{stem}.slices", form, choices.slices) for form in ("png", *choices.formats)]
        for name, form, slices in dict.fromkeys(wanted):
            is_free_picture = form in _PICTURES and not (choices.size or choices.pixel_mm)
            size = self._volume.picture_size(
                plane, pictures.TILE if is_free_picture else choices.size, choices.pixel_mm
            )
            grid = cuts.slab_grid(plane, *size, slices, choices.gap_mm if slices > 1 else None)
            self._check_size(grid, _MOST_PICTURE_PIXELS if form in _PICTURES else MOST_BYTES)
            yield _Output(f"{name}.{'nii.gz' if form == 'nii' else form}", form, plane, grid)

    def _check_size(self, grid: AffineGrid, most: int) -> None:
        if self._volume.frames * prod(grid.size) > most:
            shape = " x ".join(map(str, (*grid.size, self._volume.frames)))
            raise InputError(f"{shape} pixels are too many for one file. Give a larger --pixel-mm or a smaller --size.")

    def write_views(self, folder: ResultFolder, marks: Marks) -> Iterator[Cells]:
        study = study_of(self._volume)
        for output in self._outputs:
            cut = self._volume.resampled(output.grid)
            cells = {"view": output.plane.view, "file": output.name, "mirrored": output.plane.mirrored}
            cells |= {"pixel_mm": float(cut.spacing_mm[0]), "size": cut.size[0], "frame_time_ms": cut.frame_time_ms}
            if output.format in _PICTURES:
                self._write_picture(folder, output, cut, marks)
            else:
                with folder.file(output.name) as draft:
                    write_cut(draft, cut, output.plane.view, study)
            yield {**cells, **geometry_cells(output.plane)}

    def _write_picture(self, folder: ResultFolder, output: _Output, cut: Volume, marks: Marks) -> None:
        if output.format == "png":
            phase = self._volume.first_shown if self._choices.phase is None else self._choices.phase
            folder.write(output.name, pictures.png(figure(cut, output.plane, phase, marks), self._choices.dpi))
            return
        images = [figure(cut, output.plane, phase, marks) for phase in range(cut.frames)]
        frame_ms = cut.frame_time_ms or pictures.USUAL_BEAT_MS / cut.frames
        if output.format == "gif":
            folder.write(output.name, pictures.whole_gif(images, frame_ms))
            return
        with folder.file(output.name) as draft:
            write_mp4(draft, [np.asarray(image.convert("RGB")) for image in images], frame_ms)

    def write_upright(self, folder: ResultFolder) -> Cells:
        assert self._frame is not None
        grid, is_mirrored = self._upright, bool(np.linalg.det(self._frame) < 0)
        turned = self._volume.resampled(AffineGrid(grid.size, self._frame @ grid.affine))
        with folder.file(UPRIGHT) as draft:
            save(replace(turned, grid=grid, frame_time_ms=self._volume.frame_time_ms), draft)
        about = {"matrix": self._frame.tolist(), "mirrored": is_mirrored} | vars(Stamped())
        folder.write(UPRIGHT_MATRIX, json.dumps(about, indent=1))
        sizes = {"pixel_mm": float(grid.spacing_mm[0]), "frame_time_ms": self._volume.frame_time_ms}
        return {"file": UPRIGHT, "mirrored": is_mirrored, **sizes}
