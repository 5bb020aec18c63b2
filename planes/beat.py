"""Where a volume beats, and how large the beating part is."""

from dataclasses import dataclass

import numpy as np

from planes.geometry import Array, affine_from
from planes.support import Support
from planes.volume import Volume, evenly_spread

LEAST_PHASES = 3
_PHASES = 8
_CELLS = 56  # along the scanned region's longest side
_FEWEST_MOVING = 30  # cells
_DARK = 0.4  # of the mean grey, added before dividing by it so that noise in blood is no beat
_FAINTEST = 0.05  # of the strongest motion's power
_CLEAR = 15  # times the power of the quieter cells, which noise alone does not reach
_REACH = 2.2  # radii beyond which motion belongs to something else
_GLANCE_PHASES, _GLANCE_POINTS = 4, 8000
_BUSIEST = 0.9  # the quantile of change above which a point counts in a glance


@dataclass(frozen=True)
class Beat:
    """The centre of the motion, and the root mean square distance from it: about 0.37 heart diameters."""

    center_mm: Array
    radius_mm: float


def glance_at_beat(volume: Volume, points_mm: Array) -> Array:
    """The middle of the points that change most. Unlike `beat_of` it always answers, and it only aims a search."""
    if volume.frames < 2:
        return points_mm.mean(0)
    some = points_mm[:: len(points_mm) // _GLANCE_POINTS + 1]
    phases = (volume.phase(k * volume.frames // _GLANCE_PHASES) for k in range(_GLANCE_PHASES))
    change = np.var([phase.sample(some)[:, 0] for phase in phases], 0)
    weights = np.maximum(change - np.quantile(change, _BUSIEST), 0)
    return weights @ some / weights.sum() if weights.any() else points_mm.mean(0)


def beat_of(volume: Volume, support: Support) -> Beat | None:
    """None if there are too few phases, or if no part of the volume changes more than the rest."""
    points = support.points_mm()
    if volume.frames < LEAST_PHASES or len(points) < 8:
        return None
    extent = np.ptp(points, axis=0)
    step = extent.max() / _CELLS
    cells = affine_from(np.eye(3) * step, points.min(0))
    nx, ny, nz = (extent // step).astype(int) + 1
    phases = [volume.phase(number) for number in evenly_spread(_PHASES, volume.frames)]
    count = len(phases)
    grey = _blur(np.stack([phase.sample_lattice(cells, (nx, ny, nz))[0] for phase in phases]))

    mean = grey.mean(0)
    scanned = mean > support.floor + 1
    if not scanned.any():
        return None
    harmonics = np.exp(2j * np.pi * np.outer([1, 2], np.arange(count)) / count).astype("c8")
    power = (np.abs(np.tensordot(harmonics, grey - mean, 1)) ** 2).sum(0)
    power = _blur(power / (mean + _DARK * mean[scanned].mean()) ** 2)[scanned]
    noise, top = np.quantile(power, [0.25, 0.9985])
    weights = np.sqrt(np.minimum(power, top)) - np.sqrt(max(_FAINTEST * top, 4 * noise, 1e-8))
    moving = weights > 0
    if top < _CLEAR * noise or moving.sum() < _FEWEST_MOVING:
        return None
    return _gathered(np.argwhere(scanned)[moving, ::-1] * step + cells[:3, 3], weights[moving])


def _blur(cubes: Array) -> Array:
    """By a Gaussian of one cell, along each of the last three axes."""
    for _ in range(3):
        steps = np.arange(cubes.shape[-3])
        weights = np.exp(-0.5 * np.minimum((steps[:, None] - steps) ** 2, 50)).astype("f4")
        cubes = np.tensordot(cubes, weights / weights.sum(0), (-3, 0))
    return cubes


def _gathered(points: Array, weights: Array) -> Beat:
    """Leaves out what pulses far from the main mass, such as the cord or a limb."""
    kept = weights
    for _ in range(6):
        center = kept @ points / kept.sum()
        squares = ((points - center) ** 2).sum(1)
        spread = kept @ squares / kept.sum()
        kept = weights * (squares <= _REACH**2 * spread)
    return Beat(center, float(np.sqrt(spread)))
