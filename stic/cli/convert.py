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
    from stic.errors import InputError
    from stic.files import expand_one, refuse_existing
    from stic.io import load, save

    volume = expand_one(volume)
    if out.exists() and volume.exists() and out.samefile(volume):
        raise InputError(f"{out}: this is the input. Choose another name.")
    refuse_existing(out, force)
    save(load(volume, spacing, stack), out)
    print(out)
