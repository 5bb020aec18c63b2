"""The training loop of the networks, which can be stopped and taken up again. Needs the `train` extra."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import torch
from torch import Tensor, nn

from planes import networks
from planes.learning.muon import Muon

State = dict[str, Any]
Batch = tuple[Tensor, ...]  # the input, and then what the loss takes after the network's output
_STEPS_A_CHECKPOINT = 250


@dataclass(frozen=True)
class Schedule:
    """`keep` is given the whole state now and then; with that as `resumed`, training goes on as if never stopped."""

    steps: int
    rate: float
    seed: int
    resumed: State | None = None
    keep: Callable[[State], None] | None = None

    @property
    def done(self) -> int:
        return self.resumed["done"] if self.resumed else 0


def descend(
    network: nn.Module, batches: Iterator[Batch], loss_of: Callable[..., Tensor], schedule: Schedule
) -> Iterator[float]:
    """Takes a batch for each step that is still to do, and yields its loss."""
    device = networks.best_device()
    network.to(device).train()
    named = dict(network.named_parameters())
    matrices = [named.pop(name) for name in list(named) if name.endswith(("kernel", "whole.2.weight"))]
    optimisers = [Muon(matrices, schedule.rate), torch.optim.AdamW(named.values(), schedule.rate, weight_decay=0)]
    parts: list[Any] = [network, *optimisers]
    for part, state in zip(parts, schedule.resumed["parts"] if schedule.resumed else (), strict=False):
        part.load_state_dict(state)

    shares = islice(enumerate(networks.learning_rates(schedule.steps), 1), schedule.done, None)
    for (step, share), batch in zip(shares, batches, strict=False):
        inputs, *targets = (part.to(device) for part in batch)
        layout = torch.channels_last_3d if inputs.ndim == 5 else torch.channels_last
        with networks.fast_precision(device):
            outputs = network(inputs.contiguous(memory_format=layout))
        loss = loss_of(outputs, *targets)
        network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 5)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = schedule.rate * share
            optimiser.step()
        if schedule.keep and (step % _STEPS_A_CHECKPOINT == 0 or step == schedule.steps):
            schedule.keep({"done": step, "parts": [part.state_dict() for part in parts]})
        yield loss.item()
