"""`stic export`, and corrections that flow on from a review."""

import csv
import json
import shutil
from dataclasses import replace

import cv2
import nibabel
import nrrd
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from PIL import Image
from scipy.ndimage import map_coordinates

import stic
from planes.geometry import Plane, transform
from planes.grids import AffineGrid
from stic.io.markups import Mark, write_marks
from stic.models.registry import FinderFile
from stic.parallel import Workers
from stic.viewer.labelbook import Labels
from stic.viewer.workspace import Workspace
from stic.workflows.batch import run_batch
from tests.results import results

MIRROR = np.diag([-1.0, 1, 1, 1])


def manifest(out):
    with (out / "manifest.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def reviewed(phantom, tmp_path_factory):
    """A batch of a heart and its mirror image. A reader has moved the first one's A4C, and found its TAS absent."""
    folder, volume = tmp_path_factory.mktemp("export"), replace(phantom.volume, frame_time_ms=12.5)
    stic.save(volume, folder / "scans/a.nii.gz")
    stic.save(replace(volume, grid=AffineGrid(volume.size, MIRROR @ volume.grid.affine)), folder / "scans/b.nii.gz")
    run_batch(folder / "scans", folder / "results", FinderFile.of(), Workers(1), (0, 1), None, False)
    workspace = Workspace(folder / "results", None, FinderFile.of(), "Zoë", False, None, False)
    four = workspace.case(0).beneath["A4C"].finding
    moved = Plane(four.center_mm + 3 * four.normal, four.normal + [0.1, 0.2, 0], four.x_axis, "A4C", size_mm=50)
    workspace.save(0, Labels({"A4C": Mark(moved, "adjusted"), "TAS": Mark(stic.NotFound("TAS", ""), "absent")}))
    write_marks(folder / "moved.mrk.json", [Mark(moved, "adjusted")])
    return folder, moved


def test_a_review_reaches_the_results_table_and_outlasts_a_second_run(run, reviewed):
    folder, moved = reviewed
    rows = results(folder / "results")
    four, stomach, other = rows[0], rows[2], rows[10]
    assert [four[name] for name in ("status", "review", "reader", "size_mm")] == ["found", "adjusted", "Zoë", "50.0"]
    assert float(four["center_z"]) == pytest.approx(moved.center_mm[2], abs=1e-4)
    assert (stomach["status"], stomach["review"], other["review"]) == ("not found", "absent", "predicted")
    assert float(other["center_x"]) < 0
    again = run("batch", folder / "scans", "--out", folder / "results")
    assert results(folder / "results") == rows and again.out.startswith("2 volumes done")


def test_labels_placed_at_another_spacing_stay_out_of_the_table(run, reviewed, tmp_path):
    folder = shutil.copytree(reviewed[0], tmp_path / "copy")
    (folder / "results/dataset.csv").write_text("volume,labels,spacing\n../scans/a.nii.gz,../moved.mrk.json,0.5")
    run("batch", folder / "scans", "--out", folder / "results")
    assert {row["review"] for row in results(folder / "results")} == {"predicted"}


def by_nibabel(path):
    image = nibabel.load(path)
    return np.asarray(image.dataobj).T, np.diag([-1, -1, 1, 1]) @ image.affine


def by_pynrrd(path):
    data, header = nrrd.read(str(path), index_order="C")
    return data, np.vstack([np.column_stack([header["space directions"][:3].T, header["space origin"]]), [0, 0, 0, 1]])


def by_itk(path):
    """It takes a cine's phases for slices, and so only their place within the plane counts."""
    image = sitk.ReadImage(path)
    axes = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    return sitk.GetArrayFromImage(image)[:, None], np.vstack([np.column_stack([axes, image.GetOrigin()]), [0, 0, 0, 1]])


def assert_overlays(data, affine, source):
    voxels, own = by_nibabel(source)
    places = transform(np.linalg.solve(own, affine), np.moveaxis(np.indices(data.shape[1:])[::-1], 0, -1))
    is_inside = ((places > 0) & (places < np.array(voxels.shape[:0:-1]) - 1)).all(-1)
    assert len(data) == len(voxels) and is_inside.mean() > 0.1
    for shown, phase in zip(data, voxels, strict=True):
        assert np.abs(shown[is_inside] - map_coordinates(phase, places[is_inside].T[::-1], float, 1)).max() < 1.1


def test_a_label_lies_where_it_came_from_in_every_format(run, reviewed, tmp_path):
    folder, moved = reviewed
    source, formats = folder / "scans/a.nii.gz", ("nii", "nrrd", "dcm", "npy", "png", "gif", "mp4")
    options = ["--view", "4ch", "--pixel-mm", 0.7, "--size", 64, "--slices", 3, "--gap-mm", 2.5, "--phase", 2]
    options += ["--labels", folder / "moved.mrk.json", *(part for form in formats for part in ("--format", form))]
    assert run("export", source, "--out", tmp_path, *options).code == 0
    for name, reader in (("nii.gz", by_nibabel), ("nrrd", by_pynrrd), ("dcm", by_itk), ("slices.nii.gz", by_nibabel)):
        data, affine = reader(tmp_path / f"A4C.{name}")
        assert_overlays(data, affine, source)
        assert transform(affine, (np.array(data.shape[:0:-1]) - 1) / 2) == pytest.approx(moved.center_mm, abs=1e-3)
    assert moved.height(transform(affine, [0, 0, 2])) == pytest.approx(2.5, abs=1e-3)
    assert np.array_equal(stic.load(tmp_path / "A4C.slices.dcm").data, data)
    cine = np.load(tmp_path / "A4C.npy")
    assert np.array_equal(stic.load_clip(tmp_path / "A4C.dcm").data, cine) and cine.shape == (4, 64, 64)
    assert pydicom.dcmread(tmp_path / "A4C.dcm").FrameTime == 12.5
    still, loop = Image.open(tmp_path / "A4C.png"), Image.open(tmp_path / "A4C.gif")
    assert np.array_equal(still, cine[2]) and round(still.info["dpi"][0]) == 300 and loop.n_frames == 4
    assert np.abs(stic.load_clip(tmp_path / "A4C.mp4").data - cine.astype(int)).mean() < 8
    assert Image.open(tmp_path / "A4C.slices.png").size == (132, 132)
    assert {(row["review"], row["pixel_mm"]) for row in manifest(tmp_path)} == {("adjusted", "0.7")}


def test_a_cohort_lines_up_and_its_manifest_says_what_each_file_is(run, reviewed, phantom, tmp_path):
    options = "--view", "A4C", "--view", "TAS", "--upright", "--pixel-mm", 1.5, "--size", 60, "--jobs", 1
    assert run("export", reviewed[0] / "results", "--out", tmp_path, *options).code == 0
    rows = {(row["volume"][0], row["view"]): row for row in manifest(tmp_path)}
    assert [rows["a", "A4C"][name] for name in ("review", "reader")] == ["adjusted", "Zoë"]
    assert (rows["a", "TAS"]["status"], rows["b", "TAS"]["status"]) == ("not found", "written")
    assert {rows[name, "A4C"]["mirrored"] for name in "ab"} == {"True", "False"}
    for name, flip in zip("ab", (np.eye(4), MIRROR), strict=True):
        path = tmp_path / rows[name, "upright"]["file"]
        data, affine = by_nibabel(path)
        matrix = np.array(json.loads(path.with_name("upright.json").read_text())["matrix"])
        assert_overlays(data, matrix @ affine, reviewed[0] / f"scans/{name}.nii.gz")
        at = {part: transform(np.linalg.inv(matrix) @ flip, point) for part, point in phantom.layout.landmarks.items()}
        assert at["apex"][1] < at["mitral_valve"][1] and at["stomach"][2] < 0 < at["aortic_arch"][2]
        assert at["mitral_valve"][0] > at["tricuspid_valve"][0]


def test_no_mirror_keeps_the_files_handedness(run, reviewed, tmp_path):
    source = reviewed[0] / "results"
    options = "--view", "A4C", "--format", "npy", "--upright", "--pixel-mm", 2, "--jobs", 1
    for name, extra in (("usual", "--mirror"), ("kept", "--no-mirror")):
        run("export", source, "--out", tmp_path / name, *options, extra)
    mirrored = next(row["file"] for row in manifest(tmp_path / "usual") if row["mirrored"] == "True")
    usual, kept = (np.load(tmp_path / name / mirrored).astype(int) for name in ("usual", "kept"))
    assert np.abs(usual[..., ::-1] - kept).max() <= 1 < np.abs(usual - kept).mean()
    matrices = [json.loads(path.read_text())["matrix"] for path in (tmp_path / "kept").rglob("upright.json")]
    assert np.linalg.det(matrices) == pytest.approx([1, 1])


def test_a_figure_has_the_marks_that_were_asked_for(run, reviewed, tmp_path):
    options = "--view", "A4C", "--format", "png", "--names", "--scale-bar", "--size", 600
    run("export", reviewed[0] / "scans/a.nii.gz", "--out", tmp_path, *options)
    picture = cv2.imread(tmp_path / "A4C.png")
    assert picture.shape == (600, 600, 3) and (np.ptp(picture, axis=2) > 80).sum() > 1000
    assert (picture[578, 520:575] == 255).all()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--view", "XYZ"], "unknown view"),
        (["--phase", 9], "no phase 9"),
        (["--pixel-mm", "nan"], "implausible"),
        (["--upright", "--size", 4000], "too many"),
        (["--labels", "missing.csv"], "no such file"),
    ],
)
def test_a_wrong_call_writes_nothing(run, reviewed, tmp_path, options, words):
    done = run("export", reviewed[0] / "scans/a.nii.gz", "--out", tmp_path / "out", *options)
    assert done.code == 2 and words in done.err and not (tmp_path / "out").exists()


def test_two_readers_are_never_chosen_between_and_a_bad_file_costs_only_its_row(run, reviewed, tmp_path):
    for name in ("scans/a.nii.gz", "moved.mrk.json"):
        shutil.copy(reviewed[0] / name, tmp_path)
    rows = ["volume,labels,reader", "a.nii.gz,moved.mrk.json,Ann", "a.nii.gz,moved.mrk.json,Bo", "gone.dcm,,"]
    (tmp_path / "d.csv").write_text("\n".join(rows))
    call = "export", tmp_path / "d.csv", "--out", tmp_path / "out", "--view", "A4C", "--jobs", 1
    assert "'Ann' and 'Bo'. Choose one with --reader" in run(*call).err
    assert run(*call, "--reader", "Bo").code == 1
    assert [(row["status"], row["reader"]) for row in manifest(tmp_path / "out")] == [("written", "Bo"), ("error", "")]
