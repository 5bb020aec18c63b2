"""The recipe of the shipped model that outlines the ventricles. Needs the `train` extra."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from planes.anatomy import ventricle_training
from planes.anatomy.model import GRAPH
from planes.anatomy.network import VentricleNetwork
from planes.anatomy.samples import Example
from planes.networks import parameters_of
from stic.datasets import shapes
from stic.models.container import read_model, write_model
from stic.models.headers import Training, VentriclesHeader
from stic.models.registry import POSE
from stic.parallel import Workers
from stic.progress import track
from stic.training.shipped import networks
from stic.training.shipped.scans import Scans

SCANS, PHASES, STEPS, RATE = 900, 4, 12_000, 1e-3


def build(out: Path, hearts: Path, cache: Path, workers: Workers) -> None:
    """It starts from the shipped anatomy network. Scans and a checkpoint stay in `cache`."""
    scans = Scans(cache / "beats", SCANS, PHASES)
    scans.make(hearts, workers)

    def half_a_beat_apart(rng: np.random.Generator) -> list[Example]:
        seed, first = int(rng.integers(SCANS)), int(rng.integers(PHASES // 2))
        return [scans.example(seed, phase) for phase in (first, first + PHASES // 2)]

    arrays, _ = read_model(POSE.shipped, POSE.name)
    network = VentricleNetwork().load(parameters_of(arrays[GRAPH].tobytes()))
    schedule = replace(networks.resumable(cache / "ventricles.checkpoint", STEPS), rate=RATE)
    for _ in track(ventricle_training.train(network, half_a_beat_apart, schedule), "Training", STEPS - schedule.done):
        pass
    learned_from = Training(volumes=SCANS, start=POSE.shipped.name, source="simulated scans", credit=shapes.CREDIT)
    header = VentriclesHeader(seed=networks.SEED, settings={"steps": STEPS, "rate": RATE}, training=learned_from)
    write_model(out, header, {"graph": np.frombuffer(network.exported(), np.uint8)})
