"""Labels and results: 3D Slicer markups files with one plane a view, and a list of the landmarks.

A view's status and reader are JSON in its control point's description, which Slicer keeps when it saves.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from planes.geometry import Array, Finding, NotFound, Plane, transform
from planes.heart import USUAL_SPAN_MM, Landmark
from planes.metrics import angle_deg, distance_mm
from planes.views import VIEW_NAMES, view_name
from stic import __version__, files
from stic.errors import InputError
from stic.io.scan import RAS_TO_LPS

FORMAT_VERSION = 2
_DEFAULT_NAME = re.compile(r"(P|(Markups)?Plane)(_\d+)?|", re.IGNORECASE)  # as Slicer numbers new planes
SUFFIX = ".mrk.json"
Status = Literal["predicted", "accepted", "adjusted", "placed blind", "absent"]
type Markup = dict[str, Any]
_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/"
    "Resources/Schema/markups-schema-v1.0.3.json#"
)
_FRAME = {"coordinateSystem": "LPS", "coordinateUnits": "mm"}
_MOST_BYTES = 16 << 20
_SAME_DEG, _SAME_MM = 0.1, 0.02  # within the rounding of a file that Slicer saved again


@dataclass(frozen=True)
class Mark:
    """One view's entry. Everything but a prediction is a label.

    One that was written at format version 1 is in the frame that releases up to 0.2.0 gave its volume.
    """

    finding: Finding
    status: Status
    reader: str = ""
    is_in_earlier_frame: bool = False

    @property
    def is_label(self) -> bool:
        return self.status != "predicted"


class _Note(BaseModel):
    status: Status
    reader: str = ""
    confidence: float | None = Field(default=None, ge=0, le=1)
    reason: str | None = None  # only when there is no plane
    plane: list[float] | None = Field(default=None, min_length=6, max_length=6)  # centre and normal, as written
    format_version: int = 1  # here too, since Slicer saves the file without our header


def write_marks(
    path: Path,
    marks: Iterable[Mark],
    provenance: Mapping[str, object] | None = None,
    landmarks: Mapping[Landmark, Array] | None = None,
    others: Iterable[Markup] = (),
) -> None:
    about = {"format_version": FORMAT_VERSION, "package_version": __version__} | dict(provenance or {})
    markups = [_markup(mark) for mark in marks] + ([point_list("landmarks", landmarks)] if landmarks else [])
    document = {"@schema": _SCHEMA, "sticPlanes": about, "markups": [*markups, *others]}
    files.write(path, json.dumps(document, indent=1, allow_nan=False))


def of_points(kind: str, name: str, points: Iterable[tuple[str, Array]]) -> Markup:
    """A markup of this type, through points that each have a label."""
    placed = [
        {"id": str(number), "label": label, "position": point.tolist(), "positionStatus": "defined"}
        for number, (label, point) in enumerate(points, 1)
    ]
    return {"type": kind, "name": name, **_FRAME, "controlPoints": placed}


def point_list(name: str, landmarks: Mapping[Landmark, Array]) -> Markup:
    return of_points("Fiducial", name, ((landmark.value, point) for landmark, point in landmarks.items()))


def _markup(mark: Mark) -> Markup:
    found = mark.finding
    note = _Note(status=mark.status, reader=mark.reader, confidence=found.confidence, format_version=FORMAT_VERSION)
    point: dict[str, Any] = {"id": "1", "label": found.view, "positionStatus": "undefined"}
    markup = {"type": "Plane", "name": found.view, **_FRAME}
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
            "objectToBase": RAS_TO_LPS.ravel().tolist(),
            "size": [2 * half, 2 * half, 0.0],
            "planeBounds": [-half, half, -half, half],
        }
    point["description"] = note.model_dump_json(exclude_none=True)
    return markup | {"planeType": "pointNormal"} | geometry | {"controlPoints": [point]}


def read_marks(path: Path) -> dict[str, Mark]:
    """The views in a markups file, or in a folder of them, since Slicer saves a file a plane.

    A plane goes by its view's standard name, unless another plane has that very name.
    """
    written = [(source, mark) for source in markups_files(path) for mark in _read_file(source)]
    names = {mark.finding.view for _, mark in written}
    marks: dict[str, Mark] = {}
    for source, mark in written:
        standard = view_name(mark.finding.view)
        view = mark.finding.view if standard in names else standard
        if view in marks:
            raise InputError(f"{source}: two planes are named {view}. Keep one.")
        marks[view] = replace(mark, finding=replace(mark.finding, view=view))
    return marks


def markups_files(path: Path) -> list[Path]:
    return [file for file in files.contents(path) if not path.is_dir() or _is_markups(file)]


def _mentions_markups(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(re.match(rb'(\xef\xbb\xbf)?\s*\{.*"markups"', file.read(_MOST_BYTES), re.DOTALL))


def _is_markups(path: Path) -> bool:
    """A folder may hold other JSON too. One that is named as markups must be."""
    name = path.name.lower()
    return not name.startswith(".") and (name.endswith(SUFFIX) or (name.endswith(".json") and _mentions_markups(path)))


def holds_labels(path: Path) -> bool:
    """Whether the file is markups of any kind but predictions; or markups too damaged to tell."""
    if not _mentions_markups(path):
        return False
    try:
        marks = _read_file(path)
    except InputError:
        return True
    return not marks or any(mark.is_label for mark in marks)


def _read_file(path: Path) -> list[Mark]:
    with opened(path) as document, np.errstate(all="ignore"):
        planes = [markup for markup in document["markups"] if markup["type"] == "Plane"]
        return [mark for markup in planes if (mark := _mark(markup, path, _version(document)))]


def _version(document: dict[str, Any]) -> int:
    return document.get("sticPlanes", {}).get("format_version", 0)


@contextmanager
def opened(path: Path) -> Iterator[dict[str, Any]]:
    """The file's JSON. Whatever goes wrong as it is taken apart is put down to the file."""
    try:
        if path.stat().st_size > _MOST_BYTES:
            raise InputError(f"{path}: over {_MOST_BYTES >> 20} MB, too large for planes. Give a .mrk.json file.")
        document = json.loads(path.read_bytes())
        if _version(document) > FORMAT_VERSION:
            raise InputError(f"{path}: made by a newer stic-planes. Upgrade stic-planes to open it.")
        yield document
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path of the labels.") from None
    except ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError:
        raise InputError(f"{path}: not a valid Slicer plane markups file. Save it again as .mrk.json.") from None


def _mark(markup: dict[str, Any], path: Path, file_version: int) -> Mark | None:
    points = markup.get("controlPoints") or []
    first = points[0] if points else {}
    description = first.get("description", "")
    note = _Note.model_validate_json(description) if description.startswith('{"status"') else None
    names = markup.get("name", ""), re.sub(r"-\d+$", "", first.get("label", ""))
    given = [name for name in names if name and (note or not _DEFAULT_NAME.fullmatch(name))]
    stem = path.name[: -len(SUFFIX)] if path.name.lower().endswith(SUFFIX) else path.stem
    view = (given[0] if given else stem).strip().upper()
    if not note and view_name(bare := re.sub(r"_\d+$", "", view)) in VIEW_NAMES:
        view = bare  # Slicer's way to tell two nodes of one name apart
    placed = [point["position"] for point in points if point.get("positionStatus", "defined") == "defined"]
    if not placed:
        return Mark(NotFound(view, note.reason or "", note.confidence or 0), note.status, note.reader) if note else None

    plane = replace(_plane(markup, np.array(placed, float).reshape(len(placed), 3)), view=view)
    written = Plane(note.plane[:3], note.plane[3:]) if note and note.plane else None
    if note and written and angle_deg(written, plane) <= _SAME_DEG and distance_mm(written, plane) <= _SAME_MM:
        return Mark(replace(plane, confidence=note.confidence), note.status, note.reader, note.format_version == 1)
    # Made or moved in Slicer, and so placed on the volume as Slicer shows it; unless the file is still our own.
    status: Status = "adjusted" if note and note.status != "placed blind" else "placed blind"
    return Mark(plane, status, is_in_earlier_frame=file_version == 1)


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
    flip = RAS_TO_LPS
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
