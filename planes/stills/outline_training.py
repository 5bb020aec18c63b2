"""The network that outlines the heart and the chest, and its training. Needs the `train` extra."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from planes.learning import layers
from planes.learning.descent import Batch, Schedule, descend
from planes.learning.feed import batches
from planes.stills.distortion import SIDE, cropped, happens, normal, places, softened, taken, toned, turned, uniform
from planes.stills.framing import network_input
from planes.stills.network import Layer, Residual
from planes.stills.outliner import CLOSE_UP

REACH, STORED = 3.5, 448  # a stored picture's half width in chest radii, and its pixels across
_CELL = 4  # pixels across each cell of the answer
_WIDE_SHARE = 0.25


class OutlineNetwork(layers.Network):
    """(batch, 1, 160, 160) in; for each of 40 x 40 cells, the log odds that it is in the heart and in the chest."""

    input_shape = (1, SIDE, SIDE)

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(Layer(1, 16, 4, 2), Layer(16, 32, 4, 2), Layer(32, 32))
        self.middle = nn.Sequential(Layer(32, 48, 4, 2), Residual(48))
        self.coarse = nn.Sequential(Layer(48, 80, 4, 2), Residual(80), Residual(80))
        self.whole = nn.Sequential(Layer(80, 112, 2, 2), Residual(112), Layer(112, 80, 1))
        self.up_coarse = nn.Sequential(Residual(80), Layer(80, 48, 1))
        self.up_middle = nn.Sequential(Residual(48), Layer(48, 48))
        self.inside = nn.Conv2d(48, 2 * 2**2, 1)

    def forward(self, x: Tensor) -> Tensor:
        doubled = partial(functional.interpolate, scale_factor=2, mode="bilinear")
        middle = self.middle(self.fine(x))
        coarse = self.coarse(middle)
        coarse = self.up_coarse(coarse + doubled(self.whole(coarse)))
        return functional.pixel_shuffle(self.inside(self.up_middle(middle + doubled(coarse))).float(), 2)


@dataclass(frozen=True)
class Outlined:
    """Pictures of one kind, each centred on its chest, and their share of a batch."""

    pictures: Tensor  # uint8 (count, STORED, STORED)
    ellipses: Tensor  # (count, 2, 5): x, y, both semi-axes and the angle, in chest radii and radians; tiny for none
    share: float


def _drawn(kind: Outlined, count: int) -> tuple[Tensor, Tensor]:
    chosen, is_wide = torch.randint(len(kind.pictures), (count,)), happens(count, _WIDE_SHARE)
    half_width = torch.where(is_wide, uniform(count, 0, 1.3).exp(), CLOSE_UP * normal(count, 0.09).exp())
    x, y = places(half_width, 0.04)
    x, y = (axis + normal(count, 0.25) * (half_width - 0.8) * is_wide for axis in (x, y))
    pictures = softened(taken(kind.pictures[chosen], x / REACH, y / REACH), 2 / half_width)
    center_x, center_y, a, b, angle = kind.ellipses[chosen].permute(2, 0, 1)[..., None, None]
    cell_x, cell_y = (functional.avg_pool2d(axis, _CELL) for axis in (x, y))
    along, across = turned(cell_x - center_x, cell_y - center_y, -angle)
    depth = (1 - torch.hypot(along / a, across / b)) * (a * b).sqrt() / (2 * half_width * _CELL / SIDE)
    return pictures, (depth + 0.5).clip(0, 1)


def _batch(kinds: Sequence[Outlined], count: int, rng: np.random.Generator) -> Batch:
    torch.manual_seed(rng.integers(2**63))
    parts = (_drawn(kind, round(kind.share * count)) for kind in kinds)
    pictures, inside = (torch.cat(part) for part in zip(*parts, strict=True))
    pictures = toned(pictures)
    return network_input(torch.where(happens(len(pictures), 0.4), cropped(pictures), pictures)), inside


def _loss(logits: Tensor, inside: Tensor) -> Tensor:
    """Dice's share of the error keeps the heart from counting less than the chest."""
    chances = logits.sigmoid()
    overlap = (2 * torch.minimum(chances, inside).sum((2, 3)) + 5) / ((chances + inside).sum((2, 3)) + 5)
    return 3 * functional.binary_cross_entropy_with_logits(logits, inside) + (1 - overlap).mean()


def train(
    network: OutlineNetwork, kinds: Sequence[Outlined], batch: int, schedule: Schedule, helpers: int = 0
) -> Iterator[float]:
    """In place, yielding each step's loss."""
    return descend(network, batches(partial(_batch, kinds, batch), schedule, helpers), _loss, schedule)
