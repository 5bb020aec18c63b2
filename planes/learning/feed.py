"""Batches for training, from a function that draws them. Needs the `train` extra."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from planes.geometry import Array
from planes.learning.descent import Batch, Schedule

type Sampler = Callable[[np.random.Generator], tuple[Array, ...]]
type Drawer = Callable[[np.random.Generator], Batch]


def batches(draw: Drawer, schedule: Schedule, helpers: int = 0) -> Iterator[Batch]:
    """For the steps that are still to do. `helpers` are processes that draw ahead, which changes only the speed."""
    steps = range(schedule.done + 1, schedule.steps + 1)
    return iter(DataLoader(_Draws(draw, schedule.seed), None, sampler=steps, num_workers=helpers))


def stacked(sample: Sampler, count: int, rng: np.random.Generator) -> Batch:
    """With its first two arguments given, this is a `Drawer`."""
    columns = zip(*(sample(rng) for _ in range(count)), strict=True)
    return tuple(torch.from_numpy(np.stack(column)) for column in columns)


@dataclass(frozen=True)
class _Draws(Dataset[Batch]):
    """Each step's batch, from a seed of its own."""

    draw: Drawer
    seed: int

    def __getitem__(self, step: int) -> Batch:
        return self.draw(np.random.default_rng([self.seed, step]))
