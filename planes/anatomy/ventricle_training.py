"""Teaching the ventricle network, on two phases of each heart at once. Needs the `train` extra."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from planes import cubes
from planes.anatomy.network import VentricleNetwork
from planes.anatomy.samples import Example, bent_cut
from planes.anatomy.ventricles import CELLS, SIDE, window_at
from planes.geometry import Array, affine_from, rotation
from planes.heart import VENTRICLES
from planes.learning.descent import Batch, Schedule, descend
from planes.learning.distortion import crop, distort, stretch
from planes.learning.feed import batches, stacked
from planes.warp import Warp

type DrawPhases = Callable[[np.random.Generator], Sequence[Example]]
_HEARTS = 2  # in a batch
_DISTORTED_SHARE = 0.7
_FEW_CELLS = 20  # added to a volume before its logarithm, for a ventricle that is all but missing


def _sample(draw: DrawPhases, rng: np.random.Generator) -> tuple[Array, Array]:
    """By phase: the input, and each cell's share of each name. A ventricle is named even where it was not scanned."""
    phases = draw(rng)
    pose = phases[0].layout.heart_frame
    astray = rotation(rng.normal(0, 0.1, 3)) * np.exp(rng.normal(0, 0.07)) @ stretch(rng)
    window = window_at(pose) @ affine_from(astray, rng.normal(0, 0.03, 3))
    warp, kept = Warp(rng, rng.uniform(0, 0.03), rng.uniform(0.25, 0.45)), crop(rng, np.linalg.inv(pose) @ window, SIDE)
    is_distorted, distortion = rng.random() < _DISTORTED_SHARE, rng.integers(2**63)
    inputs, shares = [], []
    for phase in phases:
        assert phase.structures is not None
        cube, names = bent_cut(phase.volume, phase.structures, window, warp, SIDE)
        inputs.append(
            cubes.network_input((distort(np.random.default_rng(distortion), cube) if is_distorted else cube) * kept)
        )
        left, right = (cubes.pooled((names == part).astype("f4"), SIDE // CELLS).ravel() for part in VENTRICLES)
        shares.append(np.column_stack([1 - left - right, left, right]))
    return np.array(inputs), np.array(shares)


def _batch(draw: DrawPhases, rng: np.random.Generator) -> Batch:
    return tuple(part.flatten(0, 1) for part in stacked(partial(_sample, draw), _HEARTS, rng))


def _loss(logits: Tensor, shares: Tensor) -> Tensor:
    """Overlap alone would shrink each beat towards the mean shape, so the change between the phases counts too."""
    logs, shares = logits.transpose(1, 2).contiguous().log_softmax(1), shares.transpose(1, 2).contiguous()
    chances, truth = logs[:, 1:].exp(), shares[:, 1:]
    overlap = (2 * torch.minimum(chances, truth).sum(2) + 1) / ((chances + truth).sum(2) + 1)
    excess = ((chances.sum(2) + _FEW_CELLS) / (truth.sum(2) + _FEW_CELLS)).log()
    missed_change = excess[::2] - excess[1::2]
    naming = -5 * (logs * shares).sum(1).mean() + 2 * (1 - overlap).mean()
    return naming + 0.3 * excess.abs().mean() + 0.6 * missed_change.abs().mean()


def train(network: VentricleNetwork, draw: DrawPhases, schedule: Schedule) -> Iterator[float]:
    """In place, yielding each step's loss. `draw` gives two phases of one scan."""
    return descend(network, batches(partial(_batch, draw), schedule), _loss, schedule)
