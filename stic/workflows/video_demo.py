"""`stic video demo`: the video localiser from end to end, on simulated clips."""

from pathlib import Path

import numpy as np
from PIL import Image

from planes.kdt import KernelDynamicTexture
from planes.phantom.freehand import fetal_experiment, noodle_experiment
from planes.volume import Clip, PixelHistory
from stic.config import video_settings
from stic.datasets.passes import COLUMNS
from stic.evaluation.video import VideoReport
from stic.io.dicom_writer import write_cine
from stic.io.outputs import ResultFolder
from stic.io.table import write_table
from stic.render import pictures
from stic.workflows import video, video_enroll, video_evaluate

_FALSE_ALARM = 0.05
_DATASET, _MODEL, _SYNTHESIS = "dataset.csv", "model.safetensors", "synthesis.png"


def run_video_demo(out: Path, seed: int, fetal: bool) -> VideoReport:
    """Write the clips as a user would hold them, then enrol, scan the first search, and score them all."""
    made = fetal_experiment(seed) if fetal else noodle_experiment(seed)
    searches = {f"searches/demo-{number}.dcm": search for number, search in enumerate(made.searches, 1)}
    clips = {f"templates/{target}/demo-1.dcm": clip for target, clip in made.templates.items()}
    clips |= {f"background/demo-{number}.dcm": clip for number, clip in enumerate(made.background, 1)}
    clips |= {name: clip for name, (clip, _) in searches.items()}
    first_search = out / next(iter(searches))

    folder = ResultFolder(out, "video demo", "video demo")
    video_evaluate.result_folder(out, out / _DATASET).claim(video_evaluate.OUTPUTS)
    video.claimed_folder(out / "scan", first_search)
    folder.start([*clips, _DATASET, _MODEL, _SYNTHESIS])
    for name, clip in clips.items():
        assert clip.spacing_mm
        with folder.file(name) as draft:
            write_cine(
                draft, clip.data, clip.spacing_mm[0], clip.frame_time_ms, "phantom", PixelHistory(burned_in=False)
            )
    rows = [dict(zip(COLUMNS, (name, *one), strict=True)) for name, (_, passes) in searches.items() for one in passes]
    with folder.file(_DATASET) as draft:
        write_table(draft, COLUMNS, rows)
    with folder.file(_MODEL) as draft:
        video_enroll.run_enroll(
            out / "templates", out / "background", draft, video_settings(), _FALSE_ALARM, force=True
        )
    folder.write(_SYNTHESIS, pictures.png(_synthesis(next(iter(made.templates.values())))))
    video.scan_clip(first_search, out / _MODEL, None, out / "scan")
    return video_evaluate.run_video_evaluate(out / _DATASET, out / _MODEL, out, baselines=False)


def _synthesis(clip: Clip) -> Image.Image:
    """Every sixth frame of a clip, over the same of what its dynamic texture makes up."""
    made_up = KernelDynamicTexture(states=10).fit(clip.data).synthesize(clip.frames, noise=0.3)
    strips = [np.hstack(list(frames[::6])) for frames in (clip.data, made_up)]
    return Image.fromarray(np.vstack(strips).clip(0, 255).astype(np.uint8))
