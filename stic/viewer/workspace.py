"""What the viewer has open: the worklist, its predictions and its labels."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from planes.finder import mean_confidence
from planes.geometry import Finding, NotFound, Plane
from planes.measure.drawn import Drawing
from planes.measure.quality import Quality
from planes.views import view_name
from planes.volume import Volume
from stic.datasets import survey
from stic.datasets.cohort import LABELS, Cohort, Listing, drawings_in, labels_in
from stic.datasets.dataset import Entry
from stic.errors import InputError
from stic.io.markups import Mark
from stic.io.scan import Spacing
from stic.models.registry import FinderFile
from stic.viewer import worklist
from stic.viewer.labelbook import LabelBook, Labels, is_unclaimed
from stic.viewer.scene import Scene, Scenes
from stic.viewer.worklist import Progress
from stic.workflows.batch_table import TABLE, carry_over_review
from stic.workflows.find import search

_SIGHTED = ("accepted", "adjusted")  # labels that would reveal a prediction


class _Predicted(NamedTuple):
    findings: Sequence[Finding]
    quality: Quality | None


@dataclass(frozen=True)
class WorkItem:
    id: str
    name: str
    confidence: float | None  # the mean of its views, once that is known
    progress: Progress
    problem: str


@dataclass(frozen=True)
class Case:
    """`beneath` is what each view shows without this reader's label: someone else's, or the prediction."""

    volume: Volume
    beneath: dict[str, Mark]
    labels: Labels
    drawn_by_others: Sequence[Drawing]
    quality: Quality | None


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
        if blind and not reader.strip():
            raise InputError("--blind keeps each reader's labels apart, so it needs a name. Add --reader NAME.")
        self.reader, self.blind, self._model = reader.strip(), blind, model
        self._cohort = cohort = Cohort.of(source, spacing, stack)
        is_own_dataset = survey.is_dataset(source) and not labels
        self.book = LabelBook(source if is_own_dataset else (labels or cohort.home) / LABELS, self.reader, blind)
        self.listed = worklist.volumes_of(cohort, self._listings())
        self._scenes = Scenes([one.entry for one in self.listed], model)
        self._problems = {index: one.problem for index, one in enumerate(self.listed) if one.problem}
        self._predictions: dict[int, _Predicted] = {}
        for index, one in enumerate(() if blind else self.listed):
            if record := cohort.record(one.entry):
                self._predictions[index] = _Predicted(cohort.planes_of(record, one.entry), record.quality)

    @property
    def identity(self) -> str:
        """What another run must share with this one, for a page to carry on with it."""
        cohort = self._cohort
        return repr([cohort.source.resolve(), self.book.dataset.resolve(), self.reader, self.blind, cohort.spacing])

    def _listings(self) -> list[Listing]:
        """The book's comes last."""
        return [*self._cohort.listings(but=self.book.dataset), self._cohort.listing(self.book.dataset)]

    def _rows(self, entry: Entry, listings: Sequence[Listing]) -> tuple[Entry | None, list[Entry]]:
        """This reader's in the book, and the others that they may see."""
        path = entry.path.resolve()
        *earlier, booked = (listing.get(path, []) for listing in listings)
        mine = next((row for row in reversed(booked) if self.book.is_mine(row.columns)), None)
        others = (row for rows in (*earlier, booked) for row in rows if row is not mine)
        return mine, [row for row in others if not self.blind or is_unclaimed(row.columns)]

    def view_name(self, typed: str) -> str:
        return view_name(typed, self._model.header.views)

    def scene(self, index: int) -> Scene:
        try:
            scene = self._scenes.open(index)
        except InputError as error:
            self._problems[index] = survey.reason_of(error, self.listed[index].entry)
            raise InputError(self._problems[index]) from None
        self._problems.pop(index, None)
        return scene

    def _predicted(self, index: int, scene: Scene) -> _Predicted:
        if self.blind:
            return _Predicted([NotFound(view, "not placed yet") for view in self._model.header.views], None)
        if index not in self._predictions:
            self._predictions[index] = _Predicted(scene.result.findings, scene.result.quality)
        return self._predictions[index]

    def prepare(self, index: int) -> None:
        """Read a volume ahead of its turn."""
        with suppress(InputError):
            self._predicted(index, self.scene(index))

    def predict_the_rest(self, stop: threading.Event) -> None:
        """So that the worklist can be ordered. It takes one core, and leaves the others to the page."""
        for index, one in enumerate(self.listed):
            if self.blind or index in self._predictions or index in self._problems:
                continue
            if stop.wait(0.05):
                return
            try:
                result = search(one.entry.load(), self._model, threads=1)
                self._predictions.setdefault(index, _Predicted(result.findings, result.quality))
            except InputError as error:
                self._problems[index] = survey.reason_of(error, one.entry)

    def items(self) -> list[WorkItem]:
        """The least confident first."""
        listings, items = self._listings(), []
        for index, one in enumerate(self.listed):
            predicted, problem = self._predictions.get(index), self._problems.get(index, "")
            views = [found.view for found in predicted.findings if found] if predicted else self._model.header.views
            progress: Progress = "waiting"
            try:
                progress = worklist.progress(*self._rows(one.entry, listings), views)
            except InputError as error:
                problem = problem or str(error).removeprefix(f"{self.book.dataset.parent}/")
            confidence = mean_confidence(predicted.findings) if predicted else None
            items.append(WorkItem(one.id, one.entry.name, confidence, progress, problem))
        return sorted(items, key=lambda item: np.inf if item.confidence is None else item.confidence)

    def case(self, index: int) -> Case:
        entry, scene = self.listed[index].entry, self.scene(index)
        labels, (_, others) = self.book.read(entry), self._rows(entry, self._listings())
        findings, quality = self._predicted(index, scene)
        beneath = {found.view: Mark(found, "predicted") for found in findings}
        beneath |= {
            mark.finding.view: mark for mark in labels_in(row for row in others if row.labels and row.labels.exists())
        }
        if labels.diagnosis is None:
            diagnoses = (row.columns.get("diagnosis") for row in reversed(others))
            labels = replace(labels, diagnosis=next(filter(None, diagnoses), ""))
        shown = {view: mark for view, mark in labels.marks.items() if not self._is_hidden(mark)}
        return Case(scene.volume, beneath, replace(labels, marks=shown), drawings_in(others), quality)

    def _is_hidden(self, mark: Mark) -> bool:
        return self.blind and mark.status in _SIGHTED

    def save(self, index: int, sent: Labels) -> tuple[str, str]:
        """The new revision, and a warning if there is one. A label that is unchanged keeps its reader."""
        entry = self.listed[index].entry
        saved = self.book.read(entry)
        marks = {view: mark for view, mark in saved.marks.items() if self._is_hidden(mark)}
        for view, mark in sent.marks.items():
            before = saved.marks.get(view)
            marks[view] = before if before and _same(before, mark) else replace(mark, reader=self.reader)
        drawings = [replace(drawing, reader=self.reader) for drawing in sent.annotations.drawings]
        annotations = replace(sent.annotations, drawings=drawings)
        revision = self.book.save(entry, replace(sent, marks=marks, annotations=annotations))
        try:
            carry_over_review(self._cohort, entry)
        except (InputError, OSError) as error:
            return revision, f"Saved, but {TABLE} does not show it yet. {error}"
        return revision, ""


def _same(a: Mark, b: Mark) -> bool:
    if isinstance(a.finding, Plane) and isinstance(b.finding, Plane):
        return a.status == b.status and np.allclose(a.finding.frame, b.finding.frame, rtol=0, atol=1e-6)
    return a.status == b.status
