"""Freehand 2D video of phantoms: the video paper's noodles in gelatin, and a probe swept over a fetus."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

import numpy as np

from planes.geometry import Array, Plane, rotation
from planes.noise import smooth_noise
from planes.phantom.anatomy import Anatomy
from planes.phantom.fetus import Fetus
from planes.phantom.styles import Look, draw_look
from planes.phantom.tissue import Canvas, Tissue
from planes.phantom.ultrasound import Scanner
from planes.phantom.variation import stream
from planes.views import SWEPT_VIEWS
from planes.volume import Clip

_PIXELS, _FRAME_MS, _TEMPLATE_FRAMES = 148, 1000 / 30, 40
_REACH_MM = 10.0  # of a noodle target, along the path
_ON_SCREEN, _CLEAR_OF = 0.04, 0.07  # chest widths from a view's level: it shows; background starts
_LEVEL_HEART_DEG = 6  # a sweep along the body shows the views of a heart that is tilted no more than this
Interval = tuple[str, int, int]


@dataclass
class Recordings:
    """Every clip is a separate pass, with its own speckle, gain, speed, offset and tilt."""

    templates: dict[str, Clip] = field(default_factory=dict)
    background: list[Clip] = field(default_factory=list)
    searches: list[tuple[Clip, list[Interval]]] = field(default_factory=list)


def film(rng: np.random.Generator, look: Look, labels: Array, steps_mm: Array) -> Clip:
    """Labels are (time, beam, sample); speckle renews as the probe travels."""
    scanner = Scanner(rng, replace(look, midtone=look.midtone * rng.uniform(0.85, 1.15)), labels, steps_mm)
    grey = scanner.image(labels) + rng.normal(0, 1.5, labels.shape)
    return Clip(np.clip(grey, 0, 255).astype(np.uint8).transpose(0, 2, 1).copy(), (steps_mm[1],) * 2, _FRAME_MS)


def _hand(rng: np.random.Generator, path: Array, width: float, wobble: float) -> Array:
    """(time, beam, sample, 3) points of a plane that faces z, centred on `path`, held by an unsteady hand."""
    steps = np.linspace(-width / 2, width / 2, _PIXELS)
    flat = np.stack(np.broadcast_arrays(steps[:, None], steps, 0.0), -1).astype("f4")
    tilts = np.radians(rng.uniform(-4, 4, 3) + 1.5 * smooth_noise(rng, (len(path), 3), [30, 0]))
    shifts = wobble * (rng.uniform(-1, 1, 3) + 0.3 * smooth_noise(rng, (len(path), 3), [25, 0])) * [1, 0.5, 0]
    poses = zip(tilts, path + shifts, strict=True)
    return np.array([flat @ rotation(tilt).T.astype("f4") + at.astype("f4") for tilt, at in poses])


def pace_of(rng: np.random.Generator, frames: int) -> Array:
    """From 0 to 1, at an uneven speed."""
    travelled = np.cumsum(np.exp(0.2 * smooth_noise(rng, (frames,), 25)))
    return (travelled - travelled[0]) / (travelled[-1] - travelled[0])


def _runs(flags: Array) -> Iterator[tuple[int, int]]:
    for flag, run in groupby(range(len(flags)), flags.__getitem__):
        if flag:
            frames = list(run)
            yield frames[0], frames[-1]


def _noodle_bowl(rng: np.random.Generator) -> tuple[Canvas, dict[str, Array]]:
    """Gelatin on a plastic plate, in mm: x across the probe, y deep, z along the path. One target a lane."""
    bowl = Canvas([-95, -34, -75], [95, 34, 75], 0.6)
    bowl.tissues[...] = Tissue.CARTILAGE
    bowl.tissues[:, -9:-6] = Tissue.BONE

    def noodle(path: Array) -> None:
        radius = rng.uniform(1.2, 2.2)
        bowl.tube(path, radius, Tissue.FASCIA)
        bowl.tube(path, 0.55 * radius, Tissue.LUNG)

    for _ in range(26):
        heading = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.5, 9))
        steps = 11 * np.column_stack([np.cos(heading), rng.normal(0, 0.25, 9), np.sin(heading)])
        noodle(rng.uniform([-80, -18, -65], [80, 20, 65]) + np.cumsum(steps, 0) - steps.sum(0) / 2)
    for _ in range(60):
        bowl.blob(rng.uniform([-90, -28, -70], [90, 28, 70]), rng.uniform(0.5, 1), Tissue.BONE)

    turn, ends = np.linspace(0, 2.3 * np.pi, 12), np.array([[-1.0], [1.0]])
    shapes = {
        "straight": [ends * [12, 3, _REACH_MM]],
        "crossing": [ends * [11, 2, _REACH_MM], ends * [-11, 2, _REACH_MM] + [0, 3, 0]],
        "loop": [np.column_stack([10 * np.cos(turn), turn - 3.6, _REACH_MM * np.sin(turn)])],
    }
    targets = {}
    for lane, (name, paths) in zip(rng.permutation([-52, 0, 52]), shapes.items(), strict=True):
        targets[name] = np.array([lane, rng.uniform(-12, 12), rng.uniform(-22, 22)])
        for path in paths:
            noodle(targets[name] + path @ rotation([0, 0, rng.uniform(-0.6, 0.6)]).T)
    return bowl, targets


def noodle_experiment(seed: int, clean: bool = False) -> Recordings:
    """Three bowls and nine targets; six searches cross their target once, and three circle over it twice.

    `clean` leaves out the speckle, mottle, haze and shadows that differ from pass to pass.
    """
    rng, made = np.random.default_rng([seed, 0x50BA]), Recordings()
    look = replace(draw_look(rng, "clinical"), midtone=0.17, shade=2.0, mottle=1.5, deepest=12.0)
    look = replace(look, speckle=0, mottle=0, shade=0, haze=-80) if clean else look
    look.echo[[Tissue.CARTILAGE, Tissue.LUNG, Tissue.FASCIA]] = 1, 5, 10
    look.attenuation[[Tissue.CARTILAGE, Tissue.LUNG, Tissue.FASCIA]] = 0, 0.6, 0.6
    for letter in "ABC":
        _record_bowl(rng, letter, look, made)
    return made


def _record_bowl(rng: np.random.Generator, letter: str, look: Look, made: Recordings) -> None:
    bowl, targets = _noodle_bowl(rng)

    def record(x: Array | float, z: Array) -> Clip:
        points = _hand(rng, np.column_stack(np.broadcast_arrays(x, 0.0, z)), 60, 3)
        index = np.clip((points - bowl.low.astype("f4")) / bowl.step, 0, np.array(bowl.tissues.shape[::-1]) - 1)
        i, j, k = np.moveaxis(index.astype(np.int16), -1, 0)
        return film(rng, look, bowl.tissues[k, j, i], np.array([0.5, 60 / _PIXELS, 60 / _PIXELS]))

    twice = rng.choice(list(targets))
    for shape, (x, _, z) in targets.items():
        name = f"{letter}-{shape}"
        stroke = (2 * pace_of(rng, _TEMPLATE_FRAMES) - 1) * _REACH_MM * rng.uniform(0.8, 1.25)
        made.templates[name] = record(x, z + rng.uniform(-2, 2) + stroke)
        pace = pace_of(rng, int(rng.integers(188, 323)))
        across, along = np.full(len(pace), x), 130 * pace - 65
        if shape == twice:
            pace = pace_of(rng, 322)
            angle = 2 * np.pi * (1.42 * pace - 0.25)
            across, along = x - np.sign(x or 1) * 20 * (np.cos(angle) - 1), z + 22 * np.sin(angle)
        over = (np.abs(along - z) <= _REACH_MM) & (np.abs(across - x) < 18)
        made.searches.append((record(across, along), [(name, *run) for run in _runs(over)]))
        for low, high in ((-68, z - 14), (z + 14, 68)):
            made.background.append(
                record(x + rng.uniform(-6, 6), low + (high - low) * pace_of(rng, int(2.2 * (high - low))))
            )


def fetal_experiment(seed: int, searches: int = 3) -> Recordings:
    """One beating fetus, swept from belly to neck. Its targets are the views that such a sweep passes through."""
    family, made = (seed, 0xFE7A), Recordings()
    anatomy = Anatomy(Fetus.drawn(family, abnormal=False, most_tilt_deg=_LEVEL_HEART_DEG))
    look = draw_look(stream(family, "look"), "clinical")
    planes = [plane for view in SWEPT_VIEWS if isinstance(plane := view.plane(anatomy.layout), Plane)]
    levels = {plane.view: plane.center_mm[2] for plane in planes}
    rng = stream(family, "hand")
    lie, chest = rotation([0, 0, rng.normal(0, 0.6)]).astype("f4"), anatomy.fetus.chest_mm

    def sweep(low: float, high: float, frames: int) -> tuple[Clip, Array]:
        heights = low + (high - low) * pace_of(rng, frames)
        points = _hand(rng, heights[:, None] * [0, 0, 1], 1.3, 0.04) @ lie.T
        moments = rng.random() + np.arange(frames) * _FRAME_MS / rng.uniform(375, 500)
        labels = np.array([anatomy.tissue(p, anatomy.motion(p), t) for p, t in zip(points, moments, strict=True)])
        return film(rng, look, labels, chest * np.array([(high - low) / frames, 1.3 / _PIXELS, 1.3 / _PIXELS])), heights

    for view, level in levels.items():
        made.templates[view] = sweep(level - _ON_SCREEN, level + _ON_SCREEN, _TEMPLATE_FRAMES)[0]
    stops = [-0.8 - _CLEAR_OF, *sorted(levels.values()), 0.55 + _CLEAR_OF]
    gaps = [(below + _CLEAR_OF, above - _CLEAR_OF) for below, above in pairwise(stops)]
    made.background = [sweep(low, high, 60)[0] for low, high in gaps if low < high]
    for _ in range(searches):
        clip, heights = sweep(-0.6, 0.42, int(rng.integers(330, 420)))
        truth = [(view, *run) for view, level in levels.items() for run in _runs(np.abs(heights - level) <= _ON_SCREEN)]
        made.searches.append((clip, truth))
    return made
