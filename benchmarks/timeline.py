"""`classify --timeline` on freehand sweeps of unseen phantoms, and through the real heart.

A view is passed when the probe comes within 2 mm of it. A reported pass is false if it never comes within 4 mm.

python -m benchmarks.timeline [--first SEED] [--count 12] [--model FILE]
"""

import argparse
from collections import Counter
from functools import partial

import numpy as np

import stic
from benchmarks.phantoms import TEST_SEEDS
from benchmarks.sweeps import SPAN_MM, real_heart
from planes.geometry import Plane, rotation, unit
from planes.noise import smooth_noise
from planes.phantom.anatomy import Anatomy
from planes.phantom.fetus import Fetus
from planes.phantom.freehand import film, pace_of
from planes.phantom.slices import Views
from planes.phantom.styles import draw_look
from planes.views import READING_ORDER, STILL_NAMES
from stic.parallel import Workers

NEAR_MM, FAR_MM = 2, 4
FRAME_MS, BEAT_MS, PIXELS = 1000 / 30, 430, 148


def probe_path(rng, anatomy, views, is_straight):
    """Planes from belly to neck: parallel ones, or through each view in turn, as a sonographer tilts the probe."""
    own = dict(zip(STILL_NAMES, views.planes, strict=True))
    aimed = [] if is_straight else [own[name][len(own[name]) // 2] for name in READING_ORDER if own.get(name)]
    axis = anatomy.fetus.heart_frame[:3, 3] * [1, 1, 0]
    stops = [Plane(axis + [0, 0, -0.7], [0, 0, 1]), *aimed, Plane(axis + [0, 0, 0.5], [0, 0, 1])]
    centers = np.array([stop.project(axis + [0, 0, stop.center_mm[2]]) for stop in stops])
    normals = np.array([stop.normal * np.sign(stop.normal[2]) for stop in stops])
    legs = np.linalg.norm(np.diff(centers, axis=0), axis=1) + 0.3 * np.linalg.norm(np.diff(normals, axis=0), axis=1)
    frames, reached = int(260 * legs.sum()), np.append(0, np.cumsum(legs)) / legs.sum()
    pace, lie = pace_of(rng, frames), unit([*rng.normal(size=2), 0])
    path = np.column_stack([np.interp(pace, reached, column) for column in np.hstack([centers, normals]).T])
    tremors = np.radians(1.5) * smooth_noise(rng, (frames, 3), [30, 0])
    return [Plane(at[:3], rotation(tremor) @ at[3:], lie) for at, tremor in zip(path, tremors, strict=True)]


def simulated(seed, is_straight):
    """A clip, and how far each frame is from each view in millimetres."""
    rng = np.random.default_rng(seed)
    anatomy = Anatomy(Fetus.drawn([seed], False, most_tilt_deg=10))
    views, chest, pixel = Views(anatomy), anatomy.fetus.chest_mm, rng.uniform(1, 1.4) / PIXELS
    path, labels = probe_path(rng, anatomy, views, is_straight), []
    for number, plane in enumerate(path):
        points = plane.pixels(PIXELS, pixel).astype("f4")
        labels.append(anatomy.tissue(points, anatomy.motion(points), number * FRAME_MS / BEAT_MS).T)
    clip = film(rng, draw_look(rng, "clinical", chest), np.array(labels), chest * np.array([1 / 260, pixel, pixel]))
    return clip, dict(zip(STILL_NAMES, chest * np.array([views.gaps(plane) for plane in path]).T, strict=True))


def through_the_real_heart(seed):
    """Along the four-chamber view's normal, a little askew, with the heart beating."""
    rng, (heart, known) = np.random.default_rng(seed), real_heart()
    four = known["A4C"]
    normal, x_axis = rotation(rng.normal(0, 0.06, 3)) @ four.normal * rng.choice([-1, 1]), rng.normal(size=3)
    heights = 32 * pace_of(rng, 130) - 16
    path = [Plane(four.center_mm + height * normal, normal, x_axis) for height in heights]
    phases = (np.arange(len(path)) * FRAME_MS / BEAT_MS * heart.frames).astype(int) % heart.frames
    frames = [
        heart.phase(int(k)).reslice(one, 200, 1.2 * SPAN_MM / 200)[0] for k, one in zip(phases, path, strict=True)
    ]
    return stic.Clip(np.array(frames).astype(np.uint8), None, FRAME_MS), {
        "A4C": np.abs(heights),
        "TAS": np.full(len(heights), np.inf),
    }


def tally(passes, gaps):
    """A view with no `gaps` has no known place, and its passes are only counted."""
    counts = Counter()
    for one in passes:
        view, during = one["view"], slice(one["start_frame"], one["end_frame"] + 1)
        counts["reported" if view in gaps else f"unchecked {view}"] += 1
        counts["false"] += view in gaps and bool(gaps[view][during].min() > FAR_MM)
    for view, gap in gaps.items():
        if gap.min() <= NEAR_MM:
            own = [
                p for p in passes if p["view"] == view and gap[p["start_frame"] : p["end_frame"] + 1].min() <= FAR_MM
            ]
            is_close = bool(own) and bool(gap[max(own, key=lambda one: one["score"])["best_frame"]] <= NEAR_MM)
            counts.update({"passed": 1, "found": bool(own), "best frame near": is_close, f"missed {view}": not own})
    return counts


def trial(make, model, seed):
    clip, gaps = make(seed)
    return tally(stic.classify(clip, model, timeline=True)["passes"], gaps)


KINDS = {
    "Straight phantom sweeps": partial(simulated, is_straight=True),
    "Phantom sweeps through each view": partial(simulated, is_straight=False),
    "The real heart": through_the_real_heart,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=TEST_SEEDS)
    parser.add_argument("--count", type=int, default=12)
    parser.add_argument("--model")
    o = parser.parse_args()
    for name, make in KINDS.items():
        each = Workers().map(partial(trial, make, o.model), range(o.first, o.first + o.count), name)
        print(f"{name}: {dict(sum(each, Counter()))}")


if __name__ == "__main__":
    main()
