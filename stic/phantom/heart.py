"""The four chambers at end-diastole, with their septa, linings and defects."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from planes.geometry import Array, transform, unit
from planes.noise import smooth_noise
from stic.phantom.fetus import Fetus
from stic.phantom.tissue import Canvas, Tissue


@dataclass(frozen=True)
class Valve:
    """Leaflets on a ring in the body frame, which open towards `axis` in diastole or in systole."""

    center: Array
    axis: Array
    radius: float
    opens_in_systole: bool = False
    mobility: float = 1.0


@dataclass(frozen=True)
class Chamber:
    """An ellipsoid in the heart frame, and how far its width falls in systole (negative: it fills)."""

    center: Array
    radii: Array
    squeeze: float


def _ellipsoid(point: list[Array], center: ArrayLike, radii: ArrayLike) -> Array:
    """Close to the signed distance from an ellipsoid, near its surface."""
    radii = np.asarray(radii, "f4")
    squares = [((p - c) / r) ** 2 for p, c, r in zip(point, np.asarray(center, "f4"), radii, strict=True)]
    size = np.sqrt(squares[0] + squares[1] + squares[2]) + 1e-6
    slope = np.sqrt(squares[0] / radii[0] ** 2 + squares[1] / radii[1] ** 2 + squares[2] / radii[2] ** 2)
    return size * (size - 1) / (slope + 1e-6)


def _blend(a: Array, b: Array, width: float) -> Array:
    """The union of two distance fields, with the crease between them filled."""
    return np.minimum(a, b) - np.maximum(width - np.abs(a - b), 0) ** 2 / (4 * width)


def _chambers(fetus: Fetus, septum: float, wall: float) -> list[Chamber]:
    """Left and right ventricle, then left and right atrium."""
    left, right = fetus.scaled(0.172, 0.08), fetus.scaled(0.178, 0.08)
    length, squeeze, atrium = fetus.apex - wall, fetus.scaled(0.3, 0.15), 1.0
    left_length, left_squeeze = length, squeeze
    if fetus.has("hypoplastic-left-heart"):
        left, right, left_squeeze = left * fetus.rng.uniform(0.35, 0.6), right * 1.35, 0.03
        left_length *= fetus.rng.uniform(0.45, 0.7)
    if fetus.has("coarctation"):
        left, right = left * 0.75, right * 1.15
    if fetus.has("ebstein"):
        atrium = 1.35
    right_length = length * (1 if fetus.has("hypoplastic-left-heart") else fetus.scaled(0.9, 0.06))
    wrap = fetus.rng.uniform(0, 0.1) if fetus.spread > 1 else 0.07  # how far the right wraps round the left
    waist = float(fetus.varied(0.2, 0.04))
    depth = fetus.scaled(0.17, 0.15)
    left_atrium = np.exp(fetus.varied(np.log([0.12 + left / 2, depth, 0.2]), [0.08, 0.08, 0.12]))
    right_atrium = np.exp(fetus.varied(np.log([0.215, 1.08 * depth, 0.25]), 0.08)) * atrium
    lifts = np.array([0.04, 0.02]) + fetus.sag
    if fetus.spread > 1:  # so that no model learns the plane's tilt from the heights of the atria alone
        lifts = fetus.rng.uniform([-0.05, -0.09], [0.09, 0.04])
    rows = [
        (
            [-left - septum / 2, waist, 0],
            [left, left_length - waist, fetus.half_height * (left / 0.172) ** 0.7 * 0.92],
            left_squeeze,
        ),
        (
            [right + septum / 2 - wrap, waist, wrap / 3],
            [right + wrap, right_length - waist, fetus.half_height * fetus.scaled(1.05, 0.05)],
            squeeze,
        ),
        (fetus.varied([0.02 - left_atrium[0], 0.01 - left_atrium[1], lifts[0]], 0.012), left_atrium, -0.1),
        (fetus.varied([right_atrium[0] - 0.01, 0.03 - right_atrium[1], lifts[1]], 0.012), right_atrium, -0.1),
    ]
    return [Chamber(np.array(center), np.array(radii), share) for center, radii, share in rows]


def draw_heart(canvas: Canvas, fetus: Fetus) -> tuple[list[Chamber], list[Valve]]:
    rng = fetus.rng
    wall, septum = fetus.scaled(0.092, 0.16), fetus.scaled(0.08, 0.14)
    chambers = _chambers(fetus, septum, wall)
    reach = np.array([0.78, 0.78, 0.64]) * fetus.heart_size
    labels, x, y, z = canvas.region(fetus.from_heart([0, 0.16, 0])[0], reach)
    to_heart = np.linalg.inv(fetus.heart_frame).astype("f4")
    u, v, w = (row[0] * x + row[1] * y + row[3] + row[2] * z for row in to_heart[:3])
    u += np.float32(0.012 * fetus.spread) * smooth_noise(rng, u.shape, 20)
    v += np.float32(0.012 * fetus.spread) * smooth_noise(rng, u.shape, 20)

    # The ventricles taper to one apex, and lie flat on the diaphragm.
    taper = 1 + np.float32(fetus.scaled(0.25, 0.45)) * np.clip(v / np.float32(fetus.apex), 0, 1.2) ** 2
    bow = np.float32(fetus.varied(-0.08, 0.08)) * np.maximum(v, 0) ** 2
    level = w + np.float32(fetus.sag) * np.clip(1.3 - v, 0, 1)
    flat = (
        np.float32(fetus.scaled(0.3, 0.5))
        * np.clip(-level / np.float32(fetus.half_height) - 0.6, -0.5, 1)
        * (level < 0)
    )
    cone = [(u - bow) * taper, v, level * (1 + flat)]
    lv, rv = (_ellipsoid(cone, chamber.center, chamber.radii) for chamber in chambers[:2])
    if not fetus.has("hypoplastic-left-heart"):
        # Between two separate bullets and one egg that a nearly flat septum divides, as it is before birth.
        share = np.float32(rng.uniform(0.5 if fetus.spread <= 1 else -0.2, 1)).clip(0)
        low, high = (chambers[side].center[0] + (2 * side - 1) * chambers[side].radii[0] for side in (0, 1))
        radii = [(high - low) / 2 * 1.03, chambers[0].radii[1], fetus.half_height * 1.08]
        egg = _ellipsoid([u - bow, v, cone[2]], [(low + high) / 2, chambers[0].center[1], 0.01], radii)
        across = u - bow + np.float32(rng.uniform(0, 1.3)) * w**2
        lv += share * (-_blend(-egg, -across - septum / 2, 0.08) - lv)
        rv += share * (-_blend(-egg, across - septum / 2, 0.05) - rv)
    lumps = np.float32(0.02 * fetus.spread) * smooth_noise(rng, u.shape, 9)
    la, ra = (lumps + _ellipsoid([u, v, w], chamber.center, chamber.radii) for chamber in chambers[2:])
    offset = 0.2 if fetus.has("ebstein") else 0.0 if fetus.has("atrioventricular-septal-defect") else 0.05
    muscle = np.maximum(_blend(lv, rv, 0.14) - wall, -v - 0.03)
    outline = _blend(muscle, _blend(la, ra, 0.08) - 0.03, 0.07)

    rough = smooth_noise(rng, u.shape, 3.5) * np.clip(v * 2 - w, 0, 1) * np.float32(fetus.scaled(0.022, 0.4))
    meshwork = np.float32(rng.uniform(0, 0.2)) * np.maximum(v - 0.25, 0)
    rv = np.maximum(np.maximum(rv + 1.6 * rough + meshwork, septum - lv), 0.03 - v)
    rv = np.maximum(rv, -cone[0] - 0.18)
    lv = np.maximum(lv + 0.6 * rough, 0.01 - v)
    partition = u - np.float32(fetus.varied(0, 0.12)) * v
    thin = fetus.scaled(0.018, 0.25)
    la, ra = (np.maximum(la, np.maximum(partition + thin, v + 0.02)), np.maximum(ra, np.maximum(thin - partition, v)))

    valves, blood = [], np.minimum(np.minimum(lv, rv), np.minimum(la, ra))
    widths = [chambers[0].radii[0], (chambers[1].center[0] + chambers[1].radii[0] - septum / 2) / 2]
    for side, half, level in zip((-1, 1), widths, (0, offset), strict=True):
        middle = side * (half * 0.95 + septum / 2)
        blood = np.minimum(blood, _ellipsoid([u, v, w], [middle, 0, 0], [0.88 * half, 0.2, 0.95 * half]))
        mobility = 0.1 if side < 0 and fetus.has("hypoplastic-left-heart") else 1
        ring = fetus.from_heart([middle, level, 0])[0]
        valves.append(Valve(ring, unit(fetus.heart_frame[:3, 1]), half * fetus.heart_size, False, mobility))
    holes = [([0, -0.18, 0], [0.12, fetus.scaled(0.075, 0.25), 0.08])]
    if fetus.has("atrioventricular-septal-defect"):
        holes.append(([0, 0, 0], [0.2, rng.uniform(0.12, 0.2), 0.13]))
    if fetus.has("ventricular-septal-defect"):
        holes.append(([0, rng.uniform(0.1, 0.35), rng.uniform(-0.02, 0.04)], [0.16, *[rng.uniform(0.04, 0.08)] * 2]))
    for center, radii in holes:
        blood = np.minimum(blood, _ellipsoid([u, v, w], center, radii))
    flap = transform(fetus.heart_frame, [-0.03, -0.18, 0])
    valves.append(Valve(flap, -unit(fetus.heart_frame[:3, 0]), 0.08 * fetus.heart_size, True))

    free = ~np.isin(labels, (Tissue.SKIN, Tissue.BONE, Tissue.FLUID, Tissue.MATERNAL))
    effusion = rng.uniform(0.01, 0.05) if rng.random() < 0.12 * fetus.spread else 0
    labels[free & (outline < 0.022 + effusion * (v > 0))] = Tissue.PERICARDIUM
    labels[free & (outline < effusion) & (v > 0)] = Tissue.FLUID
    labels[outline < 0] = Tissue.MYOCARDIUM
    labels[(outline < -0.5 * wall) & (lv < septum) & (rv < septum * 1.2)] = Tissue.SEPTUM
    lining = 0.02 - 0.03 * np.maximum(v, 0) + rough
    labels[(outline < 0) & ((blood < lining) | (v < 0.04))] = Tissue.LINING
    labels[blood < 0] = Tissue.BLOOD
    _draw_trabeculae(canvas, fetus, chambers)
    return chambers, valves


def _draw_trabeculae(canvas: Canvas, fetus: Fetus, chambers: list[Chamber]) -> None:
    """The moderator band and the papillary muscles."""
    size, cavity = fetus.heart_size, {Tissue.BLOOD}
    if fetus.shows():
        band = fetus.varied([[0, 0.38, 0], [0.26, 0.45, 0]], 0.025)
        canvas.tube(fetus.from_heart(*band), fetus.scaled(0.04, 0.25) * size, Tissue.PAPILLARY, cavity)
    if fetus.shows():
        left = chambers[0]
        for side in (-1, 1):
            ends = left.center + left.radii * fetus.varied([[-0.4, 0.55, 0.6 * side], [-0.4, 0.1, 0.5 * side]], 0.07)
            canvas.tube(fetus.from_heart(*ends), left.radii[0] * size * np.array([0.3, 0.17]), Tissue.PAPILLARY, cavity)
