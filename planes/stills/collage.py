"""Training pictures in which being real says nothing about the view. Needs the `train` extra.

Simulated hearts of every view are set into real chests, and real hearts into simulated ones. Real hearts are also
spoilt, so that real tissue comes in other shapes than four chambers. All are then distorted alike.
"""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from planes.heart import Structure
from planes.stills.classifier import CHEST, KINDS, OTHER
from planes.views import FOUR_CHAMBER

SIDE = 160
UNKNOWN = 255  # among structures
_UNMIXED_SHARE, _SPOILT_SHARE, _SWAPPED_SHARE = 0.55, 0.6, 0.5  # swapped: of the real hearts that are not spoilt
_HEART_REACH, _SEAM, _WORST_BLUR = 0.34, 0.08, 0.013  # spans; a disc of that reach covers a real heart
_BLUR_TAPS = 5  # on each side
_STEPS = (torch.arange(SIDE) + 0.5) * 2 / SIDE - 1
_X, _Y = _STEPS.expand(1, 1, SIDE, SIDE), _STEPS[:, None].expand(1, 1, SIDE, SIDE)


@dataclass(frozen=True)
class Stock:
    """Pictures are uint8 (count, side, side), and chances are those of `KINDS`."""

    simulated: Tensor  # each centred on its heart, and `simulated_width` spans wide
    simulated_width: float
    structures: Tensor
    simulated_chances: Tensor
    clinical: Tensor
    clinical_chances: Tensor
    chests: Tensor  # clinical four-chamber stills
    hearts: Tensor  # in each of those: the x and y of its heart, and its span, where the picture runs from -1 to 1


class Mix(NamedTuple):
    """Shares of a batch. The rest have simulated hearts."""

    clinical: float
    real_hearts: float
    beside_hearts: float


class Collages(NamedTuple):
    pictures: Tensor  # (batch, 1, SIDE, SIDE), from 0 to 255
    chances: Tensor
    structures: Tensor  # likewise, for each pixel


def collages(stock: Stock, mix: Mix, count: int) -> Collages:
    """Drawn with PyTorch's own generator."""
    clinical, real, beside = (round(share * count) for share in mix)
    simulated = _mixed(stock, count - clinical - real - beside, False)
    parts = _clinical(stock, clinical), _mixed(stock, real, True), _beside_hearts(stock, beside), simulated
    pictures, chances, structures = (torch.cat(part) for part in zip(*parts, strict=True))
    return Collages(_cropped(_toned(pictures)), chances, structures)


def _uniform(count: int, low: float, high: float) -> Tensor:
    return torch.empty(count, 1, 1, 1).uniform_(low, high)


def _normal(count: int, deviation: float) -> Tensor:
    return deviation * torch.randn(count, 1, 1, 1)


def _happens(count: int, chance: float) -> Tensor:
    return _uniform(count, 0, 1) < chance


def _noise(count: int, rows: int, columns: int) -> Tensor:
    """Of about unit deviation, with so many blobs down and across."""
    return functional.interpolate(1.5 * torch.randn(count, 1, rows, columns), (SIDE, SIDE), mode="bilinear")


def _turned(x: Tensor, y: Tensor, angle: Tensor, scale: Tensor | float = 1.0) -> tuple[Tensor, Tensor]:
    cosine, sine = scale * angle.cos(), scale * angle.sin()
    return cosine * x - sine * y, sine * x + cosine * y


def _places(half_width: Tensor, shift: float) -> tuple[Tensor, Tensor]:
    """Where each pixel is taken from: turned, mostly a little, mirrored, stretched and bent."""
    count = len(half_width)
    turn = torch.where(_happens(count, 0.35), _uniform(count, -torch.pi, torch.pi), _normal(count, 0.2))
    stretch, bend = _normal(count, 0.07).exp(), 0.03 * _uniform(count, 0, 1) ** 2
    x = _X * torch.where(_happens(count, 0.5), -stretch, stretch) + bend * _noise(count, 7, 7)
    y = _Y / stretch + bend * _noise(count, 7, 7)
    x, y = x + _normal(count, shift).clip(-0.45, 0.45), y + _normal(count, shift).clip(-0.4, 0.4)
    return _turned(x, y, turn, half_width)


def _taken(pictures: Tensor, x: Tensor, y: Tensor, mode: str = "bilinear") -> Tensor:
    grid = torch.stack([x[:, 0], y[:, 0]], -1)
    return functional.grid_sample(pictures[:, None].float(), grid, mode, align_corners=False)


def _blurred(pictures: Tensor, across: Tensor, down: Tensor) -> Tensor:
    """Each by its own deviations, in pixels."""
    taps, count = torch.arange(-_BLUR_TAPS, _BLUR_TAPS + 1), len(pictures)
    rows, columns = ((-0.5 * (taps / (deviation + 0.05)) ** 2).softmax(3) for deviation in (across, down))
    stack = functional.conv2d(pictures.transpose(0, 1), rows, padding="same", groups=count)
    return functional.conv2d(stack, columns.transpose(2, 3), padding="same", groups=count).transpose(0, 1)


def _softened(pictures: Tensor, worst: Tensor) -> Tensor:
    """A picture blurred until it hides its view would teach the network to guess, so each has its `worst`."""
    blur = worst * _uniform(len(pictures), 0, 1) * _happens(len(pictures), 0.45)
    return _blurred(pictures, blur, blur * _uniform(len(pictures), 0.3, 1.2))


def _clinical(stock: Stock, count: int) -> Collages:
    """Whole; but any close-up of a picture that shows no view shows none either."""
    chosen = torch.randint(len(stock.clinical), (count,))
    chances = stock.clinical_chances[chosen]
    is_close = chances[:, KINDS.index(OTHER), None, None, None].bool() & _happens(count, 0.4)
    half_width = torch.where(is_close, _uniform(count, 0.3, 0.6), _uniform(count, -0.35, 0.06).exp())
    pictures = _softened(_taken(stock.clinical[chosen], *_places(half_width, 0.05)), 0.8 / half_width)
    return Collages(pictures, chances, torch.full_like(pictures, UNKNOWN, dtype=torch.uint8))


def _beside_hearts(stock: Stock, count: int) -> Collages:
    """Close-ups of real chests with the middle of the heart at their edge or beyond."""
    chosen, half_width = torch.randint(len(stock.chests), (count,)), _uniform(count, 0.2, 0.4)
    x, y = _places(half_width, 0.02)
    off_x, off_y = _turned(half_width * _uniform(count, 0.9, 1.4), torch.zeros(1), _uniform(count, -torch.pi, torch.pi))
    pictures = _about_heart(stock, chosen, x + off_x, y + off_y)
    chances = functional.one_hot(torch.full((count,), KINDS.index(CHEST)), len(KINDS)).float()
    return Collages(pictures, chances, torch.full_like(pictures, UNKNOWN, dtype=torch.uint8))


def _mixed(stock: Stock, count: int, is_real: bool) -> Collages:
    """A simulated picture and a real chest, heart on heart: one inside a disc, and the other round it."""
    drawn, chest = (torch.randint(len(pictures), (count,)) for pictures in (stock.simulated, stock.chests))
    reach = stock.simulated_width / 2
    widest = (0.9 / stock.hearts[chest, 2, None, None, None]).clip(reach)
    half_width = torch.minimum(0.66 * _normal(count, 0.4).clip(-0.7, 0.9).exp(), widest)
    x, y = _places(half_width, 0.13)  # in spans
    distance = torch.hypot(x, y) + 0.02 * _noise(count, 8, 8)
    simulated = _with_real_speckle(stock, _taken(stock.simulated[drawn], x / reach, y / reach))
    structures = _taken(stock.structures[drawn], x / reach, y / reach, "nearest").to(torch.uint8)
    real, chances = _about_heart(stock, chest, x, y), stock.simulated_chances[drawn]
    if is_real:
        real, chances = _operated(stock, real, x, y, distance)

    is_belly = (structures[..., ::2, ::2] == Structure.STOMACH).sum((2, 3), keepdim=True) > 3
    least = torch.where(is_belly & (not is_real), 0.5, _HEART_REACH)
    inside = _within(least + (reach - _SEAM - least) * _uniform(count, 0, 1) ** 2 - distance)
    is_unmixed = _happens(count, _UNMIXED_SHARE) & (is_real | (half_width < 1.1 * reach))
    ring = (inside > 0) & (distance > 0.8 * _HEART_REACH) & (real > 1)
    simulated = simulated * _gain_to(real, simulated, ring).masked_fill(is_unmixed, 1)
    inside = inside.masked_fill(is_unmixed, 1)
    share = 1 - inside if is_real else inside
    pictures = _softened(torch.lerp(real, simulated, share), _WORST_BLUR * SIDE / 2 / half_width)
    return Collages(pictures, chances, structures.masked_fill(share < 0.5, UNKNOWN))


def _within(depth: Tensor) -> Tensor:
    """From 0 outside a region's seam to 1 inside the region."""
    return (depth / _SEAM + 1).clip(0, 1)


def _gain_to(wanted: Tensor, pictures: Tensor, where: Tensor) -> Tensor:
    level, own_level = ((part * where).sum((2, 3), keepdim=True) + 100 for part in (wanted, pictures))
    return (level / own_level).clip(0.4, 2.5)


def _about_heart(stock: Stock, chosen: Tensor, x: Tensor, y: Tensor) -> Tensor:
    heart_x, heart_y, span = stock.hearts[chosen].T[..., None, None, None]
    return _taken(stock.chests[chosen], heart_x + span * x, heart_y + span * y)


def _operated(stock: Stock, chests: Tensor, x: Tensor, y: Tensor, distance: Tensor) -> tuple[Tensor, Tensor]:
    """Real chests and their chances. A spoilt heart is covered, wholly or mostly, with the edge of another.

    Some sound hearts are swapped for another in the same way, so that a seam says nothing either.
    """
    count = len(chests)
    is_spoilt = _happens(count, _SPOILT_SHARE)
    across, down = _turned(x, y, _uniform(count, -torch.pi, torch.pi))
    off_centre = _uniform(count, 0.19, 0.42) * is_spoilt
    donors = torch.randint(len(stock.chests), (count,))
    graft = _about_heart(stock, donors, *_turned(across + off_centre, down, _uniform(count, -torch.pi, torch.pi)))
    kept_beyond = torch.where(is_spoilt & _happens(count, 0.6), _uniform(count, -0.02, 0.12), 1)
    cover = _within(torch.minimum(0.85 * _HEART_REACH - distance, kept_beyond - across))
    cover = cover * (is_spoilt | _happens(count, _SWAPPED_SHARE))
    graft = graft * _gain_to(chests, graft, (cover > 0) & (distance > 0.85 * _HEART_REACH)).sqrt()
    kinds = torch.where(is_spoilt.ravel(), KINDS.index(CHEST), KINDS.index(FOUR_CHAMBER.name))
    return torch.lerp(chests, graft, cover), functional.one_hot(kinds, len(KINDS)).float()


def _with_real_speckle(stock: Stock, pictures: Tensor) -> Tensor:
    count = len(pictures)
    half_width, grain = _uniform(count, 0.3, 0.6), _uniform(count, 1.2, 2.5)
    donors = stock.clinical[torch.randint(len(stock.clinical), (count,))]
    tissue = _taken(donors, half_width * _X, half_width * _Y) + 8
    speckle = (tissue / _blurred(tissue, grain, grain)).clip(0.4, 1.8)
    strength = _uniform(count, 0.5, 1.3) * _happens(count, 0.6)
    return _blurred(pictures, 1.1 * strength, 0.5 * strength) * (1 + strength * (speckle - 1))


def _toned(pictures: Tensor) -> Tensor:
    """Haze, uneven gain, grain, shadows and a tone curve."""
    count, lit = len(pictures), pictures > 0.5
    level = pictures.sum((2, 3), keepdim=True) / (lit.sum((2, 3), keepdim=True) + 1) + 2
    haze = level * _uniform(count, 0.02, 0.6) * torch.where(_happens(count, 0.25), 1, 0.02)
    gain = 0.3 * _uniform(count, 0, 1) ** 2 * _noise(count, 5, 5)
    gain += _uniform(count, 0, 0.17) * _happens(count, 0.25) * _noise(count, 106, 45)
    shadow = (_noise(count, 2, 10) - 0.8).clip(0, 1) * (_Y - _uniform(count, -1, 0)).clip(0, 0.5)
    gain -= shadow * _uniform(count, 0, 4) * _happens(count, 0.3)
    logs = ((torch.hypot(pictures, haze) / level).log() + gain) * _normal(count, 0.2).exp()
    return (logs.exp() * _uniform(count, 40, 100)).clip(0, 255) * lit


def _cropped(pictures: Tensor) -> Tensor:
    """To a fan, to a box, to both or to neither. A slice of a volume may have them at any angle."""
    count = len(pictures)
    x, y = _turned(_X, _Y, _uniform(count, -torch.pi, torch.pi) * _happens(count, 0.2))
    apex = _uniform(count, 1.6, 4)
    fan = (x.abs() < _uniform(count, 0.75, 1.15) * (y + apex) / (apex + 0.5)) | _happens(count, 0.7)
    box = (y.abs() < _uniform(count, 0.62, 1)) & (x.abs() < _uniform(count, 0.7, 1.8))
    return pictures * (fan & (box | _happens(count, 0.5)))
