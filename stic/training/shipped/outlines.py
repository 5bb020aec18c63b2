"""The recipe of the shipped model that outlines the heart and the chest. Needs the `train` extra."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch

from planes.ellipse import Ellipse, Outlines
from planes.geometry import Array, Plane, rotation
from planes.phantom.anatomy import Anatomy
from planes.phantom.fetus import Fetus
from planes.phantom.measures import outlines_in
from planes.phantom.slices import PIXELS, slice_of
from planes.phantom.styles import draw_look
from planes.sector import sector_mask
from planes.stills import outline_training as training
from planes.stills.outliner import window_of
from planes.views import FOUR_CHAMBER
from stic.cores import allotted_cores
from stic.models.container import write_model
from stic.models.headers import OutlinesHeader, Training
from stic.parallel import Workers
from stic.progress import track
from stic.training.shipped import networks, pictures

FETUSES, STEPS, BATCH = 300, 5000, 32
_CLINICAL, _SIMULATED, _HEARTLESS = 0.72, 0.19, 0.09  # of a batch
_FAMILY = 0x0C7A
_WIDTH = 1.6  # of a phantom's picture, in chest widths
_NONE = Ellipse((0, 0), (1e-3, 1e-3), 0)


def simulated(seed: int) -> tuple[Array, Outlines]:
    """Near a phantom's four-chamber view, with the beam from any side."""
    rng, anatomy = np.random.default_rng([seed, _FAMILY]), Anatomy(Fetus.drawn((seed, _FAMILY), seed % 3 == 0, 1.3))
    normal = rotation(rng.normal(0, 0.04, 3)) @ anatomy.fetus.heart_frame[:3, 2]
    plane = Plane(anatomy.fetus.level_with_heart([0, 0, 0]), normal, rng.normal(size=3), size_mm=_WIDTH)
    look, moment = draw_look(rng, str(rng.choice(["clinical", "harsh"])), anatomy.fetus.chest_mm), rng.random()
    truth = outlines_in(anatomy, plane.pixels(PIXELS, _WIDTH / PIXELS).astype("f4"), moment)
    return slice_of(rng, anatomy, plane, look, moment).picture, Outlines(*truth)


def _outlined(examples: Iterable[tuple[Array, Outlines | None]], share: float) -> training.Outlined:
    squares, numbers = [], []
    for picture, outlines in examples:
        middle, radius = np.array(picture.shape[::-1]) / 2, min(picture.shape) / 3
        if outlines:
            middle, radius = np.array(outlines.chest.center), outlines.chest.radius
        square, scale, offset = window_of(picture, middle, training.REACH * radius, training.STORED)
        origin, unit = offset + scale * (training.STORED - 1) / 2, scale * training.STORED / 2 / training.REACH
        own = [one.moved(1 / unit, -origin / unit) for one in outlines] if outlines else [_NONE] * 2
        squares.append(square)
        numbers.append([[*one.center, *one.semi_axes, np.radians(one.angle_deg)] for one in own])
    return training.Outlined(torch.from_numpy(np.array(squares)), torch.tensor(numbers, dtype=torch.float32), share)


def build(out: Path, stills: Path, chests: Path, cache: Path, workers: Workers) -> None:
    """A checkpoint stays in `cache`, so that a run that was stopped goes on from there."""
    clinical = [(frames[0] * sector_mask(frames), own) for frames, own in pictures.outlined_chests(chests, "train")]
    others = (frames for frames, view in pictures.clinical_stills(stills, "train") if view != FOUR_CHAMBER.name)
    kinds = [
        _outlined(clinical, _CLINICAL),
        _outlined(workers.map(simulated, range(FETUSES), "Slicing phantoms"), _SIMULATED),
        _outlined(((frames[0] * sector_mask(frames), None) for frames in others), _HEARTLESS),
    ]
    torch.manual_seed(networks.SEED)
    network, schedule = training.OutlineNetwork(), networks.resumable(cache / "outlines.checkpoint", STEPS)
    losses = training.train(network, kinds, BATCH, schedule, helpers=(workers.jobs or allotted_cores()) // 2)
    for _ in track(losses, "Training", schedule.steps - schedule.done):
        pass
    learned_from = Training(
        stills=len(clinical) + len(kinds[2].pictures), phantom_slices=FETUSES, credit=pictures.CREDIT
    )
    header = OutlinesHeader(seed=networks.SEED, settings={"steps": STEPS}, training=learned_from)
    write_model(out, header, {"graph": np.frombuffer(network.exported(), np.uint8)})
