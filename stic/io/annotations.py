"""What a label file holds besides planes: a reader's drawings and moved landmarks, and how far the review has come."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from planes.geometry import Array, transform
from planes.heart import Landmark
from planes.measure.drawn import POINTS, Drawing, Tool
from stic.io import markups
from stic.io.markups import Mark, Markup
from stic.io.scan import RAS_TO_LPS

_MOVED = "moved landmarks"
_TYPES: dict[Tool, str] = {"caliper": "Line", "angle": "Angle", "ellipse": "ClosedCurve", "m-mode": "Line"}
_ROUND_AN_ELLIPSE = [0, 2, 1]  # a curve's order of its points, to which the fourth end is added


@dataclass(frozen=True)
class Annotations:
    """`waiting` names the views that the reader had still to look at; it is None if the file does not say."""

    drawings: Sequence[Drawing] = ()
    landmarks: Mapping[Landmark, Array] = field(default_factory=dict)
    waiting: Sequence[str] | None = None


class _Note(BaseModel):
    tool: Tool
    name: str
    view: str
    phase: int
    reader: str


def write_labels(path: Path, marks: Iterable[Mark], annotations: Annotations) -> None:
    moved = [markups.point_list(_MOVED, annotations.landmarks)] if annotations.landmarks else []
    others = [*map(_markup, annotations.drawings), *moved]
    markups.write_marks(path, marks, {"waiting": annotations.waiting}, others=others)


def _markup(drawing: Drawing) -> Markup:
    points = drawing.points_mm
    if drawing.tool == "ellipse":
        points = np.vstack([points[_ROUND_AN_ELLIPSE], points[0] + points[1] - points[2]])
    markup = markups.of_points(_TYPES[drawing.tool], drawing.name, (("", point) for point in points))
    markup["controlPoints"][0]["description"] = _Note.model_validate(vars(drawing)).model_dump_json()
    return markup


def read_annotations(path: Path) -> Annotations:
    """Of a markups file, or a folder of them."""
    drawings, waiting = [], None
    landmarks: dict[Landmark, Array] = {}
    for file in markups.markups_files(path):
        with markups.opened(file) as document:
            if (listed := document.get("sticPlanes", {}).get("waiting")) is not None:
                waiting = [str(view) for view in listed]
            for markup in document["markups"]:
                points = markup.get("controlPoints") or [{}]
                if markup.get("name") == _MOVED:
                    landmarks |= zip((Landmark(point["label"]) for point in points), _places(markup), strict=True)
                elif points[0].get("description", "").startswith('{"tool"'):
                    drawings.append(_drawing(_Note.model_validate_json(points[0]["description"]), _places(markup)))
    return Annotations(drawings, landmarks, waiting)


def _places(markup: Markup) -> Array:
    points = np.array([point["position"] for point in markup["controlPoints"]], float)
    return transform(RAS_TO_LPS, points) if markup.get("coordinateSystem") == "RAS" else points


def _drawing(note: _Note, points: Array) -> Drawing:
    own = points[_ROUND_AN_ELLIPSE] if note.tool == "ellipse" else points[: POINTS[note.tool]]
    return Drawing(points_mm=own, **note.model_dump())
