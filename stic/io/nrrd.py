"""NRRD: 3D, or 4D with time on any axis, as 3D Slicer's sequences are."""

import bz2
import gzip
from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Any, BinaryIO

import nrrd
import numpy as np
from nrrd.reader import _determine_datatype

from planes.geometry import Array, affine_from
from planes.grids import AffineGrid
from planes.volume import Volume
from stic import files
from stic.errors import InputError
from stic.io import compressed, history
from stic.io.scan import Scan, believable_grid, check_size, luminance, mapped, mean_step, to_grey, view

_MILLIMETRES = {"m": 1000, "cm": 10, "um": 0.001, "micron": 0.001, "microns": 0.001}
_MILLISECONDS = {"s": 1000, "sec": 1000, "ms": 1, "msec": 1}
_HISTORY = "PixelHistory"
_COLOURS = ("rgb-color", "rgba-color", "3-color", "4-color")


def _header(file: BinaryIO) -> dict[str, Any]:
    file.seek(0)
    return dict(nrrd.read_header(iter(partial(file.readline, 1 << 20), b"")))


def detached_data(file: BinaryIO, path: Path) -> list[Path]:
    """The file that holds the voxels, if the header names one."""
    try:
        header = _header(file)
    except Exception:  # opening the scan says what is wrong with it
        return []
    return [path.parent / header[key] for key in ("data file", "datafile") if key in header]


def scan_nrrd(file: BinaryIO, path: Path) -> Scan:
    header = _header(file)
    start, sizes, dtype = file.tell(), [int(n) for n in header["sizes"]], _determine_datatype(header)
    check_size(1, [min(sizes), max(sizes)])
    kinds = [str(kind).lower() for kind in header.get("kinds", ["domain"] * len(sizes))]
    directions = np.nan_to_num(np.asarray(header.get("space directions", np.zeros((len(sizes), 3))), float))
    spatial = [axis for axis in range(len(sizes)) if directions[axis, :3].any()]
    spatial = spatial or [axis for axis, kind in enumerate(kinds) if kind in ("domain", "space")]
    others = [axis for axis in range(len(sizes)) if axis not in spatial]
    colour = [axis for axis in others if kinds[axis] in _COLOURS or (len(others) > 1 and axis == 0)]
    time = [axis for axis in others if axis not in colour]
    if len(spatial) == 4 and not others:
        spatial, time = spatial[:3], spatial[3:]
    if len(spatial) not in (2, 3) or len(time) > 1 or len(colour) > 1:
        raise InputError("its axes are not three of space and one of time. Save it as a volume sequence.")
    frames, size = sizes[time[0]] if time else 1, tuple(sizes[axis] for axis in spatial)
    check_size(frames, size, dtype.itemsize * prod(sizes[axis] for axis in colour))
    stored = _reader(file, path, header, start, sizes[::-1], dtype)

    def read() -> Array:
        data = stored().T.transpose(*time, *spatial[::-1], *colour)
        data = data if time else data[None]
        return to_grey(np.stack([luminance(phase) for phase in data]) if colour else data)

    frame_time = _frame_time(header, time[0], frames) if time else None
    scan = Scan("NRRD", frames, size, read, frame_time_ms=frame_time, history=history.parsed(header.get(_HISTORY, "")))
    if len(size) == 2:
        return scan
    axes = _affine(header, directions, spatial)
    return replace(scan, grid=believable_grid(size, axes), axes=axes)


def _reader(file: BinaryIO, path: Path, header: dict[str, Any], start: int, shape: list[int], dtype: Any) -> Any:
    """pynrrd would hold a volume in memory twice, and inflate past what the header says; so read it here."""
    encoding = header["encoding"]
    inline = not {key.replace(" ", "") for key in header} & {"datafile", "lineskip", "byteskip"}
    if inline and encoding == "raw":
        data = view(mapped(file), start, shape, dtype)
        return lambda: data
    if inline and encoding in ("gzip", "gz"):
        compressed.check_inflates_to(file, prod(shape) * dtype.itemsize)

    def read() -> Array:
        file.seek(start)
        opener: Any = {"gzip": gzip, "gz": gzip, "bzip2": bz2, "bz2": bz2}.get(encoding)
        if inline and opener:
            return compressed.read_array(opener.open(file), shape, dtype)
        return nrrd.read_data(header, file, str(path), index_order="C")

    return read


def _affine(header: dict[str, Any], directions: Array, spatial: list[int]) -> Array | None:
    if directions[spatial].any():
        linear, unit = directions[spatial, :3].T, header.get("space units", ["mm"])[0]
    elif "spacings" in header:
        linear, unit = np.diag(header["spacings"][spatial]), header.get("units", ["mm"] * 5)[spatial[0]]
    else:
        return None
    space = header.get("space", "").lower()
    flips = [-1 if space.startswith(("right-a", "ras")) else 1, -1 if "anterior" in space or "as" in space else 1, 1]
    scale = np.array(flips) * _MILLIMETRES.get(unit.lower(), 1)
    return affine_from(scale[:, None] * linear, scale * header.get("space origin", np.zeros(3))[:3])


def _frame_time(header: dict[str, Any], axis: int, frames: int) -> float | None:
    unit = _MILLISECONDS.get(header["units"][axis].lower()) if "units" in header else None
    values = header.get(f"axis {axis} index values", "").split()
    if unit and len(values) == frames and header.get(f"axis {axis} index type", "numeric") == "numeric":
        return unit * (mean_step([float(value) for value in values]) or 0)
    return unit * float(header["spacings"][axis]) if unit and "spacings" in header else None


def write_nrrd(path: Path, volume: Volume) -> None:
    assert isinstance(volume.grid, AffineGrid)
    affine, step, data = volume.grid.affine, volume.frame_time_ms, volume.data
    header: dict[str, Any] = {
        "space": "left-posterior-superior",
        "space directions": affine[:3, :3].T,
        "space origin": affine[:3, 3],
        "kinds": ["domain"] * 3,
    }
    if volume.frames > 1 or path.name.lower().endswith(".seq.nrrd"):
        header |= {
            "space directions": np.vstack([affine[:3, :3].T, np.full(3, np.nan)]),
            "kinds": ["domain"] * 3 + ["list"],
            "labels": ["", "", "", "time" if step else "frame"],
            "units": ["", "", "", "s" if step else ""],
            "axis 3 index type": "numeric",
            "axis 3 index values": " ".join(f"{k * (step / 1000 if step else 1):.9g}" for k in range(volume.frames)),
            "DataNodeClassName": "vtkMRMLScalarVolumeNode",
        }
    else:
        data = data[0]
    if note := history.as_text(volume.history):
        header[_HISTORY] = note
    with files.replacing(path) as draft, draft.open("wb") as file:
        nrrd.write(file, data, header | {"encoding": "raw"}, index_order="C")
