from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit

from stic.cli import options as o


def classify(
    files: Annotated[list[Path], Argument(help="2D clips or stills: DICOM, PNG, JPEG, video, a folder of frames.")],
    model: o.Model = None,
    json: o.Json = False,
) -> None:
    """Say which view each 2D clip or still shows: A4C, TVV, TAS or other."""
    from stic.cli.output import note, print_json, print_table
    from stic.errors import InputError
    from stic.files import expand
    from stic.io import load_clip
    from stic.progress import track
    from stic.workflows.classify import classify as classify_clip

    paths = expand(files)
    results: list[dict[str, Any]] = []
    for path in track(paths, "Classifying"):
        try:
            clip = load_clip(path)
        except InputError as error:
            note(f"stic: {error}")
        else:
            results.append({"file": str(path)} | classify_clip(clip, model))
    if results and json:
        print_json(results)
    elif results:
        print_table(["View", "Score", "File"], ([r["view"], r["scores"][r["view"]], r["file"]] for r in results))
    if len(results) < len(paths):
        raise Exit(1 if results else 2)
