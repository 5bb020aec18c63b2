"""3D U-Nets that name fine cells. The anatomy network's coarse cells also vote on the landmarks."""

import math

import torch
from torch import Tensor, nn

from planes import cubes
from planes.anatomy import ventricles
from planes.anatomy import window as w
from planes.learning.layers import Layer, Network, Residual, doubled

_FINE, _NEAR, _FAR, _WHOLE = 16, 48, 80, 96  # channels at 32, 16, 8 and 4 cells a side
_ODDS_GAIN = 3.0  # a landmark's odds must come to span many orders


class UNet(Network):
    """What the networks that name structures share."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(Layer(cubes.CHANNELS, _FINE, 4, 2), Layer(_FINE, _FINE))
        self.near = nn.Sequential(Layer(_FINE, _NEAR, 2, 2), Residual(_NEAR))
        self.far = nn.Sequential(Layer(_NEAR, _FAR, 2, 2), Residual(_FAR), Residual(_FAR))
        self.coarsest = nn.Sequential(Layer(_FAR, _WHOLE, 2, 2), Residual(_WHOLE))
        self.lift_coarsest, self.up_far = Layer(_WHOLE, _FAR, 1), Layer(_FAR, _FAR)
        self.lift_far, self.up_near = Layer(_FAR, _NEAR, 1), Residual(_NEAR)
        self.lift_near, self.up_fine = Layer(_NEAR, _FINE, 1), Layer(_FINE, _FINE)

    def features(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """At a half and at a quarter of the input's side."""
        fine = self.fine(x)
        near = self.near(fine)
        far = self.far(near)
        far = self.up_far(far + doubled(self.lift_coarsest(self.coarsest(far))))
        near = self.up_near(near + doubled(self.lift_far(far)))
        return self.up_fine(fine + doubled(self.lift_near(near))), near


class VentricleNetwork(UNet):
    """(batch, 3, 48, 48, 48) in; the logits of each of 24³ cells out: of neither ventricle, the left and the right."""

    input_shape = (cubes.CHANNELS, *[ventricles.SIDE] * 3)

    def __init__(self) -> None:
        super().__init__()
        self.names, self.rough_names = nn.Linear(_FINE, ventricles.NAMES), nn.Conv3d(_NEAR, ventricles.NAMES, 1)

    def forward(self, x: Tensor) -> Tensor:
        fine, near = self.features(x)
        return self.names(_by_cell(fine)).float() + _by_cell(doubled(self.rough_names(near)))


class AnatomyNetwork(UNet):
    """(batch, 3, 64, 64, 64) in; the fine cells' names and the coarse cells' channels out, joined but in training."""

    input_shape = (cubes.CHANNELS, w.SIDE, w.SIDE, w.SIDE)
    gains: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.voter = Layer(_NEAR, 128, 1)
        self.names, self.rough_names = nn.Linear(_FINE, w.STRUCTURES), nn.Conv3d(_NEAR, w.STRUCTURES, 1)
        self.votes = nn.Linear(128, w.COARSE_CHANNELS)
        odds = slice(w.ODDS, w.LANDMARKS * w.VOTE, w.VOTE)
        gains = torch.ones(w.COARSE_CHANNELS)
        gains[odds] = _ODDS_GAIN
        self.register_buffer("gains", gains, persistent=False)
        with torch.no_grad():
            self.votes.weight.zero_()
            self.votes.bias.zero_()
            self.votes.bias[odds] = -math.log(w.COARSE**3) / _ODDS_GAIN
            self.names.bias[0] = 4  # most cells are of no structure

    def forward(self, x: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        fine, near = self.features(x)
        names = self.names(_by_cell(fine)) + _by_cell(doubled(self.rough_names(near)))
        votes = self.votes(_by_cell(self.voter(near)))
        votes = votes.float() * self.gains
        return (names, votes) if self.training else torch.cat([names.flatten(1), votes.flatten(1)], 1)


def _by_cell(x: Tensor) -> Tensor:
    return x.flatten(2).transpose(1, 2)
