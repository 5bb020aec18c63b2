"""The video localiser from end to end, on simulated clips."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from planes.kdt import KernelDynamicTexture
from planes.volume import Clip
from stic import files
from stic.config import video_settings
from stic.errors import InputError
from stic.io.dicom_writer import write_cine
from stic.io.table import write_table
from stic.phantom.freehand import fetal_experiment, noodle_experiment
from stic.workflows import pictures, video
from stic.workflows.video_evaluation import COLUMNS, evaluate_video

_FALSE_ALARM = 0.05


def _save(path: Path, clip: Clip) -> None:
    assert clip.spacing_mm
    write_cine(path, clip.data, clip.spacing_mm[0], clip.frame_time_ms, "phantom")


def run_demo(out: Path, seed: int, fetal: bool) -> dict[str, Any]:
    """Write the clips as a user would hold them, then enrol, scan the first search, and score them all."""
    if (out / "dataset.csv").exists() and not (out / "synthesis.png").exists():
        raise InputError(f"{out}: it holds a dataset.csv that the demo would overwrite. Choose another --out.")
    for folder in ("templates", "background", "searches"):
        for earlier in list((out / folder).rglob("demo-*.dcm")):
            earlier.unlink()
            if folder == "templates" and not any(earlier.parent.iterdir()):
                earlier.parent.rmdir()
    made = fetal_experiment(seed) if fetal else noodle_experiment(seed)
    for target, clip in made.templates.items():
        _save(out / "templates" / target / "demo-1.dcm", clip)
    for number, clip in enumerate(made.background):
        _save(out / "background" / f"demo-{number + 1}.dcm", clip)
    rows = []
    for number, (clip, truth) in enumerate(made.searches):
        _save(out / (name := f"searches/demo-{number + 1}.dcm"), clip)
        rows += [dict(zip(COLUMNS, (name, *interval), strict=True)) for interval in truth]
    write_table(out / "dataset.csv", COLUMNS, rows)

    model = video.enroll_folders(out / "templates", out / "background", video_settings(), _FALSE_ALARM)
    video.save_model(out / "model.safetensors", model, _FALSE_ALARM)
    first = made.searches[0][0]
    watch = video.Watch(model, keep=True)
    watch.follow(model.scan(first.data, first.frame_time_ms))
    watch.write(out / "scan", out / "searches/demo-1.dcm")

    frames = next(iter(made.templates.values())).data
    texture = KernelDynamicTexture(states=10).fit(frames)
    strips = [np.hstack(list(clip[::6])) for clip in (frames, texture.synthesize(len(frames), noise=0.3))]
    files.write(out / "synthesis.png", pictures.png(Image.fromarray(np.vstack(strips).clip(0, 255).astype(np.uint8))))
    return evaluate_video(out / "dataset.csv", model, out, with_baselines=False)
