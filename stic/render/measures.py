"""Pictures of what was measured."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

import numpy as np
from PIL import Image, ImageDraw

from planes.ellipse import Outlines
from planes.geometry import Array, Plane
from planes.heart import Structure, span_of
from planes.measure.axis import Axis
from planes.measure.cavities import Cavities
from planes.measure.ratios import ratios_of
from planes.measure.values import RATIOS
from planes.stills.outliner import window_of
from planes.volume import Volume
from stic.render import pictures
from stic.render.outlines import outlined

_HEART, _CHEST = "#ffe14d", "#4fe0d8"
_MARGIN = 1.2  # round the chest; no more of a screen is shown, since it may have a name on it
_HEART_WIDTH = 1.15  # of the cavities' window


def ventricles(
    volume: Volume, cavities: Cavities, four_chamber: Plane, parts: Collection[Structure]
) -> list[Image.Image]:
    """Along and across them, at end-diastole and then at end-systole."""
    weights = cavities.shares.sum((0, 2))
    middle, width = weights @ cavities.cell_centers / weights.sum(), _HEART_WIDTH * span_of(cavities.window)
    along = replace(four_chamber, center_mm=four_chamber.project(middle), size_mm=width)
    across = Plane(middle, cavities.window[:3, 1], cavities.window[:3, 0], size_mm=width)
    names, tiles = [part.name.lower() for part in parts], []
    for plane in along, across:
        for phase, moment in zip(cavities.ends, ("End-diastole", "End-systole"), strict=True):
            tile = pictures.tile(volume.phase(phase), plane, f"{moment}, phase {phase}")
            tiles.append(outlined(tile, plane, partial(cavities.chances, phase), names))
    return tiles


def axis(volume: Volume, plane: Plane, lines: Axis) -> Image.Image:
    """`volume` is of the phase that was measured."""
    assert plane.size_mm is not None
    tile = pictures.tile(volume, plane, f"Cardiac axis {lines.degrees:.0f}°").convert("RGB")
    to_pixels = np.column_stack([plane.x_axis, plane.y_axis]) * tile.width / plane.size_mm
    septum = lines.septum + np.outer([-0.22, 0.14], lines.to_apex) * plane.size_mm
    midline = lines.spine + np.outer([0, 0.5], lines.to_front) * plane.size_mm
    for ends, colour in (septum, _HEART), (midline, _CHEST):
        ImageDraw.Draw(tile).line(((ends - plane.center_mm) @ to_pixels + tile.width / 2).ravel().tolist(), colour)
    return tile


def ellipses(picture: Array, outlines: Outlines) -> Image.Image:
    middle, reach = np.array(outlines.chest.center), _MARGIN * max(outlines.chest.semi_axes)
    square, scale, offset = window_of(picture, middle, reach, pictures.TILE)
    heart, chest = (one.moved(1 / scale, -offset / scale) for one in outlines)
    shown = Image.new("1", square.shape)
    ImageDraw.Draw(shown).polygon(((chest.rim() - chest.center) * _MARGIN + chest.center).ravel().tolist(), 1)
    diameter, circumference, area = (ratios_of(outlines)[name] for name in RATIOS)
    title = f"Heart to chest: diameter {diameter:.2f}\ncircumference {circumference:.2f}, area {area:.2f}"
    tile = pictures.annotated((square * np.asarray(shown))[None], 1, title, scale_bar=False)[0].convert("RGB")
    for ellipse, colour in (heart, _HEART), (chest, _CHEST):
        ImageDraw.Draw(tile).polygon(ellipse.rim().ravel().tolist(), outline=colour)
    return tile
