"""How far a found plane is from a labelled one."""

import numpy as np

from planes.geometry import Array, Plane

NEARNESS_RADIUS_MM = 20.0
RIGHT_DEG, RIGHT_MM = 10.0, 2.0  # a plane within both of its label is right


def angle_deg(label: Plane, found: Plane) -> float:
    """The angle between the planes, whichever way their normals point."""
    return float(np.degrees(np.arccos(min(1.0, abs(float(label.normal @ found.normal))))))


def distance_mm(label: Plane, found: Plane) -> float:
    """From the labelled centre to the plane found."""
    return float(abs(found.height(label.center_mm)))


def turn_deg(label: Plane, found: Plane) -> float:
    """How far one picture is turned against the other. Seeing it from its other side is no turn."""
    return float(abs(np.degrees(np.arctan2(found.y_axis @ label.x_axis, found.y_axis @ label.y_axis))))


def is_right(label: Plane, found: Plane) -> bool:
    return angle_deg(label, found) <= RIGHT_DEG and distance_mm(label, found) <= RIGHT_MM


def gaps_mm(label: Plane, centers: Array, normals: Array) -> Array:
    """Root mean square distance to each of many planes, over a disc of 20 mm about the labelled centre."""
    return gap_mm(np.einsum("...i,...i", label.center_mm - centers, normals), normals @ label.normal)


def gap_mm(height_mm: Array, cosine: Array) -> Array:
    """The same, from the labelled centre's height above a plane and the cosine between their normals."""
    return np.sqrt(height_mm**2 + np.maximum(0, 1 - cosine**2) * NEARNESS_RADIUS_MM**2 / 4)


def precision_recall_f1(retrieved: Array, relevant: Array) -> tuple[float, float, float]:
    """Retrieval scores for two arrays of candidate indices; retrieving nothing scores zero."""
    hits = len(np.intersect1d(retrieved, relevant))
    if not hits:
        return 0.0, 0.0, 0.0
    return hits / len(retrieved), hits / len(relevant), 2 * hits / (len(retrieved) + len(relevant))
