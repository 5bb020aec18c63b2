"""Exported pictures: one pixel for each that was sampled, with only the marks that were asked for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil, sqrt

from PIL.Image import Image

from planes.geometry import Plane
from planes.heart import Structure
from planes.sections import Chances
from planes.volume import Volume
from stic.render import pictures
from stic.render.outlines import outlined

_EVERY_STRUCTURE = [part.name.lower() for part in Structure]


@dataclass(frozen=True)
class Marks:
    title: bool = False
    scale_bar: bool = False
    structures: Callable[[int], Chances] | None = None  # of a phase


def figure(cut: Volume, plane: Plane, phase: int, marks: Marks) -> Image:
    """One slice as it is, or several on a sheet, each under its distance from the plane."""
    (size, _, count), (pixel_mm, _, gap_mm) = cut.size, cut.spacing_mm
    tiles, chances = [], marks.structures and marks.structures(phase)
    for number, frame in enumerate(cut.data[phase]):
        height = (number - (count - 1) / 2) * gap_mm
        title = " ".join([plane.view] * marks.title + [f"{height:+.3g} mm"] * (count > 1))
        [tile] = pictures.annotated(frame[None], pixel_mm, title, size, scale_bar=marks.scale_bar)
        if chances:
            shown = replace(plane, center_mm=plane.center_mm + height * plane.normal, size_mm=size * pixel_mm)
            tile = outlined(tile, shown, chances, _EVERY_STRUCTURE if height or not plane.shows else plane.shows)
        tiles.append(tile)
    return pictures.sheet(tiles, ceil(sqrt(count)))
