"""TIFF files whose description names their axes: ImageJ's hyperstacks, and OME-TIFF."""

import logging
from contextlib import ExitStack
from typing import BinaryIO

import numpy as np
from tifffile import TiffFile

from planes.geometry import affine_from
from stic.io import compressed
from stic.io.image import MILLIMETRES, MILLISECONDS, check_real, image_scan
from stic.io.scan import Scan, file_size, truncated

logging.getLogger("tifffile").disabled = True  # it quotes the description


def scan_hyperstack(file: BinaryIO, resources: ExitStack) -> Scan | None:
    """None for any other TIFF."""
    file.seek(0)
    tiff = resources.enter_context(TiffFile(file, name="scan.tif", _multifile=False))
    if not (tiff.is_imagej or tiff.is_ome):
        return None
    series, said = tiff.series[0], tiff.imagej_metadata or {}
    check_real(series.dtype)
    compressed.check_inflates_to(file_size(file), series.nbytes)
    if said.get("images", 1) > series.size // tiff.pages.first.size:
        raise truncated()
    axes = series.axes.lower().replace("s", "c").replace("i", "t")
    if "t" not in axes and tiff.is_imagej and "spacing" not in said:
        axes = axes.replace("z", "t")  # ImageJ calls the pictures of any plain stack slices
    units = [MILLIMETRES.get(str(said.get(f"{axis}unit", said.get("unit"))).lower(), 0) for axis in "xyz"]
    affine = None
    if units[0]:
        across, down = (1 / per_unit for per_unit in tiff.pages.first.resolution)
        affine = affine_from(np.diag(np.multiply(units, [across, down, said.get("spacing", 0)])))
    frame_time = said.get("finterval", 0) * MILLISECONDS.get(said.get("tunit", "s"), 0)
    name = "ImageJ TIFF" if tiff.is_imagej else "OME-TIFF"
    return image_scan(name, axes, series.shape, series.dtype.itemsize, series.asarray, affine, frame_time)
