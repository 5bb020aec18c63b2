"""The table of standard views. Everything that names, places, scores or pictures a view reads it from here."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from planes.geometry import Array, Finding, NotFound, Plane, transform, unit
from planes.heart import (
    CHAMBERS,
    CRUX,
    FOUR_CHAMBER_LANDMARKS,
    VENTRICLES,
    Landmark,
    Layout,
    Structure,
    in_words,
    span_of,
)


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
TO_FEET = Vector("body", (0, 0, -1))
HEART_CENTER, HEART_CRUX, CHEST_CENTER = Vector("heart", (0, 0, 0)), Vector("heart", CRUX), Vector("body", (0, 0, 0))
ABOVE_CRUX, UNDER_ARCHES = Vector("heart", (0, 0.05, -0.1)), Vector("body", (0, 0.03, 0.06))
_SLIGHT = 1e-4  # spans: a pull that only chooses among planes that hold the landmarks exactly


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

    One or two landmarks leave the plane free to turn. It then runs `along` the line between two others, or is as
    nearly `square_to` a direction as they allow. With a `pull`, in spans, it leans towards that direction even so:
    as if it also had to pass near points that far apart in the square plane.
    """

    name: str
    title: str
    other_names: tuple[str, ...]
    through: tuple[Landmark, ...]
    shows: tuple[Structure, ...]
    picture: Picture
    along: tuple[Landmark, ...] = ()
    square_to: Vector | None = None
    pull: float = _SLIGHT
    lift: float = 0.0  # spans towards the head, from the landmarks to the plane

    @property
    def landmarks(self) -> tuple[Landmark, ...]:
        return self.through + self.along

    def plane(self, layout: Layout) -> Finding:
        for landmark in self.landmarks:
            if landmark not in layout.landmarks:
                return NotFound(self.name, f"there is no {in_words(landmark)}")
        points = np.array([layout.landmarks[landmark] for landmark in self.through])
        middle = points.mean(0)
        lines = list(points - middle)  # that the plane should hold
        if self.along:
            lines.append(np.subtract(*(layout.landmarks[landmark] for landmark in self.along)))
        if self.square_to:
            direction = self.square_to.direction(layout)
            lines.extend((np.eye(3) - np.outer(direction, direction)) * self.pull * span_of(layout.heart_frame))
        normal = np.linalg.svd(lines)[2][2]

        rightwards = np.cross(normal, self.picture.up.direction(layout))
        if rightwards @ self.picture.left.direction(layout) > 0:  # so it is seen from its other side
            normal, rightwards = -normal, -rightwards
        lifted = self.lift * span_of(layout.heart_frame) * TO_HEAD.direction(layout)
        center = Plane(middle + lifted, normal).project(self.picture.center.point(layout))
        width = self.picture.width * span_of(self.picture.center.matrix(layout))
        return Plane(center, normal, rightwards, self.name, size_mm=width)


# A sweep is aimed at this view, and the heart frame is that of its picture.
FOUR_CHAMBER = View(
    "A4C",
    "Four chambers",
    other_names=("4CH", "4CV", "4C", "four-chamber", "apical four-chamber"),
    through=FOUR_CHAMBER_LANDMARKS,
    shows=CHAMBERS,
    picture=Picture(up=TO_APEX, left=TO_LEFT_VENTRICLE, center=HEART_CENTER, width=1.0),
)
# The views of the STIC paper, which a sweep along the body passes through.
SWEPT_VIEWS = (
    FOUR_CHAMBER,
    View(
        "TVV",
        "Three vessels",
        other_names=("3VV", "3V", "three-vessel"),
        through=(Landmark.PULMONARY_VALVE, Landmark.PULMONARY_TRUNK),
        square_to=TO_HEAD,
        shows=(Structure.PULMONARY_TRUNK, Structure.AORTA, Structure.SUPERIOR_CAVA),
        picture=Picture(up=TO_FRONT, left=TO_LEFT, center=HEART_CRUX, width=0.9),
    ),
    View(
        "TAS",
        "Upper abdomen",
        other_names=("abdomen", "abdominal", "upper abdomen", "transverse abdominal", "stomach", "situs"),
        through=(Landmark.STOMACH, Landmark.PORTAL_SINUS),
        square_to=TO_HEAD,
        pull=1.0,
        shows=(Structure.STOMACH, Structure.PORTAL_SINUS, Structure.SPINE, Structure.DESCENDING_AORTA),
        picture=Picture(up=TO_FRONT, left=TO_LEFT, center=CHEST_CENTER, width=1.2),
    ),
)
VIEWS = (
    *SWEPT_VIEWS,
    View(
        "A5C",
        "Five chambers",
        other_names=("5CH", "5CV", "5C", "five-chamber", "apical five-chamber"),
        through=(Landmark.APEX, Landmark.AORTIC_VALVE),
        along=(Landmark.MITRAL_VALVE, Landmark.TRICUSPID_VALVE),
        shows=(*VENTRICLES, Structure.AORTA),
        picture=FOUR_CHAMBER.picture,
    ),
    View(
        "LVOT",
        "Left outflow",
        other_names=("left ventricular outflow tract", "left outflow tract", "left outflow"),
        through=(Landmark.APEX, Landmark.AORTIC_VALVE, Landmark.MITRAL_VALVE),
        shows=(Structure.LEFT_VENTRICLE, Structure.AORTA),
        picture=Picture(up=TO_APEX, left=Vector("heart", (-1, 0, 1)), center=HEART_CENTER, width=0.9),
    ),
    View(
        "RVOT",
        "Right outflow",
        other_names=("right ventricular outflow tract", "right outflow tract", "right outflow")
        + ("short axis of the great vessels",),
        through=(Landmark.TRICUSPID_VALVE, Landmark.PULMONARY_VALVE, Landmark.PULMONARY_TRUNK),
        shows=(Structure.RIGHT_VENTRICLE, Structure.PULMONARY_TRUNK),
        picture=Picture(up=TO_FRONT, left=Vector("body", (1, 0, 1)), center=ABOVE_CRUX, width=0.9),
    ),
    View(
        "3VT",
        "Three vessels and trachea",
        other_names=("3VTV", "three-vessel-trachea", "three vessels and trachea"),
        through=(Landmark.AORTIC_ARCH, Landmark.PULMONARY_TRUNK, Landmark.ISTHMUS),
        square_to=TO_HEAD,
        pull=0.08,  # the arches lie too close together to fix the tilt between them alone
        lift=0.022,  # both bow upwards between their landmarks
        shows=(Structure.AORTA, Structure.DUCT, Structure.SUPERIOR_CAVA),
        picture=Picture(up=TO_FRONT, left=TO_LEFT, center=UNDER_ARCHES, width=0.9),
    ),
    View(
        "AORTIC-ARCH",
        "Long axis of the aorta",
        other_names=("AoA",),
        through=(Landmark.ASCENDING_AORTA, Landmark.AORTIC_ARCH, Landmark.DESCENDING_AORTA),
        shows=(Structure.AORTA, Structure.DESCENDING_AORTA),
        picture=Picture(up=TO_FRONT, left=TO_FEET, center=UNDER_ARCHES, width=1.0),
    ),
    View(
        "DUCTAL-ARCH",
        "Long axis of the duct",
        other_names=("ductus arch",),
        through=(Landmark.PULMONARY_VALVE, Landmark.ISTHMUS, Landmark.DESCENDING_AORTA),
        shows=(Structure.RIGHT_VENTRICLE, Structure.PULMONARY_TRUNK, Structure.DUCT, Structure.DESCENDING_AORTA),
        picture=Picture(up=TO_FRONT, left=TO_FEET, center=UNDER_ARCHES, width=1.0),
    ),
    View(
        "BICAVAL",
        "Both cavae",
        other_names=("SVC-IVC",),
        through=(Landmark.SUPERIOR_CAVA, Landmark.INFERIOR_CAVA),
        square_to=TO_LEFT,
        shows=(Structure.SUPERIOR_CAVA, Structure.INFERIOR_CAVA, Structure.RIGHT_ATRIUM),
        picture=Picture(up=TO_FRONT, left=TO_FEET, center=CHEST_CENTER, width=1.0),
    ),
)
VIEW_NAMES = tuple(view.name for view in VIEWS)
READING_ORDER = ("TAS", "A4C", "A5C", "LVOT", "RVOT", "TVV", "3VT", "AORTIC-ARCH", "DUCTAL-ARCH", "BICAVAL")
TITLES = {view.name: view.title for view in VIEWS}
SWEPT_NAMES = tuple(view.name for view in SWEPT_VIEWS)
_BY_NAME = {view.name: view for view in VIEWS}


class Still(NamedTuple):
    """What a 2D picture is called by a view's name: its plane, and those turned up to a `share` of the way `towards`
    another's. Sonographers tilt the probe only as far as they must to open an outflow tract.

    `in_sononet` is the number of SonoNet's class that takes it in, for a view of the outflow tracts.
    """

    view: View
    in_sononet: int | None = None
    towards: View | None = None
    share: float = 0.0


STILLS = (
    Still(_BY_NAME["A4C"]),
    Still(_BY_NAME["TVV"], 0),
    Still(_BY_NAME["TAS"]),
    Still(_BY_NAME["LVOT"], 9, _BY_NAME["A5C"], 1.0),
    Still(_BY_NAME["RVOT"], 11, _BY_NAME["TVV"], 0.65),
    Still(_BY_NAME["3VT"], 0),
)
STILL_NAMES = tuple(still.view.name for still in STILLS)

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
