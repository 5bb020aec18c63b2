"""One fetus's proportions, and the frames that its organs and its standard planes share.

The body frame has x to the fetus's left, y to its back and z to its head, in chest widths, from the
middle of the chest. The heart frame has u towards the right ventricle, v towards the apex and w towards
the head, in mean heart diameters, from the crux.
"""

import numpy as np
from numpy.typing import ArrayLike

from planes.geometry import Array, Plane, affine_from, rotation, transform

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
)


class Fetus:
    """`spread` scales all anatomical variation: 1 is lifelike, and more also leaves out details at random."""

    def __init__(self, rng: np.random.Generator, weeks: float, diagnosis: str, spread: float) -> None:
        self.rng, self.weeks, self.diagnosis, self.spread = rng, weeks, diagnosis, spread
        abdomen_mm = -81.3243 + 11.6772 * weeks - 0.000561865 * weeks**3
        self.chest_mm = 0.89 * abdomen_mm / np.pi * self.scaled(1, 0.03)
        heart_mm = (-53.11 + 6.56 * weeks - 0.035 * weeks**2) / np.pi
        self.heart_size = self.scaled(heart_mm / self.chest_mm, 0.04) * (1.12 if self.has("ebstein") else 1)
        self.apex = self.scaled(0.75, 0.05)
        self.half_height = self.scaled(0.28, 0.11)  # of the ventricles' cavities, along w
        self.sag = float(self.varied(0.04, 0.022))  # the ventricles hang below their valves, and the atria sit above

        axis = float(np.radians(self.varied(60 if self.has("fallot", "common-trunk") else 43, 8)))
        turn = rotation([0, 0, np.pi + axis]) @ rotation(np.radians(self.varied([-2, 0, 0], [4, 4, 0])))
        crux = self.varied([0.0, -0.05, 0], [0.018, 0.018, 0])
        tip = crux + turn[:, 1] * self.apex * self.heart_size
        crux[:2] -= tip[:2] * max(0, 1 - 0.42 / np.hypot(*tip[:2]))
        self.heart_frame = affine_from(turn * self.heart_size, crux)

        tilt = rotation(np.radians(self.varied([0, 0, 0], [3, 1.5, 0])) + [0, 0, (axis - 0.75) / 3])
        level = (self.varied(0.3, 0.025) + self.half_height / 2) * self.heart_size
        self.vessel_frame = affine_from(tilt, crux + [0, 0, level])
        self.stomach_level = float(self.varied(-0.40, 0.028))

    def has(self, *defects: str) -> bool:
        return any(defect in self.diagnosis.split("+") for defect in defects)

    def varied(self, mean: ArrayLike, deviation: ArrayLike) -> Array:
        """A normal draw about `mean`, cut off at two deviations."""
        shape = np.broadcast_shapes(np.shape(mean), np.shape(deviation))
        return np.asarray(mean) + np.clip(self.rng.normal(size=shape), -2, 2) * np.asarray(deviation) * self.spread

    def scaled(self, mean: float, share: float) -> float:
        return mean * float(np.exp(self.varied(0, share)))

    def shows(self) -> bool:
        """Whether to draw an optional detail."""
        return bool(self.rng.random() >= 0.3 * (self.spread - 1))

    def from_heart(self, *points: ArrayLike) -> Array:
        return transform(self.heart_frame, np.array(points))

    def planes(self) -> dict[str, Plane]:
        """The standard planes in the body frame, each showing the fetus's left on its picture's left."""
        heart, vessels = self.heart_frame, self.vessel_frame
        span = 2 * self.heart_size
        three = transform(vessels, [0, 0.01, 0])
        return {
            "A4C": Plane(transform(heart, [0, 0.16, 0]), -heart[:3, 2], heart[:3, 0], "A4C", size_mm=span),
            "TVV": Plane(three, -vessels[:3, 2], -vessels[:3, 0], "TVV", size_mm=0.9 * span),
            "TAS": Plane([0, 0, self.stomach_level], [0, 0, -1], [-1, 0, 0], "TAS", size_mm=1.2),
        }
