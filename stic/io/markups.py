"""Labels and results: 3D Slicer markups files with one plane a view.

A view's status and reader are JSON in its control point's description, which Slicer keeps when it saves.
"""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from planes.geometry import Array, Finding, NotFound, Plane, transform
from planes.heart import USUAL_SPAN_MM
from planes.metrics import angle_deg, distance_mm
from planes.views import view_name
from stic import __version__, files
from stic.errors import InputError

FORMAT_VERSION = 1
SUFFIX = ".mrk.json"
Status = Literal["predicted", "accepted", "adjusted", "placed blind", "absent"]
_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/"
    "Resources/Schema/markups-schema-v1.0.3.json#"
)
_MOST_BYTES = 16 << 20


@dataclass(frozen=True)
class Mark:
    """One view's entry. Everything but a prediction is a label."""

    finding: Finding
    status: Status
    reader: str = ""

    @property
    def is_label(self) -> bool:
        return self.status != "predicted"


class _Note(BaseModel):
    status: Status
    reader: str = ""
    confidence: float | None = Field(default=None, ge=0, le=1)
    reason: str | None = None  # only when there is no plane
    plane: list[float] | None = Field(default=None, min_length=6, max_length=6)  # centre and normal, as written


def write_marks(path: Path, marks: Iterable[Mark], provenance: Mapping[str, object] | None = None) -> None:
    about = {"format_version": FORMAT_VERSION, "package_version": __version__} | dict(provenance or {})
    document = {"@schema": _SCHEMA, "sticPlanes": about, "markups": [_markup(mark) for mark in marks]}
    files.write(path, json.dumps(document, indent=1, allow_nan=False))


def _markup(mark: Mark) -> dict[str, Any]:
    found = mark.finding
    note = _Note(status=mark.status, reader=mark.reader, confidence=found.confidence)
    point: dict[str, Any] = {"id": "1", "label": found.view, "positionStatus": "undefined"}
    markup = {"type": "Plane", "name": found.view, "coordinateSystem": "LPS", "coordinateUnits": "mm"}
    geometry: dict[str, Any] = {}
    if isinstance(found, NotFound):
        note.reason = found.reason
    else:
        note.plane = [*found.center_mm.tolist(), *found.normal.tolist()]
        point |= {"position": found.center_mm.tolist(), "positionStatus": "defined"}
        half = (found.size_mm or USUAL_SPAN_MM) / 2
        geometry = {
            "sizeMode": "absolute",
            "center": found.center_mm.tolist(),
            "normal": found.normal.tolist(),
            "orientation": found.frame[:3, :3].ravel().tolist(),
            "baseToNode": found.frame.ravel().tolist(),
            "objectToBase": np.diag([-1.0, -1, 1, 1]).ravel().tolist(),
            "size": [2 * half, 2 * half, 0.0],
            "planeBounds": [-half, half, -half, half],
        }
    point["description"] = note.model_dump_json(exclude_none=True)
    return markup | {"planeType": "pointNormal"} | geometry | {"controlPoints": [point]}


def read_marks(path: Path) -> dict[str, Mark]:
    """The views in a markups file, or in a folder of them, since Slicer saves a file a plane.

    A plane goes by its view's standard name, unless another plane has that very name.
    """
    sources = sorted(path.glob("*.json")) if path.is_dir() else [path]
    written = [(source, mark) for source in sources for mark in _read_file(source)]
    names = {mark.finding.view for _, mark in written}
    marks: dict[str, Mark] = {}
    for source, mark in written:
        standard = view_name(mark.finding.view)
        view = mark.finding.view if standard in names else standard
        if view in marks:
            raise InputError(f"{source}: two planes are named {view}. Keep one.")
        marks[view] = replace(mark, finding=replace(mark.finding, view=view))
    return marks


def holds_labels(path: Path) -> bool:
    """Whether the file is markups of any kind but predictions; or markups too damaged to tell."""
    with path.open("rb") as file:
        if not re.match(rb'(\xef\xbb\xbf)?\s*\{.*"markups"', file.read(_MOST_BYTES), re.DOTALL):
            return False
    try:
        marks = _read_file(path)
    except InputError:
        return True
    return not marks or any(mark.is_label for mark in marks)


def _read_file(path: Path) -> list[Mark]:
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path}: over {_MOST_BYTES >> 20} MB, too large for planes. Give a .mrk.json file.")
        document = json.loads(path.read_bytes())
        if document.get("sticPlanes", {}).get("format_version", 0) > FORMAT_VERSION:
            raise InputError(f"{path}: made by a newer stic-planes. Upgrade stic-planes to open it.")
        planes = [markup for markup in document["markups"] if markup["type"] == "Plane"]
        with np.errstate(all="ignore"):
            return [mark for markup in planes if (mark := _mark(markup, path))]
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path of the labels.") from None
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        raise InputError(f"{path}: not a valid Slicer plane markups file. Save it again as .mrk.json.") from None


def _mark(markup: dict[str, Any], path: Path) -> Mark | None:
    points = markup.get("controlPoints") or []
    first = points[0] if points else {}
    labelled = re.sub(r"[-_]\d+$", "", first.get("label", ""))
    stem = path.name[: -len(SUFFIX)] if path.name.lower().endswith(SUFFIX) else path.stem
    view = (markup.get("name") or (labelled if labelled not in ("", "P") else stem)).strip().upper()
    description = first.get("description", "")
    note = _Note.model_validate_json(description) if description.startswith('{"status"') else None
    placed = [point["position"] for point in points if point.get("positionStatus", "defined") == "defined"]
    if not placed:
        return Mark(NotFound(view, note.reason or "", note.confidence or 0), note.status, note.reader) if note else None

    plane = replace(_plane(markup, np.array(placed, float).reshape(len(placed), 3)), view=view)
    if note is None:
        return Mark(plane, "placed blind")
    written = Plane(note.plane[:3], note.plane[3:]) if note.plane else None
    if written is None or angle_deg(written, plane) > 0.1 or distance_mm(written, plane) > 0.02:
        return Mark(plane, "placed blind" if note.status == "placed blind" else "adjusted")  # moved in Slicer
    return Mark(replace(plane, confidence=note.confidence), note.status, note.reader)


def _plane(markup: dict[str, Any], points: Array) -> Plane:
    """As Slicer loads it: from the control points and matrices, not from `center` and `normal`."""
    kind = markup.get("planeType", "threePoints").lower()
    if kind == "pointnormal" and "baseToNode" in markup:
        axes = np.array(markup["baseToNode"], float).reshape(4, 4)
        base = Plane(points[0], axes[:3, 2], axes[:3, 0])
    elif kind == "pointnormal":
        base = Plane(points[0], markup["normal"])
    elif kind == "threepoints":
        base = Plane(points[0], np.cross(points[1] - points[0], points[2] - points[0]), points[1] - points[0])
    else:
        _, spread, axes = np.linalg.svd(points - points.mean(0), full_matrices=False)
        base = Plane(points.mean(0), axes[2] * (spread[1] > 1e-6), axes[0])

    ras = markup.get("coordinateSystem", "LPS") in ("RAS", 0)
    flip = np.diag([-1.0, -1, 1, 1])
    if "objectToBase" in markup:
        offset = np.array(markup["objectToBase"], float).reshape(4, 4)
        offset = offset if ras else flip @ offset
        frame = base.frame @ offset
        base = Plane(transform(frame, [0, 0, 0]), frame[:3, 2], frame[:3, 0])
    bounds = np.array(markup.get("planeBounds") or [0, 0], float)
    scale = 0.001 if markup.get("coordinateUnits") == "um" else 1.0
    width = float(bounds[1] - bounds[0])
    sized = replace(base, size_mm=width if 5 < width * scale < 1000 else None)
    return sized.moved((flip if ras else np.eye(4)) @ np.diag([scale, scale, scale, 1]))
