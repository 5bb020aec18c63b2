"""Pictures and freehand sweeps with known answers, of phantoms and of the real heart, for the 2D classifier."""

from functools import cache

import numpy as np

import stic
from benchmarks.real_heart import HEART, LABEL
from planes.geometry import Plane, random_rotation, rotation
from planes.metrics import angle_deg, distance_mm
from planes.support import Support
from planes.views import FOUR_CHAMBER, STILL_NAMES

SPAN_MM, PIXELS = 55, 160  # of the real heart, and of its slices
CLEAR_DEG, CLEAR_MM = 30, 0.11 * SPAN_MM


@cache
def real_heart():
    """The volume, and its planes: A4C as labelled, and the others as `stic find` places them."""
    heart = stic.load(HEART)
    found = {name: plane for name, plane in stic.find_all(heart).items() if plane and name in (*STILL_NAMES, "A5C")}
    return heart, found | {FOUR_CHAMBER.name: Plane(LABEL.center_mm - [2, 7, 0], LABEL.normal, size_mm=SPAN_MM)}


def real_slice(rng, plane):
    heart, width = real_heart()[0], SPAN_MM * rng.uniform(0.9, 1.5)
    return heart.phase(int(rng.integers(heart.frames))).reslice(plane, PIXELS, width / PIXELS).astype(np.uint8)


def off_planes(rng, planes):
    """Endless planes through the real heart's volume that are clearly none of `planes`."""
    heart, known = real_heart()
    four, support = known[FOUR_CHAMBER.name], Support(heart)
    while True:
        turn = random_rotation(rng) if rng.random() < 0.5 else rotation(rng.normal(0, 0.4, 3))
        normal = turn @ four.normal
        center = four.center_mm + rng.normal(0, 0.06 * SPAN_MM, 3) + rng.normal(0, 0.2 * SPAN_MM) * normal
        plane = Plane(center, normal, turn @ four.x_axis, size_mm=SPAN_MM)
        is_clear = all(angle_deg(one, plane) > CLEAR_DEG or distance_mm(one, plane) > CLEAR_MM for one in planes)
        if is_clear and support.coverage(plane) > 0.8:
            yield plane


def near_planes(rng, plane):
    while True:
        yield Plane(plane.center_mm, rotation(rng.normal(0, 0.06, 3)) @ plane.normal, size_mm=SPAN_MM)
