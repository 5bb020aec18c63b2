"""NIfTI, Analyze, NRRD, MetaImage, TIFF, MATLAB and what is in memory, as other programs write them."""

import json
import sys

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

import stic
from planes.geometry import affine_from, rotation
from stic.io.grey import to_grey
from tests import scanners

RAMP, STEPS = scanners.ramp(), (0.4, 0.5, 0.6)
RAS = np.diag([-0.4, -0.5, 0.6, 1])
TURN, ORIGIN = rotation([0.3, 1, 0.2]), (5.0, -7.0, 11.0)
OBLIQUE = affine_from(TURN * STEPS, ORIGIN)


def assert_ramp(volume, frames, affine=RAMP.grid.affine):
    assert np.array_equal(volume.data, RAMP.data[:frames]) and np.allclose(volume.grid.affine, affine, atol=1e-4)


def info(run, path):
    return json.loads(run("info", path, "--json").out)


def itk_image(data, as_vector=False):
    image = SimpleITK.GetImageFromArray(data, isVector=as_vector)
    if image.GetDimension() == 4:
        directions = affine_from(TURN)
        image.SetSpacing([*STEPS, 1]), image.SetOrigin([*ORIGIN, 0]), image.SetDirection(directions.ravel())
    else:
        image.SetSpacing(STEPS), image.SetOrigin(ORIGIN), image.SetDirection(TURN.ravel())
    return image


@pytest.mark.parametrize("name", ["a.mha", "a.mhd", "a.nrrd", "a.nhdr", "a.nii.gz", "a.hdr", "a.img.gz", None])
@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("layout", ["volume", "4D", "five phases", "three phases", "colour"])
def test_what_itk_writes(tmp_path, name, packed, layout):
    frames = {"volume": 1, "colour": 1, "three phases": 3}.get(layout, 5)
    data = RAMP.data[[0] * 3] if layout == "colour" else RAMP.data[:frames].astype("i2")
    is_vector = layout not in ("volume", "4D")
    source = itk_image(np.moveaxis(data, 0, -1) if is_vector else data.squeeze(), is_vector)
    if name:
        SimpleITK.WriteImage(source, tmp_path / name, packed)
    volume = stic.load(tmp_path / name if name else source)
    assert_ramp(volume, frames, OBLIQUE)
    assert volume.frame_time_ms is None


@pytest.mark.parametrize("qform", [0, 1, 2])
@pytest.mark.parametrize("sform", [0, 1, 2, 4])
def test_a_niftis_frame_is_the_one_that_itk_reads(tmp_path, qform, sform):
    image = nibabel.Nifti1Image(RAMP.data[0].T, None)
    image.header.set_sform(affine_from(TURN * STEPS, [30, 20, 10]), sform)
    image.header.set_qform(affine_from(np.diag(STEPS), [1, 2, 3]), qform)
    image.to_filename(tmp_path / "a.nii")
    expected = SimpleITK.ReadImage(tmp_path / "a.nii").TransformIndexToPhysicalPoint((11, 9, 7))
    for source in (tmp_path / "a.nii", nibabel.load(tmp_path / "a.nii")):
        assert np.allclose(stic.load(source).grid.to_mm([11, 9, 7]), expected, atol=1e-4)


def test_nifti_scaling_colour_units_and_analyze(tmp_path):
    scaled = nibabel.Nifti1Image((2 * RAMP.data[0].T.astype("i2") - 20), RAS)
    scaled.header.set_slope_inter(0.5, 10)
    colours = np.zeros(RAMP.size, [(channel, "u1") for channel in "RGB"])
    colours["R"] = colours["G"] = colours["B"] = RAMP.data[0].T
    in_metres = nibabel.Nifti1Image(RAMP.data[0].T, np.diag([1e-3] * 3 + [1]) @ RAS)
    in_metres.header.set_xyzt_units("meter")
    images = {"a.nii": scaled, "b.nii.gz": nibabel.Nifti2Image(colours, RAS), "c.nii": in_metres}
    for name, image in (images | {"d.img": nibabel.AnalyzeImage(RAMP.data[0].T, RAS)}).items():
        image.to_filename(tmp_path / name)
        assert_ramp(stic.load(tmp_path / name), 1)
    assert_ramp(stic.load(nibabel.load(tmp_path / "a.nii")), 1)
    assert_ramp(stic.load(nibabel.Nifti1Image(RAMP.data.T, np.diag([-1, -1, 1, 1]) @ OBLIQUE)), 5, OBLIQUE)


@pytest.mark.parametrize(
    ("step", "unit", "expected"), [(1, "sec", None), (1000, "msec", None), (0.02, "sec", 20), (20, "msec", 20)]
)
def test_one_slice_is_a_clip_and_a_second_is_no_frame_time(run, tmp_path, step, unit, expected):
    image = nibabel.Nifti1Image(RAMP.data[:, :1].T, RAS)
    image.header.set_xyzt_units("mm", unit)
    image.header["pixdim"][4] = step
    image.to_filename(tmp_path / "a.nii")
    said = info(run, tmp_path / "a.nii")
    assert [said[key] for key in ("kind", "size", "frames", "spacing_mm")] == ["clip", [12, 10], 5, [0.4, 0.5]]
    assert said["frame_time_ms"] == expected


@pytest.mark.parametrize("name", ["a.nii", "a.nrrd", "a.mha"])
def test_a_cine_saved_with_time_as_depth_is_not_a_usable_volume(run, tmp_path, name):
    image = SimpleITK.GetImageFromArray(RAMP.data[0])
    image.SetSpacing([0.3, 0.3, 1])
    SimpleITK.WriteImage(image, tmp_path / name)
    assert "exactly 1" in info(run, tmp_path / name)["reason"]
    assert stic.load(tmp_path / name, (0.3, 0.3, 1)).spacing_mm[2] == 1


def test_nrrd_in_centimetres_with_skipped_bytes_and_one_slice(tmp_path):
    header = 'NRRD0005\ntype: uint8\ndimension: 3\nsizes: 12 10 8\nspacings: .04 .05 .06\nunits: "cm" "cm" "cm"\n'
    (tmp_path / "a.raw").write_bytes(b"a line\nxyz" + RAMP.data[0].tobytes())
    for skips in ("line skip: 1\nbyte skip: 3", "byte skip: -1"):
        (tmp_path / "a.nhdr").write_text(f"{header}encoding: raw\n{skips}\ndata file: a.raw\n")
        assert_ramp(stic.load(tmp_path / "a.nhdr"), 1)
    nrrd.write(str(tmp_path / "b.nrrd"), RAMP.data[0].T, {"encoding": "ascii", "spacings": STEPS})
    assert_ramp(stic.load(tmp_path / "b.nrrd"), 1)
    stic.save(stic.Volume(RAMP.data[:, :1], RAMP.grid.from_spacing((12, 10, 1), STEPS), 20), tmp_path / "c.seq.nrrd")
    clip = stic.load_clip(tmp_path / "c.seq.nrrd")
    assert np.array_equal(clip.data, RAMP.data[:, 0]) and (clip.spacing_mm, clip.frame_time_ms) == ((0.4, 0.5), 20)


@pytest.mark.parametrize("name", ["a.igs.mha", "a.igs.nrrd"])
def test_a_plus_sequence_is_a_timed_clip(tmp_path, name):
    image = SimpleITK.GetImageFromArray(RAMP.data[:, 0])
    for frame in range(5):
        image.SetMetaData(f"Seq_Frame{frame:04}_Timestamp", str(310.2 + 0.05 * frame))
    SimpleITK.WriteImage(image, tmp_path / name)
    clip = stic.load_clip(tmp_path / name)
    assert np.array_equal(clip.data, RAMP.data[:, 0]) and clip.frame_time_ms == pytest.approx(50)


def test_a_big_endian_metaimage_its_limits_and_its_extra(run, tmp_path, monkeypatch):
    def write(sizes, content):
        header = f"ObjectType = Image\nNDims = 3\nBinaryDataByteOrderMSB = True\nDimSize = {sizes}\n"
        header += "ElementSpacing = 0.4 0.5 0.6\nElementType = MET_USHORT\nElementDataFile = LOCAL\n"
        (tmp_path / "心").write_bytes(header.encode() + content)
        return tmp_path / "心"

    assert_ramp(stic.load(write("12 10 8", RAMP.data[0].astype(">u2").tobytes())), 1)
    for sizes in ("12 10 8", "8000 8000 8000"):
        with pytest.raises(stic.InputError, match="cut short|ends before"):
            stic.load(write(sizes, bytes(100)))
    monkeypatch.setitem(sys.modules, "SimpleITK", None)
    assert "[metaimage]" in run("info", tmp_path / "心").err


@pytest.mark.parametrize(("unit", "per_mm"), [("mm", 1), ("micron", 1000)])
def test_an_imagej_hyperstack(tmp_path, unit, per_mm):
    said = {"axes": "TZYX", "spacing": 0.6 * per_mm, "unit": unit, "finterval": 0.02}
    resolution = (2.5 / per_mm, 2 / per_mm)
    tifffile.imwrite(tmp_path / "a.tif", RAMP.data.astype("u2"), imagej=True, resolution=resolution, metadata=said)
    assert_ramp(volume := stic.load(tmp_path / "a.tif"), 5)
    assert volume.frame_time_ms == pytest.approx(20)
    tifffile.imwrite(tmp_path / "b.tif", RAMP.data[0], imagej=True, metadata={"axes": "ZYX"})
    assert np.array_equal(stic.load_clip(tmp_path / "b.tif").data, RAMP.data[0])
    (tmp_path / "a.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:5000])
    with pytest.raises(stic.InputError):
        stic.load(tmp_path / "a.tif")


def test_imagej_may_give_depth_another_unit(tmp_path):
    said = {"axes": "ZYX", "spacing": 0.06, "unit": "mm", "zunit": "cm"}
    tifffile.imwrite(tmp_path / "a.tif", RAMP.data[0], imagej=True, resolution=(2.5, 2), metadata=said)
    assert_ramp(stic.load(tmp_path / "a.tif"), 1)


def test_a_nrrds_unit_is_known_or_its_spacing_is_not(tmp_path):
    def load(unit, per_mm):
        header = {"space": "LPS", "space directions": np.diag(STEPS) * per_mm, "space units": [unit] * 3}
        nrrd.write(str(tmp_path / unit), RAMP.data[0].T, header)
        return stic.load(tmp_path / unit)

    assert_ramp(load("centimetres", 0.1), 1)
    with pytest.raises(stic.InputError, match="--spacing"):
        load("pixel", 1)


def test_matlab(tmp_path):
    heart = RAMP.data.transpose(2, 3, 1, 0).astype(float)
    savemat(tmp_path / "a.mat", {"Doe": heart, "spacing": np.array(STEPS), "note": "x"}, do_compression=True)
    assert_ramp(stic.load(tmp_path / "a.mat", STEPS), 5)
    savemat(tmp_path / "b.mat", {"Doe": heart, "mask": heart > 50})
    for name, words in (("a.mat", "--spacing"), ("b.mat", "several volumes")):
        with pytest.raises(stic.InputError, match=words) as error:
            stic.load(tmp_path / name)
        assert "Doe" not in str(error.value)


@pytest.mark.parametrize("dtype", ["u1", "i2", ">u2", "i8", "f2", "f4", "f8"])
def test_arrays_of_any_real_type(dtype):
    assert_ramp(stic.load(RAMP.data.astype(dtype), spacing=STEPS), 5)
    assert_ramp(stic.load(RAMP.data[0].astype(dtype), spacing=STEPS), 1)
    for frames in (RAMP.data[0], RAMP.data[0, 7], RAMP.data[0, ..., None].repeat(3, -1)):
        clip = stic.load_clip(frames.astype(dtype))
        assert np.array_equal(clip.data, RAMP.data[0, -clip.frames :])


@pytest.mark.parametrize(
    ("data", "spacing", "words"),
    [
        (RAMP.data, None, r"spacing=\(x"),
        (RAMP.data, 0.5, r"spacing=\(x"),
        (RAMP.data[0, 0], STEPS, "shape"),
        (RAMP.data * 1j, STEPS, "not real"),
    ],
)
def test_an_unusable_array_says_why(data, spacing, words):
    with pytest.raises(stic.InputError, match=words):
        stic.load(data, spacing)


@given(outlier=st.sampled_from([1e6, -1e6, 3e38, np.inf, np.nan]), scale=st.sampled_from([1e-6, 1, 9]))
def test_one_outlier_does_not_flatten_the_rest(outlier, scale):
    values = RAMP.data[:1] * np.float32(scale)
    clean = to_grey(values)
    values[0, 0, 0, 1] = outlier
    assert (to_grey(values) != clean).sum() == 1 and np.ptp(clean) > 100


def test_a_folder_has_one_grey_scale_and_lists_no_bare_voxels(run, tmp_path):
    for phase in range(3):
        SimpleITK.WriteImage(itk_image(RAMP.data[phase].astype("u2") * 100), tmp_path / f"time{phase}.hdr")
    brightest = RAMP.data[:3].max()
    assert np.abs(stic.load(tmp_path).data - RAMP.data[:3] / brightest * 255).max() <= 0.51
    (tmp_path / "time0.hdr").rename(tmp_path / "a.hdr"), (tmp_path / "time0.img").rename(tmp_path / "a.img")
    assert [row["file"] for row in info(run, tmp_path)] == ["a.hdr", "time1.hdr", "time2.hdr"]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.mvl", b"anything", "Samsung"),
        ("a.mat", b"MATLAB 7.3 MAT-file", "-v7"),
        ("a", b"\x89HDF\r\n", "HDF5"),
        ("a.nhdr", b"NRRD0005\ntype: uint8\ndimension: 2\nsizes: 2 2\nencoding: raw\ndata file: b.raw\n", "missing"),
    ],
)
def test_a_file_that_cannot_be_read_is_named(run, tmp_path, name, content, words):
    (tmp_path / name).write_bytes(content)
    done = run("info", tmp_path / name)
    assert done.code == 2 and words in done.err and "damaged" not in done.err
