"""What the page sends, checked; and what it is sent."""

from typing import Annotated, Any

import numpy as np
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from planes.candidates import Candidates
from planes.geometry import NotFound, Plane
from planes.heart import Landmark
from planes.measure.drawn import Drawing, Tool
from stic.io.annotations import Annotations
from stic.io.markups import Mark, Status
from stic.viewer.labelbook import Labels
from stic.viewer.workspace import Case

Vector = Annotated[list[Annotated[float, Field(gt=-1e6, lt=1e6)]], Field(min_length=3, max_length=3)]
Name = Annotated[str, Field(pattern=r"^\S.{0,79}$")]
Phase = Annotated[int, Field(ge=0)]


class Geometry(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)
    center_mm: Vector
    normal: Vector
    x_axis: Vector
    size_mm: float = Field(gt=1, lt=2000)

    def plane(self, view: str = "", confidence: float | None = None) -> Plane:
        return Plane(self.center_mm, self.normal, self.x_axis, view, confidence, self.size_mm)


class Cut(Geometry):
    pixels: int = Field(ge=2, le=768)


class Cuts(BaseModel):
    cuts: list[Cut] = Field(max_length=64)
    phase: Phase | None = None  # None: every phase
    flow: bool = False


class Line(BaseModel):
    points_mm: tuple[Vector, Vector]
    pixels: int = Field(ge=2, le=768)


class Label(BaseModel):
    view: Name
    status: Status
    confidence: float | None = Field(None, ge=0, le=1)
    plane: Geometry | None = None

    def mark(self) -> Mark:
        if self.status == "absent":
            return Mark(NotFound(self.view.upper(), "marked absent"), self.status)
        if self.status == "predicted" or self.plane is None:
            raise ValueError("it is no label")
        confidence = self.confidence if self.status == "accepted" else None
        return Mark(self.plane.plane(self.view.upper(), confidence), self.status)


class Drawn(BaseModel):
    tool: Tool
    name: Name
    view: Name
    phase: Phase
    points_mm: list[Vector] = Field(max_length=3)

    def drawing(self) -> Drawing:
        return Drawing(self.tool, self.name, self.view, self.phase, np.array(self.points_mm))


class Drawings(BaseModel):
    drawings: list[Drawn] = Field(max_length=500)


class Save(Drawings):
    labels: list[Label] = Field(max_length=200)
    landmarks: dict[Landmark, Vector]
    waiting: list[Name] = Field(max_length=200)
    diagnosis: str = Field(max_length=500)
    revision: str

    def to_labels(self) -> Labels:
        landmarks = {name: np.array(point) for name, point in self.landmarks.items()}
        annotations = Annotations([drawn.drawing() for drawn in self.drawings], landmarks, self.waiting)
        marks = {label.view.upper(): label.mark() for label in self.labels}
        return Labels(marks, annotations, self.diagnosis.strip(), self.revision)


class Moved(BaseModel):
    landmarks: dict[Landmark, Vector]
    landmark: Landmark


class Frames(BaseModel):
    pngs: list[Base64Bytes] = Field(min_length=1, max_length=1000)


def plane_json(plane: Plane, size_mm: float | None = None) -> dict[str, Any]:
    vectors = {name: getattr(plane, name).tolist() for name in ("center_mm", "normal", "x_axis")}
    return vectors | {"size_mm": plane.size_mm or size_mm}


def case_json(case: Case) -> dict[str, Any]:
    volume, candidates = case.volume, Candidates.of(case.volume)
    middle = candidates.upright(candidates.frame[:3, 3], candidates.frame[:3, 2])

    def mark_json(mark: Mark) -> dict[str, Any]:
        found = mark.finding
        about = {"view": found.view, "status": mark.status, "reader": mark.reader, "confidence": found.confidence}
        if isinstance(found, Plane):
            return about | {"plane": plane_json(found, middle.size_mm)}
        return about | {"plane": None, "reason": found.reason, "confidence": None}

    def drawing_json(drawing: Drawing) -> dict[str, Any]:
        return vars(drawing) | {"points_mm": drawing.points_mm.tolist()}

    return {
        "frames": volume.frames,
        "frame_time_ms": volume.frame_time_ms,
        "spacing_mm": float(np.min(volume.spacing_mm)),
        "has_flow": volume.flow is not None,
        "middle": plane_json(middle),
        "quality": case.quality and {"verdict": case.quality.verdict, "text": str(case.quality)},
        "beneath": [*map(mark_json, case.beneath.values())],
        "labels": [*map(mark_json, case.labels.marks.values())],
        "drawings": [*map(drawing_json, case.labels.annotations.drawings)],
        "drawn_by_others": [*map(drawing_json, case.drawn_by_others)],
        "landmarks": {name.value: point.tolist() for name, point in case.labels.annotations.landmarks.items()},
        "diagnosis": case.labels.diagnosis,
        "revision": case.labels.revision,
    }
