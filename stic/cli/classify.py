from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from stic.cli import options as o


def classify(
    files: Annotated[list[Path], Argument(help="2D clips or stills: DICOM, PNG, JPEG, video, or folders of them.")],
    timeline: Annotated[bool, Option("--timeline", help="Find each view's passes, and their best frames.")] = False,
    model: o.Model = None,
    json: o.Json = False,
    out: o.Out = None,
) -> None:
    """Say which view each 2D clip or still shows, if any."""
    from stic.cli.output import note, print_json, print_table
    from stic.errors import InputError
    from stic.files import expand
    from stic.workflows.classify import run_classify

    results, failures = [], 0
    for path, answer in run_classify(expand(files), model, timeline, out):
        if isinstance(answer, InputError):
            failures += 1
            note(f"stic: {answer}")
        else:
            results.append((str(path), answer))
    if not (results or failures):
        raise InputError(f"{files[0]}: it holds no clips or stills. Run `stic info` on it to see why.")
    if results and json:
        print_json([{"file": name, **answer} for name, answer in results])
    elif results and timeline:
        nothing = ["no view", None, None, None, None]
        rows = ([*one, name] for name, a in results for one in [[*p.values()] for p in a["passes"]] or [nothing])
        print_table(["View", "Start", "End", "Best", "Score", "File"], rows)
    elif results:
        print_table(["View", "Score", "File"], ([a["view"], a["scores"][a["view"]], name] for name, a in results))
    if failures:
        raise Exit(1 if results else 2)
