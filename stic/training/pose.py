"""Fine-tuning a pose model on labelled subjects."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from planes.anatomy import labels as anatomy_labels
from planes.anatomy.labels import Reading
from planes.anatomy.model import GRAPH, AnatomyModel, arrays_of
from planes.anatomy.survey import Survey
from planes.geometry import Plane
from planes.phantom.acquisition import Phantom
from planes.pose.labels import example_from, has_bright_blood, usual_planes, with_new_view
from planes.pose.model import PoseModel
from planes.pose.samples import Example
from planes.views import in_order
from stic.cores import allotted_cores
from stic.datasets.subjects import Subject
from stic.errors import InputError
from stic.io.identity import voxel_hash
from stic.models.container import Arrays, write_model
from stic.models.headers import PoseHeader, Training
from stic.models.registry import POSE
from stic.parallel import Workers
from stic.progress import track
from stic.training.options import Options
from stic.training.shipped import scans

if TYPE_CHECKING:
    from planes.learning.descent import Schedule

STEPS, _RATE, _SEED = 600, 3e-4, 0
_OWN_SHARE = {
    "pose": 0.67,
    "anatomy": 0.4,
}  # of the windows; the others rehearse phantoms, so that nothing is forgotten
_REHEARSED = 48  # phantoms


@dataclass(frozen=True)
class _Lessons:
    """The lab's volumes, and the phantoms rehearsed with them. The model's `views` come before the new ones."""

    examples: list[Example]
    phantoms: list[Phantom]
    views: list[str]
    schedule: Schedule


def _pose_stage(start: Path) -> PoseModel:
    model = POSE.shared(start).model
    return model.pose if isinstance(model, AnatomyModel) else model


def _example(start: Path, subject: Subject) -> tuple[Example | None, str]:
    volume, marks = subject.open()
    labels = {view: mark.finding for view, mark in marks.items() if isinstance(mark.finding, Plane)}
    return example_from(_pose_stage(start), volume, labels) if labels else None, voxel_hash(volume)


def _mixed[Sample](
    own: Sequence[Sample], rehearsed: Sequence[Sample], share: float
) -> Callable[[np.random.Generator], Sample]:
    def draw(rng: np.random.Generator) -> Sample:
        examples = own if rng.random() < share else rehearsed
        return examples[int(rng.integers(len(examples)))]

    return draw


def fine_tune(subjects: Sequence[Subject], out: Path, options: Options, workers: Workers) -> None:
    options.refuse(options.config)
    if not all(map(find_spec, ("torch", "onnx", "onnxscript"))):
        raise InputError('fine-tuning needs PyTorch. Install the extra: pip install ".[train]"')
    finder, steps = POSE.shared(options.start), options.steps or STEPS
    prepared = workers.map(partial(_example, finder.path), subjects, "Preparing volumes")
    examples = [example for example, _ in prepared if example]
    if not examples:
        raise InputError("every labelled view is marked absent. Label some planes.")
    model, named = finder.model, {view for example in examples for view in example.planes}
    views, usual = list(model.views), list(model.arrays["usual_planes"])
    for view in in_order(named - set(views)):
        examples = with_new_view(examples, view)
        views.append(view)
        usual.append(usual_planes(examples, view))

    # Threads that spin while they wait make training many times slower once anything else wants a core.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    import torch

    from planes.learning.descent import Schedule

    torch.set_num_threads(workers.jobs or allotted_cores())
    style = "bright-blood" if np.mean([has_bright_blood(example) for example in examples]) > 0.5 else None
    seeds = track(range(min(_REHEARSED, steps)), "Making phantoms")
    lessons = _Lessons(
        examples, [scans.scan_of(seed, style=style) for seed in seeds], views, Schedule(steps, _RATE, _SEED)
    )
    arrays = model.arrays | {"usual_planes": np.array(usual)}
    if isinstance(model, AnatomyModel):
        arrays |= _tuned_pose(arrays, lessons, 0, []) | _tuned_anatomy(model, lessons)
    else:
        arrays |= _tuned_pose(arrays, lessons, len(model.views), views)
    hashes = sorted({*finder.header.training.hashes, *(digest for _, digest in prepared)})
    credit = finder.header.training.credit
    learned_from = Training(volumes=len(subjects), hashes=hashes, start=finder.path.name, credit=credit)
    header = PoseHeader(views=views, seed=_SEED, settings={"steps": steps, "rate": _RATE}, training=learned_from)
    write_model(out, header, arrays)


def _tuned_pose(arrays: Arrays, lessons: _Lessons, known: int, views: list[str]) -> Arrays:
    """The network gets outputs for `views`, of which it has the first `known`."""
    from planes import networks
    from planes.pose import training
    from planes.pose.network import PoseNetwork

    network = PoseNetwork(len(views)).load(networks.parameters_of(arrays["graph"].tobytes()))
    for index in range(known, len(views)):
        network.start_view(index, arrays["usual_planes"][index, :3], arrays["usual_planes"][index, 3:6])
    learned = views[:known]
    rehearsed = [
        Example(one.volume, one.layout.heart_frame, {view: at for view, at in one.planes.items() if view in learned})
        for one in lessons.phantoms
    ]
    losses = training.train(network, _mixed(lessons.examples, rehearsed, _OWN_SHARE["pose"]), views, lessons.schedule)
    for _ in track(losses, "Fine-tuning the pose", lessons.schedule.steps):
        pass
    return {"graph": np.frombuffer(network.exported(), np.uint8)}


def _surveys(model: AnatomyModel, examples: Sequence[Example]) -> list[Survey]:
    surveys = []
    for example in track(examples, "Reading the anatomy"):
        with model.surveyor(example.volume) as surveyor:
            surveys.append(surveyor.survey(example.pose))
    return surveys


def _tuned_anatomy(model: AnatomyModel, lessons: _Lessons) -> Arrays:
    """A habit of the lab's goes into its rules first, so that the network is taught only what is left."""
    from planes import networks
    from planes.anatomy import training
    from planes.anatomy.network import AnatomyNetwork

    examples, surveys = lessons.examples, _surveys(model, lessons.examples)
    readings = [Reading.of(survey, example.planes) for survey, example in zip(surveys, examples, strict=True)]
    rules = {name: anatomy_labels.adapted(rule, readings) for name, rule in model.rules.items()}
    own = [
        anatomy_labels.example_from(
            example.volume, survey, example.planes, rules, model.arrays["anatomy/usual_landmarks"]
        )
        for example, survey in zip(examples, surveys, strict=True)
    ]
    network = AnatomyNetwork().load(networks.parameters_of(model.arrays[GRAPH].tobytes()))
    draw = _mixed(own, [scans.example_of(phantom) for phantom in lessons.phantoms], _OWN_SHARE["anatomy"])
    for _ in track(training.train(network, draw, lessons.schedule), "Fine-tuning the anatomy", lessons.schedule.steps):
        pass
    graph = {GRAPH: np.frombuffer(network.exported(), np.uint8)}

    tuned = AnatomyModel(model.views, model.arrays | graph)
    readings = [
        Reading.of(one, example.planes) for one, example in zip(_surveys(tuned, examples), examples, strict=True)
    ]
    rules = {name: anatomy_labels.adapted(rule, readings) for name, rule in rules.items()}
    for view in lessons.views[len(model.views) :]:
        if not (rule := anatomy_labels.own_rule(view, model, readings)):
            raise InputError(f"no heart was made out in the volumes labelled {view}. Label it in clearer ones.")
        rules[view] = rule
    return graph | arrays_of(list(rules.values()))
