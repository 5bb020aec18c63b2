"""NIfTI-1, NIfTI-2 and Analyze, in one file or a pair, plain or gzipped. The frame is the one that ITK reads."""

import gzip
from contextlib import ExitStack
from dataclasses import replace
from io import BytesIO
from math import prod
from pathlib import Path
from typing import Any, BinaryIO

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from planes.geometry import Array
from planes.grids import AffineGrid
from planes.volume import Volume
from stic import files
from stic.errors import InputError
from stic.io import compressed, history
from stic.io.grey import are_colours
from stic.io.image import MILLIMETRES, MILLISECONDS, check_real, image_scan
from stic.io.recognise import GZIP, paired_image
from stic.io.scan import RAS_TO_LPS, Earlier, Scan, check_size, file_size, mapped, view

_SCANNER = 1  # the code of a matrix that leads to the scanner's frame, and not to an atlas's or another scan's
_LONGEST_HEADER = 540


def scan_nifti(file: BinaryIO, path: Path, resources: ExitStack) -> Scan:
    head = _opened(file).read(_LONGEST_HEADER)
    is_analyze = head[4:7] not in (b"n+2", b"ni2") and head[344:347] not in (b"n+1", b"ni1")
    kind: Any = nibabel.Nifti2Header if head[4:7] in (b"n+2", b"ni2") else nibabel.Nifti1Header
    kind = nibabel.Spm99AnalyzeHeader if is_analyze else kind
    header = kind.from_fileobj(BytesIO(head[: kind.sizeof_hdr]), check=False)
    if is_analyze or header["magic"].item().startswith(b"ni"):
        if not paired_image(path).is_file():
            raise InputError("it is a header whose .img file is missing. Put the two side by side.")
        file = resources.enter_context(paired_image(path).open("rb"))
    shape, dtype, start = header.get_data_shape()[::-1], header.get_data_dtype(), header.get_data_offset()
    is_zipped = _opened(file) is not file
    if is_zipped:
        compressed.check_inflates_to(file_size(file), start + prod(shape) * dtype.itemsize)
    in_place = None if is_zipped else view(mapped(file), start, shape, dtype)
    slope, intercept = header.get_slope_inter()
    is_scaled = slope is not None and (slope, intercept or 0) != (1, 0) and not dtype.names

    def stored() -> Array:
        data = in_place
        if data is None:
            stream = _opened(file)
            stream.seek(start)
            data = compressed.read_array(stream, shape, dtype)
        return data * np.float32(slope) + np.float32(intercept or 0) if is_scaled else data

    scan = scan_header(header, shape, np.result_type(dtype, "f4") if is_scaled else dtype, stored)
    return scan if is_analyze else replace(scan, earlier=Earlier(_in_mm(header, _best_affine(header))))


def _opened(file: BinaryIO) -> Any:
    file.seek(0)
    is_zipped = file.read(len(GZIP)) == GZIP
    file.seek(0)
    return gzip.open(file) if is_zipped else file  # noqa: SIM115


def scan_header(header: Any, shape: tuple[int, ...], dtype: Any, stored: Any, ras: Array | None = None) -> Scan:
    """`stored` gives the array of this `shape`, x last. `ras` stands in for the header's geometry."""
    is_nifti = isinstance(header, nibabel.Nifti1Header)
    if len(shape) < 2 or prod(shape[:-5]) > 1:
        raise InputError("it is not a grey picture, volume or sequence. Save it with one value a voxel.")
    # The fifth axis holds a voxel's components, which is also where ITK puts a sequence's phases.
    components, frames, *space = padded = ((1,) * 5 + shape)[-5:]
    axes = "ctzyx"
    if dtype.names:
        axes, padded = "tzyxc", (frames * components, *space, len(dtype.names))
    else:
        check_real(dtype)

    def read() -> Array:
        return (structured_to_unstructured(stored()) if dtype.names else stored()).reshape(padded)

    itemsize = 1 if dtype.names else dtype.itemsize
    affine = _in_mm(header, _itk_affine(header) if ras is None else RAS_TO_LPS @ ras)
    step = float(str(header["pixdim"][4]))  # the decimal that its 32 bits stand for
    unit = MILLISECONDS.get(header.get_xyzt_units()[1], 0) if is_nifti else 0
    frame_time = None if step == 1 or step * unit == MILLISECONDS["s"] else step * unit  # both stand for unknown
    if axes == "ctzyx" and frames == 1:
        check_size(components, space, itemsize)
        axes = axes if are_colours(components, lambda: np.moveaxis(read(), 0, -1)) else "tczyx"
    scan = image_scan("NIfTI" if is_nifti else "Analyze", axes, padded, itemsize, read, affine, frame_time)
    return replace(scan, history=history.parsed(header["descrip"].item().decode("latin-1"))) if is_nifti else scan


def _in_mm(header: Any, affine: Array) -> Array:
    unit = header.get_xyzt_units()[0] if isinstance(header, nibabel.Nifti1Header) else "mm"
    return np.diag([*[MILLIMETRES.get(unit, 1)] * 3, 1]) @ affine


def _steps(header: Any) -> Array:
    return np.diag([*np.abs(header["pixdim"][1:4]), 1])


def _best_affine(header: Any) -> Array:
    """To LPS, as nibabel chooses between the two matrices, and as releases up to 0.2.0 did."""
    return RAS_TO_LPS @ (header.get_best_affine() if header["sform_code"] or header["qform_code"] else _steps(header))


def _itk_affine(header: Any) -> Array:
    """To LPS. ITK, and so 3D Slicer, takes the qform unless the sform is the scanner's and has square axes."""
    if not isinstance(header, nibabel.Nifti1Header) or not (header["sform_code"] or header["qform_code"]):
        return _steps(header)
    if header["sform_code"] and header["qform_code"]:
        sform, qform = header.get_sform(), header.get_qform()
        is_same = np.allclose(sform, qform, atol=1e-3)  # then the sform is the more precise
        return RAS_TO_LPS @ (sform if is_same or (header["sform_code"] == _SCANNER and _is_square(sform)) else qform)
    return _best_affine(header)


def _is_square(affine: Array) -> bool:
    products = affine[:3, :3].T @ affine[:3, :3]
    return bool(np.allclose(products, np.diag(products.diagonal()), atol=1e-4 * products.max()))


def write_nifti(path: Path, volume: Volume) -> None:
    assert isinstance(volume.grid, AffineGrid)
    affine = RAS_TO_LPS @ volume.grid.affine
    image: Any = nibabel.Nifti1Image(volume.data.T if volume.frames > 1 else volume.data[0].T, affine)
    image.set_qform(affine, _SCANNER if _is_square(affine) else 0)  # a qform cannot hold skewed axes
    image.set_sform(affine, _SCANNER)
    image.header.set_xyzt_units("mm", "msec" if volume.frame_time_ms else "unknown")
    image.header["pixdim"][4] = volume.frame_time_ms or 1
    image.header["descrip"] = history.as_text(volume.history)
    with files.replacing(path) as draft:
        image.to_filename(draft)
