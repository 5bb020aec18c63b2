"""Name the view that a 2D clip or still shows."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from planes.stills.classifier import CLASSES, StillClassifier
from planes.volume import Clip
from stic.io import PathLike, load_clip
from stic.modelfile import SHIPPED, damage_explained, read_model, stamp


@lru_cache(2)
def _classifier(path: Path, _stamp: object) -> StillClassifier:
    arrays, _ = read_model(path, "stills")
    with damage_explained(path):
        return StillClassifier(arrays["graph"])


def classify(clip: Clip | PathLike, model: PathLike | None = None) -> dict[str, Any]:
    """``{"view": "A4C" | "TVV" | "TAS" | "other", "scores": {name: probability}}``."""
    path = Path(model or SHIPPED / "stills.safetensors")
    frames = (clip if isinstance(clip, Clip) else load_clip(clip)).data
    scores = _classifier(path, stamp(path)).scores(frames)
    named = {name: round(float(score), 4) for name, score in zip(CLASSES, scores, strict=True)}
    return {"view": CLASSES[int(scores.argmax())], "scores": named}
