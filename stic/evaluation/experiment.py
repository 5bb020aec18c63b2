"""The STIC paper's experiment: half of the patients to train on, five methods, three tables."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from planes.embedding.case import Case
from planes.embedding.classifier import Bags, Classifier
from planes.embedding.model import retrieve
from planes.embedding.settings import Settings
from planes.embedding.training import fit, learn_vocabularies
from planes.finder import Retrieval
from planes.views import SWEPT_NAMES
from stic.datasets.cases import Described, describe, split_for_validation, views_in
from stic.datasets.subjects import Subject
from stic.errors import InputError
from stic.evaluation.scores import Score, retrieval_scores
from stic.evaluation.statistics import accuracy_table, by_view
from stic.models.registry import POSE
from stic.parallel import Workers
from stic.progress import track

_PROPOSED, _NO_L0, _POSE = "Proposed", "No L0", "Pose"
_METHODS: dict[str, Mapping[str, object]] = {  # and their changes to the learning settings
    "STIP only": {"representation": "stip"},
    "SIFT only": {"representation": "sift"},
    "Concatenation": {"representation": "concatenation"},
    "CCA": {"representation": "cca"},
    _PROPOSED: {},
    "No diagnosis": {"use_diagnosis": False},
    "SVMs alone": dict.fromkeys(("context", "prior", "height_prior", "voting"), 0.0),
}
Test = tuple[Subject, Case]


@dataclass(frozen=True)
class F1:
    f1: float | None
    interval: list[float] | None
    volumes: int


@dataclass(frozen=True)
class Seconds:
    """Of CPU: to train, to test a volume, and to test one with its features."""

    train: float | None
    test: float | None
    whole: float


@dataclass(frozen=True)
class Outcome:
    accuracy: dict[str, dict[str, float]]
    retrieval: dict[str, F1]
    seconds: Seconds

    @classmethod
    def of(cls, tests: Sequence[Test], retrievals: Sequence[Retrieval], seconds: Seconds) -> Outcome:
        scores = scores_of(tests, retrievals)
        f1 = {view: F1(s.f1, s.intervals.get("f1"), s.present) for view, s in by_view(scores).items()}
        return cls(accuracy_table(scores), f1, seconds)


def scores_of(tests: Sequence[Test], retrievals: Sequence[Retrieval]) -> list[Score]:
    return [
        score
        for (subject, case), retrieval in zip(tests, retrievals, strict=True)
        for score in retrieval_scores(subject, case.labels, retrieval).values()
    ]


def _by_pose(test: Test) -> tuple[Retrieval, float]:
    (subject, case), model = test, POSE.shared().model
    volume, _ = subject.open()
    start = time.process_time()
    findings = model.find(volume, SWEPT_NAMES).findings
    return Retrieval.nearest_to(case.candidates, findings), time.process_time() - start


def counted_bags(model: Classifier, case: Case) -> tuple[Bags, float]:
    start = time.process_time()
    sift, stip = case.bags_for(model)
    return (sift.astype("f2"), stip.astype("f2")), time.process_time() - start


@dataclass(frozen=True)
class Experiment:
    subjects: Sequence[Subject]
    is_tested: Sequence[bool]
    settings: Settings
    workers: Workers

    def run(self, cache: Path) -> dict[str, Outcome]:
        features = self.settings.features
        work = partial(describe, (features, features.model_copy(update={"l0_weight": 0.0})), cache.absolute())
        smoothed, unsmoothed = zip(*self.workers.map(work, self.subjects, "Describing volumes"), strict=True)
        for subject, described in zip(self.subjects, smoothed, strict=True):
            if not described.beating:
                raise InputError(f"{subject.name}: it has no heartbeat, which the experiment needs. Leave it out.")
        outcomes = self._compare(smoothed, _METHODS) | self._compare(unsmoothed, {_NO_L0: {}})

        tests = self._half([one.case for one in smoothed], tested=True)
        retrievals, seconds = zip(*self.workers.map(_by_pose, tests, "The pose method"), strict=True)
        return outcomes | {_POSE: Outcome.of(tests, retrievals, Seconds(None, None, float(np.mean(seconds))))}

    def _half(self, cases: Sequence[Case], tested: bool) -> list[Test]:
        rows = zip(self.subjects, cases, self.is_tested, strict=True)
        return [(subject, case) for subject, case, is_tested in rows if is_tested == tested]

    def _split(self, cases: Sequence[Case]) -> tuple[list[Case], list[Case]]:
        subjects, untested = zip(*self._half(cases, tested=False), strict=True)
        return split_for_validation(subjects, untested, views_in(cases), self.settings)

    def _compare(
        self, described: Sequence[Described], methods: Mapping[str, Mapping[str, object]]
    ) -> dict[str, Outcome]:
        """Methods that share their descriptors, and so their words."""
        settings, cases = self.settings, [one.case for one in described]
        words = learn_vocabularies(self._split(cases)[0], settings)
        count = partial(counted_bags, Classifier(settings.learning, [], words))
        bags, counting_seconds = zip(*self.workers.map(count, cases, "Counting words"), strict=True)
        cases = [replace(case, bags=own) for case, own in zip(cases, bags, strict=True)]
        feature_seconds = float(np.mean([one.seconds for one in described]) + np.mean(counting_seconds))
        tests, outcomes = self._half(cases, tested=True), {}
        for name, changes in track(methods.items(), "Training and testing", len(methods)):
            varied = settings.model_copy(update={"learning": settings.learning.model_copy(update=changes)})
            start = time.process_time()
            model = fit(*self._split(cases), views_in(cases), varied, words)
            trained = time.process_time()
            retrievals = [retrieve(model, case.candidates, case.bags_for(model))[0] for _, case in tests]
            each = (time.process_time() - trained) / len(tests)
            outcomes[name] = Outcome.of(tests, retrievals, Seconds(trained - start, each, each + feature_seconds))
        return outcomes


def tables(outcomes: Mapping[str, Outcome]) -> str:
    """The paper's three, in Markdown."""

    def table(title: str, rows: Mapping[str, Sequence[float | None]]) -> str:
        lines = [["", *outcomes], ["---"] * (len(outcomes) + 1)]
        lines += [[name, *("-" if value is None else f"{value:.2f}" for value in row)] for name, row in rows.items()]
        return f"### {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)

    each, proposed = outcomes.values(), outcomes[_PROPOSED]
    accuracy = {
        f"{view}, {group}": [outcome.accuracy.get(view, {}).get(group) for outcome in each]
        for view in sorted(proposed.accuracy)
        for group in ("abnormal", "normal")
    }
    f1 = {
        view: [outcome.retrieval[view].f1 if view in outcome.retrieval else None for outcome in each]
        for view in sorted(proposed.retrieval)
    }
    seconds: dict[str, Sequence[float | None]] = {
        "Train": [outcome.seconds.train for outcome in each],
        "Test, a volume": [outcome.seconds.test for outcome in each],
        "Test with features, a volume": [outcome.seconds.whole for outcome in each],
    }
    parts = table("Table 1: classification accuracy", accuracy), table("Table 2: retrieval F1", f1)
    return "\n".join([*parts, table("Table 3: CPU seconds", seconds)])
