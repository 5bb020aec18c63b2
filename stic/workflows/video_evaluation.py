"""Scoring the video localiser, and its baselines, on labelled search paths."""

import json
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from planes.kdt.enrolment import with_settings
from planes.kdt.events import Interval, average_precision, precision_recall, tally
from planes.kdt.localizer import VideoModel, Window
from planes.volume import Clip
from stic import files
from stic.config import video_settings
from stic.errors import InputError
from stic.io import load_clip
from stic.io.table import read_table, resolve
from stic.progress import track

COLUMNS = ["clip", "target", "start_frame", "end_frame"]
Search = tuple[Clip, Sequence[Interval]]


def read_video_dataset(path: Path, targets: Sequence[str]) -> dict[str, list[Interval]]:
    """Each clip's intervals. Readers' overlapping marks of one target are one interval, their median."""
    table, known = read_table(path, COLUMNS), {target.casefold(): target for target in targets}
    marks: dict[str, list[Interval]] = defaultdict(list)
    for line, row in zip(table.lines, table.rows, strict=True):
        clip, ends = (marks[row["clip"].replace("\\", "/")], [row[name].removesuffix(".0") for name in COLUMNS[2:]])
        if not (row["target"] or any(ends)):
            continue  # a clip with no target in it
        if not all(end.isdecimal() for end in ends) or int(ends[0]) > int(ends[1]):
            raise InputError(
                f"{path}, line {line}: frames must be whole numbers from 0, the start first. Correct them."
            )
        if row["target"].casefold() not in known:
            raise InputError(
                f"{path}, line {line}: unknown target {row['target']!r}. The model has {', '.join(targets)}."
            )
        clip.append((known[row["target"].casefold()], int(ends[0]), int(ends[1])))
    if not marks:
        raise InputError(f"{path}: it lists no clips. Add a row for each time a target appears.")
    return {name: _merge_readers(intervals) for name, intervals in marks.items()}


def _merge_readers(intervals: list[Interval]) -> list[Interval]:
    groups: list[list[Interval]] = []
    for mark in sorted(intervals):
        if groups and groups[-1][0][0] == mark[0] and mark[1] <= max(last for *_, last in groups[-1]):
            groups[-1].append(mark)
        else:
            groups.append([mark])
    return [(g[0][0], round(np.median([m[1] for m in g])), round(np.median([m[2] for m in g]))) for g in groups]


def scan_all(model: VideoModel, searches: Sequence[Search]) -> list[list[Window]]:
    return [list(model.scan(clip.data, clip.frame_time_ms)) for clip, _ in searches]


def score(names: Sequence[str], searches: Sequence[Search], scans: Sequence[Sequence[Window]]) -> dict[str, Any]:
    """AP and mAP in percent, as in the paper; the rest at the model's threshold."""
    truths = [truth for _, truth in searches]
    ap = {name: 100 * average_precision(w, t) for name, w, t in zip(names, scans, truths, strict=True) if t}
    tallies = list(map(tally, scans, truths))
    hits, alarms, inside, outside, false_events = np.sum([t["counts"] for t in tallies], 0).tolist()
    found, delays = (np.concatenate([t[key] for t in tallies]) for key in ("found", "delays"))
    timed = all(clip.frame_time_ms for clip, _ in searches)
    minutes = sum(clip.frames * (clip.frame_time_ms or 0) for clip, _ in searches) / 60_000
    return {
        "map": float(np.mean(list(ap.values()))) if ap else None,
        "ap": ap,
        "precision": hits / (hits + alarms) if hits + alarms else None,
        "recall": hits / inside if inside else None,
        "false_alarm_rate": alarms / outside if outside else None,
        "events_found": int(found.sum()),
        "events": len(found),
        "event_recall": float(found.mean()) if len(found) else None,
        "false_alarms_per_minute": false_events / minutes if timed else None,
        "delay_frames": float(np.median(delays)) if len(delays) else None,
    }


def baselines(model: VideoModel, names: Sequence[str], searches: Sequence[Search]) -> dict[str, float]:
    """The mAP of each other method, from the same template clips."""
    from planes.kdt.svm_baseline import svm_windows

    result = {}
    for method in track(["intdyn", "bowdyn", "flow", "mean-frame"], "Baselines"):
        other = with_settings(model, video_settings(method))
        if other.observer.count(model.canvases.shape[1]) < other.settings.states + 3:
            continue  # the templates are too short for it
        result[method] = score(names, searches, scan_all(other, searches))["map"]
        if method == "bowdyn" and all(clip.frames >= 2 * other.settings.window for clip, _ in searches):
            result["svm"] = score(names, searches, svm_windows(other, searches))["map"]
    return result


def evaluate_video(dataset: Path, model: VideoModel, out: Path | None, with_baselines: bool) -> dict[str, Any]:
    labelled = read_video_dataset(dataset, model.targets)
    names = list(labelled)
    searches: list[Search] = [
        (load_clip(resolve(dataset, name)), labelled[name]) for name in track(names, "Reading clips")
    ]
    for name, (clip, truth) in zip(names, searches, strict=True):
        if any(first >= clip.frames for _, first, _ in truth):
            raise InputError(f"{dataset}: an interval of {name} starts after its {clip.frames} frames. Correct it.")
    scans = scan_all(model, searches)
    result = score(names, searches, scans)
    if with_baselines:
        result["baselines"] = baselines(model, names, searches)
    if out:
        from stic.workflows import plots

        curves = {n: precision_recall(w, t) for n, w, (_, t) in zip(names, scans, searches, strict=True) if t}
        plots.precision_recall(out / "precision-recall.png", curves)
        files.write(out / "evaluation.json", json.dumps(result, indent=1))
    return result
