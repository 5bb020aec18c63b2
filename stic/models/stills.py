"""The recipe of the shipped 2D classifier: clinical stills, and phantom slices on and off the planes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from planes.geometry import Array, Plane, random_rotation, rotation
from planes.metrics import angle_deg, distance_mm
from planes.stills.classifier import CLASSES, framed
from planes.support import Support
from planes.volume import Volume
from stic.io import load_clip
from stic.io.table import read_table
from stic.modelfile import write_model
from stic.models.pose import examples_of
from stic.progress import track

STEPS, FETUSES, SEED = 1600, 220, 0
_STORED = 160  # pixels across a training picture, before it is augmented


def real_stills(folder: Path, split: str) -> Iterator[tuple[Array, int]]:
    """Frames and class numbers, from the folder's labels.csv (file, view, split)."""
    for row in read_table(folder / "labels.csv", ["file", "view", "split"]).rows:
        if row["split"] == split:
            yield load_clip(folder / row["file"]).data, CLASSES.index(row["view"])


def off_plane(rng: np.random.Generator, volume: Volume, planes: dict[str, Plane]) -> Iterator[Plane]:
    """Endless slices through the scanned chest that are clearly none of `planes`."""
    four, support = planes["A4C"], Support(volume)
    span = four.size_mm or 55.0
    for _ in range(200):
        turn = random_rotation(rng) if rng.random() < 0.5 else rotation(rng.normal(0, 0.4, 3))
        center = four.center_mm + rng.normal(0, 0.06 * span, 3) + rng.normal(0, 0.2 * span) * (turn @ four.normal)
        plane = Plane(center, turn @ four.normal, turn @ four.x_axis, size_mm=span)
        far = all(angle_deg(p, plane) > 30 or distance_mm(p, plane) > 0.11 * span for p in planes.values())
        if far and support.coverage(plane) > 0.8:
            yield plane


def picture(rng: np.random.Generator, volume: Volume, plane: Plane) -> Array:
    width = (plane.size_mm or 55.0) * rng.uniform(0.9, 1.5)
    return volume.reslice(plane, _STORED, width / _STORED)[:1].astype(np.uint8)


def phantom_slices(seed: int) -> Iterator[tuple[Array, int]]:
    rng = np.random.default_rng(seed)
    for example in examples_of(seed):
        support = Support(example.volume)
        for view, plane in [*example.planes.items(), ("TVV", example.planes["TVV"])]:
            turn = rotation(rng.normal(0, 0.06, 3))
            near = Plane(
                plane.center_mm + rng.normal(0, 0.4, 3), turn @ plane.normal, plane.x_axis, size_mm=plane.size_mm
            )
            if support.coverage(near) > 0.8:
                yield picture(rng, example.volume, near), CLASSES.index(view)
        for _, plane in zip(range(4), off_plane(rng, example.volume, example.planes), strict=False):
            yield picture(rng, example.volume, plane), CLASSES.index("other")


def build(out: Path, stills: Path) -> None:
    import torch
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    from planes.stills import training

    torch.manual_seed(SEED)
    network = training.StillNetwork(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
    slices = (pair for seed in track(range(FETUSES), "Slicing phantoms") for pair in phantom_slices(seed))
    groups = []
    for source in (real_stills(stills, "train"), slices):
        squares, classes = zip(*((framed(frames, _STORED)[0], number) for frames, number in source), strict=True)
        groups.append((np.array(squares), np.array(classes)))
    for _ in track(training.train(network, groups, STEPS, SEED), "Training", STEPS):
        pass
    header = {
        "views": CLASSES,
        "seed": SEED,
        "settings": {"steps": STEPS},
        "training": {
            "stills": len(groups[0][0]),
            "phantom_slices": len(groups[1][0]),
            "credit": "FETAL_PLANES_DB, Burgos-Artizzu et al., Sci Rep 10, 10200 (2020), CC BY 4.0; "
            "started from timm/resnet18.a1_in1k (Wightman et al., 2021), Apache-2.0",
        },
    }
    write_model(out, "stills", {"graph": np.frombuffer(training.export(network), np.uint8)}, header)
