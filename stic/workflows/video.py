"""Enrolling, storing and scanning with the video localiser."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from planes.geometry import Array
from planes.kdt import NoSignal
from planes.kdt.enrolment import calibrate, enroll
from planes.kdt.events import Event, merge_events
from planes.kdt.localizer import Localizer, VideoModel, Window
from planes.kdt.settings import VideoSettings
from stic import __version__, files
from stic.errors import InputError
from stic.io import PathLike, load_clip, open_scan
from stic.io.scan import NotAScan
from stic.modelfile import damage_explained, read_model, write_model
from stic.progress import track
from stic.workflows.find import RESULT_FORMAT_VERSION

_TIMELINE_WINDOWS = 100_000


def save_model(path: Path, model: VideoModel, false_alarm: float) -> None:
    arrays = {
        "canvases": model.canvases,
        "owners": model.owners,
        "words": model.words,
        "scales": np.ones(len(model.targets)) * model.scales,
    }
    header = {"targets": model.targets, "frame_time_ms": model.frame_time_ms, "threshold": model.threshold}
    about = {"settings": model.settings.model_dump(), "seed": model.settings.seed, "false_alarm": false_alarm}
    write_model(path, "video", arrays, header | about)


def load_model(path: PathLike) -> VideoModel:
    arrays, header = read_model(Path(path), "video")
    with damage_explained(Path(path)):
        stored = (arrays["canvases"], arrays["owners"], arrays["words"], header["frame_time_ms"], header["threshold"])
        model = VideoModel(VideoSettings(**header["settings"]), header["targets"], *stored, arrays["scales"])
        model.targets[model.owners[model.templates.clips].max()]
    return model


def _clips_in(folder: Path) -> list[Path]:
    """Videos, and sub-folders of frames; a folder that holds only stills is itself one clip."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. Give a folder of clips.")
    clips, stills = [], 0
    for path in sorted(folder.glob("[!.]*"), key=files.natural_order):
        try:
            with open_scan(path) as scan:
                stills += scan.frames == 1
                clips += [path] * (scan.frames > 1)
        except NotAScan:
            continue
    if not clips and stills < 2:
        raise InputError(f"{folder}: it holds no clips. Put at least one video in it.")
    return clips or [folder]


def enroll_folders(templates: Path, background: Path, settings: VideoSettings, false_alarm: float) -> VideoModel:
    if not 0 < false_alarm < 1:
        raise InputError(f"a false-alarm rate of {false_alarm} is impossible. Give one between 0 and 1, such as 0.05.")
    targets = [
        path for path in sorted(templates.glob("[!.]*")) if path.is_dir() and path.resolve() != background.resolve()
    ]
    if not targets:
        raise InputError(f"{templates}: no targets here. Make a sub-folder of clips for each target.")
    try:
        model = enroll([(t.name, str(clip), load_clip(clip)) for t in targets for clip in _clips_in(t)], settings)
    except NoSignal as error:
        raise InputError(str(error)) from None
    try:
        clips = map(load_clip, track(_clips_in(background), "Setting the threshold"))
        calibrate(model, clips, false_alarm)
    except NoSignal as error:
        raise InputError(f"{background}: {error}") from None
    return model


@contextmanager
def frames_of(path: Path) -> Iterator[tuple[Iterable[Array], float | None]]:
    """A clip's frames and frame time. A video is streamed, so its length costs no memory."""
    with open_scan(path) as scan:
        yield scan.stream() if scan.stream else scan.clip().data, scan.frame_time_ms


def watch_device(model: VideoModel, device: int) -> Iterator[Window]:
    """Windows from a capture device, until it stops or the user presses Ctrl+C."""
    import cv2

    from stic.io.video import grey_frames

    capture = cv2.VideoCapture(device)
    try:
        if not capture.isOpened():
            raise InputError(
                f"capture device {device} cannot be opened. Check the frame grabber, or try another number."
            )
        rate = capture.get(cv2.CAP_PROP_FPS)
        localizer = Localizer(model, 1000 / rate if rate > 0 else None)
        for frame in grey_frames(capture):
            yield from localizer.push(frame)
    except KeyboardInterrupt:
        return
    finally:
        capture.release()


class Watch:
    """Follows a scan's windows. With `keep`, it holds the latest of them for a timeline."""

    def __init__(self, model: VideoModel, target: str | None = None, keep: bool = False) -> None:
        self.model = model
        self._targets = [name for name in model.targets if target is None or name.casefold() == target.casefold()]
        if not self._targets:
            raise InputError(f"unknown target {target!r}. The model has {', '.join(model.targets)}.")
        self.events: list[Event] = []
        self._windows: deque[Window] = deque(maxlen=_TIMELINE_WINDOWS * keep)
        self._seen = self._silent = 0

    def follow(self, windows: Iterable[Window], announce: Callable[[str], None] | None = None) -> None:
        """`announce` hears of each change of state as it happens."""

        def noted() -> Iterator[Window]:
            state = ""
            for window in windows:
                self._seen, self._silent = self._seen + 1, self._silent + (not window.signal)
                self._windows.append(window)
                now = f"over {window.target}" if window.target in self._targets else "searching"
                now = now if window.signal else "no signal"
                if announce and now != state:
                    announce(f"frame {window.last_frame}: {now}")
                state = now
                yield window

        self.events += [event for event in merge_events(noted()) if event.target in self._targets]

    def result(self) -> dict[str, Any]:
        fields = ("target", "start_frame", "end_frame", "distance")
        return {
            "events": [{name: getattr(event, name) for name in fields} for event in self.events],
            "status": "ok" if self._seen > self._silent else "no signal",
            "windows": self._seen,
            "no_signal_windows": self._silent,
            "threshold": self.model.threshold,
            "format_version": RESULT_FORMAT_VERSION,
            "package_version": __version__,
            "settings": self.model.settings.model_dump(),
        }

    def write(self, out: Path, clip: Path | None) -> None:
        """events.json, timeline.png, and for a file, a thumbnail of each event."""
        from PIL import Image

        from stic.workflows import pictures, plots

        for stale in out.glob("event-[0-9][0-9][0-9]-*.png"):
            stale.unlink()
        wanted = {e.best_frame: f"event-{n + 1:03}-{files.safe_name(e.target)}.png" for n, e in enumerate(self.events)}
        if clip and wanted:
            with frames_of(clip) as (frames, _):
                for number, frame in zip(range(max(wanted) + 1), frames, strict=False):
                    if number in wanted:
                        image = Image.fromarray(frame)
                        image.thumbnail((320, 320))
                        files.write(out / wanted[number], pictures.png(image))
        plots.timeline(out / "timeline.png", self._windows, self.events, self.model.threshold)
        files.write(out / "events.json", json.dumps(self.result(), indent=1))
