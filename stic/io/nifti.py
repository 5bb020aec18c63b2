"""NIfTI-1 and NIfTI-2, 3D or 4D, plain or gzipped. Its RAS frame becomes LPS."""

import gzip
from io import BytesIO
from math import prod
from pathlib import Path
from typing import Any, BinaryIO

import nibabel
import numpy as np

from planes.geometry import Array
from planes.grids import AffineGrid
from planes.volume import Volume
from stic import files
from stic.errors import InputError
from stic.io import compressed, history
from stic.io.scan import Scan, believable_grid, check_size, mapped, to_grey, view

_RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])


def scan_nifti(file: BinaryIO, zipped: bool) -> Scan:
    stream: Any = gzip.open(file) if zipped else file  # noqa: SIM115
    head = stream.read(540)
    kind = nibabel.Nifti2Header if head[4:7] == b"n+2" else nibabel.Nifti1Header
    header: Any = kind.from_fileobj(BytesIO(head[: kind.sizeof_hdr]), check=False)
    shape, dtype, start = header.get_data_shape(), header.get_data_dtype(), header.get_data_offset()
    if len(shape) < 3 or prod(shape[4:]) > 1 or dtype.kind not in "uif":
        raise InputError("it is not a grey 3D or 4D volume. Save it with one value a voxel.")
    size, frames = shape[:3], prod(shape[3:4])
    check_size(frames, size, dtype.itemsize)
    stored = (frames, *size[::-1])
    if zipped:
        compressed.check_inflates_to(file, start + prod(stored) * dtype.itemsize)
    in_place = None if zipped else view(mapped(file), start, stored, dtype)

    def read() -> Array:
        stream.seek(start)
        return to_grey(compressed.read_array(stream, stored, dtype) if in_place is None else in_place)

    length, time = header.get_xyzt_units()
    axes = _RAS_TO_LPS @ np.diag([*np.abs(header["pixdim"][1:4]), 1])
    if header["sform_code"] or header["qform_code"]:
        axes = _RAS_TO_LPS @ header.get_best_affine()
    axes[:3] *= {"meter": 1000, "micron": 0.001}.get(length, 1)
    step = float(header["pixdim"][4]) * {"sec": 1000, "msec": 1, "usec": 0.001}.get(time, 0)
    past = history.parsed(header["descrip"].item().decode("latin-1"))
    return Scan("NIfTI", frames, size, read, believable_grid(size, axes), frame_time_ms=step, axes=axes, history=past)


def write_nifti(path: Path, volume: Volume) -> None:
    assert isinstance(volume.grid, AffineGrid)
    affine = _RAS_TO_LPS @ volume.grid.affine
    image: Any = nibabel.Nifti1Image(volume.data.T if volume.frames > 1 else volume.data[0].T, affine)
    image.set_qform(affine, 1)
    image.header.set_xyzt_units("mm", "msec" if volume.frame_time_ms else "unknown")
    image.header["pixdim"][4] = volume.frame_time_ms or 1
    image.header["descrip"] = history.as_text(volume.history)
    with files.replacing(path) as draft:
        image.to_filename(draft)
