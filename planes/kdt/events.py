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


@dataclass(frozen=True)
class Tally:
    """How a scan did at the model's threshold."""

    hits: int  # windows in an interval that claim its target
    alarms: int  # windows outside every interval that claim one
    inside: int
    outside: int
    false_events: int
    passes: int
    delays: list[int]  # frames from its start to the alert, for each pass that was found


def tally(windows: Sequence[Window], truth: Sequence[Interval]) -> Tally:
    inside, right = _outcomes(windows, truth)
    claimed = np.array([window.target is not None for window in windows], bool)
    events = list(merge_events(windows))

    def meets(event: Event, interval: Interval) -> bool:
        target, first, last = interval
        return event.target == target and event.start_frame <= last and event.end_frame >= first

    alerts = [(next((event for event in events if meets(event, interval)), None), interval[1]) for interval in truth]
    return Tally(
        hits=int((claimed & right).sum()),
        alarms=int((claimed & ~inside).sum()),
        inside=int(inside.sum()),
        outside=int((~inside).sum()),
        false_events=sum(not any(meets(event, interval) for interval in truth) for event in events),
        passes=len(truth),
        delays=[event.alerted_frame - first for event, first in alerts if event],
    )
