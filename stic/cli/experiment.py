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
    from stic.config import embedding_settings
    from stic.workflows.experiment import run_experiment
    from stic.workflows.parallel import Workers
    from stic.workflows.subjects import TRAINING_SEEDS, PhantomSubject, Subject, labelled_subjects

    subjects: list[Subject] = (
        labelled_subjects(dataset, spacing, stack)
        if dataset
        else [PhantomSubject(TRAINING_SEEDS + 1 + n) for n in range(count)]
    )
    print(run_experiment(subjects, embedding_settings(config), out, Workers(jobs, scheduler)))
