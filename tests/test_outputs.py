"""A command replaces only what it wrote for the same input, and never an input or labels."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import nrrd
import numpy as np
import pytest

import stic
from stic import files
from stic.io.markups import read_marks, write_marks
from stic.io.outputs import ResultFolder
from stic.workflows import results
from tests import scanners
from tests.results import by_volume, contents

TINY = "--size", 40, 32, 36, "--frames", 1, "--jobs", 1


@pytest.fixture
def lab(cohort, video_model, tmp_path, monkeypatch):
    """A working folder with two scans, their labels, and a clip."""
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate("AB"):
        Path(name).mkdir()
        shutil.copy(cohort.parent / f"phantom-000{number}.dcm", f"{name}/heart.dcm")
        shutil.copy(cohort.parent / f"phantom-000{number}.mrk.json", f"{name}/heart.mrk.json")
        Path(name, "dataset.csv").write_text("volume,labels\nheart.dcm,heart.mrk.json\n")
    scanners.video(Path("clip.avi"), np.concatenate([scanners.scene(7, 20), scanners.scene(1, 40)]))
    Path("passes.csv").write_text("clip,target,start_frame,end_frame\nclip.avi,b,20,59\n")
    shutil.copy(video_model, "video")
    return Path()


def refused_whole(run, *arguments):
    before = contents(Path())
    done = run(*arguments)
    assert (done.code, contents(Path())) == (2, before), done.err
    return done.err


COMMANDS = {
    "find": ("find", "A4C", "A/heart.dcm"),
    "batch": ("batch", "A", "--jobs", 1),
    "evaluate": ("evaluate", "A/dataset.csv", "--jobs", 1),
    "experiment": ("experiment", "A/dataset.csv"),
    "phantom": ("phantom", *TINY),
    "demo": ("demo",),
    "scan": ("video", "scan", "clip.avi", "--model", "video"),
    "passes": ("video", "evaluate", "passes.csv", "--model", "video", "--no-baselines"),
}


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *(("find", name) for name in ("overview.png", "planes.json", "planes.mrk.json", "A4C.gif")),
        *(("batch", name) for name in ("index.html", "batch.json", "results.csv")),
        *(("scan", name) for name in ("events.json", "event-001-b.png")),
        ("evaluate", "volumes.csv"),
        ("experiment", "tables.md"),
        ("phantom", "phantom-0000.dcm"),
        ("demo", "demo-phantom.dcm"),
        ("passes", "evaluation.json"),
    ],
)
def test_a_file_of_the_users_stops_a_command_before_it_writes(run, lab, command, name):
    files.write(lab / "out" / name, "{}")
    assert name in refused_whole(run, *COMMANDS[command], "--out", "out")


@pytest.mark.parametrize(
    ("command", "own"), [("find", "candidates.csv"), ("scan", "event-001-x.png"), ("evaluate", "x"), ("passes", "x")]
)
def test_a_second_run_works_and_spares_other_files(run, lab, command, own):
    files.write(lab / "out" / own, "mine")
    assert [run(*COMMANDS[command], "--out", "out").code for _ in range(2)] == [0, 0]
    assert (lab / "out" / own).read_text() == "mine"


@pytest.mark.parametrize("command", ["find", "batch", "evaluate"])
def test_another_inputs_results_are_kept(run, lab, command):
    assert run(*COMMANDS[command], "--out", "out").code == 0
    other = [re.sub(r"^A\b", "B", str(word)) for word in COMMANDS[command]]
    assert "another input" in refused_whole(run, *other, "--out", "out")


def test_a_cohort_resumes_after_it_grows_and_moves_but_not_over_a_changed_table(run, lab):
    run("batch", "A", "--out", "out")
    shutil.copy("B/heart.dcm", "A/new.dcm")
    Path("disk").mkdir()
    for name in ("A", "out"):
        Path(name).rename(f"disk/{name}")
    assert run("batch", "disk/A", "--out", "disk/out").code == 0
    assert list(by_volume(lab / "disk/out")) == ["heart.dcm", "new.dcm"]
    with Path("disk/out/results.csv").open("a") as table:
        table.write("looks wrong to me\n")
    assert "results.csv" in refused_whole(run, "batch", "disk/A", "--out", "disk/out")


def test_force_replaces_neither_inputs_nor_labels(run, lab, phantom):
    for phase in range(2):
        stic.save(phantom.volume.phase(phase), f"beat/T{phase}.nrrd")
    os.link("A/heart.dcm", "linked.dcm")
    nrrd.write("a.nhdr", np.zeros((9, 9, 9), np.uint8), {"encoding": "raw", "spacings": [0.5] * 3})
    for target, name in (("a", "clip.avi"), ("b", "clip.avi")):
        files.write(lab / "templates" / target / name, Path(name).read_bytes())
    enroll = "video", "enroll", "templates", "--background", "templates/a"
    for arguments in (
        ("info", "A/heart.dcm", "--out", "A/heart.dcm"),
        ("info", "A", "--out", "A/heart.dcm"),
        ("info", "a.nhdr", "--out", "a.raw"),
        ("convert", "A/heart.dcm", "linked.dcm"),
        ("convert", "beat", "beat/T1.nrrd"),
        ("train", "A/dataset.csv", "--model", "video", "--out", "video"),
        (*enroll, "--out", "templates/b/clip.avi"),
    ):
        assert "is the input" in refused_whole(run, *arguments, "--force")
    for labels in ("A/dataset.csv", "B/heart.mrk.json", "passes.csv"):
        assert "holds labels" in refused_whole(run, "info", "A", "--out", labels, "--force")
    assert [run("info", "A", "--out", "A/starter.csv", *force).code for force in ([], [], ["--force"])] == [0, 2, 0]


def test_phantom_remakes_only_what_it_would_write_again(run, lab):
    make = "phantom", "--out", "ph", *TINY
    assert [run(*make, "--count", 2, *force).code for force in ([], [], ["--force"])] == [0, 2, 0]
    assert "would be lost" in refused_whole(run, *make, "--force")
    marks = read_marks(lab / "ph/phantom-0001.mrk.json")
    write_marks(lab / "ph/phantom-0001.mrk.json", [replace(mark, reader="ana") for mark in marks.values()])
    assert "holds labels" in refused_whole(run, *make, "--count", 2, "--force")


def test_a_file_changed_during_a_run_is_not_replaced(tmp_path):
    folder = ResultFolder(tmp_path, "find", "a")
    folder.write("x", "first")
    with pytest.raises(stic.InputError, match="overwritten"), folder.file("x"):
        (tmp_path / "x").write_text("mine")
    assert (tmp_path / "x").read_text() == "mine" and not list(tmp_path.glob(".part-*"))


def test_a_dead_runs_draft_goes_and_a_live_ones_stays(tmp_path):
    script = "import pathlib, sys; from stic import files\n"
    script += (
        "with files.replacing(pathlib.Path(sys.argv[1])) as d: d.write_text('scan'); print(d, flush=True); input()"
    )

    def start():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        child = subprocess.Popen([sys.executable, "-c", script, tmp_path / "h.nii.gz"], **pipes)
        return child, Path(child.stdout.readline().strip())

    (dead, dead_draft), (live, live_draft) = start(), start()
    dead.kill()
    dead.wait()
    assert dead_draft.exists()
    stic.save(scanners.noise_volume(), tmp_path / "h.nii.gz")
    assert not dead_draft.exists() and live_draft.exists()
    live.communicate("\n")
    assert live.returncode == 0 and [path.name for path in tmp_path.iterdir()] == ["h.nii.gz"]


def test_a_result_is_tied_to_detached_data(run, lab, phantom):
    Path("in").mkdir()
    header = {"encoding": "raw", "spacings": phantom.volume.spacing_mm}
    nrrd.write("in/a.nhdr", phantom.volume.data[0], header, index_order="C")
    for status in ("found", "not found"):
        run("batch", "in", "--out", "out")
        assert by_volume(lab / "out")["a.nhdr"]["status"] == status
        Path("in/a.raw").write_bytes(bytes(phantom.volume.data[0].size))


def test_a_file_swapped_during_the_work_is_done_again(run, lab, monkeypatch):
    expected, write = stic.find("B/heart.dcm", "A4C"), results.write_result

    def swap_and_write(*arguments):
        if Path("B/heart.dcm").exists():
            Path("B/heart.dcm").replace("A/heart.dcm")
        return write(*arguments)

    monkeypatch.setattr(results, "write_result", swap_and_write)
    for _ in range(2):
        assert run("batch", "A", "--out", "out").code == 0
    assert float(by_volume(lab / "out")["heart.dcm"]["center_x"]) == pytest.approx(expected.center_mm[0], abs=1e-3)
