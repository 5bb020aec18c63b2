"""The parts of the networks, for volumes or, with two `axes`, for pictures. Needs the `train` extra."""

from typing import ClassVar, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from planes import networks


def _is_exported_volume(x: Tensor) -> bool:
    """ONNX Runtime has fast code only for pictures, so a stored graph takes a volume as a batch of its slices."""
    return x.ndim == 5 and torch.compiler.is_exporting()


def _by_slices(x: Tensor, kernel: Tensor, bias: Tensor | None, stride: int, padding: int) -> Tensor:
    """A 3D convolution and ReLU of one volume. The slices under the kernel become the channels of one picture."""
    slices, depth = x.transpose(1, 2), kernel.shape[2]
    if depth != stride:
        slices = functional.pad(slices, (0, 0, 0, 0, 0, 0, padding, padding))
        under = [first + k for first in range(0, slices.shape[1] - depth + 1, stride) for k in range(depth)]
        slices = slices.index_select(1, torch.tensor(under))
    pictures = slices.reshape(-1, depth * x.shape[1], *x.shape[3:])
    flat = kernel.transpose(1, 2).flatten(1, 2)
    return functional.relu(functional.conv2d(pictures, flat, bias, stride, padding))[None].transpose(1, 2)


def doubled(x: Tensor) -> Tensor:
    """With each cell repeated along each axis."""
    if not _is_exported_volume(x):
        return functional.interpolate(x, scale_factor=2)
    pictures = functional.interpolate(x.transpose(1, 2).flatten(0, 1), scale_factor=2)
    return pictures.index_select(0, torch.arange(2 * len(pictures)) // 2)[None].transpose(1, 2)


class Layer(nn.Module):
    """Convolution, normalisation and ReLU. The kernel is kept as a matrix, which is what Muon steps."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1, axes: int = 3) -> None:
        super().__init__()
        self.shape, self.stride = (outputs, *[kernel] * axes, inputs), stride
        self.kernel = nn.Parameter(torch.randn(outputs, kernel**axes * inputs) / (kernel**axes * inputs) ** 0.5)
        self.convolve = functional.conv3d if axes == 3 else functional.conv2d
        norm = nn.BatchNorm3d if axes == 3 else nn.BatchNorm2d
        self.norm: nn.BatchNorm3d | nn.BatchNorm2d | None = norm(outputs, momentum=0.03)
        self.bias: nn.Parameter | None = None

    def forward(self, x: Tensor) -> Tensor:
        kernel = self.kernel.view(self.shape).movedim(-1, 1)
        padding = (self.shape[1] - 1) // 2
        if _is_exported_volume(x):
            return _by_slices(x, kernel, self.bias, self.stride, padding)
        x = self.convolve(x, kernel, self.bias, self.stride, padding)
        return functional.relu(self.norm(x) if self.norm else x, inplace=True)

    @torch.no_grad()
    def fold(self) -> None:
        if self.norm:
            assert self.norm.running_var is not None and self.norm.running_mean is not None
            scale = self.norm.weight / torch.sqrt(self.norm.running_var + self.norm.eps)
            self.kernel.mul_(scale[:, None])
            self.bias, self.norm = nn.Parameter(self.norm.bias - scale * self.norm.running_mean), None


class Residual(nn.Module):
    def __init__(self, width: int, axes: int = 3) -> None:
        super().__init__()
        self.body = nn.Sequential(Layer(width, width, axes=axes), Layer(width, width, axes=axes))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.body(x)


class Network(nn.Module):
    input_shape: ClassVar[tuple[int, ...]]  # of one sample

    def exported(self) -> bytes:
        return networks.export(self.folded(), (1, *self.input_shape))

    def folded(self) -> Self:
        """Merge the normalisation into the kernels, as a network is stored, run and fine-tuned."""
        for module in list(self.modules()):
            if isinstance(module, Layer):
                module.fold()
        return self

    def load(self, parameters: dict[str, Tensor]) -> Self:
        """Take a stored network's parameters; outputs that it lacks keep their start, and those past ours are left."""
        self.folded()
        with torch.no_grad():
            for name, parameter in self.named_parameters():
                parameter[: len(parameters[name])] = parameters[name][: len(parameter)]
        return self
