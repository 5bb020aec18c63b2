from dataclasses import asdict, astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from stic.cli import options as o
from stic.errors import InputError

if TYPE_CHECKING:
    from stic.evaluation.video import VideoReport

video = Typer(no_args_is_help=True, help="Localise targets in 2D ultrasound video.")
VideoModel = Annotated[Path, Option(metavar="FILE", help="From `stic video enroll`.")]


@video.command()
def demo(
    out: o.Out = None,
    seed: Annotated[int, Option(min=0)] = 100,
    fetal: Annotated[bool, Option("--fetal", help="Sweep a fetal phantom for its transverse views.")] = False,
) -> None:
    """Simulate noodle phantoms, enrol their targets, scan and score."""
    from stic.cli.output import note
    from stic.workflows.video_demo import run_video_demo

    out = out or Path("stic-demo/video")
    note("Filming simulated phantoms...")
    _print_scores(run_video_demo(out, seed, fetal))
    note(f"Clips, model and pictures are in {out}; open {out / 'scan' / 'timeline.png'}")


@video.command()
def enroll(
    templates: Annotated[Path, Argument(help="A folder with a sub-folder of short clips for each target.")],
    background: Annotated[Path, Option(metavar="FOLDER", help="Clips that show no target.")],
    out: Annotated[Path, Option(metavar="FILE", help="The model file to write.")],
    false_alarm: Annotated[float, Option(help="The share of background windows that may be claimed.")] = 0.05,
    method: Annotated[str, Option(help="default, intdyn, bowdyn, bowdyn-regions, flow or mean-frame.")] = "default",
    force: o.Force = False,
) -> None:
    """Learn targets from template clips, and a threshold from background video."""
    from stic.config import video_settings
    from stic.workflows.video_enroll import run_enroll

    model = run_enroll(templates, background, out, video_settings(method.lower()), false_alarm, force)
    print(
        f"Wrote {out}: {len(model.targets)} targets, {len(model.templates.clips)} templates, "
        f"threshold {model.threshold:.4g}"
    )


@video.command()
def scan(
    model: VideoModel,
    clip: Annotated[Path | None, Argument(help="A video, a DICOM clip, or a folder of frames.")] = None,
    device: Annotated[int | None, Option(min=0, metavar="N", help="Watch a capture device until Ctrl+C.")] = None,
    target: Annotated[str | None, Option(metavar="NAME", help="Report only this target.")] = None,
    json: o.Json = False,
    out: o.Out = None,
) -> None:
    """Say when the probe is over a target."""
    from stic.cli.output import note, print_json, print_table
    from stic.workflows.video import scan_clip, scan_device

    if (clip is None) == (device is None):
        raise InputError("there is not exactly one source of video. Give a clip, or --device N.")
    result = scan_clip(clip, model, target, out) if clip else scan_device(device or 0, model, target, out, note)
    if result.status != "ok":
        note("No signal: the video is frozen, black or too short.")
    if json:
        print_json(asdict(result))
    else:
        print_table(["Target", "Start", "End", "Distance", "From (s)", "To (s)"], map(astuple, result.events))


@video.command()
def evaluate(
    dataset: Annotated[Path, Argument(help="A CSV of clip, target, start_frame, end_frame.")],
    model: VideoModel,
    json: o.Json = False,
    out: o.Out = None,
    baselines: Annotated[bool, Option(help="Also score the other methods on the same templates.")] = True,
) -> None:
    """Score a model on labelled search paths."""
    from stic.cli.output import print_json
    from stic.workflows.video_evaluate import run_video_evaluate

    report = run_video_evaluate(dataset, model, out, baselines)
    if json:
        print_json(report.to_json())
    else:
        _print_scores(report)


def _print_scores(report: VideoReport) -> None:
    from stic.cli.output import print_table

    rows = [
        *((f"AP, {name}", value) for name, value in report.ap.items()),
        ("mAP", report.map),
        ("Targets found", f"{report.events_found} of {report.events}"),
        ("False alarms a minute", report.false_alarms_per_minute),
        ("Delay (frames)", report.delay_frames),
        *((f"mAP of {name}", value) for name, value in (report.baselines or {}).items()),
    ]
    print_table(["Measure", "Value"], rows)
