"""From windows to events, and how well either matches the labelled intervals."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from planes.geometry import Array
from planes.kdt.localizer import Window

Interval = tuple[str, int, int]  # target, first frame, last frame


@dataclass
class Event:
    target: str
    start_frame: int
    end_frame: int
    distance: float
    best_frame: int
    alerted_frame: int  # the last frame that had been seen when the event began


def merge_events(windows: Iterable[Window]) -> Iterator[Event]:
    """Join detections of one target across gaps of up to half a window. Each event comes out when it ends."""
    event = None
    for window in windows:
        patience = (window.last_frame - window.first_frame) / 2
        if event and (window.target not in (None, event.target) or window.frame - event.end_frame > patience):
            yield event
            event = None
        if window.target:
            event = event or Event(window.target, window.frame, 0, np.inf, 0, window.last_frame)
            event.end_frame = window.frame
            if window.distance < event.distance:
                event.distance, event.best_frame = (window.distance, (window.first_frame + window.last_frame) // 2)
    if event:
        yield event


def _outcomes(windows: Sequence[Window], truth: Sequence[Interval]) -> tuple[Array, Array]:
    """Which windows lie in a labelled interval, and which of those are nearest to its target."""
    shown = [{target for target, first, last in truth if first <= w.frame <= last} for w in windows]
    right = [window.nearest in targets for window, targets in zip(windows, shown, strict=True)]
    return np.array(list(map(bool, shown)), bool), np.array(right, bool)


def precision_recall(windows: Sequence[Window], truth: Sequence[Interval]) -> tuple[Array, Array]:
    """As the threshold rises. By the paper's Eq. 11 and 12, a wrong target inside an interval is only a miss."""
    inside, right = _outcomes(windows, truth)
    order = [i for i in np.argsort([w.distance for w in windows], kind="stable") if windows[i].signal]
    hits, alarms = np.cumsum(right[order]), np.cumsum(~inside[order])
    return hits / np.maximum(hits + alarms, 1), hits / max(1, inside.sum())


def average_precision(windows: Sequence[Window], truth: Sequence[Interval]) -> float:
    precision, recall = precision_recall(windows, truth)
    return float(precision @ np.diff(recall, prepend=0))


def tally(windows: Sequence[Window], truth: Sequence[Interval]) -> dict[str, Array]:
    """At the model's threshold: counts of windows and events, and each found interval's delay in frames."""
    inside, right = _outcomes(windows, truth)
    claimed = np.array([window.target is not None for window in windows], bool)
    events = list(merge_events(windows))
    meets = np.array(
        [
            [e.target == t and e.start_frame <= last and e.end_frame >= first for e in events]
            for t, first, last in truth
        ],
        bool,
    ).reshape(len(truth), len(events))
    delays = [
        events[row.argmax()].alerted_frame - first for row, (_, first, _) in zip(meets, truth, strict=True) if row.any()
    ]
    counts = [(claimed & right).sum(), (claimed & ~inside).sum(), inside.sum(), (~inside).sum(), (~meets.any(0)).sum()]
    return {"counts": np.array(counts), "found": np.asarray(meets.any(1)), "delays": np.array(delays)}
