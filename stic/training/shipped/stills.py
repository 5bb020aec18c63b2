"""The recipe of the shipped 2D classifier. Needs the `train` extra."""

from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from planes.phantom.slices import WIDTH
from planes.stills import training
from planes.stills.balance import balance
from planes.stills.classifier import CLASSES
from planes.stills.collage import Mix, Stock
from planes.stills.framing import cut_out
from planes.stills.network import StillNetwork
from stic.cores import allotted_cores
from stic.datasets import shapes
from stic.models.container import write_model
from stic.models.headers import StillsHeader, Training
from stic.parallel import Workers
from stic.progress import track
from stic.training.shipped import networks, pictures, sononet

FETUSES, BATCH = 400, 48
# Steps, and what they are on. Clinical stills are learned soonest, so they then make way for harder pictures.
LESSONS = ((6000, Mix(0.24, 0.22, 0)), (5000, Mix(0.15, 0.15, 0.08)))
_RANGING_STEP = 12  # one clinical still in so many sets the second network's ranges


@dataclass(frozen=True)
class Sources:
    stills: Path
    chests: Path
    hearts: Path
    sononet: Path


def _first_network(stock: Stock, cache: Path, cores: int) -> bytes:
    torch.manual_seed(networks.SEED)
    network = StillNetwork()
    for number, (steps, mix) in enumerate(LESSONS):
        schedule = networks.resumable(cache / f"stills-{number}.checkpoint", steps)
        schedule = replace(schedule, seed=number, rate=schedule.rate / (1 + number))
        losses = training.train(network, stock, mix, BATCH, schedule, helpers=cores // 2)
        for _ in track(losses, "Training", schedule.steps - schedule.done):
            pass
    torch.manual_seed(networks.SEED)
    balance(network, stock)
    return network.exported()


def build(out: Path, sources: Sources, cache: Path, workers: Workers) -> None:
    """The slices and a checkpoint stay in `cache`, so that a run that was stopped goes on from there."""
    ranging = islice(pictures.clinical_stills(sources.stills, "train"), 0, None, _RANGING_STEP)
    second = sononet.second_network(sources.sononet, (cut_out(frames)[0] for frames, _ in ranging))
    arrays = pictures.clinical_stock(sources.stills, sources.chests)
    arrays |= pictures.simulated_stock(FETUSES, sources.hearts, cache, workers)
    stock = Stock(simulated_width=WIDTH, **{name: torch.from_numpy(array) for name, array in arrays.items()})
    graph = _first_network(stock, cache, workers.jobs or allotted_cores())
    learned_from = Training(
        stills=len(stock.clinical) + len(stock.chests),
        phantom_slices=len(stock.simulated),
        credit=". ".join([pictures.CREDIT, shapes.CREDIT, sononet.CREDIT]),
    )
    header = StillsHeader(
        views=CLASSES, seed=networks.SEED, settings={"steps": sum(steps for steps, _ in LESSONS)}, training=learned_from
    )
    write_model(out, header, {"graph": np.frombuffer(graph, np.uint8)} | second)
