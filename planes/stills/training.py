"""Train the 2D classifier: the first three stages of an ImageNet ResNet-18. Needs the `train` extra."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from planes import networks
from planes.geometry import Array
from planes.noise import smooth_noise
from planes.stills.classifier import SIDE, network_input

_BATCH = 32


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
        self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
        shrink = nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential(*(shrink if stride > 1 else ()))

    def forward(self, x: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.downsample(x)).relu()


class StillNetwork(nn.Module):
    """Its layers are named as in the published ResNet-18 weights, which `pretrained` holds."""

    def __init__(self, pretrained: dict[str, Tensor], classes: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(1, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3 = (
            nn.Sequential(_Block(a, b), _Block(b, b)) for a, b in ((64, 64), (64, 128), (128, 256))
        )
        self.head = nn.Linear(512, classes)
        grey = {name: w.sum(1, keepdim=True) if name == "conv1.weight" else w for name, w in pretrained.items()}
        self.load_state_dict(grey, strict=False)

    def forward(self, x: Tensor) -> Tensor:
        x = functional.max_pool2d(self.bn1(self.conv1(x)).relu(), 3, 2, 1)
        x = self.layer3(self.layer2(self.layer1(x)))
        return self.head(torch.cat([x.mean((2, 3)), 0.3 * x.amax((2, 3))], 1))


def augment(rng: np.random.Generator, square: Array) -> Array:
    """Any turn, mirror, zoom, crop, sharpness and tone, with stray lettering."""
    side = len(square)
    turn = rng.uniform(-180, 180) if rng.random() < 0.5 else rng.normal(0, 12)
    matrix: Array = cv2.getRotationMatrix2D((side / 2, side / 2), turn, SIDE / side * np.exp(rng.uniform(-0.2, 0.5)))
    matrix[:, 2] += (SIDE - side) / 2 + rng.normal(0, 6, 2)
    grey = cv2.warpAffine(square[:, :: rng.choice([-1, 1])].astype("f4") / 255, matrix, (SIDE, SIDE))
    if rng.random() < 0.5:
        grey = cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.3, 1.3), sigmaY=rng.uniform(0.3, 1.3))
    texture = rng.uniform(0, 0.15) * smooth_noise(rng, grey.shape, rng.uniform(1, 3, 2))
    grey = grey ** np.exp(rng.normal(-0.1, 0.25)) * np.exp(texture + 0.2 * smooth_noise(rng, grey.shape, 40))
    if rng.random() < 0.3:
        top, left, bottom, right = rng.integers(1, 26, 4)
        grey[:top] = grey[-bottom:] = grey[:, :left] = grey[:, -right:] = 0
    picture = np.clip(grey * 255, 0, 255).astype(np.uint8)
    for _ in range(rng.integers(4) if rng.random() < 0.4 else 0):
        text = "".join(map(chr, rng.integers(43, 91, rng.integers(1, 8))))
        cv2.putText(picture, text, rng.integers(0, SIDE, 2).tolist(), 0, rng.uniform(0.15, 0.3), (220,), 1, cv2.LINE_AA)
    return network_input(picture)


def train(network: StillNetwork, groups: Sequence[tuple[Array, Array]], steps: int, seed: int) -> Iterator[float]:
    """Each step draws equally from each group of (squares, class numbers), and yields its loss."""
    rng, device = np.random.default_rng(seed), networks.best_device()
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    for share in networks.learning_rates(steps):
        drawn = [
            (augment(rng, squares[i]), classes[i])
            for squares, classes in groups
            for i in rng.integers(len(squares), size=_BATCH // len(groups))
        ]
        inputs, targets = (torch.from_numpy(np.array(part)).to(device) for part in zip(*drawn, strict=True))
        with networks.fast_precision(device):
            loss = functional.cross_entropy(network(inputs).float(), targets.long(), label_smoothing=0.05)
        optimiser.zero_grad()
        loss.backward()
        optimiser.param_groups[0]["lr"] = 1.2e-3 * share
        optimiser.step()
        yield loss.item()


def export(network: StillNetwork) -> bytes:
    network.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    return networks.export(network, (1, 1, SIDE, SIDE))
