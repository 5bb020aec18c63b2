"""The kinds of model: for each, its header, how to build it from a file, and what trains it.

A method's code is imported only when one of its models is opened.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, cast

from planes.finder import Finder
from stic.errors import InputError
from stic.io import PathLike
from stic.models.container import SHIPPED, Arrays, damage_explained, read_model, stored_header
from stic.models.headers import (
    EmbeddingHeader,
    Header,
    OutlinesHeader,
    PoseHeader,
    StillsHeader,
    VentriclesHeader,
    VideoHeader,
    ViewsHeader,
)

if TYPE_CHECKING:
    from planes.anatomy.model import AnatomyModel
    from planes.anatomy.ventricles import Segmenter
    from planes.embedding.model import EmbeddingModel
    from planes.kdt.localizer import VideoModel
    from planes.pose.model import PoseModel
    from planes.stills.classifier import StillClassifier
    from planes.stills.outliner import Outliner


@dataclass(frozen=True)
class Stored[AnyHeader: Header, AnyModel]:
    path: Path
    header: AnyHeader
    model: AnyModel


@dataclass(frozen=True)
class Kind[AnyHeader: Header, AnyModel]:
    """`trainer` names a function of `stic.training`, which is above this package and so looks it up itself."""

    header: type[AnyHeader]
    build: Callable[[AnyHeader, Arrays], AnyModel]
    trainer: str | None = None

    @property
    def name(self) -> str:
        return self.header.kind

    @property
    def shipped(self) -> Path:
        return SHIPPED / f"{self.name}.safetensors"

    def read_header(self, path: Path) -> AnyHeader:
        with damage_explained(path):
            return self.header.from_json(stored_header(path))

    def open(self, path: Path) -> Stored[AnyHeader, AnyModel]:
        arrays, stored = read_model(path, self.name)
        with damage_explained(path):
            header = self.header.from_json(stored)
            return Stored(path, header, self.build(header, arrays))

    def shared(self, path: PathLike | None = None) -> Stored[AnyHeader, AnyModel]:
        """The file's model, or the shipped one. It is kept for the next caller until the file changes."""
        file = Path(path or self.shipped)
        status = file.stat() if file.is_file() else None
        return _kept(self, file.absolute(), status and (status.st_mtime_ns, status.st_size))


@lru_cache(4)
def _kept[AnyHeader: Header, AnyModel](
    kind: Kind[AnyHeader, AnyModel], path: Path, _stamp: object
) -> Stored[AnyHeader, AnyModel]:
    return kind.open(path)


def _pose(header: PoseHeader, arrays: Arrays) -> AnatomyModel | PoseModel:
    from planes.anatomy.model import GRAPH, AnatomyModel
    from planes.pose.model import PoseModel

    return AnatomyModel(header.views, arrays) if GRAPH in arrays else PoseModel(header.views, arrays)


def _embedding(header: EmbeddingHeader, arrays: Arrays) -> EmbeddingModel:
    from planes.embedding.model import EmbeddingModel
    from planes.embedding.settings import Settings

    return EmbeddingModel(Settings(**header.settings), header.views, arrays, witness=POSE.shared().model)


def _stills(header: StillsHeader, arrays: Arrays) -> StillClassifier:
    from planes.stills.classifier import StillClassifier

    return StillClassifier(header.views, arrays)


def _outlines(_: OutlinesHeader, arrays: Arrays) -> Outliner:
    from planes.stills.outliner import Outliner

    return Outliner(arrays["graph"])


def _ventricles(_: VentriclesHeader, arrays: Arrays) -> Segmenter:
    from planes.anatomy.ventricles import Segmenter

    return Segmenter(arrays["graph"])


def _video(header: VideoHeader, arrays: Arrays) -> VideoModel:
    from planes.kdt.localizer import VideoModel
    from planes.kdt.settings import VideoSettings

    clips = arrays["canvases"], arrays["owners"], arrays["words"]
    settings, targets = VideoSettings(**header.settings), list(header.targets)
    model = VideoModel(settings, targets, *clips, header.frame_time_ms, header.threshold, arrays["scales"])
    if model.owners[model.templates.clips].max() >= len(targets):
        raise ValueError("a template belongs to no target")
    return model


POSE = Kind(PoseHeader, _pose, "stic.training.pose:fine_tune")
EMBEDDING = Kind(EmbeddingHeader, _embedding, "stic.training.embedding:train_embedding")
STILLS = Kind(StillsHeader, _stills)
OUTLINES = Kind(OutlinesHeader, _outlines)
VENTRICLES = Kind(VentriclesHeader, _ventricles)
VIDEO = Kind(VideoHeader, _video)

Method = Kind[ViewsHeader, Finder]
StoredFinder = Stored[ViewsHeader, Finder]
METHODS = {kind.name: cast(Method, kind) for kind in (POSE, EMBEDDING)}
DEFAULT_METHOD = POSE.name


def method_named(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"unknown method {name!r}. Choose {' or '.join(METHODS)}.")
    return METHODS[name]


@dataclass(frozen=True)
class FinderFile:
    """A model that finds planes, known so far only by its header. It is cheap to send to a worker."""

    path: Path
    header: ViewsHeader

    @classmethod
    def of(cls, method: str | None = None, model: PathLike | None = None) -> FinderFile:
        """As --method and --model choose it."""
        default = method_named(method or DEFAULT_METHOD)
        path = Path(model or default.shipped).absolute()
        kind, wanted = stored_header(path).get("kind"), [method] if method else list(METHODS)
        if kind not in wanted:
            raise InputError(f"{path}: this model's kind is {kind}. Give one of kind {' or '.join(wanted)}.")
        return cls(path, METHODS[str(kind)].read_header(path))

    @property
    def sees_structures(self) -> bool:
        from planes.anatomy.model import AnatomyModel

        return isinstance(self.open().model, AnatomyModel)

    def open(self) -> StoredFinder:
        return METHODS[self.header.kind].shared(self.path)
