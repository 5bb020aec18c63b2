"""The volumes that the viewer lists, what is wrong with any, and who has labelled them."""

import hashlib
import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from stic import files
from stic.datasets import survey
from stic.datasets.cohort import Cohort, Listing
from stic.datasets.dataset import Entry
from stic.errors import InputError
from stic.io import split_member
from stic.io.annotations import read_annotations
from stic.io.markups import read_marks
from stic.io.table import read_table
from stic.workflows.batch_table import TABLE

Progress = Literal["waiting", "by others", "partly done", "done"]
_REMEMBERED_FILES = 50_000


@dataclass(frozen=True)
class Listed:
    entry: Entry
    problem: str

    @property
    def id(self) -> str:
        """The same after a restart, whichever volumes have come or gone."""
        return hashlib.sha256(os.fsencode(self.entry.name)).hexdigest()[:12]


def volumes_of(cohort: Cohort, listings: Sequence[Listing]) -> list[Listed]:
    """A folder may hold clips and other files, which are left out. Every row of a dataset is meant as a volume."""
    described, is_dataset = cohort.described(listings), survey.is_dataset(cohort.source)
    if not any(one.usable for one in described):
        why = described[0].reason if len(described) == 1 else "it holds no usable volume. Run `stic info` on it."
        raise InputError(f"{cohort.source}: {why}")
    kept = [one for one in described if is_dataset or one.kind not in ("clip", "other")]
    kept += map(survey.describe, _gone(cohort, listings) if cohort.source.is_dir() else ())
    return [Listed(one.entry, one.reason) for one in kept]


def _gone(cohort: Cohort, listings: Sequence[Listing]) -> list[Entry]:
    """Of a folder's volumes that were labelled or searched, those that are no longer there."""
    folder = cohort.source.resolve()
    paths = {path for listing in listings for path in listing if folder in path.parents}
    if cohort.batch:
        with suppress(InputError):  # the batch was stopped before it wrote its table
            paths |= {folder / row["volume"] for row in read_table(cohort.home / TABLE, ["volume"]).rows}
    return [Entry(files.relative(path, folder), path) for path in sorted(paths) if not split_member(path)[0].exists()]


class _Glance(NamedTuple):
    labelled: frozenset[str]
    waiting: Sequence[str] | None


@lru_cache(_REMEMBERED_FILES)
def _glance(path: Path, signature: str) -> _Glance:  # noqa: ARG001  (a changed file has another signature)
    labelled = frozenset(view for view, mark in read_marks(path).items() if mark.is_label)
    return _Glance(labelled, read_annotations(path).waiting)


def _glance_at(row: Entry) -> _Glance:
    if not (row.labels and row.labels.exists()):
        return _Glance(frozenset(), None)
    return _glance(row.labels, str(files.signature(files.contents(row.labels))))


def progress(mine: Entry | None, others: Sequence[Entry], views: Collection[str]) -> Progress:
    """From the volume's rows. `views` are those that need a label, for a file that does not say which still do."""
    is_labelled = any([_glance_at(row).labelled for row in others])  # noqa: C419  (a damaged file must be noticed)
    if mine:
        labelled, waiting = _glance_at(mine)
        if waiting is not None:
            return "partly done" if waiting else "done"
        if labelled:
            return "done" if labelled.issuperset(views) else "partly done"
    return "by others" if is_labelled else "waiting"
