from pathlib import Path
from typing import Annotated

from typer import Argument

from stic.cli import options as o


def convert(
    volume: Path,
    out: Annotated[Path, Argument(help="Ends with .seq.nrrd, .nii.gz or .dcm.")],
    spacing: o.Spacing = None,
    stack: o.Stack = False,
    force: o.Force = False,
) -> None:
    """Write a volume as sequence NRRD, NIfTI or Enhanced US Volume, without the header's identifiers."""
    from stic.files import expand_one
    from stic.workflows.convert import run_convert

    run_convert(expand_one(volume), out, spacing, stack, force)
    print(out)
