"""The upper abdomen: stomach, gall bladder, kidneys and the liver's veins."""

import numpy as np

from planes.geometry import Array
from planes.heart import Landmark, Structure
from planes.phantom.fetus import Fetus
from planes.phantom.tissue import SOFT, Canvas, Tissue
from planes.phantom.vessels import CAVAL_INLET

_BELLY = frozenset({Tissue.LIVER, Tissue.BOWEL})


def draw_abdomen(canvas: Canvas, fetus: Fetus) -> dict[Landmark, Array]:
    level, gall = fetus.stomach_level, fetus.part("gall bladder")
    for side in (-1, 1):
        canvas.blob([0.17 * side, 0.27, level - 0.32], [0.1, 0.1, 0.2], Tissue.KIDNEY, _BELLY)
    if gall.shows():
        canvas.blob(gall.varied([-0.17, -0.22, level - 0.17], 0.02), [0.035, 0.09, 0.035], Tissue.FLUID, _BELLY)
    stomach, sinus = _draw_stomach(canvas, fetus), _draw_umbilical_vein(canvas, fetus)
    _draw_hepatic_veins(canvas, fetus, sinus)
    return {Landmark.STOMACH: stomach, Landmark.PORTAL_SINUS: sinus}


def _draw_stomach(canvas: Canvas, fetus: Fetus) -> Array:
    vary = fetus.part("stomach")
    center = vary.varied([0.22, 0.03, fetus.stomach_level], [0.025, 0.035, 0])
    radii = vary.scaled(0.095, 0.17) * np.array([1, 1.05, 0.75])
    bend = np.array([[-0.01, 0.06, 0.012], [0.03, 0, 0], [-0.03, -0.08, -0.012]]) * vary.scaled(1, 0.3)
    canvas.tube(center + bend, radii + 0.012, Tissue.BOWEL, _BELLY)
    canvas.tube(center + bend, radii, Tissue.FLUID, _BELLY, Structure.STOMACH)
    return center


def _draw_umbilical_vein(canvas: Canvas, fetus: Fetus) -> Array:
    """From the navel to the portal sinus, where it hooks to the right."""
    vary, level = fetus.part("umbilical vein"), fetus.stomach_level
    sinus = vary.varied([-0.02, -0.06, level], [0.015, 0.025, 0])
    radii = vary.scaled(0.028, 0.15) * np.array([1, 1, 1, 1, 0.8, 0.4])
    navel = [0, -0.56, level - vary.scaled(0.25, 0.3)]
    path = [
        navel,
        [0, -0.36, level - 0.02],
        [0, -0.24, level],
        sinus,
        sinus + [-0.08, 0.05, 0],
        sinus + [-0.22, 0.03, 0],
    ]
    stretches = [Structure.NONE] * 2 + [Structure.PORTAL_SINUS] * 3
    canvas.tube(path, radii + 0.008, Tissue.VESSEL_WALL, _BELLY)
    canvas.tube(path, radii, Tissue.BLOOD, SOFT | {Tissue.VESSEL_WALL, Tissue.MUSCLE}, stretches)
    return sinus


def _draw_hepatic_veins(canvas: Canvas, fetus: Fetus, sinus: Array) -> None:
    """With the venous duct, which joins them at the diaphragm."""
    vary, inlet = fetus.part("hepatic veins"), fetus.from_heart(CAVAL_INLET)
    if vary.shows():
        canvas.tube([sinus, inlet], [0.012, 0.018], Tissue.BLOOD, _BELLY | {Tissue.VESSEL_WALL})
        for end in ([-0.32, 0.02, -0.38], [-0.16, -0.26, -0.36], [0.12, -0.22, -0.3]):
            canvas.tube([inlet, vary.varied(end, 0.03)], [0.02, 0.007], Tissue.BLOOD, _BELLY)
