import csv
import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import cv2
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import stic
from benchmarks.measures import truth_of
from benchmarks.outlines import errors
from benchmarks.real_heart import posed
from planes.ellipse import Ellipse
from planes.geometry import affine_from, transform
from planes.grids import AffineGrid
from planes.measure.values import AXIS, NAMES, OF_BEAT, PHASES, RATIOS
from stic.io.markups import Mark, write_marks
from stic.training.shipped.pictures import outlined_chests
from stic.viewer.labelbook import Labels
from tests.browsers import workspace_of


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture(scope="module")
def measured(phantom):
    return stic.measure(phantom.volume)["measures"]


@pytest.fixture(scope="module")
def still(real_data):
    """A clinical picture, and its authors' outlines."""
    frames, outlines = next(outlined_chests(real_data / "four-chamber", "validation"))
    return frames[0], outlines


def test_a_phantom_measures_what_it_truly_does(phantom, measured):
    truth = truth_of(phantom)
    assert list(measured) == list(NAMES) and all(measured[name] == truth[name] for name in PHASES)
    for name in set(NAMES) - set(PHASES):
        is_absolute = name == AXIS or name.endswith("percent")
        assert measured[name] == pytest.approx(truth[name], abs=6 if is_absolute else 0.15 * truth[name]), name


def test_a_mirrored_file_and_a_blank_phase_change_little(phantom, measured):
    volume = phantom.volume
    mirrored = AffineGrid(volume.size, np.diag([-1, 1, 1, 1]) @ volume.grid.affine)
    other = stic.measure(stic.Volume(np.concatenate([0 * volume.data[:1], volume.data]), mirrored))["measures"]
    assert other == pytest.approx(measured | {name: measured[name] + 1 for name in PHASES}, rel=0.1)


def test_what_was_not_seen_whole_is_null_with_its_reason(phantom):
    volume, heart = phantom.volume, phantom.layout.heart_frame
    still = stic.measure(volume.phase(0))
    assert still["reasons"] == dict.fromkeys(OF_BEAT, "it has one phase, so no beat")
    assert all(still["measures"][name] is None for name in OF_BEAT) and still["measures"]["ctr_area"]

    points = volume.grid.to_mm(np.moveaxis(np.indices(volume.size[::-1])[::-1], 0, -1))
    across = transform(np.linalg.inv(heart), points)[..., 0]
    cropped = stic.measure(replace(volume, data=volume.data * (across < 0.15)))
    assert "of the right ventricle lies outside the sweep" in cropped["reasons"]["rv_ef_percent"]
    assert cropped["measures"]["lv_ef_percent"] and cropped["measures"]["ctr_area"] is None

    torn = stic.measure(
        replace(volume, data=np.where(points[..., 0] > heart[0, 3], np.roll(volume.data, 7, 2), volume.data))
    )
    assert "jumps within" in torn["reasons"]["ctr_area"] and torn["measures"]["lv_edv_ml"] is None

    noise = stic.measure(replace(volume, data=np.random.default_rng(0).integers(1, 255, volume.data.shape, np.uint8)))
    assert set(noise["measures"].values()) == {None} and "no heart" in noise["reasons"][AXIS]


def test_the_segmentation_overlays_the_source_and_holds_what_was_measured(run, phantom, measured, tmp_path):
    shifted = affine_from(np.eye(3)[[1, 2, 0]], (40, -7, 3)) @ phantom.volume.grid.affine
    stic.save(replace(phantom.volume, grid=AffineGrid(phantom.volume.size, shifted)), tmp_path / "a.nrrd")
    stic.save(replace(phantom.volume.phase(0), grid=AffineGrid(phantom.volume.size, shifted)), tmp_path / "one.nrrd")
    [answer] = json.loads(run("measure", tmp_path / "a.nrrd", "--json", "--out", out := tmp_path / "out").out)
    assert answer["measures"] == pytest.approx(measured, rel=0.03) and answer["file"] == str(tmp_path / "a.nrrd")
    source, phase = sitk.ReadImage(tmp_path / "one.nrrd"), answer["measures"]["end_systole_phase"]
    segmentation = sitk.ReadImage(out / "end-systole.seg.nrrd")
    names = sitk.GetArrayFromImage(sitk.Resample(segmentation, source, interpolator=sitk.sitkNearestNeighbor))
    found, true = names == 1, phantom.structures(phase) == 1
    assert 2 * (found & true).sum() / (found.sum() + true.sum()) > 0.85
    assert segmentation.GetMetaData("Segment1_Name") == "right ventricle"
    counted = (nrrd.read(str(out / "ventricles.seq.nrrd"))[0] == 1).sum((0, 1, 2)) * np.prod(source.GetSpacing()) / 1000
    assert counted == pytest.approx([float(row["lv_ml"]) for row in rows(out / "volumes.csv")], rel=0.08)
    assert Image.open(out / "measures.png").size == (804, 1208) and Image.open(out / "volumes.png")


def test_a_label_wins_over_the_prediction(run, phantom, tmp_path):
    stic.save(phantom.volume, tmp_path / "a.nrrd")
    write_marks(tmp_path / "a.mrk.json", [Mark(stic.NotFound("A4C", "marked absent"), "absent")])
    [answer] = json.loads(run("measure", tmp_path / "a.nrrd", "--labels", tmp_path / "a.mrk.json", "--json").out)
    assert answer["reasons"]["ctr_area"] == "A4C not found: marked absent"


def test_the_real_left_ventricle_fills_and_empties_alike_in_any_rotation(real_data):
    heart = stic.load(real_data / "stic/fetal-heart.seq.nrrd").packed(10)
    one, other = (stic.measure(posed(heart, seed)[0])["measures"] for seed in range(2))
    assert 35 < one["lv_ef_percent"] < 65 and one["lv_ef_percent"] == pytest.approx(other["lv_ef_percent"], abs=4)
    assert one["ctr_diameter"] is None  # the chest is cropped away


def test_clinical_stills_are_outlined_as_their_authors_did(real_data):
    stills = [*outlined_chests(real_data / "four-chamber", "validation")][::3]
    heart, chest, ratio_error = np.mean([errors(*still) for still in stills], 0)
    assert heart > 92.5 and chest > 95 and ratio_error < 7
    for name in "KIDNEYS", "ABDOMINAL", "3VV":
        assert (
            stic.measure(real_data / f"other-views/{name}.png")["reasons"]["ctr_area"]
            == "it shows no four-chamber view"
        )


def test_pixels_that_are_not_square_give_the_same_ratios_and_the_files_own_ellipses(still):
    square = stic.measure(still[0])
    wide = stic.measure(stic.Clip(still[0].repeat(2, 1)[None], spacing_mm=(0.1, 0.2)))
    assert wide["measures"] == square["measures"]
    expected = Ellipse(**square["ellipses"]["chest"]).stretched(2, 1)
    assert wide["ellipses"]["chest"]["center"] == pytest.approx(expected.center, abs=0.1)
    assert wide["ellipses"]["chest"]["semi_axes"] == pytest.approx(expected.semi_axes, abs=0.1)


def test_a_clip_is_measured_where_the_heart_is_largest(phantom, measured):
    plane = replace(phantom.planes["A4C"], size_mm=1.7 * phantom.planes["A4C"].size_mm)
    cine = phantom.volume.reslice(plane, 300).astype(np.uint8)
    ends = [cine[measured[name]] for name in PHASES]
    answer = stic.measure(np.array([ends[1], 0 * ends[1] + 40, ends[0], ends[1]]))
    assert answer["frame"] == 2 and answer["measures"]["ctr_area"] == pytest.approx(measured["ctr_area"], rel=0.1)


def test_a_mixed_folder_gives_one_table_and_no_burned_in_name(run, phantom, still, tmp_path):
    stic.save(phantom.volume, tmp_path / "in/=a.nrrd")
    picture, (_, chest) = still[0].copy(), still[1]
    x, y = np.rint(np.add(chest.center, -1.15 * max(chest.semi_axes))).astype(int).clip(0)
    picture[y : y + 8, x : x + 8] = 255  # as lettering in the corner of what is shown
    cv2.imwrite(tmp_path / "in/b.png", picture)
    (tmp_path / "in/c.nrrd").write_bytes(b"NRRD0004\n")
    (tmp_path / "in/notes.doc").write_text("no scan")
    outcome = run("measure", tmp_path / "in", "--out", tmp_path / "out")
    volume, photo, damaged = rows(tmp_path / "out/measures.csv")
    assert outcome.code == 1 and "c.nrrd" in outcome.err and damaged["reasons"].startswith("all: ")
    assert volume["file"] == "'=a.nrrd" and volume["lv_edv_ml"] and not volume["reasons"]
    assert all(photo[name] for name in RATIOS) and photo["reasons"].endswith("it needs a volume")
    sheet = np.asarray(Image.open(tmp_path / "out" / photo["folder"] / "measures.png"))
    assert not sheet[:12, :12].any() and sheet[200].any()


@given(st.floats(8, 40), st.floats(0.3, 0.9), st.floats(0, 180), st.floats(0.5, 2))
def test_an_ellipse_is_as_opencv_draws_it_and_stretches_with_its_picture(long, share, angle, stretch):
    ellipse = Ellipse((50.0, 45.0), (long, long * share), angle)
    box = ellipse.center, 2 * np.array(ellipse.semi_axes), angle
    drawn = cv2.ellipse(np.zeros((100, 100), np.uint8), box, 1, -1)
    for expected, region in (ellipse, drawn), (ellipse.stretched(round(200 * stretch) / 100, 1), None):
        region = cv2.resize(drawn * 255, (round(200 * stretch), 100)) > 127 if region is None else region
        gaps = np.linalg.norm(Ellipse.of_region(region).rim()[:, None] - expected.rim(), axis=2).min(1)
        assert gaps.max() < 0.06 * max(expected.semi_axes) + 3


def test_the_manuals_worked_example(run, tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[1] / "docs/example.md").read_text()
    commands, script = re.findall(r"```\w+\n(.*?)```", manual, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    for _, name, *arguments in map(shlex.split, commands.splitlines()):
        if name == "view":  # in place of a person
            review = workspace_of(Path(arguments[0]), arguments[2])
            plane = review.case(0).beneath["A4C"].finding
            review.save(0, Labels({"A4C": Mark(replace(plane, center_mm=plane.center_mm + plane.normal), "adjusted")}))
        else:
            assert run(name, *arguments).code == 0
    exec(script, {})
    assert re.match(r"phantom-0000.dcm normal [3-6]\d\.\d+\nphantom-0001.dcm ", capsys.readouterr().out)
    assert [row["review"] for row in rows(tmp_path / "cines/manifest.csv")] == ["adjusted"] * 2 + ["placed blind"] * 2
    assert (tmp_path / "results/index.html").exists()
