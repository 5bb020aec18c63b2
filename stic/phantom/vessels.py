"""Outflow tracts, arches, great veins and airway."""

import numpy as np
from numpy.typing import ArrayLike

from planes.geometry import Array, transform, unit
from stic.phantom.fetus import Fetus
from stic.phantom.heart import Valve
from stic.phantom.tissue import SOFT, SOLID, Canvas, Path, Tissue


def _radii(fetus: Fetus) -> tuple[float, float, float]:
    """Of the pulmonary artery, aorta and superior cava, in chest widths (Zalel et al., 2004)."""
    fits = ((-2.275, 0.273), (-1.77, 0.227), (-0.98, 0.142))
    artery, aorta, cava = (fetus.scaled((a + b * fetus.weeks) / fetus.chest_mm / 2, 0.08) for a, b in fits)
    if fetus.has("hypoplastic-left-heart", "coarctation"):
        artery, aorta = artery * 1.2, aorta * (0.65 if fetus.has("coarctation") else 0.45)
    if fetus.has("fallot", "ebstein"):
        artery, aorta = artery * 0.6, aorta * (1.35 if fetus.has("fallot") else 1)
    if fetus.has("common-trunk"):
        aorta *= 1.6
    return artery, aorta, cava


def draw_vessels(canvas: Canvas, fetus: Fetus) -> list[Valve]:
    """Draw them, and return the valves of the great arteries."""
    artery, aorta, cava = _radii(fetus)
    size = fetus.heart_size

    def heart(*point: float) -> Array:
        return fetus.from_heart(fetus.varied(point, 0.015))[0]

    def level(*point: float) -> Array:
        """A point given relative to the three-vessel plane."""
        return transform(fetus.vessel_frame, fetus.varied(point, [0.008, 0.008, 0.002]))

    descending = fetus.varied([0.055, 0.205, 0], [0.012, 0.01, 0])
    isthmus = descending + [0, 0, level(0.06, 0.24, 0)[2]]
    from_left = [heart(-0.17, 0.25, 0.07), heart(-0.07, 0.06, 0.19), heart(0.03, -0.02, 0.27)]
    from_right = [heart(0.17, 0.27, 0.1), heart(0.1, 0.3, 0.32), level(0.07, -0.14, -0.008)]
    ascending = level(-0.03, -0.02, 0)
    if fetus.has("fallot", "common-trunk"):
        from_left[1:] = heart(0, 0.12, 0.17), heart(0.05, 0.05, 0.28)
        ascending = level(-0.015, -0.06, 0)
    if fetus.has("transposition"):
        from_left, from_right = [*from_right[:2], level(0, -0.14, -0.04)], from_left
        ascending = level(-0.02, -0.13, 0)
    crown = level(0, 0.08, 0.12)
    trunk = level(0.06, 0.05, 0)
    if fetus.spread > 1 and fetus.rng.random() < 0.35:  # a steep trunk, which the plane cuts as an oval below the duct
        rise = np.array([0, 0, fetus.rng.uniform(0.03, 0.1)])
        trunk, crown, isthmus = level(0.07, -0.04, 0) + rise, crown + rise / 2, isthmus + rise
        from_right[2] = from_right[2] + [0, 0.02, -rise[2] / 2]
    aortic = [*from_left, ascending, ascending + [0, 0.01, 0.08], crown, isthmus + [0, 0, 0.06], descending]
    pulmonary = [*from_right, trunk, isthmus - [0, 0.02, 0], isthmus - [0, 0, 0.08]]
    caval, atrium = level(-0.115, 0.035, 0), heart(0.22, -0.19, 0.05)

    vessels: list[tuple[Path, ArrayLike]] = [
        (aortic, [aorta] * 5 + [0.85 * aorta, 0.027, 0.03]),
        ([isthmus, descending, descending + [-0.025, 0, -1]], fetus.scaled(0.031, 0.08)),
        ([atrium, caval - [0, 0, 0.07], caval + [0, 0, 0.05], caval + [0, 0.01, 0.5]], cava),
        ([atrium, heart(0.17, -0.26, -0.38), [-0.08, 0.1, -0.4], [-0.06, 0.16, -1]], 1.15 * cava),
    ]
    valves = [Valve(from_left[2], unit(ascending - from_left[1]), aorta, True)]
    if not fetus.has("common-trunk"):
        vessels.append((pulmonary, [1.25 * artery, 1.1 * artery, artery, artery, 0.65 * artery, 0.027]))
        valves.append(Valve(from_right[2], unit(trunk - from_right[1]), artery, True))
        if fetus.shows():
            canvas.tube(from_right, 1.25 * artery + 0.055 * size, Tissue.MYOCARDIUM, SOFT | {Tissue.PERICARDIUM})
    if fetus.shows():
        vessels.append(([trunk, level(0, 0.095, -0.03), level(-0.22, 0.12, -0.05)], [0.02, 0.018, 0.008]))
        vessels.append(([trunk, level(0.2, 0.17, -0.04)], [0.018, 0.008]))
        vessels += [([crown + [dx, dx, 0], crown + [2.5 * dx, dx, 0.35]], 0.012) for dx in (-0.03, 0.01, 0.04)]
    if fetus.shows():
        left_atrium = heart(-0.19, -0.24, 0.03)
        for side, height in ((-1, -0.02), (-1, 0.08), (1, -0.02), (1, 0.08)):
            vessels.append(
                ([left_atrium, left_atrium + fetus.varied([0.21 * side, 0.1, height], 0.015)], [0.02, 0.008])
            )
        vessels.append(([heart(0.28, -0.12, 0.1), heart(0.27, 0.03, 0.3)], [0.12 * size, 0.05 * size]))
        vessels.append(([heart(-0.27, -0.14, 0.1), heart(-0.32, 0.05, 0.27)], [0.07 * size, 0.035 * size]))
    sinus = [heart(0.1, -0.13, -0.14), heart(-0.2, -0.1, -0.21), heart(-0.41, -0.08, -0.08)]
    if fetus.has("persistent-left-svc"):
        vessels.append(([*sinus, level(0.16, 0.04, -0.03), level(0.14, 0.04, 0.5)], cava))
    elif fetus.shows():
        vessels.append((sinus, [0.016, 0.012, 0.007]))

    wall = fetus.scaled(0.011, 0.2)
    for path, radius in vessels:
        canvas.tube(path, np.add(radius, wall), Tissue.VESSEL_WALL, SOFT | {Tissue.PERICARDIUM, Tissue.MUSCLE})
    canvas.tube(aortic[1:4], aorta + wall, Tissue.VESSEL_WALL, SOLID)
    if fetus.shows():
        carina = level(-0.025, 0.165, 0.02)
        for end in ([0, 0, 0.5], [-0.12, 0.02, -0.09], [0.12, 0.0, -0.09]):
            canvas.tube([carina, carina + end], 0.022, Tissue.VESSEL_WALL, SOFT)
            canvas.tube([carina, carina + end], 0.012, Tissue.FLUID, {Tissue.VESSEL_WALL})
    for path, radius in vessels:
        canvas.tube(path, radius, Tissue.BLOOD)
    return valves
