"""What was found in one volume, and its JSON."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from planes.geometry import Finding, NotFound, Plane
from stic import __version__

FORMAT_VERSION = 2  # of every results file; at 1, planes were in the frames that releases up to 0.2.0 gave volumes
_VECTORS = ("center_mm", "normal", "x_axis")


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


def result_to_json(volume: str, findings: list[Finding], provenance: Provenance) -> dict[str, Any]:
    planes = [finding_to_json(finding) for finding in findings]
    return {"volume": volume, "method": provenance.method, "planes": planes} | asdict(provenance)


def finding_to_json(finding: Finding) -> dict[str, Any]:
    found = {"view": finding.view, "found": bool(finding), "confidence": finding.confidence}
    if isinstance(finding, NotFound):
        return found | dict.fromkeys((*_VECTORS, "size_mm")) | {"reason": finding.reason}
    return found | {name: getattr(finding, name).tolist() for name in _VECTORS} | {"size_mm": finding.size_mm}


def finding_from_json(item: Mapping[str, Any]) -> Finding:
    if not item["found"]:
        return NotFound(item["view"], item.get("reason", ""), item.get("confidence") or 0.0)
    geometry = item["center_mm"], item["normal"], item["x_axis"]
    return Plane(*geometry, item["view"], item.get("confidence"), item.get("size_mm"))
