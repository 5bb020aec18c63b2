"""`stic measure` against what phantoms truly measure, and in one clinical heart under seeded turns.

python -m benchmarks.measures phantoms|weak|shapes|heart [--count N] [--first SEED]

`weak` hearts contract half as far as usual. `shapes` are real hearts that no model was trained on.
"""

import argparse
import re
from collections import Counter
from functools import partial

import numpy as np

import stic
from benchmarks.phantoms import TEST_SEEDS
from benchmarks.real_heart import HEART, posed
from planes.ellipse import Outlines
from planes.geometry import transform
from planes.heart import Structure
from planes.measure.axis import axis_in
from planes.measure.ratios import ratios_of
from planes.measure.values import AXIS, NAMES, OF_VENTRICLE, PHASES, RATIOS
from planes.phantom import fetus_of, make_phantom
from planes.phantom.acquisition import acquire
from planes.phantom.anatomy import Anatomy
from planes.phantom.measures import outlines_in, ventricles_ml
from stic.datasets import shapes
from stic.models.registry import FinderFile
from stic.parallel import Workers
from stic.workflows.find import search
from stic.workflows.measure_volume import measure_volume

DRAWN_AXIS = "axis of the drawn septum"
FRAMES, SMALL = 20, (140, 104, 119)


def true_chances(phantom, points_mm):
    points = transform(np.linalg.inv(phantom.layout.body_frame), points_mm).astype("f4")
    return np.eye(len(Structure))[phantom.anatomy.structures(points, phantom.anatomy.motion(points), 0)]


def truth_of(phantom):
    """Every measure. The axis is that of the heart's frame, which the septum as it is drawn bows away from."""
    moments = phantom.first_moment + np.arange(phantom.volume.frames) / phantom.volume.frames
    curves, plane, layout = ventricles_ml(phantom.anatomy, moments), phantom.planes["A4C"], phantom.layout
    diastole = int(curves.sum(1).argmax())
    truth = dict(zip(PHASES, (diastole, int(curves.sum(1).argmin())), strict=True))
    for names, curve in zip(OF_VENTRICLE.values(), curves.T, strict=True):
        truth |= zip(names, (curve.max(), curve.min(), 100 * (1 - curve.min() / curve.max())), strict=True)
    septum, midline = (
        complex(*frame[:3, 1] @ plane.frame[:3, :2]) for frame in (layout.heart_frame, layout.body_frame)
    )
    points = transform(np.linalg.inv(layout.body_frame), plane.pixels(256, plane.size_mm / 128)).astype("f4")
    outlines = Outlines(*outlines_in(phantom.anatomy, points, moments[diastole]))
    drawn = axis_in(plane, layout, partial(true_chances, phantom), None)
    axes = {AXIS: abs(np.angle(septum / midline, deg=True)), DRAWN_AXIS: getattr(drawn, "degrees", np.nan)}
    return truth | axes | ratios_of(outlines)


def phantom_of(kind, seed):
    if kind == "phantoms":
        return make_phantom(seed, frames=FRAMES, any_rotation=True)
    if kind == "weak":
        anatomy = Anatomy(fetus_of(seed))
        anatomy.vigour = 0.5
    else:
        shape = shapes.read_shape(HEART.parents[1] / "hearts-3d", shapes.TEST[seed % len(shapes.TEST)])
        anatomy = Anatomy(fetus_of(2 * seed), shape)
    return acquire((seed, 1), anatomy, SMALL, FRAMES, "clinical" if kind == "weak" else "polished", True, "wide")


def compared(kind, seed):
    phantom = phantom_of(kind, seed)
    return stic.measure(phantom.volume), truth_of(phantom)


def report(pairs):
    for name in NAMES:
        both = [(answer["measures"][name], truth[name]) for answer, truth in pairs if name not in answer["reasons"]]
        found, true = np.reshape(both, (-1, 2)).T
        errors = 100 * (found / true - 1) if name.endswith("_ml") or name in RATIOS else found - true
        if name in PHASES:
            errors = (errors + FRAMES / 2) % FRAMES - FRAMES / 2
        remark = f"within one: {(abs(errors) <= 1).sum()}" if name in PHASES else f"true median {np.median(true):.2f}"
        median, ninth = np.quantile(abs(errors), [0.5, 0.9])
        print(f"{name}: {len(found)}, error {median:.1f} (90%: {ninth:.1f}), bias {np.median(errors):+.1f}, {remark}")
    misses = [abs(answer["measures"][AXIS] - truth[DRAWN_AXIS]) for answer, truth in pairs if answer["measures"][AXIS]]
    print("{}: error {:.1f} (90%: {:.1f})".format(DRAWN_AXIS, *np.nanquantile(misses, [0.5, 0.9])))
    reasons = (reason for answer, _ in pairs for reason in set(answer["reasons"].values()))
    print(Counter(re.sub(r"\d+%", "some", reason) for reason in reasons))


def real_heart(poses):
    heart, answers, turns = stic.load(HEART).packed(), [], []
    for seed in range(poses):
        result = search(volume := posed(heart, seed)[0], FinderFile.of())
        measured = measure_volume(volume, result, result.findings[0], 2)
        answers.append(measured.values)
        if measured.cavities:
            curve = measured.cavities.curves_ml[:, 0]
            rises = np.roll(curve, -1) > curve
            turns.append(np.count_nonzero(rises != np.roll(rises, 1)))
    for name in NAMES:
        if numbers := [one[name] for one in answers if isinstance(one[name], int | float)]:
            spread = f"deviation {np.std(numbers):.2f}, range {np.ptp(numbers):.2f}"
            print(f"{name}: {len(numbers)}, mean {np.mean(numbers):.2f}, {spread}")
    print("turning points of the left ventricle's curve:", Counter(turns))
    print(Counter(value.reason for one in answers for value in set(one.values()) if hasattr(value, "reason")))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["phantoms", "weak", "shapes", "heart"])
    parser.add_argument("--count", type=int)
    parser.add_argument("--first", type=int, default=TEST_SEEDS)
    o = parser.parse_args()
    if o.kind == "heart":
        real_heart(o.count or 20)
    else:
        report(Workers().map(partial(compared, o.kind), range(o.first, o.first + (o.count or 50)), "Measuring"))


if __name__ == "__main__":
    main()
