"""Scoring the video localiser, and its baselines, on labelled search paths."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from statistics import fmean, median
from typing import Any, NamedTuple

from planes.geometry import Array
from planes.kdt.enrolment import with_settings
from planes.kdt.events import Interval, Tally, average_precision, precision_recall, tally
from planes.kdt.localizer import VideoModel, Window
from planes.volume import Clip, Recording
from stic.config import video_settings

_BASELINES = ("intdyn", "bowdyn", "flow", "mean-frame")
_OF_WORDS = "bowdyn"  # the SVM baseline uses this one's words


class Search(NamedTuple):
    name: str
    clip: Clip | Recording
    truth: Sequence[Interval]

    @property
    def minutes(self) -> float | None:
        return self.clip.frame_time_ms and self.clip.frames * self.clip.frame_time_ms / 60_000


@dataclass(frozen=True)
class PathScore:
    """What is kept of one search. `ap` is in percent, as in the paper, and None for a path without targets."""

    name: str
    ap: float | None
    curve: tuple[Array, Array]  # precision and recall
    tally: Tally
    minutes: float | None

    @classmethod
    def of(cls, name: str, windows: Sequence[Window], truth: Sequence[Interval], minutes: float | None) -> PathScore:
        ap = 100 * average_precision(windows, truth) if truth else None
        return cls(name, ap, precision_recall(windows, truth), tally(windows, truth), minutes)


@dataclass(frozen=True)
class VideoReport:
    """All but AP and mAP are at the model's threshold."""

    map: float | None
    ap: dict[str, float]
    precision: float | None
    recall: float | None
    false_alarm_rate: float | None
    events_found: int
    events: int
    event_recall: float | None
    false_alarms_per_minute: float | None
    delay_frames: float | None
    baselines: dict[str, float | None] | None = None

    @classmethod
    def of(cls, paths: Sequence[PathScore]) -> VideoReport:
        def total(count: str) -> int:
            return sum(getattr(path.tally, count) for path in paths)

        def share(part: float, whole: float) -> float | None:
            return part / whole if whole else None

        ap = {path.name: path.ap for path in paths if path.ap is not None}
        delays = [delay for path in paths for delay in path.tally.delays]
        minutes = sum(path.minutes or 0 for path in paths) if all(path.minutes for path in paths) else 0
        return cls(
            map=fmean(ap.values()) if ap else None,
            ap=ap,
            precision=share(total("hits"), total("hits") + total("alarms")),
            recall=share(total("hits"), total("inside")),
            false_alarm_rate=share(total("alarms"), total("outside")),
            events_found=len(delays),
            events=total("passes"),
            event_recall=share(len(delays), total("passes")),
            false_alarms_per_minute=share(total("false_events"), minutes),
            delay_frames=float(median(delays)) if delays else None,
        )

    def to_json(self) -> dict[str, Any]:
        return {name: part for name, part in asdict(self).items() if name != "baselines" or part is not None}


def score_searches(model: VideoModel, searches: Iterable[Search]) -> list[PathScore]:
    def score(search: Search) -> PathScore:
        windows = list(model.scan(search.clip.data, search.clip.frame_time_ms))
        return PathScore.of(search.name, windows, search.truth, search.minutes)

    return list(map(score, searches))


def score_svm(of_words: VideoModel, searches: Iterable[Search]) -> list[PathScore]:
    """Nothing, if a clip is too short for it."""
    from planes.kdt.svm_baseline import PathBags, svm_windows

    paths, bags = [], []
    for search in searches:
        if search.clip.frames < 2 * of_words.settings.window:
            return []
        paths.append((search.name, search.truth, search.minutes))
        bags.append(PathBags.of(of_words, search.clip, search.truth))
    scans = zip(paths, svm_windows(of_words, bags), strict=True)
    return [PathScore.of(name, windows, truth, minutes) for (name, truth, minutes), windows in scans]


def with_baselines(report: VideoReport, model: VideoModel, searches: Iterable[Search]) -> VideoReport:
    """Add the mAP of each other method, from the same template clips. `searches` is gone through once a method."""
    baselines = {}
    for method in _BASELINES:
        other = with_settings(model, video_settings(method))
        if other.observer.count(model.canvases.shape[1]) < other.settings.states + 3:
            continue  # the templates are too short for it
        baselines[method] = VideoReport.of(score_searches(other, searches)).map
        if method == _OF_WORDS and (paths := score_svm(other, searches)):
            baselines["svm"] = VideoReport.of(paths).map
    return replace(report, baselines=baselines)
