from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, get_app_dir

from stic.cli import options as o

if TYPE_CHECKING:
    from stic.datasets.survey import Description


def info(
    paths: Annotated[list[Path], Argument(metavar="FILE|FOLDER...", help="Scans, archives, or a scanner's dump.")],
    json: o.Json = False,
    out: Annotated[
        Path | None, Option(metavar="dataset.csv", help="List the usable volumes in a starter dataset.")
    ] = None,
    secret: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            envvar="STIC_SECRET_FILE",
            help="The key of the pseudonyms. Default: in your settings folder.",
        ),
    ] = None,
    spacing: o.Spacing = None,
    stack: o.Stack = False,
    force: o.Force = False,
) -> None:
    """Say what a file is, or what each file in a folder is, and whether it is usable."""
    from stic.cli.output import note, print_json, print_table
    from stic.errors import InputError
    from stic.files import expand
    from stic.workflows.info import run_info

    paths = expand(paths)
    secret = secret or Path(get_app_dir("stic-planes")) / "pseudonym-secret"
    first, *others = described = run_info(paths, out, secret, spacing, stack, force)
    is_single = not others and first.entry.path == paths[0].absolute()
    if is_single and not first.summary:
        raise InputError(f"{paths[0]}: {first.reason}")
    if json:
        print_json(first.to_json() if is_single else [one.to_json() for one in described])
    else:
        header = ["File", "Kind", "Size", "Frames", "Spacing (mm)", "Frame (ms)", "Usable by find"]
        print_table(header, map(_cells, described))
    if out:
        note(f"{sum(one.usable for one in described)} usable volumes are listed in {out}")


def _cells(described: Description) -> list[object]:
    name, scan = described.entry.name, described.summary
    verdict = "yes" if described.usable else f"no: {described.reason}"
    if scan is None:
        return [name, described.kind, None, None, None, None, verdict]
    size, spacing = (" x ".join(f"{n:.4g}" for n in numbers or ()) or None for numbers in (scan.size, scan.spacing_mm))
    kind = f"{scan.kind} ({', '.join([scan.format, *scan.channels[1:]])})"
    return [name, kind, size, scan.frames, spacing, scan.frame_time_ms, verdict]
