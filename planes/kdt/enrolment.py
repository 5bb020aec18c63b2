"""From template clips and background video to a model."""

from collections.abc import Iterable, Sequence

import numpy as np

from planes.features.codebook import learn_words
from planes.features.hog3d import hog3d
from planes.geometry import Array
from planes.kdt.framer import canvases_of, moves
from planes.kdt.localizer import VideoModel
from planes.kdt.observations import Observer, crop
from planes.kdt.settings import VideoSettings
from planes.kdt.systems import NoSignal
from planes.volume import Clip, Recording

_PIECES = 4  # templates taken from one long clip
_BANDWIDTH = 1.2  # over the usual 1.06, since unseen video strays further than a few clips show


def enroll(templates: Sequence[tuple[str, str, Clip]], settings: VideoSettings) -> VideoModel:
    """A model, still without its threshold, from (target, clip's name, clip) triples."""
    rates = [clip.frame_time_ms for *_, clip in templates if clip.frame_time_ms]
    rate = float(np.median(rates)) if rates else None
    targets = list(dict.fromkeys(target for target, *_ in templates))
    clips = [canvases_of(clip, rate, settings.window) for *_, clip in templates]
    length, pieces, owners = min(settings.template_frames, *map(len, clips)), [], []
    observer = Observer(settings)
    for (target, name, _), clip in zip(templates, clips, strict=True):
        if len(clip) < 12 or observer.count(len(clip)) < settings.states + 3:
            raise NoSignal(f"{name}: no signal, the clip is too short. Record about {settings.template_frames} frames.")
        count = min(_PIECES, round(len(clip) / length))
        starts = np.linspace(0, len(clip) - length, count).astype(int) if count > 1 else [(len(clip) - length) // 2]
        moving = [piece for start in starts if moves(piece := clip[start : start + length])]
        if not moving:
            raise NoSignal(f"{name}: no signal, the clip is frozen or black. Record it again.")
        pieces += moving
        owners += [targets.index(target)] * len(moving)
    return with_settings(VideoModel(settings, targets, np.array(pieces), np.array(owners), np.zeros(0), rate), settings)


def with_settings(model: VideoModel, settings: VideoSettings) -> VideoModel:
    """The same template clips under other settings, and so without a threshold."""
    words = np.zeros((0, 0), np.float32)
    if settings.observation == "words":
        descriptors = np.concatenate([hog3d(crop(clip)) for clip in model.canvases])
        words = learn_words(descriptors.reshape(-1, descriptors.shape[2]), settings.words, settings.seed)
    return VideoModel(settings, model.targets, model.canvases, model.owners, words, model.frame_time_ms)


def calibrate(model: VideoModel, background: Iterable[Clip | Recording], false_alarm: float) -> None:
    """Set the threshold that a window of background falls below with probability `false_alarm`.

    First, a target that much of the background resembles has its distances scaled up.
    """
    model.scales = 1.0
    scans = ([w.by_target for w in model.scan(clip.data, clip.frame_time_ms) if w.signal] for clip in background)
    clips = [np.log(scan).clip(max=50) for scan in scans if scan]
    if sum(map(len, clips)) < 5:
        raise NoSignal("no signal in the background video: it is too short, frozen or black. Record more of it.")
    log_scales = model.settings.balance * np.quantile(np.vstack(clips), 0.1, axis=0)
    logs, model.scales = (np.vstack(clips) - log_scales).min(1), np.exp(log_scales)
    # Windows of one clip are far from independent: count the clips, and one more for each 1,000 frames.
    model.threshold = parzen_threshold(logs, len(clips) + len(logs) * model.settings.shift / 1000, false_alarm)


def parzen_threshold(logs: Array, independent: float, false_alarm: float) -> float:
    """The `false_alarm` quantile of a Gaussian Parzen density. Fitted to log distances, it is always positive."""
    from scipy.optimize import brentq
    from scipy.special import ndtr

    width = max(_BANDWIDTH * logs.std() * independent**-0.2, 1e-3)
    ends = logs.min() - 40 * width, logs.max() + 40 * width
    return float(np.exp(brentq(lambda level: ndtr((level - logs) / width).mean() - false_alarm, *ends)))
