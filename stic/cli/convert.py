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
    """Write a volume as sequence NRRD, NIfTI or Enhanced US Volume, without the header's identifiers.

    For a fan-shaped volume, --spacing is the size of the new voxels.
    """
    from stic.cli.output import note
    from stic.files import expand_one
    from stic.workflows.convert import run_convert

    if left := run_convert(expand_one(volume), out, spacing, stack, force):
        note(f"Only the grey channel was written. Keep the source for its {' and '.join(left)}.")
    print(out)
