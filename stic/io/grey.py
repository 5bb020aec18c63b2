"""From values of any real type, or colours, to grey levels."""

from collections.abc import Callable

import numpy as np

from planes.geometry import Array

_ALREADY_GREY = (32, 255)  # values whose highest lies in this range, and that start from 0, are kept
_SAMPLES = 1 << 20
_BULK = (1, 99)  # percentiles
_FENCE = 8  # times the bulk's reach from zero; a value further out is a fault or a padding code, not an echo


def to_grey(data: Array) -> Array:
    """uint8 as it is. Other types keep their values if these are already grey levels, and are else stretched."""
    if data.dtype == np.uint8:
        return data
    low, high = _range(data)
    is_grey = low == 0 and _ALREADY_GREY[0] <= high <= _ALREADY_GREY[1]
    scale = 1.0 if is_grey else 255 / ((high - low) or 1)
    working = np.float64 if data.dtype.itemsize > 4 else np.float32
    out = np.empty(data.shape, np.uint8)
    with np.errstate(over="ignore", invalid="ignore"):
        for target, part in zip(out, data, strict=True):
            target[...] = np.nan_to_num((part.astype(working) - low) * scale + 0.5).clip(0, 255)
    return out


def _range(data: Array) -> tuple[float, float]:
    """The lowest and highest value, and zero, less any that lie far outside all the rest."""
    sample = data.flat[:: data.size // _SAMPLES | 1].astype(float)
    sample = sample[np.isfinite(sample) & (sample != 0)]
    fence = _FENCE * float(np.abs(np.percentile(sample, _BULK, method="nearest")).max()) if sample.size else np.inf
    low, high = 0.0, 0.0
    for part in data:
        if not -fence <= part.min() <= part.max() <= fence or fence == np.inf:
            part = part[np.isfinite(part) & (np.abs(part.astype(float)) <= fence)]
        low, high = min(low, float(part.min(initial=0))), max(high, float(part.max(initial=0)))
    return low, high


def luminance(colour: Array) -> Array:
    """Grey levels of (..., 3 or 4) red, green and blue, in the same type."""
    grey = colour[..., :3] @ np.array([0.299, 0.587, 0.114], np.float32)
    return (np.rint(grey) if colour.dtype.kind in "ui" else grey).astype(colour.dtype)


def are_colours(count: int, read: Callable[[], Array]) -> bool:
    """Whether the unnamed components on the last axis are colours, not phases: ITK stores both as vectors.

    An ultrasound picture in colour is still mostly grey, whereas phases differ everywhere by their noise.
    """
    if count not in (3, 4):
        return False
    data = read()
    sample = data[tuple(slice(None, None, max(1, side // 64)) for side in data.shape[:-1])][..., :3].astype(float)
    lit = sample.max(-1) > sample.min()
    return not lit.any() or bool((np.ptp(sample[lit], axis=-1) == 0).mean() > 0.5)
