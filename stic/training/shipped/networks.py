"""Training the two networks of the shipped pose model. Each keeps a checkpoint, and takes up where it stopped."""

from functools import partial
from pathlib import Path

import numpy as np
import torch

from planes.anatomy import training as anatomy_training
from planes.anatomy.network import AnatomyNetwork
from planes.learning.descent import Schedule, State
from planes.pose import training as pose_training
from planes.pose.network import PoseNetwork
from planes.pose.samples import Example
from stic import files
from stic.progress import track
from stic.training.shipped.scans import Scans

STEPS = {"pose": 16_000, "anatomy": 17_000}
RATE, SEED = 3e-3, 0


def _keep(path: Path, state: State) -> None:
    with files.replacing(path) as draft:
        torch.save(state, draft)


def resumable(checkpoint: Path, steps: int) -> Schedule:
    resumed = torch.load(checkpoint, "cpu", weights_only=True) if checkpoint.exists() else None
    return Schedule(steps, RATE, SEED, resumed, partial(_keep, checkpoint))


def trained(scans: Scans, cache: Path, name: str) -> bytes:
    """The graph of the network of this name."""

    def posed(rng: np.random.Generator) -> Example:
        example = scans.draw(rng)
        return Example(example.volume, example.layout.heart_frame, {})

    schedule = resumable(cache / f"{name}.checkpoint", STEPS[name])
    torch.manual_seed(SEED)
    network = PoseNetwork(views=0) if name == "pose" else AnatomyNetwork()
    if isinstance(network, PoseNetwork):
        losses = pose_training.train(network, posed, [], schedule)
    else:
        losses = anatomy_training.train(network, scans.draw, schedule)
    for _ in track(losses, f"Training the {name} network", schedule.steps - schedule.done):
        pass
    return network.exported()
