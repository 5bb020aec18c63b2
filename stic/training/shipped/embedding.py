"""The recipe of the shipped embedding model: phantoms, swept from near the four-chamber view."""

from pathlib import Path

from stic.datasets.subjects import training_phantoms
from stic.parallel import Workers
from stic.training.embedding import train_embedding
from stic.training.options import Options

VOLUMES = 185  # as many as the STIC paper had


def build(out: Path, cache: Path, workers: Workers) -> None:
    train_embedding(training_phantoms(VOLUMES), out, Options(cache), workers)
