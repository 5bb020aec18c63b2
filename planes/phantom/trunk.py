"""The trunk round the heart: chest wall, lungs, thymus and diaphragm, and what lies outside it."""

from dataclasses import dataclass

import numpy as np

from planes.geometry import Array, transform
from planes.phantom.fetus import Fetus
from planes.phantom.tissue import Canvas, Tissue

_DIAPHRAGM = 0.018  # thickness


@dataclass(frozen=True)
class Outline:
    """The trunk's surface: `oval` is the root of its width over its depth."""

    oval: float
    flare: float

    @classmethod
    def of(cls, fetus: Fetus) -> Outline:
        vary = fetus.part("outline")
        return cls(vary.scaled(1, 0.04), vary.scaled(0.12, 0.3))

    def radius(self, level: Array | float) -> Array:
        """Wider at the liver, and narrowing to the shoulders."""
        return 0.5 * (1 - self.flare * np.tanh(level * 2.5) - 0.35 * np.maximum(level - 0.15, 0) ** 2)


def draw_trunk(canvas: Canvas, fetus: Fetus, outline: Outline) -> None:
    cavity = _draw_wall(canvas, fetus, outline)
    tissues, (x, y, z) = canvas.tissues, canvas.whole.axes
    vary = fetus.part("diaphragm")
    under_heart = vary.shifted(-0.035 - 0.88 * fetus.half_height - fetus.sag, 0.01) * fetus.span
    dome = under_heart - vary.scaled(0.45, 0.3) * (0.8 * (x + 0.03) ** 2 + np.maximum(y + 0.08, 0) ** 2)
    slope = -fetus.heart_frame[:2, 2] / fetus.heart_frame[2, 2]
    dome = dome + np.clip(slope[0] * x + slope[1] * (y + 0.05), -0.2, 0.03)  # it follows the heart's tilt
    dome = dome + 0.008 * vary.noise(tissues.shape[1:], 25)
    under_liver = fetus.stomach_level - 0.2 + 0.3 * x + 0.3 * y
    tissues[cavity] = Tissue.LUNG
    tissues[cavity & (z < dome)] = Tissue.DIAPHRAGM
    tissues[cavity & (z < dome - _DIAPHRAGM)] = Tissue.LIVER
    tissues[cavity & (z < under_liver)] = Tissue.BOWEL

    vary, lung = fetus.part("mediastinum"), {Tissue.LUNG}
    canvas.blob([0, 0.08, 0.2], [vary.scaled(0.09, 0.2), 0.3, 0.6], Tissue.MEDIASTINUM, lung)
    thymus = transform(fetus.vessel_frame, vary.varied([0, -0.17, 0.08], 0.015))
    canvas.blob(thymus, np.array([0.2, 0.16, 0.18]) * vary.scaled(1, 0.12), Tissue.THYMUS, lung)


def _draw_wall(canvas: Canvas, fetus: Fetus, outline: Outline) -> Array:
    """Skin, muscle and fascia; gives the voxels inside them."""
    vary, tissues, (x, y, z) = fetus.part("chest wall"), canvas.tissues, canvas.whole.axes
    ring = np.hypot(x / outline.oval, y * outline.oval) * (1 + 0.012 * vary.noise(tissues.shape[1:], 30))
    round_spine = 0.15 * np.exp(-((x / 0.15) ** 2)) * np.clip(y * 3, 0, 1)
    thickness, surface = vary.scaled(0.065, 0.15) + round_spine, outline.radius(z)
    tissues[ring < surface + 0.012] = Tissue.SKIN
    tissues[ring < surface - 0.006] = Tissue.MUSCLE
    if vary.shows():
        tissues[ring + thickness < surface + 0.014] = Tissue.FASCIA
    return ring + thickness < surface


def draw_surroundings(canvas: Canvas, fetus: Fetus) -> None:
    """Arms beside the chest, and the womb and placenta wherever they come close."""
    vary, tissues, (x, y, _) = fetus.part("womb"), canvas.tissues, canvas.whole.axes
    outside = (tissues == Tissue.FLUID) & (np.hypot(x, y) > 0.42)
    coarse = vary.noise(tuple(n // 2 + 1 for n in tissues.shape), 28) > vary.between(-1.5, 0.8)
    womb = coarse.repeat(2, 0).repeat(2, 1).repeat(2, 2)[tuple(map(slice, tissues.shape))]
    tissues[outside & womb] = Tissue.MATERNAL
    for side in (-1, 1):
        vary = fetus.part(f"arm {side}")
        if vary.happens(0.6):
            forwards = vary.between(0.1, 1.3)
            elbow = [0.66 * side * np.cos(forwards), -0.66 * np.sin(forwards), vary.between(-0.3, 0.2)]
            arm = [[0.55 * side, 0, 0.55], elbow]
            canvas.tube(arm, 0.11, Tissue.MUSCLE, {Tissue.FLUID, Tissue.MATERNAL})
            canvas.tube(arm, 0.025, Tissue.BONE, {Tissue.MUSCLE})
