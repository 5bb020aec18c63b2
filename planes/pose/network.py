"""The pose network: a small 3D U-Net whose deepest level also proposes one linear map for the window."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from planes.geometry import Array
from planes.pose import window as w

_DENSE_GAIN = 0.3


class _Layer(nn.Module):
    """Convolution, normalisation and ReLU. The kernel is kept as a matrix, which is what Muon steps."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.shape, self.stride = (outputs, kernel, kernel, kernel, inputs), stride
        self.kernel = nn.Parameter(torch.randn(outputs, kernel**3 * inputs) / (kernel**3 * inputs) ** 0.5)
        self.norm: nn.BatchNorm3d | None = nn.BatchNorm3d(outputs, momentum=0.03)
        self.bias: nn.Parameter | None = None

    def forward(self, x: Tensor) -> Tensor:
        kernel = self.kernel.view(self.shape).permute(0, 4, 1, 2, 3)
        x = functional.conv3d(x, kernel, self.bias, self.stride, (self.shape[1] - 1) // 2)
        return functional.relu(self.norm(x) if self.norm else x, inplace=True)

    @torch.no_grad()
    def fold(self) -> None:
        if self.norm:
            assert self.norm.running_var is not None and self.norm.running_mean is not None
            scale = self.norm.weight / torch.sqrt(self.norm.running_var + self.norm.eps)
            self.kernel.mul_(scale[:, None])
            self.bias, self.norm = nn.Parameter(self.norm.bias - scale * self.norm.running_mean), None


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(_Layer(width, width), _Layer(width, width))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x)


class PoseNetwork(nn.Module):
    """(batch, 3, 48, 48, 48) in; (batch, channels, 12³) out, laid out as `window` says."""

    positions: Tensor

    def __init__(self, views: int) -> None:
        super().__init__()
        channels = w.FIRST_VIEW + 2 * views
        self.fine = nn.Sequential(_Layer(w.CHANNELS, 16, 4, 2), _Layer(16, 16), _Layer(16, 48, 4, 2), _Residual(48))
        self.middle = nn.Sequential(_Layer(48, 96, 2, 2), _Residual(96), _Residual(96))
        self.coarse = nn.Sequential(_Layer(96, 128, 2, 2), _Residual(128))
        self.whole = nn.Sequential(_Layer(128, 32, 1), nn.Flatten(), nn.Linear(32 * 27, 256), nn.ReLU())
        self.context = nn.Linear(256, 96)
        self.lift_coarse, self.up_middle = _Layer(128, 96, 1), _Layer(96, 96)
        self.lift_middle, self.up_fine = _Layer(96, 48, 1), _Layer(48, 48)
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
        middle = self.up_middle(middle + functional.interpolate(above, scale_factor=2))
        fine = self.up_fine(fine + functional.interpolate(self.lift_middle(middle), scale_factor=2))
        with torch.autocast(x.device.type, enabled=False):  # bfloat16 would round heights to a third of a mm
            dense = self.dense(fine.float().flatten(2).transpose(1, 2)).transpose(1, 2)
            return _DENSE_GAIN * dense + 0.5 * self.linear(whole.float()).unflatten(1, (-1, 4)) @ self.positions

    def folded(self) -> "PoseNetwork":
        """Merge the normalisation into the kernels, as the network is stored, run and fine-tuned."""
        for module in list(self.modules()):
            if isinstance(module, _Layer):
                module.fold()
        return self

    def load(self, parameters: dict[str, Tensor]) -> "PoseNetwork":
        """Take a stored network's parameters; the outputs of views that it lacks keep their start."""
        self.folded()
        with torch.no_grad():
            for name, parameter in self.named_parameters():
                parameter[: len(parameters[name])] = parameters[name]
        return self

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
