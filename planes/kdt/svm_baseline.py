"""The paper's baseline: an RBF SVM on each window's bag of HOG3D words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from planes.geometry import Array
from planes.kdt.events import Interval
from planes.kdt.framer import canvases_of
from planes.kdt.localizer import VideoModel, Window
from planes.kdt.observations import crop
from planes.volume import Clip, Recording


@dataclass(frozen=True)
class PathBags:
    """All that the SVM needs of a search path, a row a window."""

    bags: Array
    spans: Array  # first and last frame
    is_null: Array  # it overlaps no target

    @classmethod
    def of(cls, model: VideoModel, clip: Clip | Recording, truth: Sequence[Interval]) -> PathBags:
        length, observer = model.settings.window, model.observer
        canvases = canvases_of(clip, model.frame_time_ms, length)
        groups = observer(crop(canvases))
        bags = np.lib.stride_tricks.sliding_window_view(groups, observer.count(length), 0).mean(-1)
        canvas_spans = observer.step * np.arange(len(bags))[:, None] + [0, length - 1]
        spans = np.rint(canvas_spans * clip.frames / len(canvases)).astype(int)
        return cls(bags, spans, np.array([all(b < first or a > last for _, first, last in truth) for a, b in spans]))


def svm_windows(model: VideoModel, paths: Sequence[PathBags]) -> Iterator[list[Window]]:
    """For each path, from a bag-of-words `model`'s templates and null windows drawn from the other paths."""
    rng = np.random.default_rng(model.settings.seed)
    positives, classes = model.templates.means, model.owners[model.templates.clips]
    for path in paths:
        others = [other for other in paths if other is not path] or paths
        pool = np.concatenate([other.bags[other.is_null] for other in others])
        null = pool[rng.permutation(len(pool))[: max(5, len(positives) // 2)]]
        x, y = np.vstack([positives, null]), np.concatenate([classes, np.full(len(null), -1)])
        scale = 1 / (x.shape[1] * x.var())
        search = GridSearchCV(SVC(), {"C": [1, 10, 100], "gamma": [scale / 4, scale]}).fit(x, y)
        svm = CalibratedClassifierCV(search.best_estimator_, ensemble=False).fit(x, y)
        chances = svm.predict_proba(path.bags)[:, -len(model.targets) :]
        names = [model.targets[best] for best in chances.argmax(1)]
        rows = zip(path.spans.tolist(), chances.max(1), names, strict=True)
        yield [Window(a, b, b, 1 - p, name, name if p > 0.5 else None) for (a, b), p, name in rows]
