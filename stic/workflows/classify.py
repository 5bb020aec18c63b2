"""`stic classify`: name the view that a 2D clip or still shows, or find each view's passes in a clip."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

from planes.geometry import Array
from planes.stills.classifier import StillClassifier
from planes.volume import Clip, Recording
from stic import files
from stic.datasets.survey import scans_in
from stic.errors import InputError
from stic.io import PathLike, Source, open_source, recordings
from stic.io.scan import NotAScan
from stic.models.registry import STILLS
from stic.progress import track

if TYPE_CHECKING:
    from planes.stills.timeline import Pass

ANSWER, TIMELINE = "timeline.json", "timeline.png"
_ENOUGH_FRAMES = 24  # to find the sector; the classifier looks at fewer


class Classification(TypedDict):
    view: str
    scores: dict[str, float]
    passes: NotRequired[list[dict[str, Any]]]


def classify(clip: Clip | Source, model: PathLike | None = None, timeline: bool = False) -> Classification:
    """The likeliest of the model's classes, and the probability of each; with `timeline`, each view's passes too."""
    classifier = STILLS.shared(model).model
    if isinstance(clip, Clip):
        recording = Recording(clip.data, clip.frames, clip.frame_time_ms)
        return _followed(classifier, recording)[0] if timeline else _named(classifier, classifier.scores(clip.data))
    with open_source(clip, as_clip=True) as scan:
        if timeline:
            return _followed(classifier, scan.recording())[0]
        return _named(classifier, classifier.scores(scan.sampled_clip(_ENOUGH_FRAMES).data))


def _named(classifier: StillClassifier, scores: Array) -> Classification:
    named = {name: round(float(score), 4) for name, score in zip(classifier.classes, scores, strict=True)}
    return {"view": classifier.classes[int(scores.argmax())], "scores": named}


def _followed(classifier: StillClassifier, recording: Recording) -> tuple[Classification, Array, list[Pass]]:
    from planes.stills.timeline import chances_of, passes_in

    chances = chances_of(classifier, track(recording.data, "Watching", recording.frames))
    passes = passes_in(chances, classifier, recording.frame_time_ms)
    answer = _named(classifier, classifier.with_doubt(chances.mean(0)))
    answer["passes"] = [asdict(one) for one in passes]
    return answer, chances, passes


def run_classify(
    sources: Sequence[Path], model: Path | None, timeline: bool, out: Path | None
) -> Iterator[tuple[Path, Classification | InputError]]:
    """A folder is one clip if it holds the frames of one; otherwise each clip and still in it has an answer."""
    if out and not timeline:
        raise InputError("--out is for the passes in a clip. Add --timeline, or leave --out off.")
    STILLS.shared(model)  # a bad model is one error, not one for each file
    paths = [path for source in sources for path in (scans_in(source) if source.is_dir() else [source])]
    named = set(sources)
    for path in paths if timeline else track(paths, "Classifying"):
        folder = out and (out if paths == list(sources[:1]) else out / files.safe_name(files.relative(path, out)))
        try:
            answer = _written(path, model, folder) if folder else classify(path, model, timeline)
        except InputError as error:
            if path in named or not isinstance(error, NotAScan):  # a folder may hold other files too
                yield path, error
        else:
            yield path, answer


def _written(clip: Path, model: Path | None, out: Path) -> Classification:
    """The answer, a chart of it, and each pass's best frame."""
    from stic.io.outputs import ResultFolder
    from stic.io.results import Stamped
    from stic.render import pictures, plots, thumbnails

    classifier, folder = STILLS.shared(model).model, ResultFolder(out, "classify", clip, [clip])
    folder.claim([ANSWER, TIMELINE])
    [(answer, chances, passes)] = (_followed(classifier, recording) for recording in recordings([clip]))
    names = {one.best_frame: f"pass-{k:03}-{files.safe_name(one.view)}.png" for k, one in enumerate(passes, 1)}
    folder.start([ANSWER, TIMELINE, *names.values()])
    for recording in recordings([clip]):
        for number, image in thumbnails.of_sector(recording.data, names.keys()):
            folder.write(names[number], pictures.png(image))
    with folder.file(TIMELINE) as draft:
        plots.views_over_time(draft, dict(zip(classifier.classes, chances.T, strict=True)), passes)
    folder.write(ANSWER, json.dumps({**answer, **asdict(Stamped())}, indent=1))
    return answer
