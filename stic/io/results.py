"""What was found in one volume, and its JSON."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from planes.finder import Replan, Retrieval
from planes.geometry import Array, Finding, NotFound, Plane
from planes.heart import Landmark, Layout
from planes.measure.quality import Problem, Quality
from planes.sections import Chances
from stic import __version__

FORMAT_VERSION = 2  # of every results file; at 1, planes were in the frames that releases up to 0.2.0 gave volumes
_VECTORS = ("center_mm", "normal", "x_axis")
GEOMETRY = [f"{name}_{axis}" for name in ("center", "normal", "x_axis") for axis in "xyz"]  # a plane's, in a table


@dataclass(frozen=True, kw_only=True)
class Stamped:
    """What every results file says of its own making."""

    format_version: int = FORMAT_VERSION
    package_version: str = __version__


@dataclass(frozen=True, kw_only=True)
class Provenance(Stamped):
    method: str
    model: str
    settings: Mapping[str, object]
    seed: int | None
    spacing_mm: list[float]


@dataclass(frozen=True)
class Result:
    """`structures` gives those of a phase, if the model sees them."""

    findings: list[Finding]
    quality: Quality
    landmarks: Mapping[Landmark, Array]
    provenance: Provenance
    retrieval: Retrieval | None = None
    structures: Callable[[int], Chances] | None = None
    layout: Layout | None = None
    planes_with: Replan | None = None

    def to_json(self, volume: str) -> dict[str, Any]:
        return {
            "volume": volume,
            "method": self.provenance.method,
            "planes": [finding_to_json(finding) for finding in self.findings],
            "landmarks_mm": {name.value: point.tolist() for name, point in self.landmarks.items()},
            "quality": asdict(self.quality),
        } | asdict(self.provenance)


def geometry_cells(plane: Plane) -> dict[str, float]:
    return dict(zip(GEOMETRY, (*plane.center_mm, *plane.normal, *plane.x_axis), strict=True))


def finding_to_json(finding: Finding) -> dict[str, Any]:
    found = {"view": finding.view, "found": bool(finding), "confidence": finding.confidence}
    if isinstance(finding, NotFound):
        return found | dict.fromkeys((*_VECTORS, "size_mm", "mirrored")) | {"shows": [], "reason": finding.reason}
    picture = {"size_mm": finding.size_mm, "mirrored": finding.mirrored, "shows": list(finding.shows)}
    return found | {name: getattr(finding, name).tolist() for name in _VECTORS} | picture


def finding_from_json(item: Mapping[str, Any]) -> Finding:
    if not item["found"]:
        return NotFound(item["view"], item.get("reason", ""), item.get("confidence") or 0.0)
    geometry = item["center_mm"], item["normal"], item["x_axis"]
    picture = item.get("size_mm"), tuple(item.get("shows", ())), item.get("mirrored", False)
    return Plane(*geometry, item["view"], item.get("confidence"), *picture)


def quality_from_json(item: Mapping[str, Any]) -> Quality:
    return Quality(item["verdict"], tuple(Problem(**problem) for problem in item["problems"]))
