"""What a model file says of itself, for each kind of model."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, ClassVar, Self


@dataclass(frozen=True, kw_only=True)
class Training:
    """What a model learned from. A hash is that of one volume's voxels, and names nobody."""

    volumes: int | None = None
    hashes: Sequence[str] = ()
    start: str | None = None  # the name of the model that was fine-tuned
    source: str | None = None
    real_shapes: int | None = None
    stills: int | None = None
    phantom_slices: int | None = None
    credit: str | None = None


@dataclass(frozen=True, kw_only=True)
class Header:
    """`settings` is kept as the JSON that it was stored as, since results quote it."""

    kind: ClassVar[str]
    settings: Mapping[str, Any] = field(default_factory=dict)
    seed: int | None = None

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        values = _own(cls, stored)
        if "training" in values:
            values["training"] = Training(**_own(Training, values["training"]))
        return cls(**values)

    def to_json(self) -> dict[str, Any]:
        values = asdict(self)
        if "training" in values:
            values["training"] = {name: value for name, value in values["training"].items() if value is not None}
        return values | {"kind": self.kind}


def _own(cls: Any, stored: Mapping[str, Any]) -> dict[str, Any]:
    return {entry.name: stored[entry.name] for entry in fields(cls) if entry.name in stored}


@dataclass(frozen=True, kw_only=True)
class ViewsHeader(Header):
    views: Sequence[str]
    training: Training = Training()
    scores: Mapping[str, Any] = field(default_factory=dict)  # on validation data, for people to read


class PoseHeader(ViewsHeader):
    kind = "pose"


class EmbeddingHeader(ViewsHeader):
    kind = "embedding"


class StillsHeader(ViewsHeader):
    kind = "stills"


@dataclass(frozen=True, kw_only=True)
class OutlinesHeader(Header):
    kind = "outlines"
    training: Training = Training()


@dataclass(frozen=True, kw_only=True)
class VentriclesHeader(OutlinesHeader):
    kind = "ventricles"


@dataclass(frozen=True, kw_only=True)
class VideoHeader(Header):
    kind = "video"
    targets: Sequence[str]
    frame_time_ms: float | None
    threshold: float
    false_alarm: float | None = None
