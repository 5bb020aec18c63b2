"""Ellipses in a picture's pixels, as `cv2.ellipse` draws them."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from planes.geometry import Array

_RIM_POINTS = 72


def _angle_of(direction: Array) -> float:
    return float(np.degrees(np.arctan2(direction[1], direction[0])) % 180)


@dataclass(frozen=True)
class Ellipse:
    """The first semi-axis lies `angle_deg` from the x axis, turning towards y."""

    center: tuple[float, float]
    semi_axes: tuple[float, float]
    angle_deg: float

    @classmethod
    def of_region(cls, inside: Array) -> Self:
        """With the area, the centre and the shape of the pixels that are true. Its longer axis comes first."""
        points = np.argwhere(inside)[:, ::-1]
        (narrow, wide), directions = np.linalg.eigh(np.cov(points.T, bias=True) + np.eye(2) / 12)
        radius, stretch = np.sqrt(len(points) / np.pi), (wide / narrow) ** 0.25
        x, y = points.mean(0).tolist()
        return cls((x, y), (float(radius * stretch), float(radius / stretch)), _angle_of(directions[:, 1]))

    def moved(self, scale: float, offset: Array) -> Self:
        (x, y), (a, b) = (scale * np.array(self.center) + offset).tolist(), self.semi_axes
        return type(self)((x, y), (scale * a, scale * b), self.angle_deg)

    def stretched(self, x: float, y: float) -> Self:
        """In the same picture, resized by these factors."""
        along, across = self.semi_axes[0] * self._direction, self.semi_axes[1] * 1j * self._direction
        directions, (a, b), _ = np.linalg.svd([[x * along.real, x * across.real], [y * along.imag, y * across.imag]])
        center = (self.center[0] + 0.5) * x - 0.5, (self.center[1] + 0.5) * y - 0.5
        return type(self)(center, (float(a), float(b)), _angle_of(directions[:, 0]))

    @property
    def radius(self) -> float:
        """Of the circle with its area."""
        return float(np.sqrt(np.prod(self.semi_axes)))

    @property
    def area(self) -> float:
        return np.pi * self.radius**2

    @property
    def circumference(self) -> float:
        """Ramanujan's approximation."""
        a, b = self.semi_axes
        return float(np.pi * (3 * (a + b) - np.sqrt((3 * a + b) * (a + 3 * b))))

    def rim(self) -> Array:
        """(n, 2) points round it."""
        turns = np.linspace(0, 2 * np.pi, _RIM_POINTS, endpoint=False)
        points = (self.semi_axes[0] * np.cos(turns) + 1j * self.semi_axes[1] * np.sin(turns)) * self._direction
        return np.column_stack([points.real, points.imag]) + self.center

    @property
    def _direction(self) -> complex:
        return complex(np.exp(1j * np.radians(self.angle_deg)))


class Outlines(NamedTuple):
    """Of a four-chamber picture."""

    heart: Ellipse
    chest: Ellipse
