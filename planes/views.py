"""The table of standard views. Everything that names, places, scores or pictures a view reads it from here."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from planes.geometry import Array, Finding, NotFound, Plane, transform, unit
from planes.heart import CRUX, Landmark, Layout, Structure, span_of


class Vector(NamedTuple):
    """A point or a direction, in the heart's frame or the body's."""

    frame: Literal["heart", "body"]
    coordinates: tuple[float, float, float]

    def matrix(self, layout: Layout) -> Array:
        return layout.heart_frame if self.frame == "heart" else layout.body_frame

    def point(self, layout: Layout) -> Array:
        return transform(self.matrix(layout), self.coordinates)

    def direction(self, layout: Layout) -> Array:
        return unit(self.matrix(layout)[:3, :3] @ self.coordinates)


TO_APEX, TO_LEFT_VENTRICLE = Vector("heart", (0, -1, 0)), Vector("heart", (-1, 0, 0))
TO_LEFT, TO_FRONT, TO_HEAD = Vector("body", (1, 0, 0)), Vector("body", (0, -1, 0)), Vector("body", (0, 0, 1))
HEART_CENTER, HEART_CRUX, CHEST_CENTER = Vector("heart", (0, 0, 0)), Vector("heart", CRUX), Vector("body", (0, 0, 0))


@dataclass(frozen=True)
class Picture:
    """How a view is shown: which ways are up and left, and what it is centred over.

    `width` is in the unit of the centre's frame: spans of the heart, or widths of the chest.
    """

    up: Vector
    left: Vector
    center: Vector
    width: float


@dataclass(frozen=True)
class View:
    """Its plane is the one nearest the landmarks that it goes `through`.

    One or two landmarks leave the plane free to turn; it is then as nearly `square_to` a direction as they allow.
    """

    name: str
    other_names: tuple[str, ...]
    through: tuple[Landmark, ...]
    shows: tuple[Structure, ...]
    picture: Picture
    square_to: Vector | None = None

    def plane(self, layout: Layout) -> Finding:
        for landmark in self.through:
            if landmark not in layout.landmarks:
                return NotFound(self.name, f"there is no {landmark.replace('_', ' ')}")
        points = np.array([layout.landmarks[landmark] for landmark in self.through])
        middle = points.mean(0)
        widest_first = np.linalg.svd(points - middle)[2]
        normal = widest_first[2]
        if self.square_to:
            free = widest_first[min(len(points), 3) - 1 :]
            normal = unit(self.square_to.direction(layout) @ free.T @ free)

        rightwards = np.cross(normal, self.picture.up.direction(layout))
        if rightwards @ self.picture.left.direction(layout) > 0:  # so it is seen from its other side
            normal, rightwards = -normal, -rightwards
        center = Plane(middle, normal).project(self.picture.center.point(layout))
        width = self.picture.width * span_of(self.picture.center.matrix(layout))
        return Plane(center, normal, rightwards, self.name, size_mm=width)


# A sweep is aimed at this view, and the heart frame is that of its picture.
FOUR_CHAMBER = View(
    "A4C",
    other_names=("4CH", "4CV", "4C", "four-chamber", "apical four-chamber"),
    through=(Landmark.APEX, Landmark.MITRAL_VALVE, Landmark.TRICUSPID_VALVE),
    shows=(Structure.LEFT_VENTRICLE, Structure.RIGHT_VENTRICLE, Structure.LEFT_ATRIUM, Structure.RIGHT_ATRIUM),
    picture=Picture(up=TO_APEX, left=TO_LEFT_VENTRICLE, center=HEART_CENTER, width=1.0),
)
VIEWS = (
    FOUR_CHAMBER,
    View(
        "TVV",
        other_names=("3VV", "3V", "three-vessel"),
        through=(Landmark.PULMONARY_TRUNK, Landmark.ASCENDING_AORTA, Landmark.SUPERIOR_CAVA, Landmark.ISTHMUS),
        shows=(Structure.PULMONARY_TRUNK, Structure.AORTA, Structure.SUPERIOR_CAVA),
        picture=Picture(up=TO_FRONT, left=TO_LEFT, center=HEART_CRUX, width=0.9),
    ),
    View(
        "TAS",
        other_names=("abdomen", "abdominal", "upper abdomen", "transverse abdominal", "stomach", "situs"),
        through=(Landmark.STOMACH, Landmark.PORTAL_SINUS),
        square_to=TO_HEAD,
        shows=(Structure.STOMACH, Structure.PORTAL_SINUS, Structure.SPINE, Structure.DESCENDING_AORTA),
        picture=Picture(up=TO_FRONT, left=TO_LEFT, center=CHEST_CENTER, width=1.2),
    ),
)
VIEW_NAMES = tuple(view.name for view in VIEWS)

_DIGITS = {"THREE": "3", "FOUR": "4", "FIVE": "5"}


def _letters(name: str) -> str:
    """What is left of a name without its case, punctuation, plurals and a closing "view"; numbers become digits."""
    letters = re.sub(r"[\W_]+", "", name.upper())
    letters = re.sub("|".join(_DIGITS), lambda word: _DIGITS[word[0]], letters)
    letters = re.sub(r"(CHAMBER|VESSEL)S", r"\1", letters)
    return re.sub(r"(?<=.)(VIEW|PLANE|SECTION)$", "", letters)


_SPELLINGS = {_letters(name): view.name for view in VIEWS for name in (view.name, *view.other_names)}


def view_name(text: str, own_names: Iterable[str] = ()) -> str:
    """The one spelling of a name: a standard view's, however it was written, and any other in upper case.

    A lab's `own_names` stay as they are, even where they also spell a standard view.
    """
    name = text.strip().upper()
    return name if name in own_names else _SPELLINGS.get(_letters(name), name)


def in_order(names: Iterable[str]) -> list[str]:
    """Each once: the standard views as in the table, then the others by the alphabet."""
    distinct = set(names)
    return [name for name in VIEW_NAMES if name in distinct] + sorted(distinct.difference(VIEW_NAMES))
