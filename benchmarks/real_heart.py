"""A4C error, claims and landmarks in one clinical heart under seeded turns, shifts and crops.

python -m benchmarks.real_heart [pose|embedding] [--tilt DEGREES]
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from planes.geometry import Plane, affine_from, random_rotation, rotation, transform, unit
from planes.grids import AffineGrid
from planes.heart import Landmark
from planes.metrics import angle_deg, distance_mm
from planes.volume import Volume

HEART = Path(__file__).parents[2] / "shared/data/stic/fetal-heart.seq.nrrd"
LABEL = Plane((31.2, 35.2, 24.8), (0, 0, 1))  # model-labelled, good to about 15 degrees and 2 mm
# Model-labelled too: placed by the anatomy network, and then checked against cuts through the valves and the apex.
POINTS = {"apex": (25.5, 13.5, 30), "mitral_valve": (25.5, 35, 25), "tricuspid_valve": (37, 34, 28)}


def posed(heart, seed, tilt=None):
    """The heart in a new box, and the map from that box back to the original's millimetres."""
    rng = np.random.default_rng(seed)
    turn = random_rotation(rng) if tilt is None else rotation(unit([*rng.normal(size=2), 0]) * np.radians(tilt))
    grid = AffineGrid.from_spacing(tuple(int(n) for n in rng.integers(104, 136, 3)), 0.4)
    middle = heart.center_mm + [2, 2, 0] + rng.uniform(-4, 4, 3)
    back = affine_from(turn, middle - turn @ grid.to_mm((np.array(grid.size) - 1) / 2))
    return Volume(heart.resampled(AffineGrid(grid.size, back @ grid.affine)).data, grid), back


def enlarged(volume, size):
    """The same box in (x, y, z) voxels of this number."""
    spacing = volume.spacing_mm * (np.array(volume.size) - 1) / (np.array(size) - 1)
    return volume.resampled(AffineGrid.from_spacing(tuple(size), spacing, volume.grid.bounds_mm[0]))


def summary(planes):
    """Medians of angle and distance from the label, and of angle from the answers' own mean."""
    found = [plane for plane in planes if plane]
    errors = [(angle_deg(LABEL, p), distance_mm(LABEL, p)) if p else (90, np.inf) for p in planes]
    spread = np.nan
    if found:
        mean = Plane(LABEL.center_mm, np.linalg.svd([p.normal for p in found])[2][0])
        spread = np.median([angle_deg(mean, p) if p else 90 for p in planes])
    angle, distance = np.median(errors, 0)
    return f"found {len(found)}/{len(planes)}, {angle:.1f} deg, {distance:.1f} mm, spread {spread:.1f} deg"


def landmark_spreads(answers):
    """For each landmark: in how many poses it was seen, and the root mean square distance from its mean."""
    for name in Landmark:
        points = np.array([answer[name] for answer in answers if name in answer])
        if len(points):
            print(f"{name}: seen in {len(points)}, spread {np.sqrt(points.var(0).sum()):.2f} mm")


def main():
    import stic

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", nargs="?", default="pose")
    parser.add_argument("--model")
    parser.add_argument("--tilt", type=float)
    parser.add_argument("--poses", type=int, default=20)
    options = parser.parse_args()
    heart, claims, landmarks = stic.load(HEART).packed(), Counter(), []
    answers = {"all phases": [], "first phase": [], "each another phase": [], "middle slice": []}
    for seed in range(options.poses):
        volume, back = posed(heart, seed, options.tilt)
        answers["middle slice"].append(Plane(volume.center_mm, (0, 0, 1)).moved(back))
        for name, shown in zip(answers, (volume, volume.phase(0), volume.phase(seed % volume.frames)), strict=False):
            found = stic.find_all(shown, options.method, options.model)
            answers[name].append(found["A4C"] and found["A4C"].moved(back))
            claims.update((name, view) for view, plane in found.items() if plane)
            if shown is volume:
                landmarks.append({landmark: transform(back, at) for landmark, at in found.landmarks_mm.items()})
    for name, planes in answers.items():
        print(f"{name}: {summary(planes)}", {view: count for (own, view), count in claims.items() if own == name})
    landmark_spreads(landmarks)


if __name__ == "__main__":
    main()
