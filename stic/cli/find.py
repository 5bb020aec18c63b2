from pathlib import Path
from typing import Annotated

from typer import Argument

from stic.cli import options as o


def find(
    view: Annotated[str, Argument(help="A4C, TVV, TAS or all.")],
    volume: Annotated[Path, Argument(help="A volume file, or a folder with a file a phase.")],
    method: o.Method = None,
    model: o.Model = None,
    json: o.Json = False,
    out: o.Out = None,
    spacing: o.Spacing = None,
    stack: o.Stack = False,
) -> None:
    """Find standard views in a volume."""
    from stic.cli.output import note, print_findings, print_json
    from stic.files import expand_one
    from stic.io import load
    from stic.workflows.find import load_finder

    volume = expand_one(volume)
    loaded = load(volume, spacing, stack)
    finder = load_finder(method, model)
    result = finder.run(loaded, finder.views(view))
    if out:
        from stic.workflows.report import write_report

        write_report(out, volume, str(volume), loaded, result)
        note(f"Pictures and planes are in {out}")
    if json:
        print_json(result.to_json(str(volume)))
    else:
        print_findings(result.findings)
