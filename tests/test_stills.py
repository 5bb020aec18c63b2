"""The 2D classifier, and the timeline that it gives a clip."""

import json
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw

import stic
from benchmarks import timeline
from benchmarks.stills import other_views
from planes.heart import Structure
from planes.learning.descent import Schedule
from planes.phantom.anatomy import Anatomy
from planes.phantom.fetus import Fetus
from planes.phantom.slices import WIDTH, Views
from planes.stills import training
from planes.stills.balance import refit
from planes.stills.classifier import CLASSES, KINDS
from planes.stills.collage import UNKNOWN, Mix, Stock, collages
from planes.stills.network import StillNetwork
from planes.stills.timeline import passes_in
from planes.views import STILL_NAMES
from stic.models.container import read_model, write_model
from stic.models.headers import StillsHeader
from stic.models.registry import STILLS
from stic.training.shipped.pictures import clinical_stills
from tests import scanners


def picture_of(phantom, view, side=300):
    return phantom.volume.reslice(phantom.planes[view], side).astype(np.uint8)


def test_each_view_is_named_whatever_the_screen_round_it_says(run, phantom, tmp_path):
    for view in STILL_NAMES:
        screen = Image.new("L", (640, 480))
        screen.paste(Image.fromarray(picture_of(phantom, view)[0]), (90, 120))
        ImageDraw.Draw(screen).text((470, 20), "Abdomen 4CH\nGn -3\n23 Hz", 255, font_size=18)
        screen.save(tmp_path / f"{view}.png")
    Image.new("L", (64, 64)).save(tmp_path / "other.png")
    rows = json.loads(run("classify", tmp_path / "*.png", "--json").out)
    assert {Path(row["file"]).stem: row["view"] for row in rows} == {name: name for name in CLASSES}
    assert all(sum(row["scores"].values()) == pytest.approx(1, abs=1e-3) for row in rows)


def test_a_chest_without_its_heart_is_no_view(phantom):
    picture = picture_of(phantom, "A4C")[0]
    heart = cv2.circle(np.zeros_like(picture), (150, 150), 95, 255, -1)
    assert stic.classify(cv2.inpaint(picture, heart, 3, cv2.INPAINT_TELEA))["view"] == "other"


def test_views_that_compete_are_other():
    classifier = STILLS.shared().model
    torn, leaning = (classifier.with_doubt(np.array([*views, 0, 0, 0, 0.1])) for views in ([0.3] * 3, [0.7, 0.2, 0]))
    assert (CLASSES[torn.argmax()], CLASSES[leaning.argmax()]) == ("other", "A4C")


def test_a_model_without_a_second_opinion_names_its_own_classes(phantom, tmp_path):
    arrays, clip = {"graph": read_model(STILLS.shipped, "stills")[0]["graph"]}, picture_of(phantom, "A4C")
    write_model(tmp_path / "eight", StillsHeader(views=["heart", *"abcdef", "none"]), arrays)
    write_model(tmp_path / "two", StillsHeader(views=["heart", "none"]), arrays)
    assert [stic.classify(frames, tmp_path / "eight")["view"] for frames in (clip, 0 * clip)] == ["heart", "none"]
    with pytest.raises(stic.InputError, match="damaged"):
        stic.classify(clip, tmp_path / "two")


def test_real_stills(real_data):
    stills = list(clinical_stills(real_data / "fetal-2d", "validation"))[::2]
    assert np.mean([stic.classify(frames)["view"] == view for frames, view in stills]) > 0.93
    answers, views = zip(*((stic.classify(frames)["view"], view) for frames, view in other_views()), strict=True)
    assert answers == views


@pytest.fixture(scope="module")
def sweep():
    return timeline.simulated(600_000, is_straight=True)


def test_a_timeline_finds_the_passes_and_writes_only_their_sector(run, sweep, tmp_path):
    clip, gaps = sweep
    video = scanners.video(tmp_path / "sweep.avi", scanners.on_screen(clip.data), "MJPG", 30)
    [row] = json.loads(run("classify", video, "--timeline", "--json", "--out", tmp_path / "out").out)
    counts = timeline.tally(row["passes"], gaps)
    assert counts["found"] >= counts["best frame near"] >= 3 and counts["false"] <= 1
    assert json.loads((tmp_path / "out/timeline.json").read_text())["passes"] == row["passes"]
    for number, one in enumerate(row["passes"], 1):
        written = np.asarray(Image.open(tmp_path / f"out/pass-{number:03}-{one['view']}.png"))
        assert max(written.shape) < 270
        assert np.corrcoef(cv2.resize(written, (148, 148)).ravel(), clip.data[one["best_frame"]].ravel())[0, 1] > 0.7
    assert (tmp_path / "out/timeline.png").exists() and "TAS" in run("classify", video, "--timeline").out


def test_a_frozen_frame_is_written_from_the_live_ones_round_it(run, phantom, tmp_path):
    frames = np.concatenate([scanners.scene(0, 20, 200), picture_of(phantom, "A4C", 200)[[0] * 70]])
    video = scanners.video(tmp_path / "frozen.avi", scanners.on_screen(frames))
    run("classify", video, "--timeline", "--out", tmp_path / "out")
    written = np.asarray(Image.open(next((tmp_path / "out").glob("pass-*-A4C.png"))))
    assert max(written.shape) < 270 and written.mean() > 20


def test_several_clips_have_a_folder_each_and_out_needs_a_timeline(run, phantom, tmp_path):
    videos = [scanners.video(tmp_path / f"{view}.avi", picture_of(phantom, view)) for view in ("A4C", "TAS")]
    assert "--timeline" in run("classify", *videos, "--out", tmp_path / "out").err
    assert [run("classify", *videos, "--timeline", "--out", tmp_path / "out").code for _ in range(2)] == [0, 0]
    assert sorted(path.name for path in (tmp_path / "out").glob("*/pass-*")) == ["pass-001-A4C.png", "pass-001-TAS.png"]


def test_a_timeline_holds_few_frames_at_a_time(tmp_path):
    screens = scanners.on_screen(scanners.scene(0, 400))
    video = scanners.video(tmp_path / "long.avi", screens, "MJPG")
    stic.classify(screens[:2], timeline=True)
    tracemalloc.start()
    answer, peak = stic.classify(video, timeline=True), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "passes" in answer and peak < screens.nbytes / 2


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(12, 60)), min_size=1, max_size=8), st.integers(0, 99))
def test_each_stretch_of_a_view_is_one_pass_though_single_frames_stray(stretches, seed):
    shown = np.repeat(*np.transpose(stretches))
    seen, strays = shown.copy(), slice(seed % 12, None, 12)
    seen[strays] = np.random.default_rng(seed).integers(3, size=len(seen[strays]))
    passes = passes_in(np.eye(3)[seen], SimpleNamespace(classes="abc", nothing=2), 33)
    starts = [start for start in np.flatnonzero(np.diff(shown, prepend=-1)) if shown[start] < 2]
    assert [one.view for one in passes] == ["ab"[shown[start]] for start in starts]
    for one, start in zip(passes, starts, strict=True):
        assert abs(one.start_frame - start) <= 3 and one.start_frame <= one.best_frame <= one.end_frame
        assert "abc"[shown[one.best_frame]] == one.view


def test_a_plane_shows_a_view_only_near_it_and_with_its_vessels():
    views = Views(Anatomy(Fetus.drawn([1], False)))
    number = STILL_NAMES.index("TVV")
    [exact], everything = views.planes[number], np.arange(100**2).reshape(100, 100) % len(Structure)
    beside = stic.Plane(exact.center_mm + 0.1 * exact.normal, exact.normal, size_mm=exact.size_mm)
    assert views.gaps(beside)[number] == pytest.approx(0.1)
    cases = (exact, everything), (beside, everything), (exact, 0 * everything)
    assert [views.chances(*case)[number] > 0.5 for case in cases] == [True, False, False]


@pytest.fixture
def stock():
    """Simulated pictures are dark stripes, and real ones are even, so that a collage shows what it was made of."""
    stripes, even = (torch.arange(64) % 8 < 4).expand(4, 64, 64).byte() * 90 + 10, torch.full((4, 64, 64), 80).byte()
    kinds = torch.eye(len(KINDS))
    simulated_kinds, real_kinds = kinds[[KINDS.index("LVOT")] * 4], kinds[[KINDS.index("other")] * 4]
    hearts = torch.tensor([[0, 0, 0.8]] * 4)
    return Stock(stripes, WIDTH, torch.ones_like(even), simulated_kinds, even, real_kinds, even, hearts)


def test_real_chests_come_with_every_kind_of_heart(stock):
    torch.manual_seed(0)
    made = collages(stock, Mix(0.2, 0.2, 0), 100)
    is_real = (made.structures[:, 0] == UNKNOWN).float().mean((1, 2)) > 0.2
    kinds = {KINDS[number] for number in made.chances[is_real].argmax(1)}
    assert kinds == {"A4C", "chest", "LVOT", "other"} and made.pictures.isfinite().all()


def test_balancing_favours_simulated_four_chambers_over_real_ones():
    torch.manual_seed(0)
    layer, even = torch.nn.Linear(2, len(KINDS)), torch.full((1, len(KINDS)), 1 / len(KINDS))
    refit(layer, (torch.tensor([[5.0, 0]]), even), (torch.tensor([[0, 5.0]]), even))
    simulated, real = layer(5 * torch.eye(2)).softmax(1)[:, KINDS.index("A4C")]
    assert simulated > 1.5 / len(KINDS) > 2 * real


def test_the_first_network_learns(stock):
    torch.manual_seed(0)
    losses = list(training.train(StillNetwork(), stock, Mix(0.2, 0.2, 0.2), 6, Schedule(12, 3e-3, 0)))
    assert losses[-1] < 0.7 * losses[0]
