"""`stic classify`: name the view that a 2D clip or still shows."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypedDict

from planes.volume import Clip
from stic.datasets.survey import scans_in
from stic.errors import InputError
from stic.io import PathLike, Source, open_source
from stic.io.scan import NotAScan
from stic.models.registry import STILLS
from stic.progress import track

_ENOUGH_FRAMES = 24  # to find the sector; the classifier looks at fewer


class Classification(TypedDict):
    view: str
    scores: dict[str, float]


def _sampled(source: Source) -> Clip:
    with open_source(source, as_clip=True) as scan:
        return scan.sampled_clip(_ENOUGH_FRAMES)


def classify(clip: Clip | Source, model: PathLike | None = None) -> Classification:
    """The likeliest of the model's classes, and the probability of each."""
    frames, classifier = (clip if isinstance(clip, Clip) else _sampled(clip)).data, STILLS.shared(model).model
    scores = classifier.scores(frames)
    named = {name: round(float(score), 4) for name, score in zip(classifier.classes, scores, strict=True)}
    return {"view": classifier.classes[int(scores.argmax())], "scores": named}


def run_classify(sources: Sequence[Path], model: Path | None) -> Iterator[tuple[Path, Classification | InputError]]:
    """A folder is one clip if it holds the frames of one; otherwise each clip and still in it has an answer."""
    paths = [path for source in sources for path in (scans_in(source) if source.is_dir() else [source])]
    named = set(sources)
    for path in track(paths, "Classifying"):
        try:
            clip = _sampled(path)
        except InputError as error:
            if path in named or not isinstance(error, NotAScan):  # a folder may hold other files too
                yield path, error
        else:
            yield path, classify(clip, model)
