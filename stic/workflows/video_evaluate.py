"""`stic video evaluate`: score a model on labelled search paths."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from planes.kdt.events import Interval
from stic.datasets.passes import read_passes
from stic.errors import InputError
from stic.evaluation.video import Search, VideoReport, score_searches, with_baselines
from stic.io import recordings
from stic.io.outputs import ResultFolder
from stic.io.table import resolve
from stic.progress import track
from stic.workflows.video import load_model

OUTPUTS = _SUMMARY, _CURVES = "evaluation.json", "precision-recall.png"


@dataclass(frozen=True)
class _Searches:
    """Streamed afresh on each pass."""

    dataset: Path
    passes: Mapping[str, Sequence[Interval]]

    def __iter__(self) -> Iterator[Search]:
        names = list(self.passes)
        clips = recordings(resolve(self.dataset, name) for name in track(names, "Scanning clips"))
        for name, clip in zip(names, clips, strict=True):
            if any(first >= clip.frames for _, first, _ in self.passes[name]):
                raise InputError(
                    f"{self.dataset}: an interval of {name} starts after its {clip.frames} frames. Correct it."
                )
            yield Search(name, clip, self.passes[name])


def result_folder(out: Path, dataset: Path, inputs: Sequence[Path] = ()) -> ResultFolder:
    return ResultFolder(out, "video evaluate", dataset, [dataset, *inputs])


def run_video_evaluate(dataset: Path, model_file: Path, out: Path | None, baselines: bool) -> VideoReport:
    model = load_model(model_file)
    searches = _Searches(dataset, read_passes(dataset, model.targets))
    folder = out and result_folder(out, dataset, [model_file, *(resolve(dataset, name) for name in searches.passes)])
    if folder:
        folder.claim(OUTPUTS)
    paths = score_searches(model, searches)
    report = VideoReport.of(paths)
    if baselines:
        report = with_baselines(report, model, searches)
    if folder:
        from stic.render import plots

        with folder.file(_CURVES) as draft:
            plots.precision_recall(draft, {path.name: path.curve for path in paths if path.ap is not None})
        folder.write(_SUMMARY, json.dumps(report.to_json(), indent=1))
    return report
