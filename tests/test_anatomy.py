"""Views are claimed for the structures that are there, and those reach every output."""

import csv
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import stic
from benchmarks.refusals import liver
from planes.anatomy.claims import verdict
from planes.heart import CHAMBERS, Landmark, Structure
from planes.metrics import angle_deg, is_right
from planes.phantom.acquisition import acquire
from planes.phantom.anatomy import Anatomy
from planes.phantom.erasure import erase
from planes.phantom.fetus import Fetus
from planes.support import Support
from planes.views import SWEPT_NAMES, VIEW_NAMES, VIEWS
from stic.models.registry import POSE

EARLIER_MODEL = Path(__file__).parent / "stored/0.2.0/pose.safetensors"


def scanned(anatomy):
    return acquire([1], anatomy, (120, 100, 110), 1, "clinical", False, "wide")


def fetus(diagnosis="normal", seed=0):
    return Fetus((seed,), 26, diagnosis, 1)


@pytest.fixture(scope="module")
def survey(phantom):
    return POSE.shared().model.survey(phantom.volume)


def test_landmarks_and_structures_are_found(phantom):
    found = stic.find_all(phantom.volume)
    assert list(found) == list(VIEW_NAMES) and list(found.landmarks_mm) == list(Landmark)
    misses = [np.linalg.norm(found.landmarks_mm[name] - at) for name, at in phantom.layout.landmarks.items()]
    assert np.median(misses) < 1.5
    for view in VIEWS:
        assert {part.name.lower() for part in view.shows} <= set(found[view.name].shows)
    assert "stomach" not in found["A4C"].shows and "left_ventricle" not in found["TAS"].shows


def test_the_chambers_are_outlined_phase_by_phase(phantom, survey):
    surveyor, whole = survey
    points, sizes = phantom.volume.grid.to_mm(np.indices(phantom.volume.size).T[::2, ::2, ::2]), []
    for phase in range(phantom.volume.frames):
        seen, exact = (
            surveyor.at_phase(whole, phase).chances(points).argmax(-1),
            phantom.structures(phase)[::2, ::2, ::2],
        )
        for part in CHAMBERS:
            assert 2 * ((seen == part) & (exact == part)).sum() / ((seen == part).sum() + (exact == part).sum()) > 0.75
        sizes.append([(names == Structure.LEFT_VENTRICLE).sum() for names in (seen, exact)])
    assert np.corrcoef(np.transpose(sizes))[0, 1] > 0.9


@pytest.mark.parametrize(
    ("gone", "lost", "words"),
    [
        ([Structure.PULMONARY_TRUNK, Structure.DUCT], ["TVV", "RVOT", "3VT", "DUCTAL-ARCH"], "pulmonary"),
        ([Structure.STOMACH], ["TAS"], "stomach"),
        ([Structure.INFERIOR_CAVA], ["BICAVAL"], "inferior cava"),
    ],
)
def test_an_erased_structure_costs_only_its_views(gone, lost, words):
    anatomy = Anatomy(fetus())
    erase(anatomy, gone)
    found = stic.find_all(scanned(anatomy).volume)
    assert [view for view, plane in found.items() if not plane] == lost
    assert all(words in found[view].reason for view in lost)


@pytest.mark.parametrize("defect", ["transposition", "double-outlet"])
def test_the_views_follow_the_arteries(defect):
    phantom, usual = scanned(Anatomy(fetus(defect))), scanned(Anatomy(fetus()))
    found = stic.find_all(phantom.volume)
    for valve in (Landmark.AORTIC_VALVE, Landmark.PULMONARY_VALVE):
        assert np.linalg.norm(found.landmarks_mm[valve] - phantom.layout.landmarks[valve]) < 2
    assert np.linalg.norm(found.landmarks_mm["aortic_valve"] - usual.layout.landmarks[Landmark.AORTIC_VALVE]) > 5
    assert is_right(phantom.planes["LVOT"], found["LVOT"])


def test_the_abdomen_follows_the_body_and_not_a_tilted_heart():
    phantom = scanned(Anatomy(max((fetus(seed=seed) for seed in range(20)), key=lambda one: np.linalg.norm(one.tilt))))
    assert angle_deg(phantom.planes["A4C"], phantom.planes["TAS"]) > 22
    assert angle_deg(phantom.planes["TAS"], stic.find(phantom.volume, "TAS")) < 6


def test_a_plane_is_refused_for_a_structure_that_it_misses_or_for_doubt(survey):
    rule, (_, seen) = POSE.shared().model.rules["A4C"], survey
    assert verdict(rule, seen)
    assert verdict(replace(rule, shows=(Structure.STOMACH,)), seen).reason == "the stomach was not seen in its plane"
    unsure = replace(seen, chest=[replace(look, errors=20 * look.errors) for look in seen.chest])
    assert "too unclear" in verdict(rule, unsure).reason


def test_the_outputs_hold_landmarks_structures_and_the_verdict(run, phantom, tmp_path):
    (tmp_path / "in").mkdir()
    stic.save(phantom.volume.phase(0), heart := tmp_path / "in/heart.dcm")
    printed = json.loads(run("find", "all", heart, "--json", "--out", tmp_path / "plain").out)
    assert [plane["view"] for plane in printed["planes"][:3]] == list(SWEPT_NAMES)
    assert printed["planes"][0]["mirrored"] is False and "left_atrium" in printed["planes"][0]["shows"]
    assert printed["quality"]["verdict"] == "limited" and printed["quality"]["problems"][0]["kind"] == "no beat"
    listed = json.loads((tmp_path / "plain/planes.mrk.json").read_text())["markups"][-1]
    assert {point["label"]: point["position"] for point in listed["controlPoints"]} == printed["landmarks_mm"]

    assert run("batch", tmp_path / "in", "--out", tmp_path / "named", "--names", "--jobs", 1).code == 0
    with (tmp_path / "named/results.csv").open(encoding="utf-8-sig") as table:
        rows = list(csv.DictReader(table))
    assert {(row["quality"], row["problems"]) for row in rows} == {("limited", "no beat")}
    assert "stomach" in rows[2]["shows"]
    plain, named = (
        np.asarray(Image.open(next(tmp_path.glob(f"{out}/**/A4C.png"))).convert("RGB")) for out in ("plain", "named")
    )
    assert not np.ptp(plain, axis=2).any() and np.ptp(named, axis=2).astype(bool).mean() > 0.005
    assert np.asarray(Image.open(tmp_path / "plain/overview.png")).shape[1] > 5 * 400


def test_outlines_keep_their_phases_after_a_blank_one(phantom):
    data, model = phantom.volume.data[:2], POSE.shared().model
    padded = replace(phantom.volume, data=np.concatenate([0 * data[:1], data]))
    points = phantom.planes["A4C"].disc(15)
    last = model.find(replace(phantom.volume, data=data), []).structures(1)(points)
    assert np.array_equal(model.find(padded, []).structures(2)(points), last)


def test_nothing_is_outlined_where_nothing_was_scanned(phantom):
    data, plane = np.array(phantom.volume.data[:1]), phantom.planes["A4C"]
    data[..., round(phantom.volume.grid.to_index(plane.center_mm)[0]) + 10 :] = 0
    cropped, points = replace(phantom.volume, data=data), plane.pixels(80, plane.size_mm / 80)
    named = POSE.shared().model.find(cropped, []).structures(0)(points).argmax(-1)
    assert named.any() and not named[~Support(cropped).contains(points)].any()


def test_a_tangle_of_veins_is_no_heart():
    found = stic.find_all(liver(np.random.default_rng(13), 0))
    assert not any(found.values()) and found.quality.verdict == "unusable"


def test_a_mirrored_file_says_so(phantom):
    mirrored = replace(phantom.volume, data=phantom.volume.data[:1, ::-1])
    assert stic.find(mirrored, "A4C").mirrored and not stic.find(phantom.volume, "A4C").mirrored


def test_a_pose_model_of_an_earlier_release_still_gives_its_views(run, phantom, tmp_path):
    found = stic.find_all(phantom.volume, model=EARLIER_MODEL)
    assert list(found) == list(SWEPT_NAMES) and all(found.values()) and not found.landmarks_mm
    assert is_right(phantom.planes["A4C"], found["A4C"])
    stic.save(phantom.volume, heart := tmp_path / "heart.dcm")
    assert (
        "sees no structures"
        in run("find", "all", heart, "--model", EARLIER_MODEL, "--names", "--out", tmp_path / "o").err
    )
