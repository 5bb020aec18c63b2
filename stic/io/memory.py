"""Scans that are no files: arrays, and SimpleITK's and nibabel's images."""

from typing import Any

import numpy as np

from stic.errors import InputError
from stic.io.image import check_real, image_scan
from stic.io.scan import Scan

_VOLUME_AXES = {3: "zyx", 4: "tzyx"}
_CLIP_AXES = {2: "yx", 3: "tyx"}


def scan_object(source: Any, as_clip: bool) -> Scan:
    """Each kind is told by its methods, so that neither library is imported for the other's sake."""
    if hasattr(source, "GetDirection"):
        from stic.io.itk import scan_image

        return scan_image(source)
    if hasattr(source, "dataobj"):
        return _scan_nibabel(source)
    data = np.asarray(source)
    check_real(data.dtype)
    has_colours = as_clip and data.ndim > 2 and data.shape[-1] in (3, 4)
    axes = (_CLIP_AXES if as_clip else _VOLUME_AXES).get(data.ndim - has_colours)
    if axes is None:
        wanted = "(row, column) or (time, row, column)" if as_clip else "(z, y, x) or (time, z, y, x)"
        raise InputError(f"its shape is {data.shape}. Give {wanted}.")
    return image_scan("array", axes + "c" * has_colours, data.shape, data.itemsize, lambda: data)


def _scan_nibabel(image: Any) -> Scan:
    """As its file would be read, unless the image has been given another affine since."""
    import nibabel

    from stic.io.nifti import scan_header

    header = image.header if isinstance(image.header, nibabel.AnalyzeHeader) else nibabel.AnalyzeHeader()
    is_the_headers = image.affine is None or (
        header is image.header and np.allclose(header.get_best_affine(), image.affine)
    )
    ras = None if is_the_headers else image.affine
    return scan_header(header, image.shape[::-1], image.dataobj.dtype, lambda: np.asanyarray(image.dataobj).T, ras)
