"""Whole commands against the plain pipeline, on full-size DICOMs, in one run (Linux only).

python -m benchmarks.speed [--planes 400]

With fewer --planes, the plain pipeline does an even sample of the 400 and its time is scaled up.
"""

import argparse
import os
import tempfile
import time
import timeit
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pydicom
from scipy import ndimage
from threadpoolctl import threadpool_limits

import stic
from benchmarks.peer import by_sononet
from benchmarks.real_heart import HEART, enlarged
from benchmarks.timing import command, python
from planes.candidates import Candidates
from stic.config import embedding_settings
from stic.models.container import read_model, write_model
from stic.models.registry import EMBEDDING
from stic.render.pictures import USUAL_BEAT_MS
from tests import plain

SEED = 0  # a phantom that shows all ten views
# As the plain pipeline runs. Where two cores are one core's two threads, using both nearly doubles the CPU time.
ONE_CORE = {"preexec_fn": lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])}
FULL_SIZE, PHASES = (221, 164, 188), 40


def enlarged_heart():
    heart = stic.load(HEART)
    finer = enlarged(heart, FULL_SIZE)
    return replace(finer, data=np.repeat(finer.data, PHASES // heart.frames, 0), frame_time_ms=USUAL_BEAT_MS / PHASES)


def paper_model(path):
    """The shipped arrays under paper.toml's settings: what they were trained on does not change the time."""
    arrays, header = read_model(EMBEDDING.shipped, EMBEDDING.name)[0], EMBEDDING.read_header(EMBEDDING.shipped)
    write_model(path, replace(header, settings=embedding_settings("paper").model_dump()), arrays)
    return path


def plain_load(path):
    dataset = pydicom.dcmread(path)
    places = [
        (
            g.TemporalPositionSequence[0].TemporalPositionTimeOffset,
            g.PlanePositionVolumeSequence[0].ImagePositionVolume[2],
        )
        for g in dataset.PerFrameFunctionalGroupsSequence
    ]
    frames = dataset.pixel_array[sorted(range(len(places)), key=places.__getitem__)]
    return frames.reshape(len({moment for moment, _ in places}), -1, *frames.shape[1:])


def plain_pipeline(volume, planes):
    data, seconds, sift = np.array(volume.data), Counter(), cv2.SIFT.create()
    words = np.random.default_rng(0).random((128, 5000), np.float32)

    def timed(stage, work, *arguments):
        start = time.process_time()
        value = work(*arguments)
        seconds[stage] += (time.process_time() - start) * 400 / planes
        return value

    for plane in (Candidates.of(volume).planes()[i] for i in np.random.default_rng(0).permutation(400)[:planes]):
        index = volume.grid.to_index(plane.pixels(192, plane.size_mm / 192)).T[::-1]
        cine = timed("reslice", lambda at: [ndimage.map_coordinates(phase, at, order=1) for phase in data], index)
        cine = timed("L0", lambda frames: [cv2.ximgproc.l0Smooth(frame, None, 0.02, 2) for frame in frames], cine)
        found = timed("SIFT", lambda frames: [sift.detectAndCompute(frame, None)[1] for frame in frames], cine)
        response = timed("STIP", plain.harris_response, np.stack(cine, -1) / np.float32(255), 3, 2.8)
        timed("STIP", ndimage.maximum_filter, response, 3)
        timed("words", lambda parts: [(part @ words).argmax(1) for part in parts if part is not None], found)
    return seconds


def compare(path, planes, runs):
    """The machine's speed drifts, so the plain pipeline runs just before the commands and just after them."""

    def plain_seconds():
        with threadpool_limits(1):
            return plain_pipeline(stic.load(path), planes // 2)

    before, costs = plain_seconds(), {name: run() for name, run in runs.items()}
    stages = before + plain_seconds()
    total = stages.total() / 2
    print(f"{path.name}: plain {total:.0f} CPU s,", ", ".join(f"{name} {s / 2:.0f}" for name, s in stages.items()))
    for name, cost in costs.items():
        print(f"  {name}: {cost}, {total / cost.cpu_seconds:.1f}x", flush=True)


def in_python(path):
    loaded = stic.load(path)
    for name, work in (
        ("pydicom and sorting", lambda: plain_load(path)),
        ("stic.load and a copy", lambda: np.array(stic.load(path).data)),
        ("stic.find_all", lambda: stic.find_all(loaded)),
        ("SonoNet-16", lambda: by_sononet(loaded)),
    ):
        with threadpool_limits(1):
            seconds = min(timeit.repeat(work, timer=time.process_time, repeat=2, number=1))
        print(f"In Python, {name}: {seconds:.2f} CPU s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--planes", type=int, default=400)
    planes = parser.parse_args().planes
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        phantom, heart = Path(scratch, f"phantom-{SEED:04}.dcm"), Path(scratch, "real-heart.dcm")
        print("phantom:", command("phantom", "--seed", SEED, "--out", scratch, "--force", repeats=2))
        stic.save(enlarged_heart(), heart)
        for path in phantom, heart:
            find = partial(command, "find", "all", path)
            runs = {
                "find": find,
                "find, one core": partial(find, **ONE_CORE),
                "find --out": partial(find, "--out", path.with_suffix("")),
            }
            compare(path, planes, runs | {"SonoNet-16": partial(python, "-m", "benchmarks.peer", path, repeats=1)})
        in_python(phantom)
        uncompiled = os.environ | {"NUMBA_CACHE_DIR": str(Path(scratch, "loops"))}
        find = partial(command, "find", "all", phantom, env=uncompiled)
        embedding = partial(find, "--method", "embedding")
        runs = {"embedding, first": partial(embedding, repeats=1), "embedding": embedding}
        runs["embedding, one core"] = partial(embedding, repeats=1, **ONE_CORE)
        runs["paper.toml"] = partial(find, "--model", paper_model(Path(scratch, "paper.safetensors")), repeats=1)
        compare(phantom, planes, runs)


if __name__ == "__main__":
    main()
