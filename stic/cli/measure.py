from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from stic.cli import options as o


def measure(
    sources: Annotated[
        list[Path],
        Argument(
            metavar="VOLUME|CLIP|STILL|RESULTS|DATASET...", help="Scans, folders, a batch's output, or a dataset CSV."
        ),
    ],
    labels: o.Labels = None,
    reader: o.Reader = None,
    json: o.Json = False,
    out: o.Out = None,
    jobs: o.Jobs = None,
    spacing: o.Spacing = None,
    stack: o.Stack = False,
) -> None:
    """Measure the ventricles, the cardiac axis and the cardiothoracic ratio."""
    from stic.cli.output import note, print_json, print_table
    from stic.datasets.members import members_of
    from stic.errors import InputError
    from stic.files import expand
    from stic.parallel import Workers
    from stic.workflows.measure import drawn_cells, run_measure

    members = members_of(expand(sources), labels, spacing, stack)
    if not members:
        raise InputError(f"{sources[0]}: it holds no volume, clip or still. Run `stic info` on it to see why.")
    answers = run_measure(members, reader, out, Workers(jobs))
    failed = [answer for answer in answers if "error" in answer]
    for answer in failed:
        note(f"stic: {answer['file']}: {answer['error']}")
    if json:
        print_json(answers)
    elif len(answers) == 1:
        rows = ([name, value, answers[0]["reasons"].get(name, "")] for name, value in answers[0]["measures"].items())
        drawn = ([name, value, ""] for name, value in drawn_cells(answers[0]).items())
        print_table(["Measure", "Value", ""], [*rows, *drawn])
    else:
        names = [name for name in answers[0]["measures"] if any(name not in one["reasons"] for one in answers)]
        print_table([*names, "File"], ([*(one["measures"][name] for name in names), one["file"]] for one in answers))
        if any(name in one["reasons"] for one in answers for name in names) or not names:
            print("--json and --out say why a measure is missing.")
    raise Exit(0 if not failed else 2 if len(failed) == len(answers) else 1)
