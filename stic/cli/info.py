from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, get_app_dir

from stic.cli import options as o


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
    from dataclasses import replace

    from stic.cli.output import note, print_json, print_table
    from stic.errors import InputError
    from stic.files import expand, refuse_existing
    from stic.workflows.survey import discover, survey

    if out:
        refuse_existing(out, force)
    paths = expand(paths)
    entries = [
        replace(entry, name=f"{path}/{entry.name}") if len(paths) > 1 and path.is_dir() else entry
        for path in paths
        for entry in discover(path, spacing, stack)
    ]
    if not entries:
        raise InputError(f"{paths[0]}: it holds no files. Give a scan, or a folder of them.")
    single = len(entries) == 1 and entries[0].path == paths[0].absolute()
    rows = survey(entries, out, secret or Path(get_app_dir("stic-planes")) / "pseudonym-secret")
    if single and "size" not in rows[0]:
        raise InputError(f"{paths[0]}: {rows[0]['reason']}")
    if json:
        print_json(rows[0] if single else rows)
    else:
        print_table(
            ["File", "Kind", "Size", "Frames", "Spacing (mm)", "Frame (ms)", "Usable by find"], map(_cells, rows)
        )
    if out:
        note(f"{sum(row['usable'] for row in rows)} usable volumes are listed in {out}")


def _cells(row: dict[str, Any]) -> list[Any]:
    size, spacing = (" x ".join(f"{n:.4g}" for n in row.get(key) or ()) or None for key in ("size", "spacing_mm"))
    kind = f"{row['kind']} ({row['format']})" if "format" in row else row["kind"]
    verdict = "yes" if row["usable"] else f"no: {row['reason']}"
    return [row["file"], kind, size, row.get("frames"), spacing, row.get("frame_time_ms"), verdict]
