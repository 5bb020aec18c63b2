"""Beside SonoNet-16, which picks the likeliest of the 400 candidate planes, on the same volumes.

Sweeps start near the four-chamber view, as the candidates assume. The error is the root mean square distance between
two planes over a disc of 20 mm, so that it counts both tilt and shift. A refusal counts as an infinite one.

python -m benchmarks.sononet [--count 20]
"""

import argparse
import time

import numpy as np

import stic
from benchmarks.peer import CLASSES, by_sononet
from benchmarks.phantoms import TEST_SEEDS
from benchmarks.real_heart import HEART, LABEL, posed
from planes.metrics import gaps_mm
from planes.phantom import make_phantom
from stic.parallel import Workers

REAL_POSES, REAL_TILT_DEG = 4, 20


def trial(number):
    """Negative numbers are poses of the real heart."""
    if number < 0:
        volume, back = posed(stic.load(HEART).packed(8), -number, REAL_TILT_DEG)
        labels = {"A4C": LABEL.moved(np.linalg.inv(back))}
    else:
        phantom = make_phantom(TEST_SEEDS + 50_000 + number, frames=4)
        volume, labels = phantom.volume, {view: at for view, at in phantom.labels.items() if at and view in CLASSES}
    errors, seconds = {view: [] for view in labels}, []
    for finder in (stic.find_all, by_sononet):
        start = time.process_time()
        found = finder(volume)
        seconds.append(time.process_time() - start)
        for view, label in labels.items():
            plane = found[view]
            errors[view].append(gaps_mm(label, plane.center_mm, plane.normal) if plane else np.inf)
    return {("real " if number < 0 else "") + view: pair for view, pair in errors.items()} | {"CPU seconds": seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--jobs", type=int)
    o = parser.parse_args()
    trials = Workers(o.jobs).map(trial, range(-REAL_POSES, o.count), "Comparing")
    for name in sorted({name for one in trials for name in one}):
        pairs = [one[name] for one in trials if name in one]
        ours, theirs = np.median(pairs, 0)
        print(f"{name} ({len(pairs)}): median {ours:.2f} against {theirs:.2f}, a ratio of {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
