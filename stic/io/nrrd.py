"""NRRD: 3D, or 4D with time on any axis, as 3D Slicer's sequences are."""

import bz2
import gzip
from collections.abc import Callable, Mapping
from contextlib import ExitStack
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
from stic.io.grey import are_colours
from stic.io.image import MILLIMETRES, MILLISECONDS, image_scan, plus_frame_time
from stic.io.recognise import detached_data
from stic.io.scan import Scan, check_size, file_size, mapped, mean_step, view

_HISTORY = "PixelHistory"
_COLOURS = ("rgb-color", "rgba-color", "3-color", "4-color")
_VECTORS = ("vector", "covariant-vector", "3-vector", "4-vector")
_UNPACKERS: dict[str, Any] = {"gzip": gzip, "gz": gzip, "bzip2": bz2, "bz2": bz2}


def scan_nrrd(file: BinaryIO, path: Path, resources: ExitStack) -> Scan:
    header = dict(nrrd.read_header(iter(partial(file.readline, 1 << 20), b"")))
    sizes, dtype = [int(n) for n in header["sizes"]], _determine_datatype(header)
    start = file.tell()
    if {"data file", "datafile"} & header.keys():
        data_files = [data for data in detached_data(path) if data.is_file()]
        if not data_files:
            raise InputError("it is a header whose data file is missing. Put the two side by side.")
        file, start = resources.enter_context(data_files[0].open("rb")), 0
    stored = _reader(file, header, start, sizes[::-1], dtype)
    directions = np.nan_to_num(np.asarray(header.get("space directions", np.zeros((len(sizes), 3))), float))
    directions = np.pad(directions, ((0, 0), (0, 3)))[:, :3]
    plus_time = plus_frame_time(header.get, sizes[-1])
    axes = _axes(header, directions, plus_time is not None, stored)
    spatial = [axes.index(axis) for axis in "xyz" if axis in axes]
    frame_time = plus_time or (_frame_time(header, axes.index("t")) if "t" in axes else None)
    affine = _affine(header, directions, spatial)
    scan = image_scan("NRRD", axes[::-1], sizes[::-1], dtype.itemsize, stored, affine, frame_time)
    return replace(scan, history=history.parsed(header.get(_HISTORY, "")))


def _axes(header: dict[str, Any], directions: Array, is_plus: bool, stored: Callable[[], Array]) -> str:
    """The name of each, fastest first, as `image_scan` takes them."""
    sizes, count = header["sizes"], len(directions)
    kinds = [str(kind).lower() for kind in header.get("kinds", ["domain"] * count)]
    spatial = [axis for axis in range(count) if directions[axis].any()]
    spatial = spatial or [axis for axis, kind in enumerate(kinds) if kind in ("domain", "space")]
    spatial = [axis for axis in spatial if not (is_plus and axis == count - 1)][:3]
    others = [axis for axis in range(count) if axis not in spatial]

    def is_colour(axis: int) -> bool:
        if kinds[axis] in _COLOURS or len(others) > 1:
            return kinds[axis] in _COLOURS or axis == 0
        if kinds[axis] not in _VECTORS:
            return False
        check_size(int(sizes[axis]), [int(sizes[other]) for other in spatial])
        return are_colours(sizes[axis], lambda: np.moveaxis(stored(), count - 1 - axis, -1))

    names = dict(zip(spatial, "xyz", strict=False)) | {axis: "c" if is_colour(axis) else "t" for axis in others}
    return "".join(names[axis] for axis in range(count))


def _reader(file: BinaryIO, header: dict[str, Any], start: int, shape: list[int], dtype: Any) -> Callable[[], Array]:
    """pynrrd would hold a volume in memory twice, and inflate past what the header says; so read it here."""
    encoding, length = header["encoding"], prod(shape) * dtype.itemsize
    check_size(1, [min(shape)], length // max(1, min(shape)))
    skips = {key.replace(" ", ""): header[key] for key in header}
    file.seek(start)
    for _ in range(min(skips.get("lineskip", 0), file_size(file))):
        file.readline(1 << 20)
    start, skipped = file.tell(), skips.get("byteskip", 0)
    if encoding == "raw":
        data = view(mapped(file), file_size(file) - length if skipped == -1 else start + skipped, shape, dtype)
        return lambda: data
    if encoding not in ("bzip2", "bz2"):  # which packs far tighter than deflate
        compressed.check_inflates_to(file_size(file), length + skipped)

    def read() -> Array:
        file.seek(start)
        if encoding not in _UNPACKERS:
            as_text = {key: header[key] for key in header if key.replace(" ", "") not in ("datafile", "lineskip")}
            return nrrd.read_data(as_text, file, index_order="C")
        stream = _UNPACKERS[encoding].open(file)
        compressed.read_array(stream, [min(max(skipped, 0), length)], np.dtype("u1"), to_the_end=False)
        return compressed.read_array(stream, shape, dtype)

    return read


def _affine(header: dict[str, Any], directions: Array, spatial: list[int]) -> Array | None:
    if directions[spatial].any():
        linear, unit = directions[spatial].T, header.get("space units", ["mm"])[0]
    elif "spacings" in header:
        linear, unit = (
            np.eye(3, len(spatial)) * header["spacings"][spatial],
            header.get("units", ["mm"] * 5)[spatial[0]],
        )
    else:
        return None
    unit = unit.lower().strip("?") or "mm"  # teem writes ??? for none
    if unit not in MILLIMETRES:
        return None
    space = header.get("space", "").lower()
    flips = [-1 if space.startswith(("right-a", "ras")) else 1, -1 if "anterior" in space or "as" in space else 1, 1]
    scale = np.array(flips) * MILLIMETRES[unit]
    linear, origin = np.pad(linear, ((0, 0), (0, 3 - len(spatial)))), np.append(header.get("space origin", []), [0] * 3)
    return affine_from(scale[:, None] * linear, scale * origin[:3])


def _frame_time(header: dict[str, Any], axis: int) -> float | None:
    frames = header["sizes"][axis]
    unit = MILLISECONDS.get(header["units"][axis].lower()) if "units" in header else None
    values = header.get(f"axis {axis} index values", "").split()
    if unit and len(values) == frames and header.get(f"axis {axis} index type", "numeric") == "numeric":
        return unit * (mean_step([float(value) for value in values]) or 0)
    return unit * float(header["spacings"][axis]) if unit and "spacings" in header else None


def write_nrrd(path: Path, volume: Volume, fields: Mapping[str, str] | None = None) -> None:
    """`fields` are added to the header, or replace its own."""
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
        nrrd.write(file, data, {**header, "encoding": "raw", **(fields or {})}, compression_level=1, index_order="C")
