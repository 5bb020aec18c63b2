"""What a batch keeps beside its results, so that it can be resumed and reviewed."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from planes.geometry import Finding
from planes.measure.quality import Quality
from stic import files
from stic.datasets.dataset import Entry
from stic.io import source_files
from stic.io.results import FORMAT_VERSION, finding_from_json, finding_to_json, quality_from_json
from stic.io.scan import Spacing

MARKER, VOLUMES = "batch.json", "volumes"
_RECORD = "record.json"


@dataclass(frozen=True)
class Marker:
    """Which cohort a folder's results are of. `source` is relative to the folder."""

    source: str
    stack: bool
    spacing: Spacing = None  # overrides every file's own, as a batch's --spacing did up to 0.2.0
    fallback_spacing: Spacing = None
    format_version: int = FORMAT_VERSION

    def to_text(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def read(cls, folder: Path) -> Marker | None:
        """None unless `stic batch` wrote here; another program may have a batch.json too."""
        with suppress(OSError, ValueError, TypeError):
            stored = json.loads((folder / MARKER).read_bytes())
            if "format_version" in stored:
                return cls(**stored)
        return None


class Settings(NamedTuple):
    """All that a volume's result depends on, besides its files."""

    package_version: str
    model_digest: str
    given_spacing: list[float] | None
    stack: bool
    named: bool = False  # the structures, in the pictures


@dataclass(frozen=True)
class Record:
    """How one volume went. It is written last, so a run can stop anywhere."""

    status: Literal["done", "skipped", "error"]
    settings: Settings
    message: str = ""
    planes: list[Finding] = field(default_factory=list)
    quality: Quality | None = None
    spacing_mm: list[float] | None = None
    lacked_spacing: bool = False  # so it has the cohort's
    files: list[str] = field(default_factory=list)  # the results' names
    signature: list[list[int]] | None = None  # of the volume's files
    digest: str = ""
    format_version: int = FORMAT_VERSION

    def is_at(self, given_spacing: Spacing) -> bool:
        return self.settings.given_spacing == (list(given_spacing) if given_spacing else None)

    def spacing_for(self, entry: Entry) -> Spacing:
        """The spacing that the entry would now be given, its files being this record's."""
        return entry.spacing or (entry.fallback_spacing if self.lacked_spacing else None)

    def save(self, out: Path, entry: Entry) -> None:
        stored = asdict(replace(self, planes=[])) | {"planes": [finding_to_json(plane) for plane in self.planes]}
        files.write(result_folder(out, entry) / _RECORD, json.dumps(stored))

    @classmethod
    def read(cls, out: Path, entry: Entry) -> Record | None:
        """None if the volume's files have changed since, or a result is missing."""
        folder = result_folder(out, entry)
        try:
            stored = json.loads((folder / _RECORD).read_bytes())
            planes = [finding_from_json(plane) for plane in stored.get("planes", ())]
            quality = stored.get("quality") and quality_from_json(stored["quality"])
            record = cls(**stored | {"settings": Settings(*stored["settings"]), "planes": planes, "quality": quality})
            if record.status == "error":
                return record
            sources = source_files(entry.path)
            is_same = record.signature == files.signature(sources) or record.digest == files.digest(sources)
            return record if is_same and all((folder / name).is_file() for name in record.files) else None
        except OSError, ValueError, KeyError, TypeError:
            return None


def forget(out: Path, entry: Entry) -> None:
    (result_folder(out, entry) / _RECORD).unlink(missing_ok=True)


def result_folder(out: Path, entry: Entry) -> Path:
    return out / VOLUMES / files.safe_name(entry.name + "/")  # the slash forces a hash: A.dcm is not a.dcm
