"""Files written by earlier releases. Their expected values were recorded by the release that wrote them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import stic
from planes.metrics import is_right
from stic.models.registry import EMBEDDING, FinderFile
from stic.viewer import scene, workspace
from tests.results import by_volume

STORED = Path(__file__).parent / "stored"
HEART = STORED / "0.2.0/scans/heart.nii.gz"


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A copy of what 0.2.0 wrote, as the working folder."""
    monkeypatch.chdir(shutil.copytree(STORED / "0.2.0", tmp_path / "stored"))
    return Path()


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_an_embedding_model_ranks_as_it_did(release):
    path = STORED / release / "embedding.safetensors"
    before, finder, heart = path.read_bytes(), EMBEDDING.open(path).model, stic.load(HEART)
    expected = json.loads(path.with_name("embedding-scores.json").read_text())
    for side, volume in (("full", heart), ("still", heart.phase(0))):
        # Rounding differs between processors, and can move a few points to another word.
        assert np.abs(finder.find(volume, []).retrieval.scores - expected[side]).mean() < 0.03
    assert stic.find(heart, "A4C", model=path) and path.read_bytes() == before


def test_a_video_model_finds_the_same_events(run, stored):
    events = json.loads(run("video", "scan", "search.dcm", "--model", "video.safetensors", "--json").out)["events"]
    frame_s = stic.load_clip("search.dcm").frame_time_ms / 1000
    for event in events:
        assert event.pop("end_s") - event.pop("start_s") == pytest.approx(
            (event["end_frame"] - event["start_frame"]) * frame_s, abs=0.002
        )
    assert events == [pytest.approx(e, abs=0.01) for e in json.loads(Path("scan/events.json").read_text())["events"]]


def test_labels_score_as_they_did(run, stored):
    before = json.loads(Path("scores/evaluation.json").read_text())["views"]
    now = json.loads(run("evaluate", "dataset.csv", "--model", "pose.safetensors", "--json").out)["views"]
    for view, scores in before.items():
        assert now[view]["angle_deg"] == pytest.approx(scores["angle_deg"], abs=0.1)


@pytest.mark.parametrize(
    "arguments",
    [
        ("find", "all", "scans/heart.nii.gz", "--out", "found"),
        ("batch", "scans", "--out", "batch"),
        ("evaluate", "dataset.csv", "--out", "scores"),
        ("video", "scan", "search.dcm", "--model", "video.safetensors", "--out", "scan"),
    ],
)
def test_a_command_runs_again_into_its_earlier_results(run, stored, arguments):
    assert [run(*arguments).code for _ in range(2)] == [0, 0]


def test_earlier_results_are_kept_from_another_input(run, stored):
    shutil.copytree("scans", "others")
    Path("others/heart.nii.gz").rename("others/second.nii.gz")
    assert run("batch", "others", "--out", "batch").code == 2
    assert run("find", "A4C", "others/second.nii.gz", "--out", "found").code == 2


def test_a_batch_is_reviewed_at_the_spacing_that_it_ran_with(stored, monkeypatch):
    monkeypatch.setattr(scene, "search", None)  # the planes must come from the stored record
    case = workspace.Workspace(Path("batch"), None, FinderFile.of(), "", False, None, False).case(0)
    assert case.volume.spacing_mm.min() == pytest.approx(1.4)
    assert case.beneath["A4C"].finding.center_mm[0] == pytest.approx(
        float(by_volume(Path("batch"))["heart.nii.gz"]["center_x"])
    )


def test_labels_and_results_of_a_kretz_file_keep_their_meaning(run, stored, monkeypatch):
    before = json.loads(Path("kretz/evaluation.json").read_text())["views"]["A4C"]
    now = json.loads(run("evaluate", "kretz/dataset.csv", "--json").out)["views"]["A4C"]
    assert now["angle_deg"] == pytest.approx(before["angle_deg"], abs=1.5) and now["distance_mm"] < 1
    expected = stic.find("kretz/scans/heart.vol", "A4C")
    monkeypatch.setattr(scene, "search", None)
    for source, labels in (("kretz/batch", None), ("kretz/batch", Path("kretz"))):
        opened = workspace.Workspace(Path(source), labels, FinderFile.of(), "", False, None, False)
        case = opened.case(0)
        four = (case.labels.marks if labels else case.beneath)["A4C"]
        assert is_right(four.finding, expected)
    opened.save(0, case.labels)
    assert is_right(opened.case(0).labels.marks["A4C"].finding, expected)  # not turned a second time
