"""The recipe of the shipped pose model: phantoms only."""

from functools import partial
from pathlib import Path

import numpy as np

from planes.geometry import Array, Plane
from planes.grids import AffineGrid
from planes.metrics import is_right
from planes.phantom.acquisition import acquire, make_phantom
from planes.phantom.anatomy import Anatomy
from planes.phantom.fetus import Fetus
from planes.phantom.variation import stream
from planes.pose.labels import usual_planes
from planes.pose.model import PoseModel
from planes.pose.samples import Example, texture
from planes.support import LEAST_COVERAGE
from planes.views import VIEW_NAMES
from planes.volume import Volume
from stic.datasets.subjects import TRAINING_SEEDS
from stic.models.container import write_model
from stic.models.headers import PoseHeader, Training
from stic.parallel import Workers
from stic.progress import track

FETUSES, STEPS, RATE, SEED = 1200, 15_000, 3e-3, 0
CALIBRATION_VOLUMES = 240


def examples_of(seed: int) -> list[Example]:
    """Two scans of one fetus. This stream of seeds is separate from that of `make_phantom`."""
    family = seed, 0x7EA1
    rng = stream(family, "recipe")
    anatomy = Anatomy(Fetus.drawn(family, rng.random() < 0.35, float(rng.choice([1, 1.1, 1.2, 1.4, 1.8]))))
    examples = []
    for scan in range(2):
        style = str(rng.choice(["clinical", "harsh"], p=[0.35, 0.65]))
        crop = str(rng.choice(["wide", "tight", "narrow"], p=[0.72, 0.22, 0.06]))
        size = (80, 68, 76) if crop == "tight" else (108, 88, 100)
        phantom = acquire((*family, scan), anatomy, size, 1, style, rng.random() < 0.3, crop)
        examples.append(Example(phantom.volume, phantom.layout.heart_frame, phantom.planes))
    return examples


def _trial(arrays: dict[str, Array], number: int) -> list[tuple[Array, bool]]:
    """The evidence for each view of a fresh volume, and whether the plane was right. One in twelve has no heart."""
    planes: dict[str, Plane] = {}
    if number % 12:
        style = "harsh" if number % 3 else "clinical"
        phantom = make_phantom(TRAINING_SEEDS + 100_000 + number, (140, 104, 119), 1, style, any_rotation=True)
        volume, planes = phantom.volume, phantom.planes
    else:
        cube = texture(np.random.default_rng(number)).astype(np.uint8)
        volume = Volume(cube[None], AffineGrid.from_spacing(cube.shape, 1.3))
    return [
        (e.evidence, e.plane.view in planes and is_right(planes[e.plane.view], e.plane))
        for e in PoseModel(VIEW_NAMES, arrays).estimate(volume, VIEW_NAMES) or ()
        if e.coverage >= LEAST_COVERAGE
    ]


def finish(out: Path, graph: bytes, examples: list[Example], workers: Workers) -> None:
    """Add each view's usual place, calibrate the confidence, and save."""
    from sklearn.linear_model import LogisticRegression

    usual = np.array([usual_planes(examples, view) for view in VIEW_NAMES])
    arrays = {"graph": np.frombuffer(graph, np.uint8), "usual_planes": usual}
    trials = workers.map(partial(_trial, arrays), range(CALIBRATION_VOLUMES), "Calibrating")
    evidence, right = zip(*(pair for trial in trials for pair in trial), strict=True)
    logistic = LogisticRegression(C=3).fit(evidence, right)
    arrays["calibration"] = np.append(logistic.coef_[0], logistic.intercept_)
    header = PoseHeader(
        views=VIEW_NAMES,
        seed=SEED,
        settings={"steps": STEPS, "rate": RATE},
        training=Training(volumes=len(examples), source="phantoms that `stic phantom` cannot make"),
        scores={"calibration_views": len(right), "calibration_success_rate": round(float(np.mean(right)), 3)},
    )
    write_model(out, header, arrays)


def build(out: Path, workers: Workers) -> None:
    import torch

    from planes.pose import training
    from planes.pose.network import PoseNetwork

    examples = [example for pair in workers.map(examples_of, range(FETUSES), "Making phantoms") for example in pair]
    torch.manual_seed(SEED)
    network = PoseNetwork(len(VIEW_NAMES))
    for _ in track(training.train(network, examples, VIEW_NAMES, STEPS, RATE, SEED), "Training", STEPS):
        pass
    finish(out, training.export(network), examples, workers)
