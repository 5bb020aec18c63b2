"""What we write opens right in other programs, and planes land where 3D Slicer shows the volume."""

import json
import pickle
from dataclasses import replace
from io import BytesIO

import highdicom
import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK
from PIL import Image

import stic
from planes.geometry import affine_from, rotation
from planes.grids import AffineGrid
from planes.metrics import is_right
from stic.cli.output import print_table
from stic.datasets.dataset import Entry
from stic.io.markups import Mark, read_marks, write_marks
from stic.render import pictures
from tests import scanners

MARKED = (9, 2, 5)
HALF_TURN = np.diag([-1, -1, 1, 1])


def marked(frames, mirror=1, time=None):
    data = np.zeros((frames, 8, 10, 12), np.uint8)
    data[(-1, *MARKED[::-1])] = 200
    affine = affine_from(rotation([0.3, 1, 0.2]) * [0.4, 0.5, 0.6 * mirror], [5, -7, 11])
    return stic.Volume(data, AffineGrid((12, 10, 8), affine), time)


@pytest.mark.parametrize("mirror", [1, -1])
@pytest.mark.parametrize(
    ("name", "frames"), [("a.dcm", 1), ("a.nrrd", 1), ("a.seq.nrrd", 5), ("a.nii", 1), ("a.nii.gz", 5)]
)
def test_itk_finds_a_marked_voxel_in_its_place(tmp_path, name, frames, mirror):
    stic.save(volume := marked(frames, mirror), tmp_path / name)
    image = SimpleITK.ReadImage(tmp_path / name)
    index = np.argwhere(SimpleITK.GetArrayFromImage(image))[0]
    index = index[:3] if image.GetNumberOfComponentsPerPixel() > 1 else index
    found = image.TransformIndexToPhysicalPoint(index[::-1].tolist())
    assert np.allclose(found[:3], volume.grid.to_mm(MARKED), atol=1e-3)


@pytest.mark.parametrize("mirror", [1, -1])
def test_highdicom_does_too(tmp_path, mirror):
    stic.save(volume := marked(1, mirror), tmp_path / "a.dcm")
    theirs = highdicom.imread(tmp_path / "a.dcm").get_volume()
    assert np.allclose(theirs.map_indices_to_reference(np.argwhere(theirs.array)), volume.grid.to_mm(MARKED), atol=1e-3)


@pytest.mark.parametrize("time", [None, 20])
@pytest.mark.parametrize("mirror", [1, -1])
def test_an_enhanced_volume_meets_its_standard(tmp_path, time, mirror):
    stic.save(volume := marked(3, mirror, time), tmp_path / "a.dcm")
    dataset = pydicom.dcmread(tmp_path / "a.dcm")
    shared, frames = dataset.SharedFunctionalGroupsSequence[0], dataset.PerFrameFunctionalGroupsSequence
    assert shared.PlaneOrientationVolumeSequence[0].ImageOrientationVolume == [1, 0, 0, 0, 1, 0]
    positions = [frame.PlanePositionVolumeSequence[0].ImagePositionVolume for frame in frames]
    assert np.allclose(positions, [[0, 0, 0.6 * z] for z in range(8)] * 3)
    clock = dataset.DimensionIndexSequence[0]
    assert len({frame[clock.FunctionalGroupPointer][0][clock.DimensionIndexPointer].value for frame in frames}) == 3
    again = stic.load(tmp_path / "a.dcm")
    assert (
        again.sample(volume.grid.to_mm(MARKED)) == pytest.approx([0, 0, 200], abs=0.1) and again.frame_time_ms == time
    )


def test_skewed_axes_survive_nifti(tmp_path):
    volume = replace(marked(1), grid=AffineGrid((12, 10, 8), affine_from([[0.4, 0.1, 0], [0, 0.5, 0], [0, 0, 0.6]])))
    stic.save(volume, tmp_path / "a.nii")
    for affine in (stic.load(tmp_path / "a.nii").grid.affine, HALF_TURN @ nibabel.load(tmp_path / "a.nii").affine):
        assert np.allclose(affine, volume.grid.affine)


def test_cines_open_at_their_size_and_a_heart_is_one_study(run, phantom, tmp_path):
    stic.save(phantom.volume, tmp_path / "heart.nrrd")
    run("find", "all", tmp_path / "heart.nrrd", "--out", tmp_path)
    run("convert", tmp_path / "heart.nrrd", tmp_path / "heart.dcm")
    assert SimpleITK.ReadImage(tmp_path / "A4C.dcm").GetSpacing()[:2] == pytest.approx(phantom.volume.spacing_mm[:2])
    studies = [pydicom.dcmread(path).StudyInstanceUID for path in tmp_path.glob("*.dcm")]
    stic.save(marked(1), tmp_path / "other.dcm")
    assert (
        len(studies) == 11
        and len(set(studies)) == 1
        and pydicom.dcmread(tmp_path / "other.dcm").StudyInstanceUID not in studies
    )


def slicer_plane(plane, label):
    point = {"label": label, "position": plane.center_mm.tolist()}
    geometry = {"planeType": "pointNormal", "baseToNode": plane.frame.ravel().tolist(), "controlPoints": [point]}
    return json.dumps({"markups": [{"type": "Plane", "coordinateSystem": "LPS"} | geometry]})


@pytest.mark.parametrize("kind", ["kretz", "qlab"])
def test_planes_and_labels_lie_where_slicer_shows_the_volume(run, phantom, tmp_path, kind):
    scanners.qlab(tmp_path / "qlab", phantom.volume)
    (tmp_path / "kretz").write_bytes(scanners.kretz(phantom.volume))
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/notes.json").write_text('{"reader": "ana"}')
    for (view, plane), name in zip(phantom.planes.items(), ("A4C_1-1", "P-1", "P_2-1"), strict=False):
        (tmp_path / f"labels/{view}.mrk.json").write_text(slicer_plane(plane.moved(HALF_TURN), name))
    (tmp_path / "d.csv").write_text(f"volume,labels\n{kind},labels")
    views = json.loads(run("evaluate", tmp_path / "d.csv", "--json").out)["views"]
    assert {view: scores["success_rate"] for view, scores in views.items()} == dict.fromkeys(["A4C", "TVV", "TAS"], 1)
    run("find", "A4C", tmp_path / kind, "--out", tmp_path / "out")
    written = Entry("", tmp_path / kind).read_marks(tmp_path / "out/planes.mrk.json")["A4C"].finding
    assert is_right(phantom.planes["A4C"].moved(HALF_TURN), written)


def test_a_fan_is_converted_at_a_chosen_step(run, tmp_path):
    fan = scanners.fan(np.zeros((1, 40, 40, 40), np.uint8), 0.15)
    fan.data[0, 10:13, 28:31, 19:22] = 255
    (tmp_path / "a.vol").write_bytes(scanners.kretz(fan))
    assert run("convert", tmp_path / "a.vol", tmp_path / "a.nii", "--spacing", 0.25, 0.25, 0.3).code == 0
    image = nibabel.load(tmp_path / "a.nii")
    middle = nibabel.affines.apply_affine(image.affine, np.argwhere(image.get_fdata() > 127).mean(0))
    assert np.allclose(middle, fan.grid.to_mm([20, 29, 11]), atol=0.2)  # its own axes are R, A and S
    assert image.header.get_zooms() == pytest.approx((0.25, 0.25, 0.3))
    assert "implausible" in run("convert", tmp_path / "a.vol", tmp_path / "b.nii", "--spacing", 0.01, 0.01, 0.01).err


def as_version_1(path, plane, keep_header):
    write_marks(path, [Mark(plane, "adjusted")])
    document = json.loads(path.read_text().replace(r",\"format_version\":2", ""))
    document["sticPlanes"]["format_version"] = 1
    path.write_text(json.dumps(document if keep_header else {"markups": document["markups"]}))
    return path


@pytest.mark.parametrize("keep_header", [True, False], ids=["as written", "saved again in Slicer"])
@pytest.mark.parametrize("kind", ["qlab", "fan", "nifti", "bare nifti", "nrrd"])
def test_a_label_of_version_1_still_passes_through_its_voxel(tmp_path, kind, keep_header):
    ramp, path, spacing = scanners.ramp(1), tmp_path / "a.nii", None
    then = ramp.grid.to_mm(MARKED)
    if kind == "qlab":
        scanners.qlab(path, scanners.ramp())
    elif kind == "fan":
        path.write_bytes(scanners.kretz(fan := scanners.fan(np.zeros((1, 40, 40, 40), np.uint8))))
        then = fan.grid.to_mm(MARKED)
    elif kind == "nrrd":
        stic.save(ramp, path := tmp_path / "a.nrrd")
    else:
        image = nibabel.Nifti1Image(ramp.data[0].T, None)
        if kind == "nifti":
            image.header.set_sform(HALF_TURN @ ramp.grid.affine, 2)
            image.header.set_qform(affine_from(np.diag([0.4, 0.5, 0.6]), [9, 9, 9]), 1)
        else:
            spacing, then = (0.4, 0.5, 0.6), then * [-1, -1, 1]
        image.to_filename(path)
    labels, entry = (
        as_version_1(tmp_path / "a.json", stic.Plane(then, (0, 0, 1), view="A4C"), keep_header),
        Entry("", path, spacing),
    )
    assert np.allclose(entry.load().grid.to_index(entry.read_marks(labels)["A4C"].finding.center_mm), MARKED, atol=1e-3)


def test_a_plane_in_micrometres(tmp_path):
    document = json.loads(slicer_plane(stic.Plane((1000, 2000, 3000), (0, 0, 1)), "A4C-1"))
    document["markups"][0]["coordinateUnits"] = "um"
    (tmp_path / "a.json").write_text(json.dumps(document))
    assert np.allclose(read_marks(tmp_path / "a.json")["A4C"].finding.center_mm, [1, 2, 3])


def test_a_notebook_shows_pictures(phantom):
    found = pickle.loads(pickle.dumps(stic.find_all(phantom.volume)))
    shown = [phantom.volume, found["A4C"], found, stic.load_clip(phantom.volume.data[0, 40])]
    volume, plane, result, clip = (np.asarray(Image.open(BytesIO(thing._repr_png_()))) for thing in shown)
    assert (volume.shape[1], result.shape[1]) == (3 * len(volume), pytest.approx(5 * len(plane), abs=20))
    assert np.corrcoef(plane.ravel(), np.ravel(pictures.tile(phantom.volume, found["A4C"])))[0, 1] > 0.95
    assert min(volume.std(), clip.std()) > 20 and found["A4C"].moved(HALF_TURN)._repr_png_() is None


def test_the_scale_bar_and_the_loop_are_true():
    image = np.asarray(pictures.annotated(np.zeros((1, 100, 100), np.uint8), 0.5, "")[0])
    assert (image[-14] == 255).sum() == pytest.approx(10 * pictures.TILE / 50, abs=1)  # 10 mm of 50
    loop = Image.open(BytesIO(pictures.gif([Image.new("L", (4, 4), 50 * k) for k in range(4)], 150)))
    assert loop.info["duration"] == 150


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_table_is_aligned_and_wrapped_only_on_a_terminal(capsys, monkeypatch, is_terminal):
    monkeypatch.setenv("COLUMNS", "30")
    monkeypatch.setattr("sys.stdout.isatty", lambda: is_terminal)
    print_table(["File", "Why"], [["心臓", "word " * 9], ["a", None]])
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].startswith("心臓  word") and lines[-1] == "a     -" and (len(lines) > 3) == is_terminal


def test_a_preview_has_few_greys_and_an_exported_loop_has_all():
    ramp = [Image.fromarray(np.arange(256, dtype=np.uint8)[None])]
    preview, whole = (
        np.array(Image.open(BytesIO(f(ramp, 20))).convert("L")) for f in (pictures.gif, pictures.whole_gif)
    )
    assert np.array_equal(whole, ramp[0]) and len(np.unique(preview)) == 64 and np.allclose(preview, whole, atol=2)
