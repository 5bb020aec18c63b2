"""Train the pose network from nothing, or fine-tune it. Needs the `train` extra."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from planes import networks
from planes.pose import window as w
from planes.pose.network import PoseNetwork
from planes.pose.samples import Example, draw_sample

_BATCH = 16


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
    network: PoseNetwork, examples: Sequence[Example], views: Sequence[str], steps: int, rate: float, seed: int
) -> Iterator[float]:
    """Take `steps` steps in place, yielding each one's loss."""
    rng, device = np.random.default_rng(seed), networks.best_device()
    network.to(device).train()
    named = dict(network.named_parameters())
    matrices = [named.pop(name) for name in list(named) if name.endswith(("kernel", "whole.2.weight"))]
    optimisers = [
        torch.optim.Muon(matrices, rate, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(named.values(), rate, weight_decay=0),
    ]
    for share in networks.learning_rates(steps):
        batch = [draw_sample(rng, examples[i], views, 0.45) for i in rng.integers(len(examples), size=_BATCH)]
        inputs, targets, weights = (torch.from_numpy(np.stack(part)).to(device) for part in zip(*batch, strict=True))
        with networks.fast_precision(device):
            outputs = network(inputs.contiguous(memory_format=torch.channels_last_3d))
        loss = _loss(outputs, targets, weights)
        network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate * share
            optimiser.step()
        yield loss.item()


def export(network: PoseNetwork) -> bytes:
    return networks.export(network.folded(), (1, w.CHANNELS, w.SIDE, w.SIDE, w.SIDE))
