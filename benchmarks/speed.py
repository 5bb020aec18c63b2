"""Whole commands against the plain pipeline, on one full-size DICOM, in one run (Unix only).

python -m benchmarks.speed [--planes 400]

With fewer --planes, the plain pipeline does an even sample of the 400 and its time is scaled up.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pydicom
from scipy import ndimage
from threadpoolctl import threadpool_limits

import stic
from planes.candidates import Candidates
from stic.config import embedding_settings
from stic.models.container import read_model, write_model
from stic.models.registry import EMBEDDING
from tests import plain


def command(*arguments, repeats=3):
    """The least wall seconds and CPU seconds, and the most megabytes, of a `stic` command."""
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        child = subprocess.Popen([sys.executable, "-m", "stic", *map(str, arguments)], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0
        runs.append((time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return *np.min(runs, 0)[:2], np.max(runs, 0)[2]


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--planes", type=int, default=400)
    options = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "phantom-0042.dcm")
        runs = {"phantom": command("phantom", "--seed", 42, "--out", scratch, "--force", repeats=2)}
        runs["info"] = command("info", path)
        runs["find pose"] = command("find", "all", path)
        runs["find pose --out"] = command("find", "all", path, "--out", Path(scratch, "out"))
        runs["find embedding"] = command("find", "all", path, "--method", "embedding", repeats=2)
        # The shipped arrays under paper.toml's settings: what they were trained on does not change the time.
        arrays, header = read_model(EMBEDDING.shipped, EMBEDDING.name)[0], EMBEDDING.read_header(EMBEDDING.shipped)
        paper = Path(scratch, "paper.safetensors")
        write_model(paper, replace(header, settings=embedding_settings("paper").model_dump()), arrays)
        runs["find embedding, paper.toml"] = command("find", "all", path, "--model", paper, repeats=1)
        small = Path(scratch, "small")
        command("phantom", "--size", 96, 72, 82, "--frames", 1, "--out", small, repeats=1)
        runs["small volume: find pose"] = command("find", "all", small / "phantom-0000.dcm")
        runs["classify"] = command("classify", Path(scratch, "out/A4C.dcm"))
        runs["convert"] = command("convert", path, Path(scratch, "heart.seq.nrrd"), "--force")
        for name, load in (
            ("pydicom and sorting", plain_load),
            ("stic.load and a copy", lambda p: np.array(stic.load(p).data)),
        ):
            load(path)
            start = time.perf_counter()
            load(path)
            print(f"{name}: {time.perf_counter() - start:.2f} s")
        with threadpool_limits(1):
            stages = plain_pipeline(stic.load(path), options.planes)
    print(f"plain pipeline: {stages.total():.0f} CPU s,", ", ".join(f"{name} {s:.0f}" for name, s in stages.items()))
    for name, (wall, cpu, megabytes) in runs.items():
        ratio = f", {stages.total() / cpu:.1f}x" * name.startswith("find")
        print(f"{name}: {wall:.2f} s, {cpu:.2f} CPU s, {megabytes:.0f} MB{ratio}")


if __name__ == "__main__":
    main()
