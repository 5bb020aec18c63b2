from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from stic.cli import options as o


def evaluate(
    dataset: Annotated[Path, Argument(help="A dataset CSV whose volumes have labels.")],
    method: o.Method = None,
    model: o.Model = None,
    json: o.Json = False,
    out: o.Out = None,
    by: Annotated[list[str] | None, Option(metavar="COLUMN", help="Also score each group of this column.")] = None,
    compare: Annotated[
        str | None, Option(metavar="METHOD|FILE", help="Paired differences from this method or model.")
    ] = None,
    folds: Annotated[int | None, Option(min=2, help="Cross-validate by patient: train once a fold.")] = None,
    config: o.Config = None,
    steps: o.Steps = None,
    cache: o.Cache = None,
    allow_trained: Annotated[
        bool, Option("--allow-trained", help="Score volumes that the model was trained on.")
    ] = False,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    spacing: o.Spacing = None,
    stack: o.Stack = False,
) -> None:
    """Score a model against labels."""
    from stic.cli.output import note, note_outside_candidates, print_json
    from stic.cli.score_tables import print_report
    from stic.parallel import Workers
    from stic.workflows.evaluate import Plan, run_evaluate

    plan = Plan(method, model, by or [], compare, folds, config, steps, cache, allow_trained)
    report = run_evaluate(dataset, plan, out, Workers(jobs, scheduler), spacing, stack)
    for view, count in report.unscored.items():
        note(f"stic: {view!r} is not scored (labels: {count}): the model finds no view of that name.")
    if report.method == "embedding":
        note_outside_candidates(report.outside_candidates)
    if json:
        print_json(report.to_json())
    else:
        print_report(report)
