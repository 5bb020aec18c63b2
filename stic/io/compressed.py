"""Reading a known number of bytes from a compressed stream, and no more."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from planes.geometry import Array
from stic.io.scan import truncated

_DEFLATE_RATIO = 1032  # the best that the format allows


def check_inflates_to(packed: int, size: int) -> None:
    if size > _DEFLATE_RATIO * packed:
        raise truncated()


def read_array(stream: Any, shape: Sequence[int], dtype: np.dtype[Any], to_the_end: bool = True) -> Array:
    out = np.empty(prod(shape) * dtype.itemsize, np.uint8)
    for start in range(0, len(out), 1 << 24):
        part = out[start : start + (1 << 24)]
        if stream.readinto(part) < len(part):
            raise truncated()
    if to_the_end:
        stream.read(1)  # reaching the end checks the checksum
    return out.view(dtype).reshape(shape)
