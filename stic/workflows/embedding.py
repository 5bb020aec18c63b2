"""Training the embedding method on labelled subjects, through a cache of their descriptors."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save

from planes.candidates import Candidates
from planes.embedding.describe import Describer, Descriptors
from planes.embedding.model import EmbeddingModel
from planes.embedding.settings import Features, Settings
from planes.embedding.training import Case, fit, learn_vocabularies
from planes.geometry import STANDARD_VIEWS, Finding, Plane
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
    candidates = Candidates.of(volume, features.orientations, features.offsets)
    arrays = asdict(Describer(volume, features)(candidates.planes())) | asdict(candidates)
    arrays |= {"seconds": time.process_time() - start, "hash": list(bytes.fromhex(voxel_hash(volume)))}
    files.write(path, save({name: np.array(value, order="C") for name, value in arrays.items()}))


def _read(path: Path, labels: dict[str, Finding], diagnoses: tuple[str, ...]) -> Described:
    stored = load_file(path)
    grid = stored["centers"], stored["normals"], stored["frame"], stored["size_mm"].item(), stored["step_mm"].item()
    case = Case(Candidates(*grid), partial(_descriptors, path), labels, diagnoses)
    return Described(case, bytes(stored["hash"].tolist()).hex(), stored["seconds"].item())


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
    training: list[Case], validation: list[Case], settings: Settings, words: dict[str, Any], *sides: str
) -> EmbeddingModel:
    views = views_in([case.labels for case in training + validation])
    for view in views:
        if all(case.relevant(view) is None for case in training):
            raise InputError(
                f"no training volume has {view} within 45 degrees of its slices. Label more, or use --method pose."
            )
    return fit(training, validation, views, settings, words, sides)


def train_embedding(subjects: Sequence[Subject], out: Path, settings: Settings, cache: Path, workers: Workers) -> None:
    patient_folds(subjects, 2, 0)  # refuses too few patients before the long work
    work = partial(describe, [settings.features], cache.absolute())
    described = [one for (one,) in workers.map(work, subjects, "Describing volumes")]
    training, validation = split_for_validation(subjects, [d.case for d in described], settings)
    for _ in track(range(1), "Learning words, embedding and SVMs"):
        model = fit_cases(training, validation, settings, learn_vocabularies(training, settings), "full", "still")
    header = {
        "views": model.views,
        "settings": settings.model_dump(),
        "seed": settings.learning.seed,
        "training": {"volumes": len(subjects), "hashes": sorted(d.voxel_hash for d in described)},
        "scores": {
            "validation_f1": dict(zip(model.views, model.arrays["full/validation_f1"].round(3).tolist(), strict=True))
        },
    }
    write_model(out, "embedding", model.arrays, header)
