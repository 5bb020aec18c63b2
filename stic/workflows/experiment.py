"""`stic experiment`: the STIC paper's tables, on a dataset or on phantoms."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from stic.config import embedding_settings
from stic.datasets.patients import distinct_subjects, patient_folds
from stic.datasets.subjects import Subject, files_of, labelled_subjects, training_phantoms
from stic.evaluation.experiment import Experiment, tables
from stic.io.outputs import ResultFolder
from stic.io.results import Stamped
from stic.io.scan import Spacing
from stic.io.table import write_table
from stic.parallel import Workers


def run_experiment(
    dataset: Path | None, phantoms: int, config: Path | None, out: Path, workers: Workers, spacing: Spacing, stack: bool
) -> str:
    """Write the split, the outcomes and the tables, and return the tables."""
    settings = embedding_settings(config)
    folder = ResultFolder(out, "experiment", dataset or "phantoms", files_of(dataset) if dataset else ())
    folder.claim(["split.csv", "experiment.json", "tables.md"])
    subjects: Sequence[Subject] = (
        distinct_subjects(labelled_subjects(dataset, spacing, stack), workers)
        if dataset
        else training_phantoms(phantoms)
    )
    is_tested = [fold == 0 for fold in patient_folds(subjects, 2, settings.learning.seed)]
    split = [
        {"volume": subject.name, "patient": subject.patient, "split": "test" if tested else "train"}
        for subject, tested in zip(subjects, is_tested, strict=True)
    ]
    with folder.file("split.csv") as draft:
        write_table(draft, list(split[0]), split)

    outcomes = Experiment(subjects, is_tested, settings, workers).run(out / ".stic-cache")
    methods = {name: asdict(outcome) for name, outcome in outcomes.items()}
    summary = asdict(Stamped()) | {"settings": settings.model_dump(), "methods": methods}
    folder.write("experiment.json", json.dumps(summary, indent=1))
    folder.write("tables.md", markdown := tables(outcomes))
    return markdown
