"""Recognising the results that releases up to 0.2.0 left in a folder, which has no journal of them."""

import json
from pathlib import Path
from typing import Any

from stic import files
from stic.errors import InputError

_MOST_BYTES = 16 << 20


def earlier_outputs(folder: Path, command: str, source: Path | str) -> list[str]:
    """The names that `command` wrote, going by its summary file; none if that shows another source."""
    try:
        match command:
            case "find":
                return _found(folder, Path(source).name)
            case "demo":
                return ["demo-phantom.dcm"] if _found(folder, "demo-phantom.dcm") else []
            case "batch":
                earlier = _summary(folder / "batch.json", "format_version", "spacing", "stack")["source"]
                same = (folder / earlier).resolve() == Path(source).resolve()
                return ["batch.json", "results.csv", "index.html"] if same else []
            case "phantom":
                return _phantoms(folder)
            case "evaluate":
                _summary(folder / "evaluation.json", "package_version", "reader_agreement")
                return ["evaluation.json", "volumes.csv", "errors.png", "worst.png"]
            case "experiment":
                _summary(folder / "experiment.json", "package_version", "methods")
                return ["experiment.json", "split.csv", "tables.md"]
            case "video scan":
                events = _summary(folder / "events.json", "package_version", "no_signal_windows")["events"]
                pictures = [f"event-{n:03}-{files.safe_name(e['target'])}.png" for n, e in enumerate(events, 1)]
                return ["events.json", "timeline.png", *pictures]
            case "video evaluate":
                _summary(folder / "evaluation.json", "events_found", "false_alarms_per_minute")
                return ["evaluation.json", "precision-recall.png"]
    except OSError, ValueError, LookupError, TypeError:
        pass  # the summary is missing, or another program's
    return []


def _summary(path: Path, *keys: str) -> Any:
    if path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path}: too large for a summary.")
    document = json.loads(path.read_bytes())
    for key in keys:
        document[key]
    return document


def _found(folder: Path, volume_name: str) -> list[str]:
    method = _summary(folder / "planes.mrk.json", "sticPlanes")["sticPlanes"]["method"]
    if (folder / "planes.json").exists():  # it was written last, so a run that was cut short has none
        named = _summary(folder / "planes.json", "package_version")["volume"]
        if Path(named.replace("\\", "/")).name != volume_name:
            return []
    from stic.io.markups import read_marks

    marks = read_marks(folder / "planes.mrk.json")
    if any(mark.is_label for mark in marks.values()):
        return []
    stems = [files.safe_name(view) for view, mark in marks.items() if mark.finding]
    pictures = [stem + ending for stem in stems for ending in (".png", ".gif", ".dcm")]
    scores = ["candidates.csv"] if method == "embedding" else []
    return ["planes.mrk.json", "planes.json", "overview.png", *pictures, *scores]


def _phantoms(folder: Path) -> list[str]:
    from stic.io.markups import read_marks
    from stic.io.table import read_table

    table = read_table(folder / "dataset.csv", ["volume"])
    if table.columns != ["volume", "labels", "diagnosis", "patient", "weeks"]:
        return []
    readers = {mark.reader for row in table.rows for mark in read_marks(folder / row["labels"]).values()}
    named = [row[column] for row in table.rows for column in ("volume", "labels")]
    return ["dataset.csv", *named] if readers == {"phantom"} else []
