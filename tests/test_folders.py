"""What counts as one scan, what a walk lists, and whose spacing wins."""

import json
import os
import shutil
import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pydicom
import pytest
from PIL import Image

import stic
from planes.grids import AffineGrid
from stic.datasets.dataset import read_dataset
from tests import scanners
from tests.results import by_volume


@pytest.fixture(scope="module")
def hearts(cohort):
    """Three patients on one grid."""
    volumes = [stic.load(cohort.parent / f"phantom-000{number}.dcm") for number in range(3)]
    return [replace(volume, grid=AffineGrid.from_spacing(volume.size, 0.8)) for volume in volumes]


def listed(run, folder, *options):
    rows = json.loads(run("info", folder, "--json", *options).out)
    return {row["file"]: row.get("frames") for row in (rows if isinstance(rows, list) else [rows])}


@pytest.mark.parametrize("names", [("T1", "T2", "patient-17"), ("anna", "berta"), ("time1", "time2", "time3")])
def test_different_patients_are_never_one_heartbeat(run, hearts, tmp_path, names):
    for name, heart in zip(names, hearts, strict=False):
        stic.save(heart.phase(0), tmp_path / f"s/{name}.nrrd")
    assert listed(run, tmp_path / "s") == {f"{name}.nrrd": 1 for name in names}
    refused = run("find", "all", tmp_path / "s")
    assert refused.code == 2 and "not the frames or phases of one scan" in refused.err


def test_one_stranger_among_phases_is_noticed(run, hearts, tmp_path):
    for number, heart in enumerate([hearts[0]] * 3 + [hearts[1]]):
        stic.save(heart.phase(number), tmp_path / f"time{number}.nrrd")
    assert len(listed(run, tmp_path)) == 4 and "different scenes" in run("find", "all", tmp_path).err


def test_true_phases_are_one_scan_under_any_numbered_name_and_beside_other_folders(run, hearts, tmp_path):
    for phase in range(4):
        stic.save(hearts[0].phase(phase), tmp_path / f"beat/Vol_{25 * phase}pc.nii.gz")
    stic.save(hearts[1], tmp_path / "beat/more/other.nrrd")
    for copy in (1, 2):
        stic.save(hearts[2].phase(0), tmp_path / f"copies/scan{copy}.nrrd")
    assert listed(run, tmp_path) == {
        "beat": 4,
        "beat/more/other.nrrd": 4,
        "copies/scan1.nrrd": 1,
        "copies/scan2.nrrd": 1,
    }
    assert np.array_equal(stic.load(tmp_path / "beat").data, hearts[0].data)
    (tmp_path / "beat/Vol_50pc.nii.gz").write_bytes(b"")
    assert listed(run, tmp_path)["beat"] is None  # one damaged scan, not three patients


def test_headers_show_a_series_only_with_its_moments(run, hearts, tmp_path):
    def write(folder, volumes, keyword):
        (tmp_path / folder).mkdir()
        for number, (name, volume) in enumerate(zip(("c", "a", "b"), volumes, strict=True)):
            dataset = pydicom.dcmread(scanners.affiniti(tmp_path / folder / name, volume))
            dataset.update({"SeriesInstanceUID": "1.2.3", keyword: number + 1})
            dataset.save_as(tmp_path / folder / name)

    write("timed", [hearts[0].phase(phase) for phase in range(3)], "TemporalPositionIdentifier")
    write("exam", [heart.phase(0) for heart in hearts], "InstanceNumber")
    assert listed(run, tmp_path) == {"exam/a": 1, "exam/b": 1, "exam/c": 1, "timed": 3}
    assert np.array_equal(stic.load(tmp_path / "timed").data, hearts[0].data[:3])


def test_classify_answers_for_each_still_but_once_for_frames(run, phantom, tmp_path):
    def save(frames, folder):
        folder.mkdir()
        for number, screen in enumerate(scanners.on_screen(np.array(frames).astype(np.uint8))):
            Image.fromarray(screen).save(folder / f"{number}.png")

    save([phantom.volume.reslice(phantom.planes[view], 200)[0] for view in ("A4C", "TVV", "TAS")], tmp_path / "stills")
    save(phantom.volume.reslice(phantom.planes["A4C"], 200), tmp_path / "frames")
    (tmp_path / "stills/notes.txt").write_text("hello")
    done = run("classify", tmp_path / "stills", tmp_path / "frames", "--json")
    answers = [(Path(row["file"]).name, row["view"]) for row in json.loads(done.out)]
    assert answers == [("0.png", "A4C"), ("1.png", "TVV"), ("2.png", "TAS"), ("frames", "A4C")] and done.code == 0
    with pytest.raises(stic.InputError, match="different scenes"):
        stic.classify(tmp_path / "stills")


def test_a_cohorts_spacing_serves_only_files_without_one(run, hearts, tmp_path):
    source, out, given = tmp_path / "in", tmp_path / "out", ("--spacing", 0.7, 0.7, 0.7)
    stic.save(hearts[0], source / "good.nrrd")
    stic.save(replace(hearts[1], grid=AffineGrid.from_spacing(hearts[1].size, 1)), source / "bare.nii.gz")
    assert run("batch", source, "--out", out, *given).code == 0
    rows = by_volume(out)
    assert (rows["good.nrrd"]["spacing"], rows["bare.nii.gz"]["spacing"]) == ("0.8 0.8 0.8", "0.7 0.7 0.7")
    assert float(rows["good.nrrd"]["center_x"]) == pytest.approx(stic.find(hearts[0], "A4C").center_mm[0], abs=1e-3)
    assert json.loads((out / rows["bare.nii.gz"]["folder"] / "planes.json").read_text())["spacing_mm"] == [0.7] * 3
    run("batch", source, "--out", out, "--spacing", 0.6, 0.6, 0.6)
    assert [row["spacing"][:3] for row in by_volume(out).values()] == ["0.6", "0.8"]

    run("info", source, "--out", tmp_path / "d.csv", *given)
    assert [entry.spacing for entry in read_dataset(tmp_path / "d.csv")] == [(0.7,) * 3, None]
    (tmp_path / "d.csv").write_text("volume,spacing\nin/good.nrrd,\nin/good.nrrd,0.9\nin/bare.nii.gz,\n")
    assert [entry.load().spacing_mm[0] for entry in read_dataset(tmp_path / "d.csv", (0.7,) * 3)] == [0.8, 0.9, 0.7]
    assert json.loads(run("info", source / "good.nrrd", "--json", *given).out)["spacing_mm"] == [0.7] * 3


def test_a_folder_that_cannot_be_read_gets_an_error_row(run, tmp_path, monkeypatch):
    stic.save(scanners.noise_volume(), tmp_path / "in/a.nrrd")
    (tmp_path / "in/locked").mkdir(0o000)

    def denied(listing, path="."):  # as it is for anyone but root
        if Path(path).name == "locked":
            raise PermissionError(13, "Permission denied", os.fspath(path))
        return listing(path)

    for name in ("scandir", "listdir"):
        monkeypatch.setattr(os, name, partial(denied, getattr(os, name)))
    assert list(listed(run, tmp_path / "in")) == ["a.nrrd", "locked"]
    done = run("batch", tmp_path / "in", "--out", tmp_path / "out")
    row = by_volume(tmp_path / "out")["locked"]
    assert (done.code, row["status"]) == (1, "error") and "locked" in done.err


def test_a_walk_passes_by_only_its_own_results(run, cohort, tmp_path):
    for name in ("theirs/a.dcm", "ours/volumes/b.dcm"):
        (tmp_path / name).parent.mkdir(parents=True)
        shutil.copy(cohort.parent / "phantom-0000.dcm", tmp_path / name)
    (tmp_path / "theirs/batch.json").write_text('{"source": "scanner"}')
    for _ in range(2):
        assert run("batch", tmp_path, "--out", tmp_path / "ours").code == 0
        assert list(by_volume(tmp_path / "ours")) == ["ours/volumes/b.dcm", "theirs/a.dcm"]


def test_a_spreadsheet_is_a_wrong_call(run, tmp_path):
    with zipfile.ZipFile(tmp_path / "cohort.xlsx", "w") as sheet:
        sheet.writestr("xl/workbook.xml", "<workbook/>")
    for command in ("batch", "evaluate"):
        done = run(command, tmp_path / "cohort.xlsx", "--out", tmp_path / "out")
        assert done.code == 2 and "save it as CSV" in done.err and not (tmp_path / "out").exists()


def test_headers_of_two_patients_are_two_scans_however_alike(run, hearts, tmp_path):
    for phase in range(2):
        dataset = pydicom.dcmread(scanners.affiniti(tmp_path / f"time{phase}", hearts[0].phase(phase)))
        dataset.PatientID = str(phase)
        dataset.save_as(tmp_path / f"time{phase}")
    assert "different patients" in run("find", "all", tmp_path).err
