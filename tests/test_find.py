import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import stic
from benchmarks.real_heart import POINTS, posed
from planes.geometry import affine_from, rotation, transform
from planes.grids import AffineGrid
from planes.metrics import angle_deg, distance_mm
from planes.noise import smooth_noise
from planes.phantom import make_phantom
from planes.volume import Volume
from stic.io.markups import read_marks, write_marks
from stic.models.container import read_model, write_model
from stic.models.headers import PoseHeader
from stic.models.registry import POSE
from tests import scanners


def assert_near(exact, found, degrees=10, mm=2):
    assert found, found
    assert angle_deg(exact, found) < degrees and distance_mm(exact, found) < mm


def test_every_view_is_found_alone_as_among_all(phantom):
    found = stic.find_all(phantom.volume)
    for view, exact in phantom.planes.items():
        assert_near(exact, found[view])
    assert np.array_equal(stic.find(phantom.volume, "abdomen").frame, found["TAS"].frame)
    assert phantom.volume.reslice(found["A4C"]).shape[0] == phantom.volume.frames


@pytest.mark.parametrize("mirror", [1, -1])
def test_any_turn_or_mirror_gives_the_same_picture(phantom, mirror):
    turn = affine_from(rotation([2, -1, 0.7]) * mirror, [30, -200, 5])
    volume = Volume(phantom.volume.data[:1], AffineGrid(phantom.volume.size, turn @ phantom.volume.grid.affine))
    found, exact = stic.find(volume, "A4C"), phantom.planes["A4C"].moved(turn)
    assert_near(exact, found)
    assert found.x_axis @ exact.x_axis > 0.95 and found.y_axis @ exact.y_axis > 0.95


def test_a_curved_grid_is_sampled_directly(phantom):
    fan = scanners.fan(np.zeros((1, 110, 130, 130), np.uint8), half_angle=0.5)
    shift = affine_from(np.eye(3), [0, 0, 92] - phantom.planes["A4C"].center_mm)
    points = fan.grid.positions(*np.indices(fan.data.shape[1:], sparse=True)[::-1]) - shift[:3, 3]
    fan.data[0] = phantom.volume.phase(0).sample(points)[..., 0]
    assert_near(phantom.planes["A4C"].moved(shift), stic.find(fan, "A4C"))


def test_a_view_outside_the_sweep_is_not_found():
    found = stic.find(make_phantom(2, (110, 82, 94), 1, crop="narrow").volume, "TAS")
    assert not found and found.reason == "the stomach and portal sinus were not seen"


@pytest.mark.parametrize(("grain", "contrast"), [(1, 40), (3, 40), (12, 60), (3, 0)])
def test_plain_texture_has_no_views(grain, contrast):
    data = np.clip(100 + contrast * smooth_noise(np.random.default_rng(5), (1, 90, 90, 90), grain), 0, 255)
    assert not any(stic.find_all(Volume(data.astype(np.uint8), AffineGrid.from_spacing((90, 90, 90), 0.7))).values())


def test_the_real_heart(real_data, tmp_path):
    heart = stic.load(real_data / "stic/fetal-heart.seq.nrrd")
    stic.save(heart, tmp_path / "heart.dcm")
    for method in ("pose", "embedding"):
        assert_near(stic.find(heart, "A4C", method), stic.find(tmp_path / "heart.dcm", "A4C", method), 0.01, 0.01)
    assert [view for view, plane in stic.find_all(heart).items() if plane][:3] == ["A4C", "A5C", "LVOT"]
    for seed in range(3):
        volume, back = posed(heart.phase(seed), seed)
        found = stic.find_all(volume)
        assert found["A4C"]
        for name, point in POINTS.items():
            assert np.linalg.norm(transform(back, found.landmarks_mm[name]) - point) < 2.5
        assert not found["TAS"]


def test_find_writes_its_results_and_spares_labels(run, phantom, tmp_path):
    stic.save(phantom.volume, tmp_path / "heart.dcm")
    arguments = "find", "ALL", tmp_path / "heart.dcm", "--json", "--out", tmp_path / "out"
    printed = json.loads(run(*arguments).out)
    assert printed == json.loads((tmp_path / "out/planes.json").read_text()) and printed["method"] == "pose"
    with Image.open(tmp_path / "out/TVV.gif") as cine:
        assert (cine.n_frames, cine.info["loop"]) == (4, 0)
    marks = read_marks(tmp_path / "out/planes.mrk.json")
    assert not any(mark.is_label for mark in marks.values())
    exported = stic.load_clip(tmp_path / "out/A4C.dcm")
    assert np.abs(exported.data - phantom.volume.reslice(marks["A4C"].finding)).max() < 0.6
    assert exported.spacing_mm[0] == pytest.approx(phantom.volume.spacing_mm[0])

    assert run("find", "A4C", *arguments[2:]).code == 0 and not (tmp_path / "out/TVV.png").exists()
    write_marks(tmp_path / "out/planes.mrk.json", [replace(marks["A4C"], status="accepted")])
    assert "holds labels" in run(*arguments).err
    (tmp_path / "heart.dcm").rename(tmp_path / "A4C.dcm")
    assert "overwritten" in run("find", "A4C", tmp_path / "A4C.dcm", "--out", tmp_path).err


def test_wrong_calls_get_one_line(run, phantom, tmp_path):
    stic.save(phantom.volume, heart := tmp_path / "heart.nrrd")
    write_model(tmp_path / "hollow", PoseHeader(views=["A4C"]), {"graph": np.zeros(4, np.uint8)})
    for words, *arguments in (
        ("unknown view", "A6C", heart),
        ("and not LVOT", "lvot", heart, "--method", "embedding"),
        ("Add --out", "A4C", heart, "--names"),
        ("no such file", "A4C", tmp_path / "gone"),
        ("not a stic-planes model", "A4C", heart, "--model", heart),
        ("incomplete", "A4C", heart, "--model", tmp_path / "hollow"),
        ("kind is pose", "A4C", heart, "--model", tmp_path / "hollow", "--method", "embedding"),
    ):
        done = run("find", *arguments)
        assert (done.code, done.out, done.err.count("\n")) == (2, "", 1) and words in done.err


def test_a_narrow_console_and_no_pytorch(phantom, tmp_path):
    stic.save(phantom.volume, tmp_path / "心.dcm")
    for command in (["find", "A4C", "心.dcm", "--out", "心"], ["info", "*.dcm"]):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "stic", *command],
            cwd=tmp_path,
            env=os.environ | {"PYTHONIOENCODING": "cp1252"},
            capture_output=True,
        )
        assert done.returncode == 0 and b" torch\n" not in done.stderr and b" sklearn\n" not in done.stderr


def test_demo(run, tmp_path):
    done = run("demo", "--out", tmp_path)
    assert done.out.count(" found ") == 10 and "not found" not in done.out and (tmp_path / "overview.png").exists()


@pytest.mark.parametrize("data", [np.zeros((1, 9, 9)), np.zeros((9, 9), np.uint8), np.zeros((0, 9, 9), np.uint8)])
def test_a_clip_must_be_grey_frames(data):
    with pytest.raises((TypeError, ValueError), match="grey levels"):
        stic.Clip(data)


@pytest.mark.parametrize("method", ["pose", "embedding"])
def test_a_blank_phase_is_passed_by(phantom, method):
    padded = replace(phantom.volume, data=np.concatenate([0 * phantom.volume.data[:1], phantom.volume.data]))
    assert np.array_equal(stic.find(padded, "A4C", method).frame, stic.find(phantom.volume, "A4C", method).frame)


def test_a_model_from_the_future_or_with_holes_is_refused(phantom, tmp_path, monkeypatch):
    arrays, header = read_model(POSE.shipped, "pose")[0], POSE.read_header(POSE.shipped)
    write_model(tmp_path / "holes", header, arrays | {"usual_planes": arrays["usual_planes"] * np.nan})
    with monkeypatch.context() as patch:
        patch.setattr("stic.models.container.FORMAT_VERSION", 99)
        write_model(tmp_path / "future", header, arrays)
    for name, words in (("holes", "not finite"), ("future", "newer")):
        with pytest.raises(stic.InputError, match=words):
            stic.find(phantom.volume, "A4C", model=tmp_path / name)
