"""A4C error on one clinical heart under seeded turns, shifts and crops.

python -m benchmarks.real_heart [pose|embedding] [--tilt DEGREES]
"""

import argparse
from pathlib import Path

import numpy as np

from planes.geometry import Plane, affine_from, random_rotation, rotation, unit
from planes.grids import AffineGrid
from planes.metrics import angle_deg, distance_mm
from planes.volume import Volume

HEART = Path(__file__).parents[2] / "shared/data/stic/fetal-heart.seq.nrrd"
LABEL = Plane((31.2, 35.2, 24.8), (0, 0, 1))  # model-labelled, good to about 15 degrees and 2 mm


def posed(heart, seed, tilt=None):
    """The heart in a new box, and the map from that box back to the original's millimetres."""
    rng = np.random.default_rng(seed)
    turn = random_rotation(rng) if tilt is None else rotation(unit([*rng.normal(size=2), 0]) * np.radians(tilt))
    grid = AffineGrid.from_spacing(tuple(int(n) for n in rng.integers(104, 136, 3)), 0.4)
    middle = heart.center_mm + [2, 2, 0] + rng.uniform(-4, 4, 3)
    back = affine_from(turn, middle - turn @ grid.to_mm((np.array(grid.size) - 1) / 2))
    return Volume(heart.resampled(AffineGrid(grid.size, back @ grid.affine)).data, grid), back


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


def main():
    import stic

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", nargs="?", default="pose")
    parser.add_argument("--tilt", type=float)
    parser.add_argument("--poses", type=int, default=20)
    options = parser.parse_args()
    heart, answers, claimed = (
        stic.load(HEART).packed(),
        {"all phases": [], "first phase": [], "each another phase": [], "middle slice": []},
        0,
    )
    for seed in range(options.poses):
        volume, back = posed(heart, seed, options.tilt)
        answers["middle slice"].append(Plane(volume.center_mm, (0, 0, 1)).moved(back))
        for name, shown in zip(answers, (volume, volume.phase(0), volume.phase(seed % volume.frames)), strict=False):
            found = stic.find_all(shown, method=options.method)
            answers[name].append(found["A4C"] and found["A4C"].moved(back))
            claimed += bool(found["TAS"])
    for name, planes in answers.items():
        print(f"{name}: {summary(planes)}")
    print(f"TAS claimed {claimed} times in {3 * options.poses}")


if __name__ == "__main__":
    main()
