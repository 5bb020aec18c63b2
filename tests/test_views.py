"""The table of views, and that everything else follows it."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from planes.geometry import affine_from, random_rotation, unit
from planes.heart import Landmark
from planes.views import FOUR_CHAMBER, READING_ORDER, VIEW_NAMES, VIEWS, view_name
from stic.io.markups import read_marks
from stic.render.pictures import TILE

ROOT = Path(__file__).parents[1]
ONE_MORE = """
    View(
        "LONG-AXIS",
        "Two chambers",
        other_names=("two-chamber",),
        through=(Landmark.APEX, Landmark.MITRAL_VALVE),
        square_to=TO_LEFT_VENTRICLE,
        shows=(Structure.LEFT_VENTRICLE, Structure.LEFT_ATRIUM),
        picture=Picture(up=TO_APEX, left=TO_HEAD, center=HEART_CENTER, width=1.0),
    ),
"""


@pytest.mark.parametrize(
    ("view", "spellings"),
    [
        ("A4C", ["4 chamber", "Four-Chamber View", "apical 4 chambers", "four_chamber", " 4cv", "a4c plane"]),
        ("TVV", ["3 vessel view", "three vessels", "3-V-V"]),
        ("TAS", ["Abdominal", "upper abdomen", "situs view"]),
        ("3VT", ["3vt", "3VTV", "three vessel trachea", "3 vessels and trachea view"]),
        ("A5C", ["5 chamber", "Five-Chamber View", "5ch"]),
        ("RVOT", ["Short axis of the great vessels", "right outflow tract"]),
        ("AORTIC-ARCH", ["aortic arch", "Aortic_Arch view"]),
        ("BICAVAL", ["svc/ivc", "bi-caval"]),
        ("SHORT AXIS", ["short axis"]),
    ],
)
def test_spellings(view, spellings):
    assert {view_name(spelling) for spelling in spellings} == {view}


def test_a_labs_own_name_is_kept():
    assert view_name("stomach", ["TAS", "STOMACH"]) == "STOMACH"


@given(seed=st.integers(0, 1000), mirror=st.sampled_from([1, -1]))
def test_a_plane_passes_through_its_landmarks_and_moves_with_them(phantom, seed, mirror):
    rng = np.random.default_rng(seed)
    move = affine_from(random_rotation(rng) * mirror * rng.uniform(0.5, 2), rng.normal(0, 50, 3))
    layout = phantom.layout.moved(move)
    for view in VIEWS:
        plane, expected = view.plane(layout), view.plane(phantom.layout).moved(move)
        slack = 0.08 * plane.size_mm if view.name == "3VT" else 0.01  # it leans towards the transverse
        assert np.allclose(plane.height([layout.landmarks[name] for name in view.through]), 0, atol=slack)
        assert np.allclose(plane.frame, expected.frame) and plane.size_mm == pytest.approx(expected.size_mm)
        assert plane.y_axis @ view.picture.up.direction(layout) < -0.7
        assert plane.x_axis @ view.picture.left.direction(layout) < -0.5


def test_planes_that_landmarks_leave_free_follow_the_body_or_the_valves(phantom):
    planes, at = phantom.planes, phantom.layout.landmarks
    left, _, head = unit(phantom.layout.body_frame[:3, :3].T)
    assert abs(planes["TAS"].normal @ head) == pytest.approx(1)
    assert planes["A5C"].normal @ (at[Landmark.MITRAL_VALVE] - at[Landmark.TRICUSPID_VALVE]) == pytest.approx(
        0, abs=1e-6
    )
    for view, ends, direction in (
        ("TVV", (Landmark.PULMONARY_VALVE, Landmark.PULMONARY_TRUNK), head),
        ("BICAVAL", (Landmark.SUPERIOR_CAVA, Landmark.INFERIOR_CAVA), left),
    ):
        line = unit(at[ends[0]] - at[ends[1]])
        assert abs(planes[view].normal @ unit(direction - (direction @ line) * line)) == pytest.approx(1)


def test_the_heart_frame_is_that_of_the_four_chamber_picture(phantom):
    plane = FOUR_CHAMBER.plane(phantom.layout)
    assert np.allclose(plane.frame @ affine_from(np.eye(3) * plane.size_mm), phantom.layout.heart_frame)


def test_the_sheet_has_a_place_for_every_view():
    assert sorted(READING_ORDER) == sorted(VIEW_NAMES)


def test_a_missing_landmark_is_the_reason(phantom):
    landmarks = {name: at for name, at in phantom.layout.landmarks.items() if name != Landmark.MITRAL_VALVE}
    assert FOUR_CHAMBER.plane(replace(phantom.layout, landmarks=landmarks)).reason == "there is no mitral valve"


def test_only_the_table_spells_out_a_view():
    sources = [
        path for name in ("stic", "planes") for path in (ROOT / name).rglob("*") if path.suffix in (".py", ".js")
    ]
    spelled = {path for path in sources for name in VIEW_NAMES if re.search(rf"\b{name}\b", path.read_text("utf-8"))}
    assert spelled == {ROOT / "planes/views.py"}


ONE_AFTER_ANOTHER = """
import shlex, sys
from stic.cli import main
from stic.parallel import Workers
from tests.workers import in_this_process

Workers._on_processes = in_this_process
for command in sys.argv[1:]:
    try:
        main(shlex.split(command))
    except SystemExit as stop:
        assert not stop.code, command
"""


def test_one_more_entry_is_labelled_learned_scored_and_pictured(tmp_path):
    for name in ("stic", "planes", "configs"):
        shutil.copytree(ROOT / name, tmp_path / name)
    table = tmp_path / "planes/views.py"
    table.write_text(table.read_text().replace("\n)\nVIEW_NAMES", f"{ONE_MORE})\nVIEW_NAMES"))

    small = "--size 96 72 82 --frames 1"
    commands = [
        f"phantom --out taught --seed 0 --count 2 {small}",
        f"phantom --out unseen --seed 8 {small}",
        "train taught/dataset.csv --out model --steps 2",
        "evaluate unseen/dataset.csv --model model --out scores",
        "find all unseen/phantom-0008.dcm --model model --out out",
        "find 'Two chambers view' unseen/phantom-0008.dcm --model model --out one",
    ]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (tmp_path, ROOT)))}
    subprocess.run([sys.executable, "-c", ONE_AFTER_ANOTHER, *commands], cwd=tmp_path, env=environment, check=True)
    labels = read_marks(tmp_path / "unseen/phantom-0008.mrk.json")
    assert list(labels) == [*VIEW_NAMES, "LONG-AXIS"]
    assert abs(labels["LONG-AXIS"].finding.normal @ labels["A4C"].finding.normal) < 0.9  # parallel to none

    scores = json.loads((tmp_path / "scores/evaluation.json").read_text())["views"]["LONG-AXIS"]
    assert scores["present"] == 1 and scores["angle_deg"] < 20
    overview, picture = (np.asarray(Image.open(tmp_path / f"out/{name}.png")) for name in ("overview", "LONG-AXIS"))
    assert np.array_equal(overview[-TILE:, 2 * (TILE + 4) :, 0][:, :TILE], picture)  # the third of the third row
    found = json.loads((tmp_path / "one/planes.json").read_text())
    assert found["planes"][0]["view"] == "LONG-AXIS"
