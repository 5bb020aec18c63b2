"""Where a point lies in a picture that is centred on the heart, as bytes to append to its descriptor.

A bag of words forgets positions. Distance and direction from the centre can be kept, whichever way the fetus lies.
"""

import numpy as np

from planes.geometry import Array

_RADIUS_WEIGHT = 750  # bytes from the centre to the picture's side; a SIFT descriptor is 512 long
RADIUS_BYTES = 4


def polar(points: Array, size: int) -> tuple[Array, Array]:
    """Of (column, row) pixels: their distances from the centre in half widths, and their directions."""
    x, y = (points.T - (size - 1) / 2) / (size / 2)
    return np.hypot(x, y), np.arctan2(y, x)


def radius_bytes(radii: Array) -> Array:
    """Each byte fills before the next starts, so that their Euclidean distance follows the radius's."""
    return np.clip(_RADIUS_WEIGHT * radii[:, None] - 255 * np.arange(RADIUS_BYTES), 0, 255).astype(np.uint8)
