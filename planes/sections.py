"""What a plane cuts through."""

from collections.abc import Callable

import numpy as np

from planes.geometry import Array, Plane
from planes.heart import CHAMBERS, Structure

# For (..., 3) points in millimetres, the chance of each `Structure` there: (..., structures).
Chances = Callable[[Array], Array]

_PIXELS = 72
# In square spans. The least vessel is 1.5 mm across at 25 weeks, and the least chamber 3.5 mm.
LEAST_AREAS = np.array([3e-3 if part in (*CHAMBERS, Structure.STOMACH) else 5e-4 for part in Structure])


def section(chances: Chances, plane: Plane) -> Array:
    """(pixels, structures) over the plane's picture."""
    assert plane.size_mm is not None
    return chances(plane.pixels(_PIXELS, plane.size_mm / _PIXELS).reshape(-1, 3))


def amounts(section: Array, plane: Plane, span: float) -> Array:
    """How much of each structure a section holds, as a multiple of the least that counts as shown."""
    assert plane.size_mm is not None
    pixel_area = (plane.size_mm / span) ** 2 / len(section)
    return np.bincount(section.argmax(1), minlength=len(Structure)) * pixel_area / LEAST_AREAS


def shown(amounts: Array) -> tuple[Structure, ...]:
    return tuple(part for part in Structure if part and amounts[part] >= 1)
