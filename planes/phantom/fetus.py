"""One fetus's proportions, and where its heart and great vessels lie in its body.

Sizes follow published growth equations where those are named. All other numbers in this package are estimates,
matched by eye to clinical scans and an MRI atlas. Lengths are in spans within the heart, and else in chest widths.
"""

from copy import copy

import numpy as np
from numpy.typing import ArrayLike

from planes.geometry import Array, Plane, affine_from, rotation, transform, unit
from planes.heart import CRUX
from planes.phantom.variation import Seed, Variation, stream

DEFECTS = (
    "ventricular-septal-defect",
    "atrioventricular-septal-defect",
    "hypoplastic-left-heart",
    "coarctation",
    "fallot",
    "transposition",
    "common-trunk",
    "ebstein",
    "persistent-left-svc",
    "double-outlet",
)
_WEEKS = (18, 34)
_CHEST_TO_ABDOMEN = 0.89  # of their circumferences (Chitkara et al., 1987)
_AXIS_DEG, _CONOTRUNCAL_AXIS_DEG = 43, 60  # of the septum, leftward from straight ahead
_FARTHEST_APEX = 0.42  # from the chest's middle, so that the apex stays inside the ribs
MOST_TILT_DEG = 30.0  # of the four-chamber plane against the body
_UPRIGHT = np.diag([-1.0, 1, -1])  # heart axes to body axes, were the apex straight ahead


class Fetus:
    def __init__(
        self, seed: Seed, weeks: float, diagnosis: str, spread: float, most_tilt_deg: float = MOST_TILT_DEG
    ) -> None:
        self._seed, self.weeks, self.diagnosis, self.spread = seed, weeks, diagnosis, spread
        build = self.part("build")
        abdomen_circumference_mm = -81.3243 + 11.6772 * weeks - 0.000561865 * weeks**3  # INTERGROWTH-21st
        heart_circumference_mm = -53.11 + 6.56 * weeks - 0.035 * weeks**2  # PMID 21876089
        self.chest_mm = build.scaled(_CHEST_TO_ABDOMEN * abdomen_circumference_mm / np.pi, 0.03)
        span_mm = 2 * heart_circumference_mm / np.pi * (1.12 if self.has("ebstein") else 1)
        self.span = build.scaled(span_mm / self.chest_mm, 0.04)  # in chest widths
        # From ventricles 1.7 times as long as their valves are far apart, to ones as wide as they are long.
        self.roundness = self.part("roundness").between(0, 1)
        self.length = build.scaled(0.375, 0.05) * (1 - 0.2 * self.roundness)  # from the crux to the apex's outside
        self.half_height = build.scaled(0.14, 0.11)  # of the ventricles' cavities, along the body
        self.sag = build.shifted(0.02, 0.011)  # the ventricles hang below their valves, and the atria sit above
        self._level_stomach = build.shifted(-0.40, 0.028)  # under a heart that lies level

        lie = self.part("heart's lie")
        self._axis = np.radians(
            lie.shifted(_CONOTRUNCAL_AXIS_DEG if self.has("fallot", "common-trunk") else _AXIS_DEG, 8)
        )
        self.heart_frame = self._place_heart(lie, most_tilt_deg)

    @classmethod
    def drawn(cls, seed: Seed, abnormal: bool, spread: float = 1, most_tilt_deg: float = MOST_TILT_DEG) -> Fetus:
        diagnosis = str(stream(seed, "diagnosis").choice(DEFECTS)) if abnormal else "normal"
        return cls(seed, stream(seed, "age").uniform(*_WEEKS), diagnosis, spread, most_tilt_deg)

    def with_heart_at(self, heart_frame: Array) -> Fetus:
        fetus = copy(self)
        fetus.heart_frame = heart_frame
        return fetus

    def _place_heart(self, lie: Variation, most_tilt_deg: float) -> Array:
        """A tilt mostly lowers the apex; the other ways it is at most half as steep."""
        tilt = self.part("heart's tilt")
        heading = tilt.between(-np.pi, np.pi) if tilt.happens(0.25) else tilt.shifted(0, 0.4)
        angle = np.radians(most_tilt_deg) * tilt.between(0, 1) * min(1, 0.5 + max(0, 0.7 * np.cos(heading)))
        tilted = rotation(angle * np.array([-np.cos(heading), np.sin(heading), 0]))
        axes = rotation([0, 0, self._axis]) @ _UPRIGHT @ tilted * self.span
        crux = lie.varied([0.0, -0.05, 0], [0.018, 0.018, 0])
        apex = (crux - axes[:, 1] * self.length)[:2]
        crux[:2] -= apex * max(0, 1 - _FARTHEST_APEX / np.hypot(*apex))
        return affine_from(axes, crux - axes @ CRUX)

    @property
    def tilt(self) -> Array:
        """The rotation vector from the body's transverse plane to the four-chamber plane."""
        upwards = unit(self.heart_direction([0, 0, -1]))
        return np.cross([0, 0, 1], upwards) / np.sinc(np.arccos(min(1, upwards[2])) / np.pi)

    @property
    def stomach_level(self) -> float:
        """A heart that dips pushes the stomach down, so that a section through it holds no heart."""
        return self._level_stomach - 0.24 * float(np.sin(np.linalg.norm(self.tilt)))

    @property
    def vessel_frame(self) -> Array:
        """Nearly the body's frame, raised to the pulmonary trunk, and partly swung and tilted with the heart."""
        lie, swing = self.part("vessels' lie"), (self._axis - np.radians(_AXIS_DEG)) / 3
        axes = rotation(0.4 * self.tilt + np.radians(lie.varied([0, 0, 0], [3, 1.5, 0]))) @ rotation([0, 0, swing])
        height = (lie.shifted(0.175, 0.0125) + self.half_height / 2) * self.span
        return affine_from(axes, self.from_heart(CRUX) + height * axes[:, 2] * [0.5, 0.5, 1])

    def part(self, name: str) -> Variation:
        return Variation(stream(self._seed, name), self.spread)

    def has(self, *defects: str) -> bool:
        return any(defect in self.diagnosis.split("+") for defect in defects)

    def from_heart(self, points: ArrayLike) -> Array:
        """Points of the heart frame, in the body's."""
        return transform(self.heart_frame, points)

    def heart_direction(self, direction: ArrayLike) -> Array:
        return self.heart_frame[:3, :3] @ np.asarray(direction) / self.span

    def level_with_heart(self, point: ArrayLike) -> Array:
        """Where the line along the body through a point crosses the four-chamber plane."""
        plane = Plane(self.heart_frame[:3, 3], self.heart_frame[:3, 2])
        return np.asarray(point) - [0, 0, plane.height(point) / plane.normal[2]]
