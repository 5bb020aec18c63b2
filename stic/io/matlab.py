"""MATLAB files up to version 7, holding one array of (row, column, slice, phase). They have no spacing."""

from typing import BinaryIO

import numpy as np
from scipy.io import loadmat, whosmat

from planes.geometry import Array
from stic.errors import InputError
from stic.io.image import check_real, image_scan
from stic.io.scan import NotAScan, Scan

_NUMBERS = {"double": "f8", "single": "f4", "logical": "u1"}
_NUMBERS |= {f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
_SMALLEST_PICTURE = 5  # pixels a side; a smaller array is a spacing, a matrix or the like
_COLOURS = 3


def scan_matlab(file: BinaryIO) -> Scan:
    """Variables' names stay out of messages, since they may be a patient's."""
    arrays = [(name, shape, kind) for name, shape, kind in whosmat(file) if kind in _NUMBERS]
    pictures = [array for array in arrays if min(array[1][:2]) >= _SMALLEST_PICTURE]
    pictures = [array for array in pictures if len(array[1]) > 2] or pictures
    if not pictures:
        raise NotAScan("this MATLAB file holds no picture outside a struct or cell. Save the array itself.")
    if len(pictures) > 1 or len(pictures[0][1]) > 4:
        raise InputError("this MATLAB file holds several volumes. Save one alone: save('heart.mat', 'volume').")
    ((name, shape, kind),) = pictures

    def stored() -> Array:
        file.seek(0)
        data = loadmat(file, variable_names=[name])[name]
        check_real(data.dtype)
        return data

    axes = "yxct" if shape[2:3] == (_COLOURS,) else "yxzt"
    return image_scan("MATLAB", axes[: len(shape)], shape, np.dtype(_NUMBERS[kind]).itemsize, stored)
