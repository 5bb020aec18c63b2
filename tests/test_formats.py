import gzip
import json
import shutil
import struct
import subprocess
import zipfile
from dataclasses import replace

import nibabel
import nrrd
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom import uid

import stic
from planes.geometry import affine_from, rotation
from planes.grids import AffineGrid
from planes.metrics import angle_deg, distance_mm
from stic.errors import InputError
from stic.io.dicom_writer import write_cine
from tests import scanners

NOISE = scanners.noise_volume()


def assert_same(loaded, volume=NOISE, timed=True):
    assert np.array_equal(loaded.data, volume.data)
    assert np.allclose(loaded.grid.affine, volume.grid.affine, atol=1e-4)
    assert loaded.frame_time_ms == (pytest.approx(volume.frame_time_ms, 1e-4) if timed else None)


def refusal(path, **options):
    with pytest.raises(InputError) as error:
        stic.load(path, **options)
    assert str(error.value).startswith(str(path)) and "\n" not in str(error.value)
    return str(error.value)


@pytest.mark.parametrize("name", ["a.seq.nrrd", "a.nii", "a.nii.gz", "Ä 心.dcm"])
@pytest.mark.parametrize("time", [12.5, None])
def test_round_trip_of_an_oblique_volume_under_any_name(tmp_path, name, time):
    grid = AffineGrid(NOISE.size, affine_from(rotation([0.3, 1, 0]) * NOISE.spacing_mm, [5, -6, 7]))
    volume = replace(NOISE, grid=grid, frame_time_ms=time)
    stic.save(volume, tmp_path / name)
    assert_same(stic.load((tmp_path / name).rename(tmp_path / "без имени")), volume, bool(time))


@pytest.mark.parametrize(
    "options",
    [{"clock": clock} for clock in ("offset", "delay", "percent", "index")]
    + [{"syntax": s} for s in (uid.RLELossless, uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian)]
    + [{"flow": True}, {"bits": 16}, {"undefined_lengths": True}],
    ids=str,
)
def test_enhanced_in_any_frame_order(tmp_path, options):
    assert_same(stic.load(scanners.enhanced(tmp_path / "a", NOISE, **options)), timed=options.get("clock") != "index")


def test_enhanced_with_a_missing_frame_is_refused(tmp_path):
    assert "missing" in refusal(scanners.enhanced(tmp_path / "a", NOISE, drop=1))


def test_philips(tmp_path):
    assert_same(stic.load(scanners.qlab(tmp_path / "a", NOISE)), scanners.as_slicer_shows(NOISE))
    assert_same(stic.load(scanners.affiniti(tmp_path / "b", NOISE)), NOISE.phase(0), False)


def test_a_malformed_private_element_does_no_harm(tmp_path):
    content = scanners.enhanced(tmp_path / "a", NOISE).read_bytes()
    at = content.index(struct.pack("<HH", 0x10, 0x10))
    junk = struct.pack("<HH2sH", 9, 0x1001, b"FD", 3) + b"abc" + struct.pack("<HH2sH", 9, 0x1002, b"ZZ", 2) + b"??"
    (tmp_path / "a").write_bytes(content[:at] + junk + content[at:] + b"\0" * 6)
    assert_same(stic.load(tmp_path / "a"))


def test_nrrd_with_time_first_in_ras(tmp_path):
    header = {
        "space": "right-anterior-superior",
        "space directions": np.vstack([np.full(3, np.nan), np.diag([-0.4, -0.5, 0.6])]),
        "kinds": ["list", "domain", "domain", "domain"],
        "units": ["ms", "", "", ""],
        "axis 0 index values": "0 12.5 25",
    }
    nrrd.write(str(tmp_path / "a.nrrd"), NOISE.data.transpose(0, 3, 2, 1).astype("f4"), header)
    assert_same(stic.load(tmp_path / "a.nrrd"))


@pytest.mark.parametrize("step", [1, 0.0001, 300])
def test_doubtful_spacing_is_asked_for(tmp_path, step):
    nibabel.Nifti1Image(NOISE.data.T, np.diag([-step, -step, step, 1])).to_filename(tmp_path / "a.nii")
    assert "--spacing" in refusal(tmp_path / "a.nii")
    assert_same(stic.load(tmp_path / "a.nii", (0.4, 0.5, 0.6)), timed=False)
    assert "implausible" in refusal(tmp_path / "a.nii", spacing=(0.4, 0, 0.6))


def zipped(path, **members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_kretz_bare_wrapped_and_archived(tmp_path):
    volume = scanners.noise_volume(spacing=0.5)
    (tmp_path / "a.V00").write_bytes(stream := scanners.kretz(volume))
    archive = zipped(tmp_path / "c.4dv", thumb=b"\xff\xd8\xff", static=scanners.kretz(volume.phase(0)), cine=stream)
    for path in (tmp_path / "a.V00", scanners.kretz_in_dicom(tmp_path / "b", stream), archive, f"{archive}#2"):
        assert_same(stic.load(path), scanners.as_slicer_shows(volume), False)
    assert "2 scans" in refusal(zipped(tmp_path / "d.4dv", one=stream, two=stream))


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        ({0xD100_0001: b"WTCompression"}, "Wavelet Compression set to None"),
        ({0xD600_0001: b"BZh9"}, "cine does not fit"),
        ({0xD600_0001: None}, "cine whose grey voxels"),
        ({0x0010_0022: struct.pack("<d", 0.8)}, "--spacing"),
        ({0xC000_0001: b"\xff\xff"}, "limit"),
    ],
)
def test_kretz_refusals(tmp_path, extra, words):
    (tmp_path / "a").write_bytes(scanners.kretz(NOISE, extra))
    assert words in refusal(tmp_path / "a")


def test_a_ball_in_a_curved_kretz_grid_is_round(tmp_path):
    fan = scanners.fan(np.zeros((1, 90, 100, 120), np.uint8))
    grid, center = fan.grid, np.array([6, -5, 90])
    k, j, i = np.indices(fan.data.shape[1:])
    radius, arm = 60 + 0.5 * i, (60 + 0.5 * i) * np.cos(grid.beam_angles[j]) - 15
    points = [
        radius * np.sin(grid.beam_angles[j]),
        -arm * np.sin(grid.sweep_angles[k]),
        15 + arm * np.cos(grid.sweep_angles[k]),
    ]
    fan.data[0] = 255 * np.clip(0.5 + (12 - np.linalg.norm(np.stack(points, -1) - center, axis=-1)) / 2, 0, 1)
    (tmp_path / "a").write_bytes(scanners.kretz(fan, {0xD000_0201: b"power Doppler"}))
    stic.save(stic.load(tmp_path / "a"), tmp_path / "a.nrrd")
    rays = np.random.default_rng(0).normal(size=(60, 1, 3))
    steps = np.arange(0, 16, 0.02)[:, None] * rays / np.linalg.norm(rays, axis=2, keepdims=True)
    radii = (stic.load(tmp_path / "a.nrrd").sample(center * [-1, -1, 1] + steps) > 127).sum(1) * 0.02
    assert np.abs(radii - 12).max() < 0.3


def test_one_phantom_gives_the_same_planes_in_every_format(tmp_path, phantom):
    volume = phantom.volume
    paths = [scanners.enhanced(tmp_path / "e", volume), scanners.qlab(tmp_path / "q", volume), tmp_path / "phases"]
    for name in ("a.nrrd", "a.nii.gz", "a.dcm"):
        stic.save(volume, tmp_path / name)
        paths.append(tmp_path / name)
    for phase in range(volume.frames):
        stic.save(volume.phase(phase), tmp_path / f"phases/time{8 + phase}.nrrd")
    paths.append(scanners.kretz_in_dicom(tmp_path / "k", scanners.kretz(volume)))
    expected = stic.find_all(volume)
    for path in paths:
        for view, plane in stic.find_all(path).items():
            plane = plane.moved(np.diag([-1, -1, 1, 1])) if path.name in ("q", "k") else plane
            assert angle_deg(expected[view], plane) < 1 and distance_mm(expected[view], plane) < 0.5


def test_videos_of_slices_need_asking_and_lose_their_rulers(tmp_path, phantom):
    screens = np.pad(phantom.volume.data[:2], ((0, 0), (0, 0), (10, 10), (30, 10)))
    screens[..., ::6, 4:9] = screens[..., 50:52, 80:82] = 255
    for phase, screen in enumerate(screens):
        scanners.video(tmp_path / f"time{9 + phase}.avi", screen)
    assert "2D clip" in refusal(tmp_path / "time9.avi")
    assert "--spacing" in refusal(tmp_path, stack=True)
    loaded = stic.load(tmp_path, (0.5, 0.5, 0.5), stack=True).data
    assert not loaded[..., :20].any() and loaded[..., 50:52, 80:82].max() < 250
    assert np.array_equal(loaded[..., 55:80, 60:110], screens[..., 55:80, 60:110])


def test_clips(tmp_path):
    frames = np.arange(12, dtype=np.uint8)[:, None, None] * 20 + np.zeros((32, 48), np.uint8)
    images = [Image.fromarray(frame) for frame in frames]
    (tmp_path / "frames").mkdir()
    for number, image in enumerate(images):
        image.save(tmp_path / f"frames/{number}.png")
    images[0].save(tmp_path / "a.gif", save_all=True, append_images=images[1:], duration=40)
    codecs = {"avi": "MJPG", "mp4": "mp4v", "mov": "mp4v", "mpeg": "PIM1"}
    videos = [scanners.video(tmp_path / f"a.{e}", frames, c).rename(tmp_path / f"影片 {e}") for e, c in codecs.items()]
    for path in (tmp_path / "frames", tmp_path / "a.gif", *videos):
        clip = stic.load_clip(path)
        assert np.abs(clip.data.astype(int) - frames).max() < 8
        assert clip.frame_time_ms == (None if path.is_dir() else 40)


def test_a_negative_pixel_delta_is_a_size(tmp_path):
    write_cine(tmp_path / "a.dcm", NOISE.data[0], -0.25, 20, "A4C")
    clip = stic.load_clip(tmp_path / "a.dcm")
    assert (clip.spacing_mm, clip.frame_time_ms) == ((0.25, 0.25), 20)


@pytest.mark.parametrize(
    ("name", "frames", "size", "spacing", "time"),
    [
        ("examples_ybr_color.dcm", 30, [320, 240], None, 33.333),
        ("OBXXXX1A_rle_2frame.dcm", 2, [800, 600], 0.262288, None),
        ("gdcm-US-ALOKA-16.dcm", 1, [640, 480], 0.382653, None),
        ("JPGLosslessP14SV1_1s_1f_8b.dcm", 1, [1024, 768], 0.254767, None),
        ("US1_J2KR.dcm", 1, [640, 480], None, None),
    ],
)
def test_real_dicom(run, real_data, name, frames, size, spacing, time):
    info = json.loads(run("info", real_data / "dicom" / name, "--json").out)
    assert [info[key] for key in ("kind", "frames", "size", "spacing_mm", "frame_time_ms")] == [
        "clip",
        frames,
        size,
        spacing and [spacing] * 2,
        time,
    ]
    mean = {"exa": 10.49, "JPG": 17.26, "US1": 34.53}.get(name[:3], 28)
    assert stic.load_clip(real_data / "dicom" / name).data.mean() == pytest.approx(mean, rel=0.1)


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="dicom3tools is not installed")
def test_written_dicom_is_valid(tmp_path):
    stic.save(NOISE, tmp_path / "volume.dcm")
    stic.save(scanners.fan(NOISE.data), tmp_path / "untimed.dcm")
    write_cine(tmp_path / "cine.dcm", NOISE.data[0], 0.25, 20, "A4C")
    write_cine(tmp_path / "still.dcm", NOISE.data[0, :1], 0.25, None, "A4C")
    for path in tmp_path.iterdir():
        assert "Error" not in subprocess.run(["dciodvfy", path], capture_output=True, text=True).stderr
    assert np.array_equal(pydicom.dcmread(tmp_path / "volume.dcm").pixel_array.ravel(), NOISE.data.ravel())


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    for name in ("a.nrrd", "a.nii", "a.nii.gz", "a.dcm"):
        stic.save(NOISE, folder / name)
    scanners.enhanced(folder / "rle", NOISE, syntax=uid.RLELossless, undefined_lengths=True)
    scanners.kretz_in_dicom(folder / "kretz", scanners.kretz(NOISE))
    zipped(folder / "zip", cine=scanners.kretz(NOISE))
    return [path.read_bytes() for path in sorted(folder.iterdir())], folder


@given(share=st.floats(0, 0.98))
def test_a_truncated_file_is_never_read_as_a_volume(samples, share):
    contents, folder = samples
    for number, content in enumerate(contents):
        (path := folder / f"{number}-{share}").write_bytes(content[: int(share * len(content))])
        refusal(path)


def test_an_unknown_codec_is_not_quoted(tmp_path):
    content = scanners.enhanced(tmp_path / "a", NOISE, syntax=uid.RLELossless).read_bytes()
    (tmp_path / "a").write_bytes(content.replace(uid.RLELossless.encode(), b"Doe\n.40.10008.1.2.5"))
    assert "an unknown one" in refusal(tmp_path / "a")


def test_huge_claims_are_refused_before_allocation(tmp_path):
    for number, sizes in enumerate(("8000 8000 8000", "1200 1200 1200")):
        header = f"NRRD0004\ntype: uint8\ndimension: 3\nsizes: {sizes}\nspacings: .1 .1 .1\nencoding: gzip\n\n"
        (tmp_path / "a").write_bytes(header.encode() + gzip.compress(b"\0" * 100))
        assert ("limit", "ends before")[number] in refusal(tmp_path / "a")
    assert "limit" in refusal(zipped(tmp_path / "bomb", a=bytes(200 << 20)))


def test_survey_and_convert_leak_no_identifier(run, tmp_path):
    dump = tmp_path / "dump"
    (dump / "DICOM").mkdir(parents=True)
    scanners.enhanced(dump / "DICOM/IM1", NOISE)
    scanners.write(dump / "DICOM/IM2", scanners.image(NOISE.data[0]))
    zipped(
        dump / "two.4dv",
        **{scanners.PATIENT_NAME: scanners.kretz(NOISE), "b": scanners.kretz(NOISE, {0xD100_0001: b"WT"})},
    )
    (dump / "notes.txt").write_text("hello")
    done = run("info", dump, "--json", "--out", tmp_path / "dataset.csv")
    assert [(row["file"], row["kind"], row["usable"]) for row in json.loads(done.out)] == [
        ("DICOM/IM1", "volume", True),
        ("DICOM/IM2", "clip", False),
        ("notes.txt", "other", False),
        ("two.4dv#1", "volume", True),
        ("two.4dv#2", "unreadable", False),
    ]
    _, first, second = (line.split(",") for line in (tmp_path / "dataset.csv").read_text().splitlines())
    assert first[0] == "dump/DICOM/IM1" and first[3] == second[3] != ""
    assert run("info", dump, "--out", tmp_path / "dataset.csv").code == 2
    run("info", dump, "--out", tmp_path / "other.csv", "--secret", tmp_path / "another secret")
    assert first[3] not in (tmp_path / "other.csv").read_text()

    for name in ("a.dcm", "a.nii", "a.seq.nrrd"):
        assert run("convert", dump / "DICOM/IM1", tmp_path / name).code == 0
    everything = done.out.encode() + b"".join(path.read_bytes() for path in tmp_path.iterdir() if path.is_file())
    assert scanners.PATIENT_ID.encode() not in everything and b"Doe^" not in everything
    assert "is the input" in run("convert", tmp_path / "a.dcm", tmp_path / "a.dcm", "--force").err
    assert len(json.loads(run("info", tmp_path / "a.*", "--json").out)) == 3
