"""Fine-tuning a pose model on labelled subjects."""

import os
from collections.abc import Sequence
from functools import partial
from importlib.util import find_spec
from math import ceil
from pathlib import Path

import numpy as np

from planes.geometry import Plane
from planes.pose.labels import example_from, usual_planes, with_new_view
from planes.pose.samples import Example
from planes.views import in_order
from stic.cores import allotted_cores
from stic.datasets.subjects import Subject
from stic.errors import InputError
from stic.io.identity import voxel_hash
from stic.models.container import write_model
from stic.models.headers import PoseHeader, Training
from stic.models.registry import POSE
from stic.parallel import Workers
from stic.progress import track
from stic.training.options import Options
from stic.training.shipped.pose import examples_of

STEPS, _RATE, _SEED = 600, 3e-4, 0
_OWN_TO_REHEARSED = 2  # how much oftener the lab's volumes are drawn
_REHEARSED = 24  # phantom fetuses, mixed in so that a few volumes do not erase what the model knows


def _example(start: Path, subject: Subject) -> tuple[Example | None, str]:
    model = POSE.shared(start).model
    volume, marks = subject.open()
    labels = {view: mark.finding for view, mark in marks.items() if isinstance(mark.finding, Plane)}
    return example_from(model, volume, labels) if labels else None, voxel_hash(volume)


def fine_tune(subjects: Sequence[Subject], out: Path, options: Options, workers: Workers) -> None:
    options.refuse(options.config)
    if not all(map(find_spec, ("torch", "onnx", "onnxscript"))):
        raise InputError('fine-tuning needs PyTorch. Install the extra: pip install ".[train]"')
    finder, steps = POSE.shared(options.start), options.steps or STEPS
    prepared = workers.map(partial(_example, finder.path), subjects, "Preparing volumes")
    examples = [example for example, _ in prepared if example]
    if not examples:
        raise InputError("every labelled view is marked absent. Label some planes.")
    named = {view for example in examples for view in example.planes}
    views, usual = list(finder.model.views), list(finder.model.arrays["usual_planes"])
    for view in in_order(named - set(views)):
        examples = with_new_view(examples, view)
        views.append(view)
        usual.append(usual_planes(examples, view))

    # Threads that spin while they wait make training many times slower once anything else wants a core.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    import torch

    from planes import networks
    from planes.pose import training
    from planes.pose.network import PoseNetwork

    torch.set_num_threads(workers.jobs or allotted_cores())
    rehearsed = [e for seed in track(range(min(_REHEARSED, steps)), "Making phantoms") for e in examples_of(seed)]
    mixture = examples * ceil(_OWN_TO_REHEARSED * len(rehearsed) / len(examples)) + rehearsed
    network = PoseNetwork(len(views)).load(networks.parameters_of(finder.model.arrays["graph"].tobytes()))
    for index in range(len(finder.model.views), len(views)):
        network.start_view(index, usual[index][:3], usual[index][3:6])
    for _ in track(training.train(network, mixture, views, steps, _RATE, _SEED), "Fine-tuning", steps):
        pass
    arrays = finder.model.arrays | {
        "graph": np.frombuffer(training.export(network), np.uint8),
        "usual_planes": np.array(usual),
    }
    hashes = sorted({*finder.header.training.hashes, *(digest for _, digest in prepared)})
    learned_from = Training(volumes=len(subjects), hashes=hashes, start=finder.path.name)
    write_model(
        out,
        PoseHeader(views=views, seed=_SEED, settings={"steps": steps, "rate": _RATE}, training=learned_from),
        arrays,
    )
