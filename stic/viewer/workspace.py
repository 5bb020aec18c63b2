"""What the viewer has open: the worklist, its volumes, their predictions and their labels."""

import json
import threading
from collections import OrderedDict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from planes.candidates import Candidates
from planes.geometry import SYNONYMS, Finding, NotFound, Plane
from planes.metrics import angle_deg, distance_mm
from planes.volume import Volume
from stic import files
from stic.errors import InputError
from stic.io import split_member
from stic.io.dataset import Entry
from stic.io.markups import Mark
from stic.io.scan import Spacing
from stic.modelfile import read_header
from stic.viewer.labelbook import LabelBook
from stic.workflows import survey
from stic.workflows.batch import read_record
from stic.workflows.find import finding_from_json, finding_to_json, load_finder

_OPEN_VOLUMES = 2


class Workspace:
    def __init__(
        self, source: Path, labels: Path | None, model: Path, reader: str, blind: bool, spacing: Spacing, stack: bool
    ) -> None:
        self.reader, self.blind, self._model = reader, blind, model
        if not split_member(source)[0].exists():
            raise InputError(f"{source}: no such file or folder. Check the path.")
        results = source if (source / survey.BATCH_MARKER).is_file() else None
        home = source if source.is_dir() else source.parent
        if results:
            about = json.loads((results / survey.BATCH_MARKER).read_bytes())
            source, spacing, stack = (
                (results / about["source"]).resolve(),
                spacing or about["spacing"],
                about["stack"],
            )
            if not source.exists():
                raise InputError(
                    f"{results}: its volumes are no longer at {source}. Put them there, or open their folder."
                )
        own_dataset = source.suffix.lower() == ".csv" and not (labels or results)
        self.book = LabelBook(source if own_dataset else (labels or home) / "dataset.csv", reader)
        self.entries = self._usable(source, spacing, stack)
        self._volumes: OrderedDict[int, Volume] = OrderedDict()
        self._predictions: dict[int, list[Finding]] = {}
        self._loading, self._finding = threading.Lock(), threading.Lock()
        for index, entry in enumerate(self.entries):
            if results and not blind and (record := read_record(results, entry)) and record["status"] == "done":
                self._predictions[index] = [finding_from_json(plane) for plane in record["planes"]]

    def _usable(self, source: Path, spacing: Spacing, stack: bool) -> list[Entry]:
        listed = survey.discover(self.book.dataset, spacing, stack) if self.book.has_rows() else []
        known = {entry.path.resolve(): entry for entry in listed}
        found = {entry.path.resolve(): entry for entry in survey.discover(source, spacing, stack)}
        entries = [replace(known.get(path, entry), name=entry.name) for path, entry in found.items()]
        described = [survey.describe(entry)[0] for entry in entries]
        usable = [entry for entry, row in zip(entries, described, strict=True) if row["usable"]]
        if not usable:
            why = described[0]["reason"] if len(described) == 1 else "it holds no usable volume. Run `stic info` on it."
            raise InputError(f"{source}: {why}")
        return usable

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
            return [NotFound(view, "not placed yet") for view in read_header(self._model)["views"]]
        if index not in self._predictions:
            with self._finding:
                if index not in self._predictions:
                    finder = load_finder(model=self._model)
                    self._predictions[index] = finder.run(
                        volume or self.volume(index), threads=1 if volume else None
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

    def worklist(self) -> dict[str, Any]:
        labelled = self.book.labelled()
        items: list[dict[str, Any]] = []
        for index, entry in enumerate(self.entries):
            confidence = min((found.confidence or 0.0 for found in self._predictions.get(index, ())), default=None)
            done = entry.path.resolve() in labelled
            items.append({"id": index, "name": entry.name, "confidence": confidence, "labelled": done})
        items.sort(key=lambda item: 2 if item["confidence"] is None else item["confidence"])
        return {"items": items, "blind": self.blind, "reader": self.reader}

    def case(self, index: int) -> dict[str, Any]:
        volume = self.volume(index)
        labels, diagnosis, revision = self.book.read(self.entries[index])
        marks = {found.view: Mark(found, "predicted") for found in self.predictions(index)}
        for view, mark in labels.items():
            hidden = self.blind and mark.status in ("accepted", "adjusted")  # they would reveal the prediction
            marks[view] = marks.get(view, mark) if hidden else mark
        candidates = Candidates.of(volume)
        middle = candidates.upright(candidates.frame[:3, 3], candidates.frame[:3, 2])
        return {
            "id": index,
            "name": self.entries[index].name,
            "frames": volume.frames,
            "frame_time_ms": volume.frame_time_ms,
            "spacing_mm": float(np.min(volume.spacing_mm)),
            "middle": finding_to_json(middle),
            "views": [finding_to_json(mark.finding) | {"status": mark.status} for mark in marks.values()],
            "diagnosis": diagnosis,
            "synonyms": SYNONYMS,
            "revision": revision,
        }

    def save(self, index: int, marks: list[Mark], diagnosis: str, revision: str) -> str:
        """Predictions are dropped, and a label that is unchanged keeps its reader."""
        entry = self.entries[index]
        saved = self.book.read(entry)[0]
        kept = {view: mark for view, mark in saved.items() if self.blind and mark.status in ("accepted", "adjusted")}
        for mark in (mark for mark in marks if mark.is_label):
            before = saved.get(mark.finding.view)
            kept[mark.finding.view] = before if before and _same(before, mark) else replace(mark, reader=self.reader)
        return self.book.save(entry, list(kept.values()), diagnosis, revision)

    def export_name(self, index: int, view: str) -> str:
        return f"{files.safe_name(Path(self.entries[index].name).stem)}-{files.safe_name(view)}"


def _same(a: Mark, b: Mark) -> bool:
    if isinstance(a.finding, Plane) and isinstance(b.finding, Plane):
        still = angle_deg(a.finding, b.finding) < 1e-3 and distance_mm(a.finding, b.finding) < 1e-6
        return still and a.status == b.status and np.allclose(a.finding.frame, b.finding.frame)
    return a.status == b.status
