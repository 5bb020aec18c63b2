from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from stic.cli import options as o


def experiment(
    out: Annotated[Path, Option(metavar="DIR", help="Folder for the tables, the split and the feature cache.")],
    dataset: Annotated[Path | None, Argument(help="A labelled dataset CSV. Default: phantoms.")] = None,
    config: o.Config = None,
    count: Annotated[int, Option(min=8, help="How many phantoms; half are trained on.")] = 185,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    spacing: o.Spacing = None,
    stack: o.Stack = False,
) -> None:
    """Rerun the STIC paper's experiment: its three tables, with the pose method and ablations beside them."""
    from stic.parallel import Workers
    from stic.workflows.experiment import run_experiment

    print(run_experiment(dataset, count, config, out, Workers(jobs, scheduler), spacing, stack))
