"""The heart's and the chest's ellipses in clinical four-chamber stills, against their authors' own.

python -m benchmarks.outlines [--split validation|test]...
"""

import argparse
from collections import Counter

import cv2
import numpy as np

import stic
from benchmarks.real_heart import HEART
from planes.ellipse import Ellipse, Outlines
from stic.training.shipped.pictures import clinical_stills, outlined_chests

CHESTS = HEART.parents[1] / "four-chamber"


def dice(one, other, shape):
    a, b = (
        cv2.ellipse(np.zeros(shape, "u1"), (e.center, 2 * np.array(e.semi_axes), e.angle_deg), 1, -1)
        for e in (one, other)
    )
    return 200 * (a & b).sum() / (a.sum() + b.sum())


def ratio(outlines):
    return min(outlines.heart.semi_axes) / min(outlines.chest.semi_axes)


def errors(frames, label):
    """Both Dice scores, and the diameter ratio's error in percent. A still with no answer is wholly wrong."""
    answer = stic.measure(frames)["ellipses"]
    if answer is None:
        return 0, 0, 100
    found = Outlines(Ellipse(**answer["heart"]), Ellipse(**answer["chest"]))
    heart, chest = (dice(*pair, frames.shape[1:]) for pair in zip(found, label, strict=True))
    return heart, chest, 100 * abs(ratio(found) / ratio(label) - 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", action="append", choices=["validation", "test"])
    for split in parser.parse_args().split or ["validation", "test"]:
        stills = list(outlined_chests(CHESTS, split))
        heart, chest, error = np.mean([errors(*still) for still in stills], 0)
        print(f"{split}, {len(stills)}: Dice {heart:.1f} and {chest:.1f}, ratio within {error:.1f}%")
        stills = clinical_stills(CHESTS.with_name("fetal-2d"), split)
        print("measured:", Counter((view, bool(stic.measure(frames)["ellipses"])) for frames, view in stills))
    others = sorted(CHESTS.with_name("other-views").glob("*.*g"))
    print(f"measured, of {len(others)} other views:", *(path.stem for path in others if stic.measure(path)["ellipses"]))


if __name__ == "__main__":
    main()
