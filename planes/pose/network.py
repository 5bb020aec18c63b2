"""The pose network: a small 3D U-Net whose deepest level also proposes one linear map for the window."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from planes import cubes
from planes.geometry import Array
from planes.learning.layers import Layer, Network, Residual, doubled
from planes.pose import window as w

_DENSE_GAIN = 0.3


class PoseNetwork(Network):
    """(batch, 3, 48, 48, 48) in; (batch, channels, 12³) out, laid out as `window` says."""

    input_shape = (cubes.CHANNELS, w.SIDE, w.SIDE, w.SIDE)
    positions: Tensor

    def __init__(self, views: int) -> None:
        super().__init__()
        channels = w.FIRST_VIEW + 2 * views
        self.fine = nn.Sequential(Layer(cubes.CHANNELS, 16, 4, 2), Layer(16, 16), Layer(16, 48, 4, 2), Residual(48))
        self.middle = nn.Sequential(Layer(48, 96, 2, 2), Residual(96), Residual(96))
        self.coarse = nn.Sequential(Layer(96, 128, 2, 2), Residual(128))
        self.whole = nn.Sequential(Layer(128, 32, 1), nn.Flatten(), nn.Linear(32 * 27, 256), nn.ReLU())
        self.context = nn.Linear(256, 96)
        self.lift_coarse, self.up_middle = Layer(128, 96, 1), Layer(96, 96)
        self.lift_middle, self.up_fine = Layer(96, 48, 1), Layer(48, 48)
        self.dense, self.linear = nn.Linear(48, channels), nn.Linear(256, 4 * channels)
        for head in (self.dense, self.linear):
            nn.init.zeros_(head.weight)
            nn.init.zeros_(head.bias)
        positions = functional.pad(torch.tensor(w.CELL_CENTERS, dtype=torch.float32), (0, 1), value=0.25)
        self.register_buffer("positions", positions.T.contiguous(), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        fine = self.fine(x)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        whole = self.whole(coarse)
        above = self.lift_coarse(coarse) + self.context(whole)[..., None, None, None]
        middle = self.up_middle(middle + doubled(above))
        fine = self.up_fine(fine + doubled(self.lift_middle(middle)))
        with torch.autocast(x.device.type, enabled=False):  # bfloat16 would round heights to a third of a mm
            dense = self.dense(fine.float().flatten(2).transpose(1, 2)).transpose(1, 2)
            return _DENSE_GAIN * dense + 0.5 * self.linear(whole.float()).unflatten(1, (-1, 4)) @ self.positions

    @torch.no_grad()
    def start_view(self, view: int, center: Array, normal: Array) -> None:
        """Make a new view's height that of its usual plane in heart coordinates, so that training only refines it."""
        height, direction = w.FIRST_VIEW + 2 * view, torch.tensor(normal, dtype=torch.float32)
        for head in (self.dense, self.linear):
            for parameter in (head.weight, head.bias):
                channels = parameter.view(self.dense.out_features, -1)
                channels[height], channels[height + 1] = direction @ channels[w.COORDINATES], channels[w.LOG_ERROR]
        self.dense.bias[height] -= float(center @ normal) / _DENSE_GAIN
        self.dense.bias[height + 1] -= 0.35 / _DENSE_GAIN  # a height errs about half as much as a position
