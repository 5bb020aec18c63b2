"""Spine, ribs and sternum."""

import numpy as np

from planes.geometry import Array
from planes.heart import Landmark, Structure
from planes.phantom.fetus import Fetus
from planes.phantom.tissue import Canvas, Tissue
from planes.phantom.trunk import Outline

_WALL = frozenset({Tissue.MUSCLE, Tissue.FASCIA})
_BODIES, _CANAL = 0.2, 0.115  # depths under the skin of the back
_RIB_ANGLES = np.linspace(0.25, 3.0, 9)  # round the chest, from the spine


def draw_skeleton(canvas: Canvas, fetus: Fetus, outline: Outline) -> dict[Landmark, Array]:
    vary = fetus.part("spine")
    pitch, back = vary.scaled(0.098, 0.12), float(outline.radius(0)) / outline.oval
    levels = np.arange(-0.85, 0.7, pitch) + vary.between(0, pitch)
    for depth, radius in ((_BODIES, 0.05), (_CANAL, 0.03)):
        canvas.tube([[0, back - depth, -1], [0, back - depth, 1]], radius, Tissue.CARTILAGE, structure=Structure.SPINE)
    for level in levels:
        canvas.blob([0, back - _BODIES, level], [0.042, 0.034, 0.3 * pitch], Tissue.BONE, structure=Structure.SPINE)
        for side in (-1, 1):
            arch = [[0.06 * side, back - 0.14, level], [0.035 * side, back - 0.075, level]]
            canvas.tube(arch, 0.018, Tissue.BONE, structure=Structure.SPINE)
    _draw_ribs(canvas, fetus, outline, levels[np.abs(levels) < 0.55], pitch)
    for level in levels[(levels > -0.1) & (levels < 0.4)]:
        canvas.blob([0, 0.04 - float(outline.radius(level)) / outline.oval, level], 0.016, Tissue.BONE, _WALL)
    return {Landmark.SPINE: fetus.level_with_heart([0, back - _BODIES, 0])}


def _draw_ribs(canvas: Canvas, fetus: Fetus, outline: Outline, levels: Array, pitch: float) -> None:
    """Bone from the spine, then cartilage to the sternum. Lower ribs are shorter; the lowest have no cartilage."""
    vary = fetus.part("ribs")
    slope, radius, bony_angle = vary.shifted(0.07, 0.04), pitch * vary.scaled(0.21, 0.12), vary.shifted(2.25, 0.15)
    if not vary.shows():
        return
    for level in levels:
        heights = level - slope * np.sin(_RIB_ANGLES * 0.6)
        reach = outline.radius(heights) - 0.05 - 0.05 * np.exp(-_RIB_ANGLES * 2)
        x, y = reach * outline.oval * np.sin(_RIB_ANGLES), reach / outline.oval * np.cos(_RIB_ANGLES)
        bony = int(np.searchsorted(_RIB_ANGLES, bony_angle + 2.5 * min(0, level + 0.15)))
        for side in (-1, 1):
            path = np.column_stack([side * x, y, heights])
            if level > -0.25:
                canvas.tube(path[bony - 1 :], radius, Tissue.CARTILAGE, _WALL)
            canvas.tube(path[: max(2, bony)], radius, Tissue.BONE, _WALL | {Tissue.CARTILAGE, Tissue.LUNG})
