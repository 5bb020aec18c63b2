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
from planes.stills.distortion import (
    SIDE,
    X,
    Y,
    blurred,
    cropped,
    happens,
    noise,
    normal,
    places,
    softened,
    taken,
    toned,
    turned,
    uniform,
)
from planes.views import FOUR_CHAMBER

UNKNOWN = 255  # among structures
_UNMIXED_SHARE, _SPOILT_SHARE, _SWAPPED_SHARE = 0.55, 0.6, 0.5  # swapped: of the real hearts that are not spoilt
_HEART_REACH, _SEAM, _WORST_BLUR = 0.34, 0.08, 0.013  # spans; a disc of that reach covers a real heart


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
    return Collages(cropped(toned(pictures)), chances, structures)


def _clinical(stock: Stock, count: int) -> Collages:
    """Whole; but any close-up of a picture that shows no view shows none either."""
    chosen = torch.randint(len(stock.clinical), (count,))
    chances = stock.clinical_chances[chosen]
    is_close = chances[:, KINDS.index(OTHER), None, None, None].bool() & happens(count, 0.4)
    half_width = torch.where(is_close, uniform(count, 0.3, 0.6), uniform(count, -0.35, 0.06).exp())
    pictures = softened(taken(stock.clinical[chosen], *places(half_width, 0.05)), 0.8 / half_width)
    return Collages(pictures, chances, torch.full_like(pictures, UNKNOWN, dtype=torch.uint8))


def _beside_hearts(stock: Stock, count: int) -> Collages:
    """Close-ups of real chests with the middle of the heart at their edge or beyond."""
    chosen, half_width = torch.randint(len(stock.chests), (count,)), uniform(count, 0.2, 0.4)
    x, y = places(half_width, 0.02)
    off_x, off_y = turned(half_width * uniform(count, 0.9, 1.4), torch.zeros(1), uniform(count, -torch.pi, torch.pi))
    pictures = _about_heart(stock, chosen, x + off_x, y + off_y)
    chances = functional.one_hot(torch.full((count,), KINDS.index(CHEST)), len(KINDS)).float()
    return Collages(pictures, chances, torch.full_like(pictures, UNKNOWN, dtype=torch.uint8))


def _mixed(stock: Stock, count: int, is_real: bool) -> Collages:
    """A simulated picture and a real chest, heart on heart: one inside a disc, and the other round it."""
    drawn, chest = (torch.randint(len(pictures), (count,)) for pictures in (stock.simulated, stock.chests))
    reach = stock.simulated_width / 2
    widest = (0.9 / stock.hearts[chest, 2, None, None, None]).clip(reach)
    half_width = torch.minimum(0.66 * normal(count, 0.4).clip(-0.7, 0.9).exp(), widest)
    x, y = places(half_width, 0.13)  # in spans
    distance = torch.hypot(x, y) + 0.02 * noise(count, 8, 8)
    simulated = _with_real_speckle(stock, taken(stock.simulated[drawn], x / reach, y / reach))
    structures = taken(stock.structures[drawn], x / reach, y / reach, "nearest").to(torch.uint8)
    real, chances = _about_heart(stock, chest, x, y), stock.simulated_chances[drawn]
    if is_real:
        real, chances = _operated(stock, real, x, y, distance)

    is_belly = (structures[..., ::2, ::2] == Structure.STOMACH).sum((2, 3), keepdim=True) > 3
    least = torch.where(is_belly & (not is_real), 0.5, _HEART_REACH)
    inside = _within(least + (reach - _SEAM - least) * uniform(count, 0, 1) ** 2 - distance)
    is_unmixed = happens(count, _UNMIXED_SHARE) & (is_real | (half_width < 1.1 * reach))
    ring = (inside > 0) & (distance > 0.8 * _HEART_REACH) & (real > 1)
    simulated = simulated * _gain_to(real, simulated, ring).masked_fill(is_unmixed, 1)
    inside = inside.masked_fill(is_unmixed, 1)
    share = 1 - inside if is_real else inside
    pictures = softened(torch.lerp(real, simulated, share), _WORST_BLUR * SIDE / 2 / half_width)
    return Collages(pictures, chances, structures.masked_fill(share < 0.5, UNKNOWN))


def _within(depth: Tensor) -> Tensor:
    """From 0 outside a region's seam to 1 inside the region."""
    return (depth / _SEAM + 1).clip(0, 1)


def _gain_to(wanted: Tensor, pictures: Tensor, where: Tensor) -> Tensor:
    level, own_level = ((part * where).sum((2, 3), keepdim=True) + 100 for part in (wanted, pictures))
    return (level / own_level).clip(0.4, 2.5)


def _about_heart(stock: Stock, chosen: Tensor, x: Tensor, y: Tensor) -> Tensor:
    heart_x, heart_y, span = stock.hearts[chosen].T[..., None, None, None]
    return taken(stock.chests[chosen], heart_x + span * x, heart_y + span * y)


def _operated(stock: Stock, chests: Tensor, x: Tensor, y: Tensor, distance: Tensor) -> tuple[Tensor, Tensor]:
    """Real chests and their chances. A spoilt heart is covered, wholly or mostly, with the edge of another.

    Some sound hearts are swapped for another in the same way, so that a seam says nothing either.
    """
    count = len(chests)
    is_spoilt = happens(count, _SPOILT_SHARE)
    across, down = turned(x, y, uniform(count, -torch.pi, torch.pi))
    off_centre = uniform(count, 0.19, 0.42) * is_spoilt
    donors = torch.randint(len(stock.chests), (count,))
    graft = _about_heart(stock, donors, *turned(across + off_centre, down, uniform(count, -torch.pi, torch.pi)))
    kept_beyond = torch.where(is_spoilt & happens(count, 0.6), uniform(count, -0.02, 0.12), 1)
    cover = _within(torch.minimum(0.85 * _HEART_REACH - distance, kept_beyond - across))
    cover = cover * (is_spoilt | happens(count, _SWAPPED_SHARE))
    graft = graft * _gain_to(chests, graft, (cover > 0) & (distance > 0.85 * _HEART_REACH)).sqrt()
    kinds = torch.where(is_spoilt.ravel(), KINDS.index(CHEST), KINDS.index(FOUR_CHAMBER.name))
    return torch.lerp(chests, graft, cover), functional.one_hot(kinds, len(KINDS)).float()


def _with_real_speckle(stock: Stock, pictures: Tensor) -> Tensor:
    count = len(pictures)
    half_width, grain = uniform(count, 0.3, 0.6), uniform(count, 1.2, 2.5)
    donors = stock.clinical[torch.randint(len(stock.clinical), (count,))]
    tissue = taken(donors, half_width * X, half_width * Y) + 8
    speckle = (tissue / blurred(tissue, grain, grain)).clip(0.4, 1.8)
    strength = uniform(count, 0.5, 1.3) * happens(count, 0.6)
    return blurred(pictures, 1.1 * strength, 0.5 * strength) * (1 + strength * (speckle - 1))
