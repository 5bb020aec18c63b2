from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from stic.cli import options as o
from stic.errors import InputError

_LENGTHS_MM = 0.01, 50


class Format(StrEnum):
    PNG = auto()
    GIF = auto()
    MP4 = auto()
    DCM = auto()
    NII = auto()
    NRRD = auto()
    NPY = auto()


def export(
    source: Annotated[
        Path, Argument(metavar="VOLUME|RESULTS|DATASET", help="A volume, a folder, a batch's output, or a dataset CSV.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Folder for the files and their manifest.")],
    labels: o.Labels = None,
    reader: o.Reader = None,
    view: Annotated[list[str] | None, Option(metavar="V", help="Repeat it for several. Default: all.")] = None,
    format: Annotated[list[Format] | None, Option(case_sensitive=False, help="Likewise. Default: nii.")] = None,
    pixel_mm: Annotated[float | None, Option(metavar="P", help="Pixel size. Default: the volume's finest.")] = None,
    size: Annotated[int | None, Option(min=2, max=8192, metavar="N", help="Pixels across.")] = None,
    slices: Annotated[int | None, Option(min=2, max=400, metavar="N", help="Also so many parallel slices.")] = None,
    gap_mm: Annotated[float, Option(metavar="G", help="Between those slices.")] = 2.0,
    mirror: Annotated[bool, Option(help="Lay every heart out alike, or keep each file's handedness.")] = True,
    upright: Annotated[bool, Option("--upright", help="Also the whole volume, in the standard orientation.")] = False,
    phase: Annotated[int | None, Option(min=0, help="Of a PNG, from 0. Default: the first.")] = None,
    title: Annotated[bool, Option("--title", help="Write the view's name in the pictures.")] = False,
    scale_bar: Annotated[bool, Option("--scale-bar", help="Draw a scale bar in the pictures.")] = False,
    names: o.Names = False,
    dpi: Annotated[int, Option(min=1, max=10_000, help="The resolution that a PNG states.")] = 300,
    method: o.Method = None,
    model: o.Model = None,
    jobs: o.Jobs = None,
    spacing: o.Spacing = None,
    stack: o.Stack = False,
) -> None:
    """Write planes as cines, figures and volumes for other tools."""
    from stic.cli.output import note
    from stic.datasets.members import members_of
    from stic.files import expand_one
    from stic.models.registry import FinderFile
    from stic.parallel import Workers
    from stic.workflows.export import MANIFEST, Request, run_export
    from stic.workflows.export_volume import Choices

    for option, length in (("--pixel-mm", pixel_mm), ("--gap-mm", gap_mm)):
        if length is not None and not _LENGTHS_MM[0] <= length <= _LENGTHS_MM[1]:
            raise InputError(f"{option} {length} is implausible. Give {_LENGTHS_MM[0]} to {_LENGTHS_MM[1]} mm.")
    formats = [one.value for one in format or [Format.NII]]
    choices = Choices(formats, pixel_mm, size, slices, gap_mm, mirror, upright, phase, title, scale_bar, names, dpi)
    views = [] if any(name.lower() == "all" for name in view or ()) else view or []
    request = Request(out, FinderFile.of(method, model), choices, views, reader)
    rows = run_export(source, members_of([expand_one(source)], labels, spacing, stack), request, Workers(jobs))
    written, missing, failed = ([row for row in rows if row["status"] == s] for s in ("written", "not found", "error"))
    for row in failed:
        note(f"stic: {row['volume']}: {row['message']}")
    print(f"Files written: {len(written)}. Views not found: {len(missing)}. See {out / MANIFEST}")
    raise Exit(1 if failed else 0)
