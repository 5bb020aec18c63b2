"""Single 2D pictures of a phantom, and how well each shows each view. Planes are in the fetus's body frame."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from planes import sections
from planes.geometry import Array, Plane, random_rotation, rotation, unit
from planes.heart import CHAMBERS, Layout, Structure
from planes.phantom.anatomy import Anatomy
from planes.phantom.styles import Look
from planes.phantom.ultrasound import Scanner
from planes.views import STILLS, VIEWS, Still, View

PIXELS, WIDTH = 208, 1.5  # across a picture; the width is in spans
_TURNS = 5
_ARM = 0.1  # spans: a tilt counts as the height that it gives this far out
# Spans: a plane this far from a view's shows it with a chance of 0.37. The stomach is larger than any vessel.
_REACHES = np.array([0.07 if Structure.STOMACH in still.view.shows else 0.045 for still in STILLS])
_BELOW_HEART = -0.25  # chest widths


@dataclass(frozen=True)
class Slice:
    """The beams run down the picture. `chances` are those of `STILLS`; what they leave is that of no view."""

    picture: Array
    structures: Array
    chances: Array


def planes_of(still: Still, layout: Layout) -> list[Plane]:
    """Evenly over all that go by its name; none if this fetus lacks the view."""
    own, other = still.view.plane(layout), still.towards and still.towards.plane(layout)
    if not isinstance(own, Plane):
        return []
    if not (still.towards and isinstance(other, Plane)):
        return [own]
    hinge = next(layout.landmarks[name] for name in still.view.through if name in still.towards.through)
    swing = other.normal * np.sign(other.normal @ own.normal) - own.normal
    return [Plane(hinge, own.normal + share * swing) for share in np.linspace(0, still.share, _TURNS)]


class Views:
    """The 2D views of one fetus."""

    def __init__(self, anatomy: Anatomy) -> None:
        self._layout, self._span = anatomy.layout, anatomy.fetus.span
        self.planes = [planes_of(still, anatomy.layout) for still in STILLS]

    def gaps(self, plane: Plane) -> Array:
        """In chest widths, for each of `STILLS`: how far the plane passes from its landmarks, and tilts from it."""

        def gap(view: View, exact: Plane) -> float:
            heights = plane.height([exact.project(self._layout.landmarks[name]) for name in view.through])
            sine_squared = 1 - min(1, (exact.normal @ plane.normal) ** 2)
            return float(np.sqrt(np.mean(heights**2) + (_ARM * self._span) ** 2 * sine_squared))

        each = zip(STILLS, self.planes, strict=True)
        return np.array([min((gap(still.view, one) for one in planes), default=np.inf) for still, planes in each])

    def chances(self, plane: Plane, structures: Array) -> Array:
        """Of each of `STILLS`. `structures` are those of the plane's picture, which must show the view's vessels."""
        pixel_area = ((plane.size_mm or 1) / len(structures) / self._span) ** 2
        amounts = np.bincount(structures.ravel(), minlength=len(Structure)) * pixel_area / sections.LEAST_AREAS
        vessels = ([part for part in still.view.shows if part not in CHAMBERS] for still in STILLS)
        shown = [min([1, *2 * amounts[parts]]) for parts in vessels]
        chances = shown * np.exp(-((self.gaps(plane) / self._span / _REACHES) ** 3))
        return (chances / max(1, chances.sum())).astype("f4")


def slice_of(rng: np.random.Generator, anatomy: Anatomy, plane: Plane, look: Look, moment: float) -> Slice:
    """At a `moment` of the beat, from 0 to 1."""
    assert plane.size_mm is not None
    pixel, chest_mm = plane.size_mm / PIXELS, anatomy.fetus.chest_mm
    points = plane.pixels(PIXELS, pixel).astype("f4")
    motion = anatomy.motion(points)
    structures = anatomy.structures(points, motion, moment)
    # Each pixel is taken from a height of its own, so that the beam's blur gives the slice its thickness.
    heights = rng.standard_normal((PIXELS, PIXELS, 1), "f4") * np.float32(0.6 * look.blur[0] / chest_mm)
    tissue = anatomy.tissue(points + heights * plane.normal.astype("f4"), motion, moment).T[None]
    scanner = Scanner(rng, look, tissue, np.array([100, pixel * chest_mm, pixel * chest_mm]))
    picture = np.clip(scanner.image(tissue)[0].T, 2, 255).astype(np.uint8)
    return Slice(picture, structures, Views(anatomy).chances(plane, structures))


def varied_planes(rng: np.random.Generator, anatomy: Anatomy) -> Iterator[Plane]:
    """On each view, just off it, across the body at any level, and through the chest and the belly at any angle."""
    span, heart = anatomy.fetus.span, anatomy.fetus.heart_frame[:3, 3]

    def near(plane: Plane, error: float) -> Plane:
        normal = rotation(rng.normal(0, 0.08 * error, 3)) @ plane.normal
        moved = Plane(plane.center_mm + rng.normal(0, 0.01 * error * span) * normal, normal)
        middle = heart if moved.center_mm[2] > _BELOW_HEART else moved.center_mm
        turned = Plane(moved.project(middle), normal * rng.choice([-1, 1]), unit(rng.normal(size=3)))
        return replace(turned, size_mm=WIDTH * span)

    for planes in filter(None, Views(anatomy).planes):
        errors = (0.6, 1.2, 3) + (1,) * (len(planes) > 1)
        yield from (near(planes[rng.integers(len(planes))], error) for error in errors)
    arches_and_cavae = [plane for view in VIEWS[-3:] if isinstance(plane := view.plane(anatomy.layout), Plane)]
    yield from (near(plane, 2) for plane in arches_and_cavae if rng.random() < 0.6)
    for level in (*rng.uniform(-0.85, -0.5, 2), *rng.uniform(-0.5, 0.55, 3)):
        yield near(Plane([0, 0, level], [0, 0, 1]), 2)
    for middle in (heart, heart, heart, heart, [0, 0, -0.45]):
        yield near(Plane(middle + rng.normal(0, 0.1, 3), random_rotation(rng)[0]), 1)
