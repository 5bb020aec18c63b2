"""SIFT descriptors of a cine's frames."""

import cv2
import numpy as np

from planes.geometry import Array

LENGTH = 128


def sift_descriptors(frames: Array, mask: Array, size: int, contrast: float) -> Array:
    """uint8 (points, 128) from (row, column, frame) grey levels 0 to 1, at points inside `mask`.

    OpenCV starts by doubling its input, so frames shrunk to half their `size` begin at their own resolution.
    """
    detector = cv2.SIFT.create(0, 3, contrast, 10, 1.6, cv2.CV_8U)
    inside = cv2.resize(mask.astype(np.uint8), (size, size), interpolation=cv2.INTER_NEAREST)
    found: list[Array] = [np.empty((0, LENGTH), np.uint8)]
    for frame in np.ascontiguousarray(np.moveaxis(frames, -1, 0)):
        image = cv2.convertScaleAbs(cv2.resize(frame, (size, size), interpolation=cv2.INTER_AREA), alpha=255)
        points, descriptors = detector.detectAndCompute(image, inside)
        if points:
            found.append(descriptors)
    return np.concatenate(found)
