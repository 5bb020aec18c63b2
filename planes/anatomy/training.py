"""Train the anatomy network from nothing, or fine-tune it. Needs the `train` extra."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from planes.anatomy import window as w
from planes.anatomy.network import AnatomyNetwork
from planes.anatomy.samples import ABSENT, PRESENT, Example, draw_sample
from planes.geometry import Array
from planes.learning.descent import Schedule, descend
from planes.learning.feed import batches, stacked

_BATCH = 4
_SCORED_CELLS = 3  # one fine cell in so many is scored; its neighbours would say much the same
_VOTERS = 27  # the cells nearest a landmark, which are taught the way to it
_PEAK, _NEIGHBOURHOOD = 0.6 / w.COARSE, 1.2 / w.COARSE  # deviations of a landmark's odds, and of its voters' weights


def _naming_loss(logits: Tensor, shares: Tensor) -> Tensor:
    """Cross-entropy, and Dice over the whole batch so that a thin vessel counts as much as a chamber."""
    logs = logits.transpose(1, 2).contiguous().log_softmax(1)
    shares, chances = shares.transpose(1, 2).contiguous(), logs.exp()
    chances = chances * shares.sum(1, keepdim=True)  # a cell whose name is unknown has no shares
    overlap, total = (chances * shares).sum((0, 2)), (chances**2 + shares**2).sum((0, 2))
    dice = (2 * overlap + 5) / (total + 5)
    return -5 * (logs * shares).sum(1).mean() + 2 * (1 - dice[1:].mean())


def _laplace(misses: Tensor, log_errors: Tensor) -> Tensor:
    """Weighing by a power of the expected error stops easy windows from drowning the hard ones."""
    expected = w.expected_error(log_errors, torch.exp)
    return (misses / expected + (expected / 0.002).log()) * (expected.detach() / 0.02) ** 0.5


def _landmark_loss(votes: Tensor, places: Tensor, states: Tensor) -> Tensor:
    centers = torch.as_tensor(w.CELL_CENTERS, dtype=places.dtype, device=places.device)
    distances, voters = torch.cdist(places, centers[None]).topk(_VOTERS, largest=False)
    own = votes.gather(1, voters.transpose(1, 2)[..., None].expand(-1, -1, -1, w.VOTE)).transpose(1, 2)
    total = functional.softplus(votes[..., w.ODDS].logsumexp(1))
    peak = (-0.5 * (distances / _PEAK) ** 2).softmax(2)
    is_present = states == PRESENT
    surprise = torch.where(is_present, total - (peak * own[..., w.ODDS]).sum(2), 2 * total * (states == ABSENT))

    misses = (centers[voters] + w.WAY_UNIT * own[..., w.WAY] - places[:, :, None]).abs()
    weights = (-0.5 * (distances / _NEIGHBOURHOOD) ** 2).softmax(2) * is_present[..., None]
    return 0.5 * surprise.mean() + 2 * (weights * _laplace(misses, own[..., w.LOG_ERROR]).mean(3)).sum(2).mean()


def _body_loss(body: Tensor, directions: Tensor, lit: Tensor) -> Tensor:
    misses = (body[..., : w.BODY_LOG_ERROR] - directions[:, None]).abs().mean(2) / 10
    return 0.5 * (_laplace(misses, body[..., w.BODY_LOG_ERROR]) * lit).sum() / (lit.sum() + 1)


def _loss(
    outputs: tuple[Tensor, Tensor], shares: Tensor, places: Tensor, states: Tensor, directions: Tensor, lit: Tensor
) -> Tensor:
    logits, (votes, body) = outputs[0][:, ::_SCORED_CELLS].float(), w.coarse_parts(outputs[1])
    return (
        _naming_loss(logits, shares[:, ::_SCORED_CELLS])
        + _landmark_loss(votes, places, states)
        + _body_loss(body, directions, lit)
    )


def train(
    network: AnatomyNetwork, draw: Callable[[np.random.Generator], Example], schedule: Schedule
) -> Iterator[float]:
    """In place, yielding each step's loss."""

    def sample(rng: np.random.Generator) -> tuple[Array, ...]:
        return draw_sample(rng, draw(rng))

    return descend(network, batches(partial(stacked, sample, _BATCH), schedule), _loss, schedule)
