"""Muon (Jordan et al., 2024): momentum, made orthogonal. Needs the `train` extra.

PyTorch's own always works in bfloat16, which doubles a step's time on a processor that must emulate it.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from planes import networks

_MOMENTUM, _WEIGHT_DECAY = 0.95, 0.05
_ROUNDS, _QUINTIC = 5, (3.4445, -4.775, 2.0315)  # which drive every singular value towards one
_LIKE_ADAM = 0.2  # the root mean square of a step, so that both optimisers take one rate


def _orthogonal(matrix: Tensor) -> Tensor:
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    (linear, cubic, quintic), matrix = _QUINTIC, matrix / matrix.norm().clip(1e-7)
    with networks.fast_precision(matrix.device):
        for _ in range(_ROUNDS):
            gram = matrix @ matrix.T
            matrix = matrix.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, matrices: Iterable[Tensor], rate: float) -> None:
        super().__init__(matrices, {"lr": rate})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        [group] = self.param_groups
        for matrix in (one for one in group["params"] if one.grad is not None):
            momentum = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
            direction = _orthogonal(matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - _MOMENTUM), _MOMENTUM))
            matrix.mul_(1 - group["lr"] * _WEIGHT_DECAY)
            matrix.sub_(direction, alpha=group["lr"] * _LIKE_ADAM * max(matrix.shape) ** 0.5)
