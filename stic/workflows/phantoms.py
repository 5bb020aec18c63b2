"""A dataset of phantoms on disk."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from stic.files import refuse_existing
from stic.io import save
from stic.io.dataset import COLUMNS
from stic.io.markups import SUFFIX, write_marks
from stic.io.table import write_table
from stic.workflows.parallel import Workers
from stic.workflows.subjects import PhantomSubject, exact_marks


def _write(out: Path, ending: str, subject: PhantomSubject) -> dict[str, Any]:
    phantom, name = subject.make(), subject.name
    save(phantom.volume, out / f"{name}.{ending}")
    write_marks(out / (name + SUFFIX), exact_marks(phantom).values(), {"seed": subject.seed})
    cells = f"{name}.{ending}", name + SUFFIX, phantom.diagnosis, name
    return dict(zip(COLUMNS, cells, strict=True)) | {"weeks": round(phantom.weeks, 1)}


def write_phantoms(subjects: Sequence[PhantomSubject], out: Path, ending: str, workers: Workers, force: bool) -> Path:
    for name in ["dataset.csv", *(subject.name + SUFFIX for subject in subjects)]:
        refuse_existing(out / name, force)
    rows = workers.map(partial(_write, out.absolute(), ending), subjects, "Making phantoms")
    write_table(out / "dataset.csv", list(rows[0]), rows)
    return out / "dataset.csv"
