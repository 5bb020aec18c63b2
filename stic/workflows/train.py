"""Learning from a lab's own labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stic.config import embedding_settings
from stic.errors import InputError
from stic.files import refuse_existing
from stic.io import PathLike
from stic.io.scan import Spacing
from stic.modelfile import read_header
from stic.workflows.find import METHODS, model_path
from stic.workflows.parallel import Workers
from stic.workflows.subjects import Subject, labelled_subjects


@dataclass(frozen=True)
class Recipe:
    """How to train. `config` and `cache` belong to the embedding method; `start` and `steps` to pose."""

    method: str | None
    config: PathLike | None
    start: PathLike | None
    steps: int | None
    cache: Path

    def train(self, subjects: Sequence[Subject], out: Path, workers: Workers) -> None:
        method = self.method or ("embedding" if self.config else "pose")
        if method not in METHODS:
            raise InputError(f"unknown method {method!r}. Choose {' or '.join(METHODS)}.")
        if (self.config and method == "pose") or ((self.start or self.steps) and method == "embedding"):
            raise InputError(
                "--config is for the embedding method, and --model and --steps for pose. Leave out the others."
            )
        if method == "embedding":
            from stic.workflows.embedding import train_embedding

            train_embedding(subjects, out, embedding_settings(Path(self.config or "default")), self.cache, workers)
        else:
            from stic.workflows.fine_tuning import fine_tune

            fine_tune(subjects, out, model_path("pose", self.start), self.steps, workers)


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
    target = Path(out)
    refuse_existing(target, force)
    if target.exists():
        read_header(target)  # even by force, only a model is replaced
    subjects = labelled_subjects(Path(dataset), spacing, stack)
    target.parent.mkdir(parents=True, exist_ok=True)
    recipe = Recipe(method, config, model, steps, Path(cache or target.parent / ".stic-cache"))
    recipe.train(subjects, target, Workers(jobs, scheduler))
    return read_header(target)
