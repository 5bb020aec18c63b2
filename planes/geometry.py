"""Planes in millimetres, and the answer given when there is none."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]

NO_TAPS = ((0, 0, 0),)  # the offsets of a value that is sampled at its own point alone
_SHORTEST_DIRECTION = 1e-9


def unit(vector: ArrayLike) -> Array:
    """The vector, or each vector along the last axis, at length one."""
    vectors = np.asarray(vector, dtype=float)
    length = np.sqrt(np.vecdot(vectors, vectors))
    if not all(_SHORTEST_DIRECTION < one < np.inf for one in length.flat):
        raise ValueError("a direction must be finite and not zero")
    return vectors / length[..., None]


def _cross(a: Array, b: Array) -> Array:
    """`np.cross` is slow for one pair, and a cohort has tens of thousands of planes."""
    (ax, ay, az), (bx, by, bz) = a.tolist(), b.tolist()
    return np.array([ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx])


def rotation(vector: ArrayLike) -> Array:
    """The 3 x 3 matrix that turns about `vector` by its length, in radians."""
    x, y, z = np.asarray(vector, dtype=float)
    angle = np.sqrt(x * x + y * y + z * z)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + np.sinc(angle / np.pi) * cross + np.sinc(angle / 2 / np.pi) ** 2 / 2 * cross @ cross


def random_rotation(rng: np.random.Generator) -> Array:
    """A rotation drawn evenly from all rotations."""
    quaternion = unit(rng.normal(size=4))
    return rotation(unit(quaternion[1:]) * 2 * np.arccos(quaternion[0]))


def affine_from(linear: ArrayLike, shift: ArrayLike = (0, 0, 0)) -> Array:
    """The 4 x 4 matrix of ``point -> linear @ point + shift``."""
    affine = np.eye(4)
    affine[:3, :3] = linear
    affine[:3, 3] = shift
    return affine


def transform(affine: Array, points: ArrayLike) -> Array:
    """Apply a 4 x 4 matrix to (..., 3) points."""
    return np.asarray(points) @ affine[:3, :3].T + affine[:3, 3]


@dataclass(frozen=True, eq=False, init=False)
class Plane:
    """An oriented plane. In its picture, columns run along `x_axis` and rows down `y_axis`.

    `normal` and `x_axis` are normalised and `x_axis` is projected into the plane; without one, the
    coordinate axis nearest the plane is taken. `size_mm` is the width of the picture that shows the view.
    `shows` names the structures seen in it. A `mirrored` picture is seen from its other side, to lay it out as usual.
    """

    center_mm: Array
    normal: Array
    x_axis: Array
    view: str
    confidence: float | None
    size_mm: float | None
    shows: tuple[str, ...]
    mirrored: bool

    def __init__(
        self,
        center_mm: ArrayLike,
        normal: ArrayLike,
        x_axis: ArrayLike | None = None,
        view: str = "",
        confidence: float | None = None,
        size_mm: float | None = None,
        shows: tuple[str, ...] = (),
        mirrored: bool = False,
    ) -> None:
        center, up = np.array(center_mm, dtype=float), unit(normal)
        if center.shape != (3,) or up.shape != (3,) or not np.isfinite(center).all():
            raise ValueError("a plane needs a centre and a normal of three finite numbers each")
        along = np.eye(3)[np.abs(up).argmin()] if x_axis is None else unit(x_axis)
        self.__dict__.update(
            center_mm=center,
            normal=up,
            x_axis=unit(along - (along @ up) * up),
            view=view,
            confidence=confidence,
            size_mm=size_mm,
            shows=shows,
            mirrored=mirrored,
        )

    @property
    def y_axis(self) -> Array:
        return _cross(self.normal, self.x_axis)

    @property
    def frame(self) -> Array:
        """4 x 4, plane coordinates (x, y, height) to millimetres."""
        return affine_from(np.column_stack([self.x_axis, self.y_axis, self.normal]), self.center_mm)

    def height(self, points: ArrayLike) -> Array:
        """Signed distance of (..., 3) points from the plane."""
        return (np.asarray(points) - self.center_mm) @ self.normal

    def project(self, point: ArrayLike) -> Array:
        """The point of the plane nearest to `point`."""
        return np.asarray(point) - self.height(point) * self.normal

    def moved(self, affine: Array) -> Plane:
        """The plane through the same anatomy after any invertible map, mirrors included."""
        linear = affine[:3, :3]
        x_axis, y_axis = linear @ self.x_axis, linear @ self.y_axis
        normal = _cross(x_axis, y_axis)
        size = self.size_mm and self.size_mm * float(np.sqrt(np.linalg.norm(normal)))
        center = transform(affine, self.center_mm)
        return replace(self, center_mm=center, normal=normal, x_axis=x_axis, size_mm=size)

    def pixels(self, size: int, pixel_mm: float) -> Array:
        """Positions of the pixel centres of a square picture about the centre: (row, column, 3)."""
        steps = (np.arange(size) - (size - 1) / 2) * pixel_mm
        return self.center_mm + steps[:, None, None] * self.y_axis + steps[None, :, None] * self.x_axis

    def disc(self, radius_mm: float) -> Array:
        """(n, 3) points spread evenly over a disc about the centre."""
        points = self.pixels(16, radius_mm / 8).reshape(-1, 3)
        return points[np.linalg.norm(points - self.center_mm, axis=1) <= radius_mm]


@dataclass(frozen=True)
class NotFound:
    """The falsy answer for a view that the volume does not show."""

    view: str
    reason: str
    confidence: float = 0.0

    def __bool__(self) -> bool:
        return False

    def __str__(self) -> str:
        return f"{self.view} not found: {self.reason}"


type Finding = Plane | NotFound
