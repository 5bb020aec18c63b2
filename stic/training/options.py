"""How to train, and by which method's trainer."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Protocol

from stic.datasets.subjects import Subject
from stic.errors import InputError
from stic.io import PathLike
from stic.models.registry import DEFAULT_METHOD, EMBEDDING, method_named
from stic.parallel import Workers


@dataclass(frozen=True)
class Options:
    """`cache` and `config` belong to the embedding method; `start` and `steps` to pose."""

    cache: Path
    config: PathLike | None = None
    start: PathLike | None = None
    steps: int | None = None

    def refuse(self, *others: object) -> None:
        """For a trainer to say which of them mean nothing to it."""
        if any(others):
            raise InputError(
                "--config is for the embedding method, and --model and --steps for pose. Leave out the others."
            )


class Trainer(Protocol):
    def __call__(self, subjects: Sequence[Subject], out: Path, options: Options, workers: Workers) -> None: ...


def trainer_for(method: str | None, options: Options) -> Trainer:
    kind = method_named(method or (EMBEDDING.name if options.config else DEFAULT_METHOD))
    assert kind.trainer is not None
    trainer: Trainer = resolve_name(kind.trainer)
    return trainer
