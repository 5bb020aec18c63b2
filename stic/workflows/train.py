"""`stic train`: learn from a lab's own labels."""

from pathlib import Path
from typing import Any

from stic.datasets.patients import distinct_subjects
from stic.datasets.subjects import files_of, labelled_subjects
from stic.io import PathLike
from stic.io.outputs import claim_file
from stic.io.scan import Spacing
from stic.models.container import SHIPPED, stored_header
from stic.parallel import Workers
from stic.training.options import Options, trainer_for


def train(
    dataset: PathLike,
    out: PathLike,
    method: str | None = None,
    config: PathLike | None = None,
    model: PathLike | None = None,
    steps: int | None = None,
    cache: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    spacing: Spacing = None,
    stack: bool = False,
    force: bool = False,
) -> dict[str, Any]:
    """Write a model trained on the dataset's labels, and return its header. The arguments are `stic train`'s."""
    target, workers = Path(out), Workers(jobs, scheduler)
    claim_file(target, [*files_of(Path(dataset)), SHIPPED, *(Path(own) for own in (model, config) if own)], force)
    if target.exists():
        stored_header(target)  # even by force, only a model is replaced
    options = Options(Path(cache or target.parent / ".stic-cache"), config, model, steps)
    trainer = trainer_for(method, options)
    subjects = distinct_subjects(labelled_subjects(Path(dataset), spacing, stack), workers)
    target.parent.mkdir(parents=True, exist_ok=True)
    trainer(subjects, target, options, workers)
    return stored_header(target)
