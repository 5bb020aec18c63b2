"""Everything round the heart: chest wall, skeleton, lungs, thymus, diaphragm and upper abdomen."""

import numpy as np

from planes.geometry import Array, transform
from planes.noise import smooth_noise
from stic.phantom.fetus import Fetus
from stic.phantom.tissue import SOFT, Canvas, Tissue


def draw_trunk(fetus: Fetus) -> Canvas:
    canvas = Canvas([-0.66, -0.66, -0.85], [0.66, 0.66, 0.65], 1 / 112)
    _, x, y, z = canvas.region([0, 0, 0], 2)
    oval = fetus.scaled(1, 0.04)
    flare = fetus.scaled(0.12, 0.3)

    def girth(level: Array) -> Array:
        """The trunk's radius: wider at the liver, narrowing to the shoulders."""
        return 0.5 * (1 - flare * np.tanh(level * 2.5) - 0.35 * np.maximum(level - 0.15, 0) ** 2)

    ring = np.hypot(x / oval, y * oval) * (1 + 0.012 * smooth_noise(fetus.rng, canvas.labels.shape[1:], 30))
    wall = fetus.scaled(0.065, 0.15) + 0.15 * np.exp(-((x / 0.15) ** 2)) * np.clip(y * 3, 0, 1)
    labels, outer = canvas.labels, girth(z)
    labels[ring < outer + 0.012] = Tissue.SKIN
    labels[ring < outer - 0.006] = Tissue.MUSCLE
    cavity = ring + wall < outer
    if fetus.shows():
        labels[ring + wall < outer + 0.014] = Tissue.FASCIA

    floor = fetus.varied(-0.07 - 0.88 * fetus.half_height - fetus.sag, 0.02) * fetus.heart_size
    dome = floor - fetus.scaled(0.45, 0.3) * ((x + 0.03) ** 2 * 0.8 + np.maximum(y + 0.08, 0) ** 2)
    dome = (dome + 0.008 * smooth_noise(fetus.rng, labels.shape[1:], 25)).astype("f4")
    labels[cavity] = Tissue.LUNG
    labels[cavity & (z < dome)] = Tissue.DIAPHRAGM
    labels[cavity & (z < dome - 0.018)] = Tissue.LIVER
    labels[cavity & (z < (fetus.stomach_level - 0.2 + 0.3 * x + 0.3 * y).astype("f4"))] = Tissue.BOWEL

    lung = {Tissue.LUNG}
    canvas.blob([0, 0.08, 0.2], [fetus.scaled(0.09, 0.2), 0.3, 0.6], Tissue.MEDIASTINUM, lung)
    top = transform(fetus.vessel_frame, fetus.varied([0, -0.17, 0.08], 0.015))
    canvas.blob(top, np.array([0.2, 0.16, 0.18]) * fetus.scaled(1, 0.12), Tissue.THYMUS, lung)
    _draw_abdomen(canvas, fetus)
    _draw_skeleton(canvas, fetus, oval, girth(z.ravel()), z.ravel())
    _draw_surroundings(canvas, fetus)
    return canvas


def _draw_abdomen(canvas: Canvas, fetus: Fetus) -> None:
    level, belly = fetus.stomach_level, {Tissue.LIVER, Tissue.BOWEL}
    for side in (-1, 1):
        canvas.blob([0.17 * side, 0.27, level - 0.32], [0.1, 0.1, 0.2], Tissue.KIDNEY, belly)
    if fetus.shows():
        canvas.blob(fetus.varied([-0.17, -0.22, level - 0.17], 0.02), [0.035, 0.09, 0.035], Tissue.FLUID, belly)

    center = fetus.varied([0.22, 0.03, level], [0.025, 0.035, 0])
    radius = fetus.scaled(0.095, 0.17)
    bend = np.array([[-0.01, 0.06, 0.012], [0.03, 0, 0], [-0.03, -0.08, -0.012]]) * fetus.scaled(1, 0.3)
    radii = radius * np.array([1, 1.05, 0.75])
    canvas.tube(center + bend, radii + 0.012, Tissue.BOWEL, belly)
    canvas.tube(center + bend, radii, Tissue.FLUID, belly)

    sinus = fetus.varied([-0.02, -0.06, level], [0.015, 0.025, 0])
    vein = fetus.scaled(0.028, 0.15)
    navel = [0, -0.56, level - fetus.scaled(0.25, 0.3)]
    hook = [sinus + [-0.08, 0.05, 0], sinus + [-0.22, 0.03, 0]]
    path = [navel, [0, -0.36, level - 0.02], [0, -0.24, level], sinus, *hook]
    calibre = vein * np.array([1, 1, 1, 1, 0.8, 0.4])
    canvas.tube(path, calibre + 0.008, Tissue.VESSEL_WALL, belly)
    canvas.tube(path, calibre, Tissue.BLOOD, SOFT | {Tissue.VESSEL_WALL, Tissue.MUSCLE})
    inlet = fetus.from_heart([0.17, -0.26, -0.38])[0]
    if fetus.shows():
        canvas.tube([sinus, inlet], [0.012, 0.018], Tissue.BLOOD, belly | {Tissue.VESSEL_WALL})
        for end in ([-0.32, 0.02, -0.38], [-0.16, -0.26, -0.36], [0.12, -0.22, -0.3]):
            canvas.tube([inlet, fetus.varied(end, 0.03)], [0.02, 0.007], Tissue.BLOOD, belly)


def _draw_skeleton(canvas: Canvas, fetus: Fetus, oval: float, girths: Array, levels: Array) -> None:
    pitch, slope = fetus.scaled(0.098, 0.12), fetus.varied(0.07, 0.04)
    rib, reach = pitch * fetus.scaled(0.21, 0.12), fetus.varied(2.25, 0.15)
    wall, ribs = {Tissue.MUSCLE, Tissue.FASCIA}, fetus.shows()
    back = np.interp(0, levels, girths) / oval
    canvas.tube([[0, back - 0.2, -1], [0, back - 0.2, 1]], 0.05, Tissue.CARTILAGE)
    canvas.tube([[0, back - 0.115, -1], [0, back - 0.115, 1]], 0.03, Tissue.CARTILAGE)
    for level in np.arange(-0.85, 0.7, pitch) + fetus.rng.uniform(0, pitch):
        canvas.blob([0, back - 0.2, level], [0.042, 0.034, 0.3 * pitch], Tissue.BONE)
        for side in (-1, 1):
            arch = [[0.06 * side, back - 0.14, level], [0.035 * side, back - 0.075, level]]
            canvas.tube(arch, 0.018, Tissue.BONE)
            if not ribs or not -0.55 < level < 0.55:
                continue
            angles = np.linspace(0.25, 3.0, 9)
            heights = level - slope * np.sin(angles * 0.6)
            radii = np.interp(heights, levels, girths) - 0.05 - 0.05 * np.exp(-angles * 2)
            path = np.column_stack([side * radii * oval * np.sin(angles), radii / oval * np.cos(angles), heights])
            bony = int(np.searchsorted(angles, reach + 2.5 * min(0, level + 0.15)))
            if level > -0.25:
                canvas.tube(path[bony - 1 :], rib, Tissue.CARTILAGE, wall)
            canvas.tube(path[: max(2, bony)], rib, Tissue.BONE, wall | {Tissue.CARTILAGE, Tissue.LUNG})
        if -0.1 < level < 0.4:
            canvas.blob([0, 0.04 - np.interp(level, levels, girths) / oval, level], 0.016, Tissue.BONE, wall)


def _draw_surroundings(canvas: Canvas, fetus: Fetus) -> None:
    """Arms beside the chest, and the womb and placenta wherever they come close."""
    rng, labels = fetus.rng, canvas.labels
    outside = labels == Tissue.FLUID
    _, x, y, _ = canvas.region([0, 0, 0], 2)
    outside &= np.hypot(x, y) > 0.42
    coarse = smooth_noise(rng, tuple(n // 2 + 1 for n in labels.shape), 28) > rng.uniform(-1.5, 0.8)
    womb = coarse.repeat(2, 0).repeat(2, 1).repeat(2, 2)[: len(labels), : labels.shape[1], : labels.shape[2]]
    labels[outside & womb] = Tissue.MATERNAL
    for side in (-1, 1):
        if rng.random() < 0.6:
            angle = rng.uniform(0.1, 1.3)
            arm = [[0.55 * side, 0, 0.55], [0.66 * side * np.cos(angle), -0.66 * np.sin(angle), rng.uniform(-0.3, 0.2)]]
            canvas.tube(arm, 0.11, Tissue.MUSCLE, {Tissue.FLUID, Tissue.MATERNAL})
            canvas.tube(arm, 0.025, Tissue.BONE, {Tissue.MUSCLE})
