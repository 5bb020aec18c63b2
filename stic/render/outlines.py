"""Outlines and names of the structures in a picture."""

from collections.abc import Collection

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from planes.geometry import Array, Plane
from planes.heart import Structure
from planes.sections import Chances

_PIXELS = 100  # at which the structures are sampled; they are smooth, so their chances enlarge well
# The left heart is warm, the right heart and the veins are cool, and the rest are neither.
LEGEND = {
    Structure.LEFT_VENTRICLE: ("LV", "#ff6b5e"),
    Structure.RIGHT_VENTRICLE: ("RV", "#4da3ff"),
    Structure.LEFT_ATRIUM: ("LA", "#ffb347"),
    Structure.RIGHT_ATRIUM: ("RA", "#4fe0d8"),
    Structure.AORTA: ("Ao", "#ffe14d"),
    Structure.PULMONARY_TRUNK: ("PA", "#c39bff"),
    Structure.SUPERIOR_CAVA: ("SVC", "#7bed7b"),
    Structure.INFERIOR_CAVA: ("IVC", "#7bed7b"),
    Structure.DUCT: ("Duct", "#ff8ad8"),
    Structure.DESCENDING_AORTA: ("DAo", "#ffb38a"),
    Structure.STOMACH: ("Stomach", "#d4ed7b"),
    Structure.PORTAL_SINUS: ("Portal sinus", "#4fe0d8"),
    Structure.SPINE: ("Spine", "#e8e8e8"),
}


def region(section: Array, part: Structure, side: int) -> Array:
    """Where a structure is the likeliest, in a square picture of chances that is enlarged to this side."""
    lead = section[..., part] - np.delete(section, part, axis=-1).max(-1)
    return np.asarray(Image.fromarray(lead).resize((side, side), Image.Resampling.BICUBIC)) > 0


def outlined(image: Image.Image, plane: Plane, chances: Chances, names: Collection[str]) -> Image.Image:
    """A colour copy of the plane's picture, with those of the structures of these `names` that lie in it."""
    assert plane.size_mm is not None
    section = chances(plane.pixels(_PIXELS, plane.size_mm / _PIXELS))
    coloured, font = image.convert("RGB"), ImageFont.load_default(max(11, image.width // 30))
    labels = []
    for part, (short, colour) in LEGEND.items():
        if part.name.lower() not in names:
            continue
        inside = region(section, part, image.width)
        if inside.any():
            core = (
                inside & np.roll(inside, 1, 0) & np.roll(inside, -1, 0) & np.roll(inside, 1, 1) & np.roll(inside, -1, 1)
            )
            coloured.paste(colour, mask=Image.fromarray(inside & ~core))
            points = np.argwhere(inside)[:, ::-1]
            x, y = points[np.linalg.norm(points - np.median(points, 0), axis=1).argmin()]
            is_small = len(points) < (image.width / 10) ** 2  # so its name goes beside it
            labels.append(((x + is_small * image.width / 28, y), short, colour, "lm" if is_small else "mm"))
    for at, short, colour, anchor in labels:
        ImageDraw.Draw(coloured).text(at, short, colour, font, anchor, stroke_width=1, stroke_fill="black")
    return coloured
