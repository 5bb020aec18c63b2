import re
from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from stic.cli import options as o
from stic.errors import InputError


def batch(
    source: Annotated[Path, Argument(metavar="FOLDER|DATASET", help="A folder tree, or a dataset CSV.")],
    out: Annotated[Path, Option(metavar="DIR", help="Folder for the results. Run again to resume.")],
    method: o.Method = None,
    model: o.Model = None,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    shard: Annotated[str, Option(metavar="I/N", help="Do share I of N; number them 0 to N-1, or 1 to N.")] = "0/1",
    names: o.Names = False,
    spacing: o.Spacing = None,
    stack: o.Stack = False,
) -> None:
    """Find the views in a whole cohort."""
    from stic.cli.output import note
    from stic.models.registry import FinderFile
    from stic.parallel import Workers
    from stic.workflows.batch import SHEET, run_batch
    from stic.workflows.batch_table import TABLE

    share = re.fullmatch(r"([0-9]+)/([1-9][0-9]*)", shard)
    if not share or int(share[1]) > int(share[2]):
        raise InputError(f"--shard {shard} is no share of the work. Give I/N with I at most N, such as 2/8.")
    finder, workers = FinderFile.of(method, model), Workers(jobs, scheduler)
    rows = run_batch(source, out, finder, workers, (int(share[1]), int(share[2])), spacing, stack, names)
    failed = {row.volume: row.message for row in rows if row.status == "error"}
    for name, message in failed.items():
        note(f"stic: {name}: {message}")
    outcomes = {row.volume: row.status if row.status in ("error", "skipped") else "done" for row in rows}
    counts, complete = (
        Counter(outcomes.values()),
        outcomes.keys() - {row.volume for row in rows if row.status != "found"},
    )
    print(
        f"{counts['done']} volumes done, {len(complete)} of them with every view; {counts['error']} failed, "
        f"{counts['skipped']} other files skipped. See {out / TABLE} and {out / SHEET}"
    )
    raise Exit(1 if failed else 0)
