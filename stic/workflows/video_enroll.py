"""`stic video enroll`: a model from folders of template and background clips."""

from pathlib import Path

import numpy as np

from planes.kdt import NoSignal
from planes.kdt.enrolment import calibrate, enroll
from planes.kdt.localizer import VideoModel
from planes.kdt.settings import VideoSettings
from stic import files
from stic.errors import InputError
from stic.io import load_clip, open_scan, recordings
from stic.io.outputs import claim_file
from stic.io.scan import NotAScan
from stic.models.container import write_model
from stic.models.headers import VideoHeader
from stic.progress import track


def run_enroll(
    templates: Path, background: Path, out: Path, settings: VideoSettings, false_alarm: float, force: bool
) -> VideoModel:
    if not 0 < false_alarm < 1:
        raise InputError(f"a false-alarm rate of {false_alarm} is impossible. Give one between 0 and 1, such as 0.05.")
    folders = [
        path for path in sorted(templates.glob("[!.]*")) if path.is_dir() and path.resolve() != background.resolve()
    ]
    if not folders:
        raise InputError(f"{templates}: no targets here. Make a sub-folder of clips for each target.")
    shown = [(folder.name, clip) for folder in folders for clip in _clips_in(folder)]
    without_target = _clips_in(background)
    claim_file(out, [*(clip for _, clip in shown), *without_target], force)
    try:
        model = enroll([(target, str(clip), load_clip(clip)) for target, clip in shown], settings)
    except NoSignal as error:
        raise InputError(str(error)) from None
    try:
        calibrate(model, recordings(track(without_target, "Setting the threshold")), false_alarm)
    except NoSignal as error:
        raise InputError(f"{background}: {error}") from None
    _save(out, model, false_alarm)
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


def _save(path: Path, model: VideoModel, false_alarm: float) -> None:
    header = VideoHeader(
        targets=model.targets,
        frame_time_ms=model.frame_time_ms,
        threshold=model.threshold,
        false_alarm=false_alarm,
        settings=model.settings.model_dump(),
        seed=model.settings.seed,
    )
    scales = np.ones(len(model.targets)) * model.scales
    write_model(
        path, header, {"canvases": model.canvases, "owners": model.owners, "words": model.words, "scales": scales}
    )
