"""SIFT descriptors of a cine's frames."""

import cv2
import numpy as np

from planes.features.place import polar, radius_bytes
from planes.geometry import Array

_LENGTH = 128


def sift_descriptors(frames: Array, mask: Array, size: int, contrast: float, placed: bool = False) -> Array:
    """uint8 (points, 128) from (row, column, frame) grey levels 0 to 1, at points inside `mask`.

    OpenCV starts by doubling its input, so frames shrunk to half their `size` begin at their own resolution.
    If `placed`, seven more bytes give each point's distance from the centre, turn from the radius, and size.
    """
    detector = cv2.SIFT.create(0, 3, contrast, 10, 1.6, descriptorType=cv2.CV_8U)
    inside = cv2.resize(mask.astype(np.uint8), (size, size), interpolation=cv2.INTER_NEAREST)
    found: list[Array] = [np.empty((0, _LENGTH), np.uint8)]
    keys: list[tuple[float, ...]] = []
    for frame in np.ascontiguousarray(np.moveaxis(frames, -1, 0)) if mask.any() else ():
        image = cv2.convertScaleAbs(cv2.resize(frame, (size, size), interpolation=cv2.INTER_AREA), alpha=255)
        points, descriptors = detector.detectAndCompute(image, inside)
        if points:
            found.append(descriptors)
            keys += [(*point.pt, point.angle, point.size) for point in points]
    if not placed:
        return np.concatenate(found)
    table = np.reshape(keys, (-1, 4))
    radii, directions = polar(table[:, :2], size)
    turns = np.radians(table[:, 2]) - directions
    rest = np.column_stack(
        [128 + 127 * np.cos(turns), 128 + 127 * np.sin(turns), 100 * np.log(table[:, 3] / size * 60)]
    )
    return np.hstack([np.concatenate(found), radius_bytes(radii), rest.clip(0, 255).astype(np.uint8)])
