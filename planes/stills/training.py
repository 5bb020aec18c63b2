"""Train the 2D classifier's first network to name views, and with them the structures. Needs the `train` extra."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from planes.learning.descent import Batch, Schedule, descend
from planes.learning.feed import batches
from planes.stills.collage import UNKNOWN, Mix, Stock, collages
from planes.stills.framing import network_input
from planes.stills.network import NAMED_PIXELS, StillNetwork

_STRUCTURES_WEIGHT = 3.0


def _batch(stock: Stock, mix: Mix, count: int, rng: np.random.Generator) -> Batch:
    torch.manual_seed(rng.integers(2**63))
    made, middles = collages(stock, mix, count), slice(NAMED_PIXELS // 2, None, NAMED_PIXELS)
    return network_input(made.pictures), made.chances, made.structures[:, 0, middles, middles].clone()


def _loss(outputs: tuple[Tensor, Tensor], chances: Tensor, structures: Tensor) -> Tensor:
    logits, names = (part.float() for part in outputs)
    naming = functional.cross_entropy(names, structures.long(), ignore_index=UNKNOWN)
    return functional.cross_entropy(logits, chances) + _STRUCTURES_WEIGHT * naming


def train(
    network: StillNetwork, stock: Stock, mix: Mix, batch: int, schedule: Schedule, helpers: int = 0
) -> Iterator[float]:
    """In place, yielding each step's loss."""
    return descend(network, batches(partial(_batch, stock, mix, batch), schedule, helpers), _loss, schedule)
