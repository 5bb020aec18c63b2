"""Random distortions of whole batches of 2D pictures, drawn with PyTorch's own generator. Needs the `train` extra.

Pictures are (batch, 1, SIDE, SIDE), from 0 to 255. A number for each is (batch, 1, 1, 1).
"""

import torch
from torch import Tensor
from torch.nn import functional

SIDE = 160
_BLUR_TAPS = 5  # on each side
_STEPS = (torch.arange(SIDE) + 0.5) * 2 / SIDE - 1
X, Y = _STEPS.expand(1, 1, SIDE, SIDE), _STEPS[:, None].expand(1, 1, SIDE, SIDE)


def uniform(count: int, low: float, high: float) -> Tensor:
    return torch.empty(count, 1, 1, 1).uniform_(low, high)


def normal(count: int, deviation: float) -> Tensor:
    return deviation * torch.randn(count, 1, 1, 1)


def happens(count: int, chance: float) -> Tensor:
    return uniform(count, 0, 1) < chance


def noise(count: int, rows: int, columns: int) -> Tensor:
    """Of about unit deviation, with so many blobs down and across."""
    return functional.interpolate(1.5 * torch.randn(count, 1, rows, columns), (SIDE, SIDE), mode="bilinear")


def turned(x: Tensor, y: Tensor, angle: Tensor, scale: Tensor | float = 1.0) -> tuple[Tensor, Tensor]:
    cosine, sine = scale * angle.cos(), scale * angle.sin()
    return cosine * x - sine * y, sine * x + cosine * y


def places(half_width: Tensor, shift: float) -> tuple[Tensor, Tensor]:
    """Where each pixel is taken from: turned, mostly a little, mirrored, stretched and bent."""
    count = len(half_width)
    turn = torch.where(happens(count, 0.35), uniform(count, -torch.pi, torch.pi), normal(count, 0.2))
    stretch, bend = normal(count, 0.07).exp(), 0.03 * uniform(count, 0, 1) ** 2
    x = X * torch.where(happens(count, 0.5), -stretch, stretch) + bend * noise(count, 7, 7)
    y = Y / stretch + bend * noise(count, 7, 7)
    x, y = x + normal(count, shift).clip(-0.45, 0.45), y + normal(count, shift).clip(-0.4, 0.4)
    return turned(x, y, turn, half_width)


def taken(pictures: Tensor, x: Tensor, y: Tensor, mode: str = "bilinear") -> Tensor:
    grid = torch.stack([x[:, 0], y[:, 0]], -1)
    return functional.grid_sample(pictures[:, None].float(), grid, mode, align_corners=False)


def blurred(pictures: Tensor, across: Tensor, down: Tensor) -> Tensor:
    """Each by its own deviations, in pixels."""
    taps, count = torch.arange(-_BLUR_TAPS, _BLUR_TAPS + 1), len(pictures)
    rows, columns = ((-0.5 * (taps / (deviation + 0.05)) ** 2).softmax(3) for deviation in (across, down))
    stack = functional.conv2d(pictures.transpose(0, 1), rows, padding="same", groups=count)
    return functional.conv2d(stack, columns.transpose(2, 3), padding="same", groups=count).transpose(0, 1)


def softened(pictures: Tensor, worst: Tensor) -> Tensor:
    """A picture blurred until it hides its view would teach the network to guess, so each has its `worst`."""
    blur = worst * uniform(len(pictures), 0, 1) * happens(len(pictures), 0.45)
    return blurred(pictures, blur, blur * uniform(len(pictures), 0.3, 1.2))


def toned(pictures: Tensor) -> Tensor:
    """Haze, uneven gain, grain, shadows and a tone curve."""
    count, lit = len(pictures), pictures > 0.5
    level = pictures.sum((2, 3), keepdim=True) / (lit.sum((2, 3), keepdim=True) + 1) + 2
    haze = level * uniform(count, 0.02, 0.6) * torch.where(happens(count, 0.25), 1, 0.02)
    gain = 0.3 * uniform(count, 0, 1) ** 2 * noise(count, 5, 5)
    gain += uniform(count, 0, 0.17) * happens(count, 0.25) * noise(count, 106, 45)
    shadow = (noise(count, 2, 10) - 0.8).clip(0, 1) * (Y - uniform(count, -1, 0)).clip(0, 0.5)
    gain -= shadow * uniform(count, 0, 4) * happens(count, 0.3)
    logs = ((torch.hypot(pictures, haze) / level).log() + gain) * normal(count, 0.2).exp()
    return (logs.exp() * uniform(count, 40, 100)).clip(0, 255) * lit


def cropped(pictures: Tensor) -> Tensor:
    """To a fan, to a box, to both or to neither. A slice of a volume may have them at any angle."""
    count = len(pictures)
    x, y = turned(X, Y, uniform(count, -torch.pi, torch.pi) * happens(count, 0.2))
    apex = uniform(count, 1.6, 4)
    fan = (x.abs() < uniform(count, 0.75, 1.15) * (y + apex) / (apex + 0.5)) | happens(count, 0.7)
    box = (y.abs() < uniform(count, 0.62, 1)) & (x.abs() < uniform(count, 0.7, 1.8))
    return pictures * (fan & (box | happens(count, 0.5)))
