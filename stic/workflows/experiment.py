"""The STIC paper's experiment: half of the patients to train on, five methods, three tables."""

import json
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from planes import scoring
from planes.embedding.case import Case
from planes.embedding.classifier import Bags, Classifier
from planes.embedding.model import retrieve
from planes.embedding.settings import Settings
from planes.embedding.training import learn_vocabularies
from planes.scoring import Row
from stic import __version__, files
from stic.errors import InputError
from stic.io.table import write_table
from stic.progress import track
from stic.workflows.embedding import Described, describe, fit_cases, split_for_validation, views_in
from stic.workflows.find import load_finder
from stic.workflows.parallel import Workers
from stic.workflows.subjects import Subject, patient_folds

_METHODS: dict[str, dict[str, Any]] = {
    "STIP only": {"representation": "stip"},
    "SIFT only": {"representation": "sift"},
    "Concatenation": {"representation": "concatenation"},
    "CCA": {"representation": "cca"},
    "Proposed": {},
    "No diagnosis": {"use_diagnosis": False},
    "SVMs alone": dict.fromkeys(("context", "prior", "height_prior", "voting"), 0.0),
}
_NO_L0, _POSE = "No L0", "Pose"


def _pose(task: tuple[Subject, Case]) -> tuple[dict[str, Any], float]:
    volume, finder = task[0].open()[0], load_finder("pose")
    start = time.process_time()
    findings = finder.run(volume, threads=1).findings
    return scoring.details_for(task[1].candidates, findings), time.process_time() - start


def counted_bags(model: Classifier, case: Case) -> tuple[Bags, float]:
    start = time.process_time()
    sift, stip = case.bags_for(model)
    return (sift.astype("f2"), stip.astype("f2")), time.process_time() - start


def retrieval_table(tests: Sequence[tuple[Subject, Case]], details: Sequence[dict[str, Any]]) -> list[Row]:
    return [
        row | {"view": view, "patient": subject.patient, "diagnoses": subject.diagnoses, "present": True}
        for (subject, case), found in zip(tests, details, strict=True)
        for view, row in scoring.retrieval_rows(case.labels, found).items()
    ]


def _outcome(
    tests: Sequence[tuple[Subject, Case]], details: Sequence[dict[str, Any]], **seconds: float | None
) -> dict[str, Any]:
    rows = retrieval_table(tests, details)
    views = scoring.by_view([row for row in rows if "f1" in row])
    f1 = {
        view: {"f1": s["f1"], "interval": s["intervals"].get("f1"), "volumes": s["present"]}
        for view, s in views.items()
    }
    return {"accuracy": scoring.accuracy_table(rows), "retrieval": f1, "seconds": seconds}


def _compare(
    subjects: Sequence[Subject],
    described: Sequence[Described],
    tested: Sequence[int],
    settings: Settings,
    methods: dict[str, dict[str, Any]],
    workers: Workers,
) -> dict[str, Any]:
    """Methods that share their descriptors, and so their words."""

    def split(cases: list[Case]) -> tuple[list[Case], list[Case]]:
        kept = [(subject, case) for subject, case, test in zip(subjects, cases, tested, strict=True) if not test]
        return split_for_validation([s for s, _ in kept], [c for _, c in kept], settings)

    cases = [one.case for one in described]
    words = learn_vocabularies(split(cases)[0], settings)
    counted = workers.map(partial(counted_bags, Classifier(settings.learning, [], words)), cases, "Counting words")
    cases = [replace(case, bags=bags) for case, (bags, _) in zip(cases, counted, strict=True)]
    features = float(np.mean([one.seconds + seconds for one, (_, seconds) in zip(described, counted, strict=True)]))
    tests = [(subject, case) for subject, case, test in zip(subjects, cases, tested, strict=True) if test]

    outcomes = {}
    for name, changes in track(methods.items(), "Training and testing", len(methods)):
        varied = settings.model_copy(update={"learning": settings.learning.model_copy(update=changes)})
        start = time.process_time()
        model = fit_cases(*split(cases), varied, words, views_in([case.labels for case in cases]))
        trained = time.process_time()
        details = [retrieve(model, case.candidates, case.bags_for(model)) for _, case in tests]
        test = (time.process_time() - trained) / len(tests)
        outcomes[name] = _outcome(tests, details, train=trained - start, test=test, whole=test + features)
    return outcomes


def run_experiment(subjects: Sequence[Subject], settings: Settings, out: Path, workers: Workers) -> str:
    """Write split.csv, experiment.json and tables.md, and return the tables."""
    tested = [1 - fold for fold in patient_folds(subjects, 2, settings.learning.seed)]
    split = [
        {"volume": s.name, "patient": s.patient, "split": ("train", "test")[t]}
        for s, t in zip(subjects, tested, strict=True)
    ]
    write_table(out / "split.csv", list(split[0]), split)
    variants = settings.features, settings.features.model_copy(update={"l0_weight": 0.0})
    pairs = workers.map(partial(describe, variants, (out / ".stic-cache").absolute()), subjects, "Describing volumes")
    for subject, (one, _) in zip(subjects, pairs, strict=True):
        if not one.beating:
            raise InputError(f"{subject.name}: it has no heartbeat, which the experiment needs. Leave it out.")
    outcomes = _compare(subjects, [pair[0] for pair in pairs], tested, settings, _METHODS, workers)
    outcomes |= _compare(subjects, [pair[1] for pair in pairs], tested, settings, {_NO_L0: {}}, workers)

    tests = [(subject, pair[0].case) for subject, pair, test in zip(subjects, pairs, tested, strict=True) if test]
    details, seconds = zip(*workers.map(_pose, tests, "The pose method"), strict=True)
    outcomes[_POSE] = _outcome(tests, details, train=None, test=None, whole=float(np.mean(seconds)))

    about = {"format_version": 1, "package_version": __version__, "settings": settings.model_dump()}
    files.write(out / "experiment.json", json.dumps(about | {"methods": outcomes}, indent=1))
    tables = _tables(outcomes)
    files.write(out / "tables.md", tables)
    return tables


def _tables(outcomes: dict[str, Any]) -> str:
    def table(title: str, rows: dict[str, list[float | None]]) -> str:
        lines = [["", *outcomes], ["---"] * (len(outcomes) + 1)]
        lines += [
            [name, *("-" if value is None else f"{value:.2f}" for value in values)] for name, values in rows.items()
        ]
        return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)

    each, proposed = outcomes.values(), outcomes["Proposed"]
    accuracy = {
        f"{view}, {group}": [o["accuracy"].get(view, {}).get(group) for o in each]
        for view in sorted(proposed["accuracy"])
        for group in ("abnormal", "normal")
    }
    f1 = {view: [o["retrieval"].get(view, {}).get("f1") for o in each] for view in sorted(proposed["retrieval"])}
    names = {"train": "Train", "test": "Test, a volume", "whole": "Test with features, a volume"}
    seconds = {name: [o["seconds"][key] for o in each] for key, name in names.items()}
    titles = "Table 1: classification accuracy", "Table 2: retrieval F1", "Table 3: CPU seconds"
    return "\n".join(map(table, titles, (accuracy, f1, seconds)))
