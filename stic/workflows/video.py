"""`stic video scan`: watch a clip or a capture device for a model's targets."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from uuid import uuid4

from planes.kdt.events import Event, merge_events
from planes.kdt.localizer import Localizer, VideoModel, Window
from stic import files
from stic.errors import InputError
from stic.io import PathLike, recordings
from stic.io.outputs import ResultFolder
from stic.io.results import Stamped
from stic.models.registry import VIDEO

EVENTS, TIMELINE = "events.json", "timeline.png"
_TIMELINE_WINDOWS = 100_000


@dataclass(frozen=True)
class Sighting:
    target: str
    start_frame: int
    end_frame: int
    distance: float
    start_s: float | None
    end_s: float | None


@dataclass(frozen=True, kw_only=True)
class ScanResult(Stamped):
    events: list[Sighting]
    status: str
    windows: int
    no_signal_windows: int
    threshold: float
    settings: Mapping[str, object]


def load_model(path: PathLike) -> VideoModel:
    """A model that `stic video enroll` wrote."""
    return VIDEO.open(Path(path)).model


def scan_clip(clip: Path, model: Path, target: str | None, out: Path | None) -> ScanResult:
    folder = out and claimed_folder(out, clip, [clip, model])
    watch = _Watch(load_model(model), target, keep=folder is not None)
    for recording in recordings([clip]):
        watch.frame_time_ms = recording.frame_time_ms
        watch.follow(watch.model.scan(recording.data, recording.frame_time_ms))
    if folder:
        _write(folder, watch, clip)
    return watch.result()


def scan_device(
    device: int, model: Path, target: str | None, out: Path | None, announce: Callable[[str], None]
) -> ScanResult:
    """Until the device stops or the user presses Ctrl+C."""
    folder = out and claimed_folder(out, str(uuid4()), [model])  # no live recording is the same input as an earlier one
    watch = _Watch(load_model(model), target, keep=folder is not None)
    watch.follow(_live_windows(watch.model, device), announce)
    if folder:
        _write(folder, watch, None)
    return watch.result()


def claimed_folder(out: Path, source: Path | str, inputs: Sequence[Path] = ()) -> ResultFolder:
    folder = ResultFolder(out, "video scan", source, inputs)
    folder.claim([EVENTS, TIMELINE])
    return folder


def _live_windows(model: VideoModel, device: int) -> Iterator[Window]:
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


class _Watch:
    """Follows a scan's windows. With `keep`, it holds the latest of them for a timeline."""

    def __init__(self, model: VideoModel, target: str | None, keep: bool) -> None:
        self.model = model
        self._targets = [name for name in model.targets if target is None or name.casefold() == target.casefold()]
        if not self._targets:
            raise InputError(f"unknown target {target!r}. The model has {', '.join(model.targets)}.")
        self.events: list[Event] = []
        self.windows: deque[Window] = deque(maxlen=_TIMELINE_WINDOWS * keep)
        self.frame_time_ms: float | None = None  # a live device's is not known well enough
        self._seen = self._silent = 0

    def follow(self, windows: Iterable[Window], announce: Callable[[str], None] | None = None) -> None:
        """`announce` hears of each change of state as it happens."""

        def noted() -> Iterator[Window]:
            state = ""
            for window in windows:
                self._seen, self._silent = self._seen + 1, self._silent + (not window.signal)
                self.windows.append(window)
                now = f"over {window.target}" if window.target in self._targets else "searching"
                now = now if window.signal else "no signal"
                if announce and now != state:
                    announce(f"frame {window.last_frame}: {now}")
                state = now
                yield window

        self.events += [event for event in merge_events(noted()) if event.target in self._targets]

    def _sighting(self, event: Event) -> Sighting:
        frames = event.start_frame, event.end_frame
        start_s, end_s = (self.frame_time_ms and round(frame * self.frame_time_ms / 1000, 3) for frame in frames)
        return Sighting(event.target, *frames, event.distance, start_s, end_s)

    def result(self) -> ScanResult:
        return ScanResult(
            events=[self._sighting(event) for event in self.events],
            status="ok" if self._seen > self._silent else "no signal",
            windows=self._seen,
            no_signal_windows=self._silent,
            threshold=self.model.threshold,
            settings=self.model.settings.model_dump(),
        )


def _write(folder: ResultFolder, watch: _Watch, clip: Path | None) -> None:
    """The events, the timeline, and for a file, a thumbnail of each event."""
    from stic.render import pictures, plots, thumbnails

    events = enumerate(watch.events if clip else (), 1)
    names = {event.best_frame: f"event-{number:03}-{files.safe_name(event.target)}.png" for number, event in events}
    folder.start([EVENTS, TIMELINE, *names.values()])
    if clip and names:
        for recording in recordings([clip]):
            for number, image in thumbnails.of_sector(recording.data, names.keys()):
                image.thumbnail(thumbnails.SMALL)
                folder.write(names[number], pictures.png(image))
    with folder.file(TIMELINE) as draft:
        plots.timeline(draft, watch.windows, watch.events, watch.model.threshold)
    folder.write(EVENTS, json.dumps(asdict(watch.result()), indent=1))
