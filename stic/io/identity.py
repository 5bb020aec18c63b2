"""Knowing a scan again, whatever file it is in."""

import hashlib

import numpy as np

from planes.volume import Volume


def voxel_hash(volume: Volume) -> str:
    """The same for one scan in any lossless format and axis order: a hash of its first phase's histogram."""
    counts = sum(np.bincount(picture.ravel(), minlength=256) for picture in volume.data[volume.first_shown])
    return hashlib.sha256(np.asarray(counts, "<i8").tobytes()).hexdigest()[:24]
