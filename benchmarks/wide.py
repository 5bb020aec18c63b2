"""Each command, Python call and viewer action on a usual input and on ten times as much (Unix only).

python -m benchmarks.wide [volume folder stills clips rows viewer]
"""

import shutil
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

import stic
from benchmarks.real_heart import enlarged
from benchmarks.timing import command, python
from planes.geometry import Plane
from planes.grids import AffineGrid
from planes.phantom import make_phantom
from planes.views import VIEW_NAMES
from stic.datasets import batches
from stic.datasets.dataset import Entry
from stic.io.markups import Mark, write_marks
from stic.io.table import write_table
from stic.models.registry import FinderFile
from stic.viewer.workspace import Workspace

SEED = 7
CALL = "import stic, sys; stic.{}(sys.argv[1])"


def once(*arguments):
    return command(*arguments, repeats=1)


def small_phantom():
    return make_phantom(SEED, (96, 72, 82), 4, crop="wide")


def volume(home, scale):
    """221 x 164 x 188 x 40 voxels, and ten times as many."""
    source, path = make_phantom(SEED, crop="wide").volume, home / "heart.dcm"
    size = np.rint(np.array(source.size) * scale ** (1 / 3)).astype(int)
    stic.save(enlarged(source, size.tolist()), path)
    yield "info", command("info", path)
    yield "find", command("find", "all", path)
    yield "stic.find_all", python("-c", CALL.format("find_all"), path)
    yield "find --out", once("find", "all", path, "--out", home / "found")
    yield "find --method embedding", command("find", "all", path, "--method", "embedding", repeats=2)
    yield "measure --out", once("measure", path, "--out", home / "measured")
    yield "stic.measure", python("-c", CALL.format("measure"), path, repeats=1)
    yield "export", once("export", path, "--out", home / "views")
    yield "export --upright", once("export", path, "--view", "A4C", "--upright", "--out", home / "upright")
    yield "convert", once("convert", path, home / "heart.seq.nrrd")


def folder(home, scale):
    """1,000 files, and 10,000, in one folder: volumes, stills and notes."""
    scans, rng = home / "scans", np.random.default_rng(SEED)
    for number in range(250 * scale):
        voxels = rng.integers(0, 255, (4, 20, 18, 24), np.uint8)
        stic.save(stic.Volume(voxels, AffineGrid.from_spacing((24, 18, 20), 3)), scans / f"{number}.dcm")
        stic.save(stic.Volume(voxels, AffineGrid.from_spacing((24, 18, 20), 3)), scans / f"{number}.seq.nrrd")
        cv2.imwrite(scans / f"{number}.png", voxels[0, 0])
        (scans / f"{number}.pdf").write_text("%PDF-1.4")
    yield "info --out", once("info", scans, "--out", home / "dataset.csv")


def sweep(count):
    """Pictures that pass through a phantom's four-chamber view, back and forth."""
    phantom = make_phantom(SEED, frames=8, crop="wide")
    plane = replace(phantom.planes["A4C"], size_mm=90)
    for number in range(count):
        moved = replace(plane, center_mm=plane.center_mm + 8 * np.sin(number / 25) * plane.normal)
        yield phantom.volume.phase(number % 8).reslice(moved, 400)[0].astype(np.uint8)


def stills(home, scale):
    """100 stills, and 1,000."""
    for number, picture in enumerate(sweep(100 * scale)):
        (home / "stills").mkdir(exist_ok=True)
        cv2.imwrite(home / f"stills/{number * 7919 % 10007}-of-{number}.png", picture)
    yield "classify", once("classify", home / "stills")
    yield "measure --out", once("measure", home / "stills", "--out", home / "measured")


def clips(home, scale):
    """300 frames of 400 x 400, and 3,000."""
    path, demo = home / "sweep.mp4", home / "demo"
    writer = cv2.VideoWriter(path, cv2.VideoWriter.fourcc(*"mp4v"), 30, (400, 400), isColor=False)
    for picture in sweep(300 * scale):
        writer.write(picture)
    writer.release()
    once("video", "demo", "--fetal", "--out", demo)
    yield "classify", once("classify", path)
    yield "classify --timeline --out", once("classify", path, "--timeline", "--out", home / "passes")
    yield "video scan --out", once("video", "scan", path, "--model", demo / "model.safetensors", "--out", home / "o")


def finished_batch(home, count):
    """Copies of one small volume's results, and a dataset that labels every volume."""
    phantom, first, results = small_phantom(), home / "first", home / "results"
    stic.save(phantom.volume, home / "one.dcm")
    once("batch", home / "one.dcm", "--out", first)
    (home / "scans").mkdir()
    for name in (names := [f"scans/{number}.dcm" for number in range(count)]):
        (home / name).hardlink_to(home / "one.dcm")
        write_marks(home / f"{name}.mrk.json", [Mark(at, "accepted") for at in phantom.planes.values()])
        made, copy = next((first / batches.VOLUMES).iterdir()), batches.result_folder(results, Entry(name, home / name))
        shutil.copytree(made, copy, copy_function=lambda old, new: Path(new).symlink_to(old))
    rows = [{"volume": name, "labels": f"{name}.mrk.json", "patient": name} for name in names]
    write_table(home / "dataset.csv", list(rows[0]), rows)
    return results, once("batch", home / "dataset.csv", "--out", results)


def rows(home, scale):
    """200 rows, and 2,000. To be scored, the volumes are too small to hold a heart, so that the search costs little."""
    results, cost = finished_batch(home, 200 * scale)
    yield "batch, with every volume finished", cost
    yield "export", once("export", results, "--view", "A4C", "--format", "nii", "--out", home / "views")
    for number, path in enumerate((home / "scans").glob("*.dcm")):
        path.unlink()
        voxels = np.random.default_rng(number).integers(1, 255, (1, 5, 5, 5), np.uint8)
        stic.save(stic.Volume(voxels, AffineGrid.from_spacing((5, 5, 5), 2)), path)
        labels = [Mark(Plane((4, 4, 4), (0, 0, 1), view=view), "adjusted") for view in VIEW_NAMES]
        write_marks(Path(f"{path}.mrk.json"), labels)
    yield "evaluate --out", once("evaluate", home / "dataset.csv", "--out", home / "scores")


def viewer(home, scale):
    """What the server does, for a batch of 200 volumes and of 2,000, all of which another reader has labelled."""
    results, _ = finished_batch(home, 200 * scale)

    def timed(name, action, *arguments):
        start = time.perf_counter()
        value = action(*arguments)
        costs[name] = f"{time.perf_counter() - start:.3f} s"
        return value

    costs = {}
    workspace = timed("start", Workspace, results, None, FinderFile.of(), "reader", False, None, False)
    timed("the worklist, first", workspace.items)
    timed("the worklist, again", workspace.items)
    for index in range(3):
        labels = timed("open", workspace.case, index).labels
        timed(
            "save",
            workspace.save,
            index,
            replace(labels, marks={"A4C": Mark(Plane((9, 9, 9), (0, 0, 1), view="A4C"), "adjusted")}),
        )
    yield from costs.items()


def main():
    parts = {part.__name__: part for part in (volume, folder, stills, clips, rows, viewer)}
    for name in sys.argv[1:] or parts:
        both = []
        for scale in 1, 10:
            with tempfile.TemporaryDirectory() as home:
                both.append(dict(parts[name](Path(home), scale)))
        print(f"{name}: {parts[name].__doc__}")
        for action, usual in both[0].items():
            print(f"  {action}: {usual}; {both[1][action]}", flush=True)


if __name__ == "__main__":
    main()
