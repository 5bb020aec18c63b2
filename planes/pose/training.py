"""Train the pose network from nothing, or fine-tune it. Needs the `train` extra."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from planes.geometry import Array
from planes.learning.descent import Schedule, descend
from planes.learning.feed import batches, stacked
from planes.pose import window as w
from planes.pose.network import PoseNetwork
from planes.pose.samples import Example, draw_sample

_BATCH = 16
_CLOSE_SHARE = 0.4  # of the windows: those that are nearly upright


def _loss(outputs: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Laplace likelihoods, each cell with the error that the network expects there."""
    errors = torch.cat(
        [
            torch.linalg.vector_norm(outputs[:, w.COORDINATES] - targets[:, :3], dim=1, keepdim=True),
            (outputs[:, w.FIRST_VIEW :: 2] - targets[:, 4:]).abs(),
        ],
        1,
    )
    log_errors = torch.cat([outputs[:, w.LOG_ERROR, None], outputs[:, w.FIRST_VIEW + 1 :: 2]], 1)
    expected = w.expected_error(log_errors, torch.exp)
    # Weighing by a power of the expected error stops easy windows from drowning the hard ones.
    likelihood = (errors / expected + expected.log()) * (expected.detach() / 0.1) ** 0.5
    shares = torch.cat([3 * weights[:, :1], weights[:, 2:]], 1)
    inside = functional.binary_cross_entropy_with_logits(4 * outputs[:, w.IN_HEART], targets[:, 3], weights[:, 1])
    return (likelihood * shares).sum() / shares.sum().clamp(min=1) + 0.5 * inside


def train(
    network: PoseNetwork, draw: Callable[[np.random.Generator], Example], views: Sequence[str], schedule: Schedule
) -> Iterator[float]:
    """In place, yielding each step's loss."""

    def sample(rng: np.random.Generator) -> tuple[Array, ...]:
        return draw_sample(rng, draw(rng), views, _CLOSE_SHARE)

    return descend(network, batches(partial(stacked, sample, _BATCH), schedule), _loss, schedule)
