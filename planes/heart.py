"""The heart's frame and the body's, and the names of what lies in them.

The *heart frame* is that of the four-chamber picture: x runs towards the right ventricle, y away from the apex and
z towards the feet, from the heart's centre. Its unit, the *span*, is two mean heart diameters. A *pose* is the
4 x 4 similarity, possibly a mirror, from heart coordinates to millimetres.

The *body frame* has x to the fetus's left, y to its back and z to its head, from the middle of the chest at the
height of the heart. Its unit is the chest's width.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum, StrEnum, auto

import numpy as np
from numpy.typing import ArrayLike

from planes.geometry import Array, affine_from, transform, unit

CRUX = (0.0, 0.08, 0.0)  # where the septa meet the inflow valves: a sixth of a diameter behind the centre
USUAL_SPAN_MM = 58.0  # at 25 weeks, the middle of STIC's best ages; a picture is this wide when nothing says otherwise
FETAL_SPANS_MM = (18.0, 130.0)  # hearts of 18 to 34 weeks span 34 to 83 mm


class Structure(IntEnum):
    """A chamber's or vessel's cavity, or an organ, as the value of its voxels in a label map."""

    NONE = 0
    LEFT_VENTRICLE = 1
    RIGHT_VENTRICLE = 2
    LEFT_ATRIUM = 3
    RIGHT_ATRIUM = 4
    AORTA = 5  # from its valve to the isthmus
    PULMONARY_TRUNK = 6
    SUPERIOR_CAVA = 7
    INFERIOR_CAVA = 8
    DUCT = 9
    DESCENDING_AORTA = 10
    STOMACH = 11
    PORTAL_SINUS = 12
    SPINE = 13


class Landmark(StrEnum):
    """A point at end-diastole. An artery's valve is named after the artery, whichever ventricle it leaves."""

    APEX = auto()  # the tip of the left ventricle's cavity
    MITRAL_VALVE = auto()
    TRICUSPID_VALVE = auto()
    AORTIC_VALVE = auto()
    PULMONARY_VALVE = auto()
    PULMONARY_TRUNK = auto()  # just before it divides
    ASCENDING_AORTA = auto()  # level with the pulmonary trunk
    SUPERIOR_CAVA = auto()  # likewise
    AORTIC_ARCH = auto()  # the middle of the transverse arch
    ISTHMUS = auto()  # where the duct joins the aorta
    DESCENDING_AORTA = auto()  # where it crosses the four-chamber plane
    SPINE = auto()  # likewise
    INFERIOR_CAVA = auto()  # where it enters the right atrium
    STOMACH = auto()
    PORTAL_SINUS = auto()


VENTRICLES = (Structure.LEFT_VENTRICLE, Structure.RIGHT_VENTRICLE)
CHAMBERS = (*VENTRICLES, Structure.LEFT_ATRIUM, Structure.RIGHT_ATRIUM)
FOUR_CHAMBER_LANDMARKS = (Landmark.APEX, Landmark.MITRAL_VALVE, Landmark.TRICUSPID_VALVE)
# The structure that each landmark lies in or on. Where that is not to be seen, neither is the landmark.
OWNERS = {
    Landmark.APEX: Structure.LEFT_VENTRICLE,
    Landmark.MITRAL_VALVE: Structure.LEFT_VENTRICLE,
    Landmark.TRICUSPID_VALVE: Structure.RIGHT_VENTRICLE,
    Landmark.AORTIC_VALVE: Structure.AORTA,
    Landmark.PULMONARY_VALVE: Structure.PULMONARY_TRUNK,
    Landmark.PULMONARY_TRUNK: Structure.PULMONARY_TRUNK,
    Landmark.ASCENDING_AORTA: Structure.AORTA,
    Landmark.SUPERIOR_CAVA: Structure.SUPERIOR_CAVA,
    Landmark.AORTIC_ARCH: Structure.AORTA,
    Landmark.ISTHMUS: Structure.DESCENDING_AORTA,
    Landmark.DESCENDING_AORTA: Structure.DESCENDING_AORTA,
    Landmark.SPINE: Structure.SPINE,
    Landmark.INFERIOR_CAVA: Structure.INFERIOR_CAVA,
    Landmark.STOMACH: Structure.STOMACH,
    Landmark.PORTAL_SINUS: Structure.PORTAL_SINUS,
}


def in_words(part: Structure | Landmark) -> str:
    return part.name.lower().replace("_", " ")


@dataclass(frozen=True)
class Layout:
    """Where a fetus's parts lie in some space. A frame is the 4 x 4 matrix from its coordinates to that space."""

    heart_frame: Array
    body_frame: Array
    landmarks: Mapping[Landmark, Array]  # only those that this fetus has

    def moved(self, affine: Array) -> Layout:
        landmarks = {name: transform(affine, point) for name, point in self.landmarks.items()}
        return Layout(affine @ self.heart_frame, affine @ self.body_frame, landmarks)


def span_of(pose: Array) -> float:
    """The length of a frame's unit: for a pose, the heart's span in millimetres."""
    return float(np.abs(np.linalg.det(pose[:3, :3])) ** (1 / 3))


def is_mirrored(pose: Array) -> bool:
    """Whether the heart has the other handedness than usual, as it has in a file that is mirrored."""
    return bool(np.linalg.det(pose[:3, :3]) < 0)


def heart_frame_of(
    landmarks: Mapping[Landmark, Array], between_ventricles: Array, span: float, feetward: ArrayLike = (0, 0, -1)
) -> Array:
    """Its z is square to the four-chamber plane, on the `feetward` side, and its y runs back along the septum."""
    apex, mitral, tricuspid = (landmarks[name] for name in FOUR_CHAMBER_LANDMARKS)
    crux, z = (mitral + tricuspid) / 2, unit(np.cross(mitral - apex, tricuspid - apex))
    z *= np.sign(z @ np.asarray(feetward))
    along = unit(crux - between_ventricles) + unit(mitral - apex)
    y = unit(along - (along @ z) * z)
    x = np.cross(y, z)
    axes = np.column_stack([x * np.sign(x @ (tricuspid - mitral)), y, z]) * span
    return affine_from(axes, crux - axes @ CRUX)
