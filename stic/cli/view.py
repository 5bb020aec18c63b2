from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from stic.cli import options as o


def view(
    source: Annotated[
        Path, Argument(metavar="VOLUME|FOLDER", help="A volume, a folder, a dataset CSV, or a batch's output.")
    ],
    port: Annotated[int, Option(min=0, max=65535, help="Default: any free port.")] = 0,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
    labels: Annotated[
        Path | None, Option(metavar="DIR", help="Where dataset.csv and labels/ go. Default: the folder opened.")
    ] = None,
    reader: Annotated[str, Option(metavar="NAME", help="Who is labelling; saved with each label.")] = "",
    blind: Annotated[bool, Option("--blind", help="Never show a prediction, for unbiased studies.")] = False,
    method: o.Method = None,
    model: o.Model = None,
    spacing: o.Spacing = None,
    stack: o.Stack = False,
) -> None:
    """See, correct and label planes in the browser."""
    from stic.models.registry import FinderFile
    from stic.viewer.server import serve
    from stic.viewer.workspace import Workspace

    serve(Workspace(source, labels, FinderFile.of(method, model), reader, blind, spacing, stack), port, browser)
