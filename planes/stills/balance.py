"""Fitting the first network's last layer again, to even out what it asks of a view. Needs the `train` extra.

A simulated view is learned beside near misses, and a clinical one is not. So the trained network is slow to name
the one, and takes much real tissue for the other.
"""

import torch
from torch import Tensor
from torch.nn import functional

from planes.stills.classifier import KINDS
from planes.stills.collage import Mix, Stock, collages
from planes.stills.framing import network_input
from planes.stills.network import StillNetwork
from planes.views import FOUR_CHAMBER, STILL_NAMES

_SIMULATED, _REAL = Mix(0.02, 0.02, 0), Mix(0.4, 0.4, 0.18)  # nearly all of each
_BATCH, _BATCHES = 50, 120  # of each
_SIMULATED_VIEW, _SIMULATED_FOUR_CHAMBERS, _REAL_FOUR_CHAMBERS = 3.0, 5.0, 0.3  # weights; all else has 1
_STEPS, _RATE, _PULL_BACK = 400, 2e-3, 0.003


@torch.no_grad()
def features_of(network: StillNetwork, stock: Stock, mix: Mix) -> tuple[Tensor, Tensor]:
    """Of fresh collages, with their chances."""
    made = (collages(stock, mix, _BATCH) for _ in range(_BATCHES))
    pairs = [(network.pooled(network.cells(network_input(one.pictures))), one.chances) for one in made]
    features, chances = (torch.cat(part) for part in zip(*pairs, strict=True))
    return features, chances


def refit(layer: torch.nn.Linear, simulated: tuple[Tensor, Tensor], real: tuple[Tensor, Tensor]) -> None:
    weights = torch.ones(2, len(KINDS))
    weights[0, : len(STILL_NAMES)] = _SIMULATED_VIEW
    weights[:, KINDS.index(FOUR_CHAMBER.name)] = torch.tensor([_SIMULATED_FOUR_CHAMBERS, _REAL_FOUR_CHAMBERS])
    features, targets = torch.cat([simulated[0], real[0]]), torch.cat([simulated[1] * weights[0], real[1] * weights[1]])
    before, optimiser = layer.weight.detach().clone(), torch.optim.Adam(layer.parameters(), _RATE)
    for _ in range(_STEPS):
        optimiser.zero_grad()
        loss = functional.cross_entropy(layer(features), targets) + _PULL_BACK * (layer.weight - before).square().sum()
        loss.backward()
        optimiser.step()


def balance(network: StillNetwork, stock: Stock) -> None:
    """In place, with PyTorch's own generator."""
    network.cpu().eval()
    refit(network.kinds, *(features_of(network, stock, mix) for mix in (_SIMULATED, _REAL)))
