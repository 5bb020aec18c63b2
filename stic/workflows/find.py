"""Find views in one volume, by either method."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from planes.geometry import Finding, NotFound, Plane, view_name
from planes.volume import Volume
from stic import __version__
from stic.errors import InputError
from stic.io import PathLike, load
from stic.modelfile import SHIPPED, damage_explained, read_header, read_model, stamp

if TYPE_CHECKING:
    from planes.embedding.model import EmbeddingModel
    from planes.pose.model import PoseModel

METHODS = ("pose", "embedding")
RESULT_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Result:
    """`details` holds the embedding method's candidates and their scores."""

    findings: list[Finding]
    details: dict[str, Any]
    provenance: dict[str, Any]

    def to_json(self, volume: str) -> dict[str, Any]:
        planes = [finding_to_json(finding) for finding in self.findings]
        return {"volume": volume, "method": self.provenance["method"], "planes": planes} | self.provenance


def finding_to_json(finding: Finding) -> dict[str, Any]:
    found = {"view": finding.view, "found": bool(finding), "confidence": finding.confidence}
    if isinstance(finding, NotFound):
        return found | dict.fromkeys(("center_mm", "normal", "x_axis", "size_mm")) | {"reason": finding.reason}
    vectors = {name: getattr(finding, name).tolist() for name in ("center_mm", "normal", "x_axis")}
    return found | vectors | {"size_mm": finding.size_mm}


def finding_from_json(item: dict[str, Any]) -> Finding:
    if not item["found"]:
        return NotFound(item["view"], item.get("reason", ""), item.get("confidence") or 0.0)
    geometry = item["center_mm"], item["normal"], item["x_axis"]
    return Plane(*geometry, item["view"], item.get("confidence"), item.get("size_mm"))


@dataclass(frozen=True)
class Finder:
    path: Path
    header: dict[str, Any]
    model: "PoseModel | EmbeddingModel"

    def views(self, wanted: str = "all") -> list[str]:
        """The model's views that `wanted` names."""
        name, known = view_name(wanted), self.model.views
        if name != "ALL" and name not in known:
            raise InputError(f"unknown view {wanted!r}. This model finds {', '.join(known)}; or ask for all.")
        return known if name == "ALL" else [name]

    def run(self, volume: Volume, views: Sequence[str] | None = None, threads: int | None = None) -> Result:
        allotted = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        findings, details = self.model.find(volume, views or self.model.views, threads or min(allotted, 4))
        provenance = {
            "method": self.header["kind"],
            "format_version": RESULT_FORMAT_VERSION,
            "package_version": __version__,
            "model": self.path.name,
            "settings": self.header.get("settings"),
            "seed": self.header.get("seed"),
        }
        return Result(findings, details, provenance)


def model_path(method: str | None, model: PathLike | None) -> Path:
    """The model file for these options, once its header shows that it finds planes by that method."""
    if method not in (None, *METHODS):
        raise InputError(f"unknown method {method!r}. Choose {' or '.join(METHODS)}.")
    path = Path(model or SHIPPED / f"{method or METHODS[0]}.safetensors").absolute()
    kind, wanted = read_header(path).get("kind"), [method] if method else METHODS
    if kind not in wanted:
        raise InputError(f"{path}: this model's kind is {kind}. Give one of kind {' or '.join(wanted)}.")
    return path


def load_finder(method: str | None = None, model: PathLike | None = None) -> Finder:
    path = model_path(method, model)
    return _load(path, stamp(path))


@lru_cache(3)
def _load(path: Path, _stamp: object) -> Finder:
    arrays, header = read_model(path, read_header(path)["kind"])
    with damage_explained(path):
        if header["kind"] == "pose":
            from planes.pose.model import PoseModel

            return Finder(path, header, PoseModel(header["views"], arrays))
        from planes.embedding.model import EmbeddingModel
        from planes.embedding.settings import Settings

        return Finder(path, header, EmbeddingModel(Settings(**header["settings"]), header["views"], arrays))


def find_all(volume: Volume | PathLike, method: str | None = None, model: PathLike | None = None) -> dict[str, Finding]:
    """Every view that the model knows: a `Plane`, or a falsy `NotFound` with its reason."""
    result = load_finder(method, model).run(volume if isinstance(volume, Volume) else load(volume))
    return {finding.view: finding for finding in result.findings}


def find(volume: Volume | PathLike, view: str, method: str | None = None, model: PathLike | None = None) -> Finding:
    """One view's `Plane`, or a falsy `NotFound` with its reason."""
    finder = load_finder(method, model)
    if view_name(view) == "ALL":
        raise InputError("find gives one view. Call stic.find_all for all of them.")
    return finder.run(volume if isinstance(volume, Volume) else load(volume), finder.views(view)).findings[0]
