"""The paper's baseline: an RBF SVM on each window's bag of HOG3D words."""

from collections.abc import Sequence

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from planes.geometry import Array
from planes.kdt.events import Interval
from planes.kdt.localizer import VideoModel, Window, canvases_of
from planes.kdt.observations import crop
from planes.volume import Clip


def svm_windows(model: VideoModel, paths: Sequence[tuple[Clip, Sequence[Interval]]]) -> list[list[Window]]:
    """For each path, from a bag-of-words `model`'s templates and null windows drawn from the other paths."""
    length, rng = model.settings.window, np.random.default_rng(model.settings.seed)
    positives = model.templates.observations.mean(1)
    classes = model.owners[model.templates.clips]
    bags: list[Array] = []
    spans, nulls = [], []
    for clip, truth in paths:
        canvases = canvases_of(clip, model.frame_time_ms, length)
        groups = model.observer(crop(canvases))
        bags.append(np.lib.stride_tricks.sliding_window_view(groups, model.observer.count(length), 0).mean(-1))
        spans.append(np.rint((2 * np.arange(len(bags[-1]))[:, None] + [0, length - 1]) * clip.frames / len(canvases)))
        nulls.append(bags[-1][[all(b < first or a > last for _, first, last in truth) for a, b in spans[-1]]])

    results = []
    for index, (bag, span) in enumerate(zip(bags, spans, strict=True)):
        pool = np.concatenate([null for other, null in enumerate(nulls) if other != index] or nulls)
        null = pool[rng.permutation(len(pool))[: max(5, len(positives) // 2)]]
        x, y = np.vstack([positives, null]), np.concatenate([classes, np.full(len(null), -1)])
        scale = 1 / (x.shape[1] * x.var())
        search = GridSearchCV(SVC(), {"C": [1, 10, 100], "gamma": [scale / 4, scale]}).fit(x, y)
        svm = CalibratedClassifierCV(search.best_estimator_, ensemble=False).fit(x, y)
        chances = svm.predict_proba(bag)[:, -len(model.targets) :]
        names = [model.targets[best] for best in chances.argmax(1)]
        rows = zip(span.astype(int).tolist(), chances.max(1), names, strict=True)
        results.append([Window(a, b, b, 1 - p, name, name if p > 0.5 else None) for (a, b), p, name in rows])
    return results
