"""Accuracy on phantoms that no model was trained or tuned on.

python -m benchmarks.phantoms [--method M] [--model FILE] [--count N] [--style S] [--any-rotation]
"""

import argparse
from functools import partial

import numpy as np

from planes import scoring
from stic.workflows.evaluate import score_subject
from stic.workflows.find import model_path
from stic.workflows.parallel import Workers
from stic.workflows.subjects import PhantomSubject

TEST_SEEDS = 900_000


def scored(subjects, model, jobs=None):
    tasks = [(subject, [model]) for subject in subjects]
    return [row for (rows,) in Workers(jobs).map(partial(score_subject, False), tasks, "Scoring") for row in rows]


def report(rows):
    rows = [row for row in rows if "present" in row]
    for view, s in (scoring.by_view(rows) | {"all": scoring.statistics(rows)}).items():
        keys = ("angle_deg", "distance_mm", "success_rate", "refusal_rate", "false_claim_rate", "f1")
        print(
            view,
            f"{s['present']} present, {s['absent']} absent:",
            *(f"{k} {s[k]:.3f}" for k in keys if s[k] is not None),
        )
    claims = np.array([(row["confidence"], row.get("success", False)) for row in rows if row["found"]]).reshape(-1, 2)
    for low, high in ((0, 0.7), (0.7, 0.9), (0.9, 1)):
        if len(part := claims[(claims[:, 0] > low) & (claims[:, 0] <= high)]):
            print(
                f"confidence {low} to {high}: {len(part)} views, "
                f"mean {part[:, 0].mean():.2f}, right {part[:, 1].mean():.2f}"
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("method", None), ("model", None), ("style", "clinical")):
        parser.add_argument(f"--{name}", default=default)
    for name, default in (("count", 100), ("frames", 40), ("first", TEST_SEEDS), ("jobs", None)):
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--any-rotation", action="store_true")
    o = parser.parse_args()
    subjects = [
        PhantomSubject(o.first + n, frames=o.frames, style=o.style, any_rotation=o.any_rotation) for n in range(o.count)
    ]
    report(scored(subjects, model_path(o.method, o.model), o.jobs))


if __name__ == "__main__":
    main()
