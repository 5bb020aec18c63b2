"""What the viewer has open: the worklist, its volumes, their predictions and their labels."""

import sys
import threading
from collections import OrderedDict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from planes.candidates import Candidates
from planes.finder import mean_confidence
from planes.geometry import Finding, NotFound, Plane
from planes.metrics import angle_deg, distance_mm
from planes.views import view_name
from planes.volume import Volume
from stic import files
from stic.datasets.cohort import LABELS, Cohort
from stic.errors import InputError
from stic.io.markups import Mark
from stic.io.results import finding_to_json
from stic.io.scan import Spacing
from stic.models.registry import FinderFile
from stic.viewer.labelbook import LabelBook
from stic.workflows.batch_table import TABLE, carry_over_review
from stic.workflows.find import search

_OPEN_VOLUMES = 2


@dataclass(frozen=True)
class WorkItem:
    id: int
    name: str
    confidence: float | None  # the mean of its views, once that is known
    labelled: bool


@dataclass(frozen=True)
class Worklist:
    items: list[WorkItem]
    blind: bool
    reader: str


@dataclass(frozen=True)
class OpenCase:
    id: int
    name: str
    frames: int
    frame_time_ms: float | None
    spacing_mm: float
    middle: Plane  # of the sweep
    views: list[Mark]
    diagnosis: str
    revision: str

    def to_json(self) -> dict[str, Any]:
        views = [finding_to_json(mark.finding) | {"status": mark.status} for mark in self.views]
        return vars(self) | {"middle": finding_to_json(self.middle), "views": views}


class Workspace:
    def __init__(
        self,
        source: Path,
        labels: Path | None,
        model: FinderFile,
        reader: str,
        blind: bool,
        spacing: Spacing,
        stack: bool,
    ) -> None:
        self.reader, self.blind, self._model = reader, blind, model
        self._cohort = cohort = Cohort.of(source, spacing, stack)
        own_dataset = source.suffix.lower() == ".csv" and not (labels or cohort.batch)
        self.book = LabelBook(source if own_dataset else (labels or cohort.home) / LABELS, reader)
        described = cohort.described(cohort.listing(self.book.dataset))
        self.entries = [one.entry for one in described if one.usable]
        if not self.entries:
            why = described[0].reason if len(described) == 1 else "it holds no usable volume. Run `stic info` on it."
            raise InputError(f"{cohort.source}: {why}")
        self._volumes: OrderedDict[int, Volume] = OrderedDict()
        recorded = enumerate(() if blind else map(cohort.recorded, self.entries))
        self._predictions = {index: planes for index, planes in recorded if planes}
        self._loading, self._finding = threading.Lock(), threading.Lock()

    def view_name(self, typed: str) -> str:
        return view_name(typed, self._model.header.views)

    def volume(self, index: int) -> Volume:
        with self._loading:
            if index not in self._volumes:
                while len(self._volumes) >= _OPEN_VOLUMES:
                    self._volumes.popitem(last=False)
                self._volumes[index] = self.entries[index].load()
            self._volumes.move_to_end(index)
            return self._volumes[index]

    def predictions(self, index: int, volume: Volume | None = None) -> list[Finding]:
        if self.blind:
            return [NotFound(view, "not placed yet") for view in self._model.header.views]
        if index not in self._predictions:
            with self._finding:
                if index not in self._predictions:
                    threads = 1 if volume else None  # in the background, leave cores for the page
                    self._predictions[index] = search(
                        volume or self.volume(index), self._model, threads=threads
                    ).findings
        return self._predictions[index]

    def predict_the_rest(self, stop: threading.Event) -> None:
        """So that the worklist can be ordered. A volume that fails says why when it is opened."""
        for index, entry in enumerate(self.entries):
            if stop.wait(0.05) or self.blind:
                return
            try:
                if index not in self._predictions:
                    self.predictions(index, entry.load())
            except InputError:
                continue

    def worklist(self) -> Worklist:
        labelled, items = self.book.labelled(), []
        for index, entry in enumerate(self.entries):
            confidence = mean_confidence(self._predictions.get(index, ()))
            items.append(WorkItem(index, entry.name, confidence, entry.path.resolve() in labelled))
        items.sort(key=lambda item: np.inf if item.confidence is None else item.confidence)
        return Worklist(items, self.blind, self.reader)

    def case(self, index: int) -> OpenCase:
        volume = self.volume(index)
        labels, diagnosis, revision = self.book.read(self.entries[index])
        marks = {found.view: Mark(found, "predicted") for found in self.predictions(index)}
        for view, mark in labels.items():
            hidden = self.blind and mark.status in ("accepted", "adjusted")  # they would reveal the prediction
            marks[view] = marks.get(view, mark) if hidden else mark
        candidates = Candidates.of(volume)
        middle = candidates.upright(candidates.frame[:3, 3], candidates.frame[:3, 2])
        return OpenCase(
            id=index,
            name=self.entries[index].name,
            frames=volume.frames,
            frame_time_ms=volume.frame_time_ms,
            spacing_mm=float(np.min(volume.spacing_mm)),
            middle=middle,
            views=list(marks.values()),
            diagnosis=diagnosis,
            revision=revision,
        )

    def save(self, index: int, marks: list[Mark], diagnosis: str, revision: str) -> str:
        """Predictions are dropped, and a label that is unchanged keeps its reader."""
        entry = self.entries[index]
        saved = self.book.read(entry)[0]
        kept = {view: mark for view, mark in saved.items() if self.blind and mark.status in ("accepted", "adjusted")}
        for mark in (mark for mark in marks if mark.is_label):
            before = saved.get(mark.finding.view)
            kept[mark.finding.view] = before if before and _same(before, mark) else replace(mark, reader=self.reader)
        revision = self.book.save(entry, list(kept.values()), diagnosis, revision)
        try:
            carry_over_review(self._cohort, entry)
        except (InputError, OSError) as error:
            print(f"stic: the labels are saved, but {TABLE} does not show them yet. {error}", file=sys.stderr)
        return revision

    def export_name(self, index: int, view: str) -> str:
        return f"{files.safe_name(Path(self.entries[index].name).stem)}-{files.safe_name(view)}"


def _same(a: Mark, b: Mark) -> bool:
    if isinstance(a.finding, Plane) and isinstance(b.finding, Plane):
        still = angle_deg(a.finding, b.finding) < 1e-3 and distance_mm(a.finding, b.finding) < 1e-6
        return still and a.status == b.status and np.allclose(a.finding.frame, b.finding.frame)
    return a.status == b.status
