"""The 2D classifier on clinical stills of unseen patients, beside the paper's SIFT and HIK classifier.

python -m benchmarks.stills [validation|test]
"""

import sys
from itertools import islice

import numpy as np
from sklearn.metrics import f1_score

import stic
from benchmarks.real_heart import HEART, LABEL
from planes.embedding.svm import IntersectionSVM
from planes.features.codebook import count_words, learn_words
from planes.features.l0 import l0_smooth
from planes.features.sift import sift_descriptors
from planes.geometry import Plane, rotation
from planes.stills.classifier import framed
from stic.training.shipped.stills import CLASSES, off_plane, phantom_slices, picture, real_stills

FOLDER = HEART.parents[1] / "fetal-2d"


def named(frames):
    return CLASSES.index(stic.classify(stic.Clip(frames))["view"])


def sift_and_hik(training, tests):
    squares = np.stack([framed(frames, 192)[0] for frames, _ in training + tests], -1)
    smooth = l0_smooth(squares / np.float32(255), 0.005)
    found = [sift_descriptors(smooth[..., [i]], squares[..., i] >= 0, 192, 0.02) for i in range(smooth.shape[2])]
    words = learn_words(np.concatenate(found[: len(training)]), 5000, 0)
    groups = np.repeat(np.arange(len(found)), [len(part) for part in found])
    bags = count_words(np.concatenate(found), groups, len(found), words, 5)
    classes = np.unique([number for _, number in training])
    signs = np.where(np.array([number for _, number in training])[:, None] == classes, 1, -1)
    svm = IntersectionSVM(10).fit(bags[: len(training)], signs)
    return classes[svm.decision_function(bags[len(training) :]).argmax(1)]


def report(name, truth, answers):
    scores = f1_score(truth, answers, labels=np.unique(truth), average=None)
    print(
        f"{name}, {len(truth)} pictures, F1:",
        *(f"{CLASSES[k]} {s:.3f}" for k, s in zip(np.unique(truth), scores, strict=True)),
    )


def main():
    tests = list(real_stills(FOLDER, (sys.argv[1:] or ["test"])[0]))
    truth = [number for _, number in tests]
    report("Network", truth, [named(frames) for frames, _ in tests])
    slices = [pair for seed in range(50_000, 50_015) for pair in phantom_slices(seed, ["TVV"])]
    answers = np.array([named(frames) for frames, _ in slices])
    classes = np.array([number for _, number in slices])
    report("Network on phantom slices", classes, answers)
    print(f"Off-plane phantom slices called other: {np.mean(answers[classes == 3] == 3):.0%} of {sum(classes == 3)}")

    rng, heart = np.random.default_rng(0), stic.load(HEART)
    four = Plane(LABEL.center_mm - [2, 7, 0], LABEL.normal, size_mm=55)
    off = [named(picture(rng, heart, plane)) for plane in islice(off_plane(rng, heart, {"A4C": four}), 60)]
    print(f"Off-plane slices of the real heart called other: {np.mean(np.equal(off, 3)):.0%} of {len(off)}")
    near = (Plane(four.center_mm, rotation(rng.normal(0, 0.06, 3)) @ four.normal, size_mm=55) for _ in range(20))
    on = [named(picture(rng, heart.phase(phase), plane)) for phase, plane in enumerate(near)]
    print(f"Its A4C slices called A4C: {np.mean(np.equal(on, 0)):.0%} of {len(on)}")
    if sys.argv[1:] != ["validation"]:
        report("SIFT and HIK", truth, sift_and_hik(list(real_stills(FOLDER, "train")), tests))


if __name__ == "__main__":
    main()
