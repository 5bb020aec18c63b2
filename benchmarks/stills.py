"""The 2D classifier beside SonoNet-16, on the same pictures in the same run, on one thread.

python -m benchmarks.stills [--split validation|test] [--model FILE] [--sift]
"""

import argparse
import time
from collections import Counter
from itertools import islice

import cv2
import numpy as np
from sklearn.metrics import f1_score
from threadpoolctl import threadpool_limits

import stic
from benchmarks import sweeps
from benchmarks.peer import CLASSES as PEERS_CLASSES
from benchmarks.peer import peer
from benchmarks.phantoms import TEST_SEEDS
from benchmarks.real_heart import HEART
from planes.embedding.svm import IntersectionSVM
from planes.features.codebook import count_words, learn_words
from planes.features.l0 import l0_smooth
from planes.features.sift import sift_descriptors
from planes.stills.classifier import CLASSES, OTHER
from planes.stills.framing import cut_out, on_square
from stic.training.shipped.pictures import clinical_stills, outlined_chests, slices_of

DATA = HEART.parents[1]
OTHER_VIEWS = {"3VV": "TVV", "4CH": "A4C", "ABDOMINAL": "TAS", "LVOT": "LVOT", "RVOT": "RVOT"}


def other_views():
    for path in sorted((DATA / "other-views").iterdir()):
        yield stic.load_clip(path).data, OTHER_VIEWS.get(path.stem, OTHER)


def picture_sets(split):
    """Lists of (frames, class), by name."""
    rng, planes = np.random.default_rng(0), sweeps.real_heart()[1]

    def sliced(some, count, name):
        return [(sweeps.real_slice(rng, plane), name) for plane in islice(some, count)]

    slices = [one for seed in range(TEST_SEEDS, TEST_SEEDS + 15) for one in slices_of(seed, None)]
    chances = [(one.picture[None], np.append(one.chances, 1 - one.chances.sum())) for one in slices]
    return {
        "fetal-2d": list(clinical_stills(DATA / "fetal-2d", split)),
        "four-chamber": [(frames, "A4C") for frames, _ in outlined_chests(DATA / "four-chamber", split)],
        "other-views": list(other_views()),
        "the real heart, off every plane": sliced(sweeps.off_planes(rng, planes.values()), 60, OTHER),
        "the real heart, off A4C": sliced(sweeps.off_planes(rng, [planes["A4C"]]), 60, OTHER),
        "the real heart's A4C": sliced(sweeps.near_planes(rng, planes["A4C"]), 20, "A4C"),
        "the real heart's LVOT": sliced(sweeps.near_planes(rng, planes["LVOT"]), 20, "LVOT"),
        "phantoms": [(frames, CLASSES[own.argmax()]) for frames, own in chances if own.max() > 0.8],
    }


def sononet():
    """It is given the same cut to the sector as ours, at the size that it was made for."""
    session, names = peer(), {number: name for name, number in PEERS_CLASSES.items()}

    def named(frames):
        picture = cv2.resize(cut_out(frames)[0], (288, 224), interpolation=cv2.INTER_AREA).astype("f4")
        scores = session.run(None, {"picture": ((picture - picture.mean()) / (picture.std() + 1e-6))[None, None]})
        return names.get(scores[0].argmax(), OTHER)

    return named


def sift_and_hik(training, tests):
    """The STIC paper's classifier."""
    squares = np.stack([on_square(cut_out(frames)[0], 192) for frames, _ in training + tests], -1)
    smooth = l0_smooth(squares / np.float32(255), 0.005)
    found = [sift_descriptors(smooth[..., [i]], squares[..., i] >= 0, 192, 0.02) for i in range(smooth.shape[2])]
    words = learn_words(np.concatenate(found[: len(training)]), 5000, 0)
    groups = np.repeat(np.arange(len(found)), [len(part) for part in found])
    bags = count_words(np.concatenate(found), groups, len(found), words, 5)
    taught = np.array([name for _, name in training])
    classes = np.unique(taught)
    svm = IntersectionSVM(10).fit(bags[: len(training)], np.where(taught[:, None] == classes, 1, -1))
    return classes[svm.decision_function(bags[len(training) :]).argmax(1)].tolist()


def report(name, pictures, answers):
    truth = [own for _, own in pictures]
    classes = sorted(set(truth))
    scores = dict(zip(classes, f1_score(truth, answers, labels=classes, average=None).round(3).tolist(), strict=True))
    errors = Counter(f"{own} as {answer}" for own, answer in zip(truth, answers, strict=True) if own != answer)
    print(f"  {name}: {errors.total()} errors, F1 {scores}, {dict(errors.most_common(6))}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    parser.add_argument("--model")
    parser.add_argument("--sift", action="store_true")
    o = parser.parse_args()
    sets = picture_sets(o.split)
    classifiers = {"ours": lambda frames: stic.classify(stic.Clip(frames), o.model)["view"], "SonoNet-16": sononet()}
    for title, pictures in sets.items():
        print(f"{title}, {len(pictures)} pictures")
        for name, named in classifiers.items():
            named(pictures[0][0])
            start = time.process_time()
            answers = [named(frames) for frames, _ in pictures]
            report(f"{name}, {len(pictures) / (time.process_time() - start):.0f} a second", pictures, answers)
    if o.sift:
        training = list(clinical_stills(DATA / "fetal-2d", "train"))
        report("SIFT and HIK", sets["fetal-2d"], sift_and_hik(training, sets["fetal-2d"]))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        main()
