from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from stic.cli import options as o
from stic.errors import InputError

video = Typer(no_args_is_help=True, help="Localise targets in 2D ultrasound video.")
VideoModel = Annotated[Path, Option(metavar="FILE", help="From `stic video enroll`.")]


@video.command()
def demo(
    out: o.Out = None,
    seed: Annotated[int, Option(min=0)] = 100,
    fetal: Annotated[bool, Option("--fetal", help="Sweep a fetal phantom for A4C, TVV and TAS.")] = False,
) -> None:
    """Simulate noodle phantoms, enrol their targets, scan and score."""
    from stic.cli.output import note
    from stic.workflows.video_demo import run_demo

    out = out or Path("stic-demo/video")
    note("Filming simulated phantoms...")
    _print_scores(run_demo(out, seed, fetal))
    note(f"Clips, model and pictures are in {out}; open {out / 'scan' / 'timeline.png'}")


@video.command()
def enroll(
    templates: Annotated[Path, Argument(help="A folder with a sub-folder of short clips for each target.")],
    background: Annotated[Path, Option(metavar="FOLDER", help="Clips that show no target.")],
    out: Annotated[Path, Option(metavar="FILE", help="The model file to write.")],
    false_alarm: Annotated[float, Option(help="The share of background windows that may be claimed.")] = 0.05,
    method: Annotated[str, Option(help="default, intdyn, bowdyn, flow or mean-frame.")] = "default",
    force: o.Force = False,
) -> None:
    """Learn targets from template clips, and a threshold from background video."""
    from stic.config import video_settings
    from stic.files import refuse_existing
    from stic.workflows.video import enroll_folders, save_model

    refuse_existing(out, force)
    model = enroll_folders(templates, background, video_settings(method.lower()), false_alarm)
    save_model(out, model, false_alarm)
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
    from stic.workflows.video import Watch, frames_of, load_model, watch_device

    if (clip is None) == (device is None):
        raise InputError("there is not exactly one source of video. Give a clip, or --device N.")
    watch = Watch(load_model(model), target, keep=out is not None)
    if clip:
        with frames_of(clip) as (frames, frame_time):
            watch.follow(watch.model.scan(frames, frame_time))
    else:
        watch.follow(watch_device(watch.model, device or 0), announce=note)
    result = watch.result()
    if out:
        watch.write(out, clip)
    if result["status"] != "ok":
        note("No signal: the video is frozen, black or too short.")
    if json:
        print_json(result)
    else:
        print_table(["Target", "Start", "End", "Distance"], (list(event.values()) for event in result["events"]))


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
    from stic.workflows.video import load_model
    from stic.workflows.video_evaluation import evaluate_video

    result = evaluate_video(dataset, load_model(model), out, baselines)
    (print_json if json else _print_scores)(result)


def _print_scores(result: dict[str, Any]) -> None:
    from stic.cli.output import print_table

    rows = [[f"AP, {name}", value] for name, value in result["ap"].items()]
    rows += [["mAP", result["map"]], ["Targets found", f"{result['events_found']} of {result['events']}"]]
    rows += [["False alarms a minute", result["false_alarms_per_minute"]], ["Delay (frames)", result["delay_frames"]]]
    print_table(["Measure", "Value"], rows + [[f"mAP of {name}", v] for name, v in result.get("baselines", {}).items()])
