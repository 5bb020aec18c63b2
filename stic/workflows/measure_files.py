"""The files that show what was measured in one scan."""

from collections.abc import Sequence

import numpy as np

from planes.geometry import affine_from
from planes.grids import AffineGrid
from planes.measure.cavities import Cavities
from planes.measure.values import OF_VENTRICLE
from planes.volume import Volume
from stic.io.outputs import ResultFolder
from stic.io.segmentation import write_segmentation
from stic.io.table import write_table
from stic.render import measures, pictures
from stic.render.outlines import LEGEND
from stic.workflows.measure_picture import MeasuredPicture
from stic.workflows.measure_volume import MeasuredVolume

SHEET, CURVE, CHART, SEQUENCE = "measures.png", "volumes.csv", "volumes.png", "ventricles.seq.nrrd"
ENDS = "end-diastole.seg.nrrd", "end-systole.seg.nrrd"
_TRACE = 0.2  # of a cell: the least that the label maps' box must take in


def write_picture(folder: ResultFolder, measured: MeasuredPicture, kept: Sequence[str]) -> None:
    """`kept` names the other files that may share the folder."""
    folder.start([*kept, *[SHEET] * bool(measured.outlines)])
    if measured.outlines and measured.picture is not None:
        folder.write(SHEET, pictures.png(measures.ellipses(measured.picture, measured.outlines)))


def write_volume(folder: ResultFolder, volume: Volume, measured: MeasuredVolume, kept: Sequence[str]) -> None:
    cavities, tiles = measured.cavities if measured.whole else None, []
    if cavities and measured.chest:
        tiles += measures.ventricles(volume, cavities, measured.chest, measured.whole)
    if measured.axis and measured.chest:
        tiles.append(measures.axis(volume.phase(measured.phase), measured.chest, measured.axis))
    if measured.outlines and measured.picture is not None:
        tiles.append(measures.ellipses(measured.picture, measured.outlines))
    folder.start([*kept, *[SHEET] * bool(tiles), *[CURVE, CHART, SEQUENCE, *ENDS] * bool(cavities)])
    if tiles:
        folder.write(SHEET, pictures.png(pictures.sheet(tiles, min(2, len(tiles)))))
    if cavities:
        _write_curves(folder, cavities, measured)
        _write_label_maps(folder, volume, cavities, measured)


def _write_curves(folder: ResultFolder, cavities: Cavities, measured: MeasuredVolume) -> None:
    from stic.render import plots

    curves = {part: own for part, own in zip(OF_VENTRICLE, cavities.curves_ml.T, strict=True) if part in measured.whole}
    columns = {part: f"{LEGEND[part][0].lower()}_ml" for part in OF_VENTRICLE}
    shown = np.flatnonzero(cavities.shown).tolist()
    rows = [{"phase": phase} | {columns[part]: own[phase] for part, own in curves.items()} for phase in shown]
    with folder.file(CURVE) as draft:
        write_table(draft, ["phase", *columns.values()], rows)
    with folder.file(CHART) as draft:
        plots.volume_curves(draft, {LEGEND[part]: own for part, own in curves.items()}, cavities.ends)


def _write_label_maps(folder: ResultFolder, volume: Volume, cavities: Cavities, measured: MeasuredVolume) -> None:
    """On the volume's own voxels, in a box round the ventricles."""
    grid = volume.grid if isinstance(volume.grid, AffineGrid) else volume.box()
    index = grid.to_index(cavities.cell_centers[cavities.shares.max((0, 2)) > _TRACE])
    low, high = np.floor(index.min(0) - 2).clip(0), np.minimum(np.ceil(index.max(0) + 3), grid.size)
    nx, ny, nz = (high - low).astype(int).tolist()
    box = AffineGrid((nx, ny, nz), grid.affine @ affine_from(np.eye(3), low))
    names = Volume(cavities.names_on(box, measured.whole), box, volume.frame_time_ms)
    maps = {SEQUENCE: names} | {name: names.phase(phase) for name, phase in zip(ENDS, cavities.ends, strict=True)}
    for name, label_map in maps.items():
        with folder.file(name) as draft:
            write_segmentation(draft, label_map, {part: LEGEND[part][1] for part in measured.whole})
