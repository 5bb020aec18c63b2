"""Training the embedding method on labelled subjects, through a cache of their descriptors."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load_file, save

from planes.beat import Beat
from planes.candidates import Candidates
from planes.embedding.case import Case
from planes.embedding.classifier import Classifier
from planes.embedding.describe import Describer, Descriptors
from planes.embedding.model import SIDES
from planes.embedding.settings import Features, Settings
from planes.embedding.training import fit, learn_vocabularies
from planes.geometry import STANDARD_VIEWS, Array, Finding, Plane
from planes.volume import Volume
from stic import __version__, files
from stic.errors import InputError
from stic.modelfile import write_model
from stic.progress import track
from stic.workflows.parallel import Workers
from stic.workflows.subjects import Subject, findings_of, patient_folds, voxel_hash


@dataclass(frozen=True)
class Described:
    case: Case
    beating: bool
    voxel_hash: str
    seconds: float  # of CPU, to reslice, smooth and describe


def _descriptors(path: Path) -> Descriptors:
    arrays = load_file(path)
    return Descriptors(**{field.name: arrays[field.name] for field in fields(Descriptors)})


def describe(variants: Sequence[Features], cache: Path, subject: Subject) -> list[Described]:
    """For each variant of the settings: from the cache if it is there. Labels are never cached."""
    identity, opened, described = subject.identity(), None, []
    for features in variants:
        key = hashlib.sha256(f"{__version__} {features!r} {identity}".encode()).hexdigest()[:32]
        path = cache / f"{key}.safetensors"
        if not path.exists():
            opened = opened or subject.open()
            _fill(path, opened[0], features)
        described.append(path)
    labels = findings_of(opened[1] if opened else subject.marks)
    return [_read(path, labels, subject.diagnoses) for path in described]


def _fill(path: Path, volume: Volume, features: Features) -> None:
    start = time.process_time()
    describer = Describer(volume, features)
    grid = vars(describer.candidates).copy()
    beat = grid.pop("beat")
    arrays = vars(describer(describer.candidates.planes())) | grid | (vars(beat) if beat else {})
    arrays |= {"beating": describer.beating, "seconds": time.process_time() - start}
    arrays |= {"hash": list(bytes.fromhex(voxel_hash(volume)))}
    files.write(path, save({name: np.asarray(value, order="C") for name, value in arrays.items()}))


def _read(path: Path, labels: dict[str, Finding], diagnoses: tuple[str, ...]) -> Described:
    with safe_open(path, "numpy") as file:
        stored = {name: file.get_tensor(name)[()] for name in set(file.keys()) - {"sift", "stip"}}
    stored["beat"] = Beat(stored["center_mm"], stored["radius_mm"]) if "radius_mm" in stored else None
    candidates = Candidates(**{field.name: stored[field.name] for field in fields(Candidates)})
    case = Case(candidates, partial(_descriptors, path), labels, diagnoses)
    return Described(case, bool(stored["beating"]), bytes(stored["hash"].tolist()).hex(), float(stored["seconds"]))


def views_in(labels: Sequence[dict[str, Finding]]) -> list[str]:
    """Those with a plane somewhere, the standard ones first."""
    named = {view for known in labels for view, label in known.items() if isinstance(label, Plane)}
    if not named:
        raise InputError("every labelled view is marked absent. Label some planes.")
    return [view for view in STANDARD_VIEWS if view in named] + sorted(named - set(STANDARD_VIEWS))


def split_for_validation(
    subjects: Sequence[Subject], cases: Sequence[Case], settings: Settings
) -> tuple[list[Case], list[Case]]:
    """Training and validation cases, of different patients."""
    patients = len({subject.patient for subject in subjects})
    folds = patient_folds(
        subjects, max(2, min(patients, round(1 / settings.learning.validation_share))), settings.learning.seed
    )
    pairs = list(zip(cases, folds, strict=True))
    return [case for case, fold in pairs if fold], [case for case, fold in pairs if not fold]


def fit_cases(
    training: list[Case],
    validation: list[Case],
    settings: Settings,
    words: dict[str, Any],
    views: list[str],
    beating: bool = True,
) -> Classifier:
    for view in views:
        if all(case.relevant(view) is None for case in training):
            raise InputError(
                f"no training volume has {view} within 45 degrees of its slices. Label more, or use --method pose."
            )
    return fit(training, validation, views, settings, words, beating)


def train_embedding(subjects: Sequence[Subject], out: Path, settings: Settings, cache: Path, workers: Workers) -> None:
    patient_folds(subjects, 2, 0)  # refuses too few patients before the long work
    work = partial(describe, [settings.features, settings.features.still()], cache.absolute())
    described = workers.map(work, subjects, "Describing volumes")
    views = views_in([still.case.labels for _, still in described])
    arrays: dict[str, Array] = {}
    scores: dict[str, Any] = {}
    for index, (side, beating) in track(enumerate(SIDES.items()), "Learning words, embedding and SVMs", len(SIDES)):
        kept = [
            (s, pair[index].case) for s, pair in zip(subjects, described, strict=True) if pair[index].beating == beating
        ]
        if beating and not _can_teach(kept, views):
            continue
        training, validation = split_for_validation([s for s, _ in kept], [case for _, case in kept], settings)
        fitted = fit_cases(training, validation, settings, learn_vocabularies(training, settings), views, beating)
        arrays |= {f"{side}/{name}": array for name, array in fitted.arrays.items()}
        name = "validation_f1" if not scores else "single_phase_validation_f1"
        scores[name] = dict(zip(views, fitted.arrays["validation_f1"].round(3).tolist(), strict=True))
    header = {
        "views": views,
        "settings": settings.model_dump(),
        "seed": settings.learning.seed,
        "training": {"volumes": len(subjects), "hashes": sorted(still.voxel_hash for _, still in described)},
        "scores": scores,
    }
    write_model(out, "embedding", arrays, header)


def _can_teach(kept: Sequence[tuple[Subject, Case]], views: Sequence[str]) -> bool:
    """Whether two patients show each view, since one may be held out."""
    return all(len({s.patient for s, case in kept if case.relevant(view) is not None}) >= 2 for view in views)
