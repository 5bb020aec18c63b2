from pathlib import Path
from typing import Annotated, Any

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
    from stic.cli.output import print_json
    from stic.workflows.evaluate import Plan, evaluate_dataset
    from stic.workflows.parallel import Workers

    plan = Plan(method, model, by or [], compare, folds, config, steps, cache, allow_trained)
    report = evaluate_dataset(dataset, plan, out, Workers(jobs, scheduler), spacing, stack)
    if json:
        print_json(report)
        return
    _print(
        f"{report['method']}: {report['volumes']} volumes of {report['patients']} patients; 95% intervals by patient",
        report["views"],
    )
    _print("\nAgainst accepted predictions, which flatter the model that made them", report["accepted"])
    for column, groups in report["groups"].items():
        for value, views in groups.items():
            _print(f"\n{column} = {value!r}", views)
    _print(f"\nThis minus {compare}, paired", report.get("difference"))
    _print("\nBetween readers", report["reader_agreement"])


def _print(title: str, views: dict[str, Any] | None) -> None:
    from stic.cli.output import print_table

    def cell(scores: dict[str, Any], key: str) -> str | None:
        if scores.get(key) is None:
            return None
        interval = scores.get("intervals", {}).get(key)
        return f"{scores[key]:.2f}" + (f" ({interval[0]:.2f} to {interval[1]:.2f})" if interval else "")

    if views:
        keys = {"F1": "f1", "Angle (deg)": "angle_deg", "Distance (mm)": "distance_mm", "Success": "success_rate"}
        keys |= {"Refused": "refusal_rate", "False claims": "false_claim_rate"}
        keys = {name: key for name, key in keys.items() if any(key in scores for scores in views.values())}
        print(title)
        print_table(
            ["View", "n", *keys], ([v, s["present"], *(cell(s, k) for k in keys.values())] for v, s in views.items())
        )
