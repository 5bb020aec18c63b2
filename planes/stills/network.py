"""The 2D classifier's first network. Needs the `train` extra."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from planes.heart import Structure
from planes.learning import layers
from planes.stills.classifier import KINDS
from planes.stills.distortion import SIDE

NAMED_PIXELS = 4  # across each cell whose structure is named
_STRIDE, _WIDTH = 16, 96
Layer, Residual = partial(layers.Layer, axes=2), partial(layers.Residual, axes=2)


class StillNetwork(layers.Network):
    """(batch, 1, 160, 160) in, and the logits of `KINDS` out. In training, those of each cell's structure follow."""

    input_shape = (1, SIDE, SIDE)

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(Layer(1, 16, 4, 2), Layer(16, 32, 3, 2), Layer(32, 32))
        self.middle = nn.Sequential(Layer(32, 64, 3, 2), Residual(64))
        self.coarse = nn.Sequential(Layer(64, _WIDTH, 3, 2), Residual(_WIDTH), Residual(_WIDTH))
        self.whole = nn.Sequential(Layer(_WIDTH, 160, 3, 2), Residual(160), Layer(160, _WIDTH, 1))
        self.up = nn.Sequential(Layer(_WIDTH, _WIDTH), Layer(_WIDTH, 2 * _WIDTH, 1))
        self.kinds = nn.Linear(4 * _WIDTH, len(KINDS))
        self.structures = nn.Conv2d(2 * _WIDTH, len(Structure) * (_STRIDE // NAMED_PIXELS) ** 2, 1)

    def cells(self, x: Tensor) -> Tensor:
        coarse = self.coarse(self.middle(self.fine(x)))
        return self.up(coarse + functional.interpolate(self.whole(coarse), scale_factor=2))

    @staticmethod
    def pooled(cells: Tensor) -> Tensor:
        return torch.cat([cells.mean((2, 3)), 0.3 * cells.amax((2, 3))], 1)

    def forward(self, x: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        cells = self.cells(x)
        logits = self.kinds(self.pooled(cells))
        if not self.training:
            return logits
        return logits, functional.pixel_shuffle(self.structures(cells), _STRIDE // NAMED_PIXELS)
