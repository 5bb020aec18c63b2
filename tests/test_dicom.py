"""DICOM as labs have it, videos, and Doppler."""

import io
import json
import struct
import tracemalloc

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import uid
from pydicom.encaps import encapsulate

import stic
from planes.geometry import affine_from, rotation
from stic.io.dicom_stream import Tail
from tests import scanners
from tests.scanners import item

RAMP, TURN = scanners.ramp(3), rotation([0.3, 1, 0.2])
OBLIQUE = affine_from(TURN * RAMP.spacing_mm, [5, -7, 11])
COSINES = [f"{value:.8f}" for value in TURN[:, :2].T.ravel()]
STEPS = (20 + 5 * np.arange(30, dtype=np.uint8))[:, None, None] + np.zeros((48, 64), np.uint8)


def position(z):
    return [f"{value:.6f}" for value in (OBLIQUE @ [0, 0, z, 1])[:3]]


def info(run, path):
    return json.loads(run("info", path, "--json").out)


def write_slices(folder, series, frames=1, skip=()):
    folder.mkdir(exist_ok=True)
    places = [(t, z) for t in range(frames) for z in range(8) if z not in skip]
    for number, index in enumerate(np.random.default_rng(0).permutation(len(places))):
        t, z = places[index]
        geometry = {"ImagePositionPatient": position(z), "ImageOrientationPatient": COSINES, "PixelSpacing": [0.5, 0.4]}
        picture = scanners.image(RAMP.data[t, z][None], SeriesInstanceUID=series, TriggerTime=20 * t, **geometry)
        scanners.write(folder / f"{series}-{number}", picture)
    return folder


def assert_ramp(volume, frames):
    assert np.array_equal(volume.data, RAMP.data[:frames]) and np.allclose(volume.grid.affine, OBLIQUE, atol=1e-4)
    assert volume.frame_time_ms == (20 if frames > 1 else None)


@pytest.mark.parametrize("frames", [1, 3])
def test_a_series_of_slices_follows_their_positions(run, tmp_path, frames):
    folder = write_slices(tmp_path / "s", "1.1", frames)
    assert_ramp(stic.load(folder), frames)
    assert_ramp(stic.load(folder, (0.4, 0.5, 0.6), stack=True), frames)
    assert info(run, folder)["size"] == [12, 10, 8]


def test_each_series_in_a_folder_is_listed_and_a_gap_is_refused(run, tmp_path):
    folder = write_slices(write_slices(tmp_path / "s", "1.1"), "1.2", skip=[3])
    scanners.write(folder / "screenshot", scanners.image(STEPS[:1]))
    rows = info(run, tmp_path)
    assert [(row["file"], row["usable"]) for row in rows] == [("s#1", True), ("s#2", False), ("s/screenshot", False)]
    assert "missing" in rows[1]["reason"]
    assert_ramp(stic.load(f"{folder}#1"), 1)
    assert run("find", "all", folder).code == 2


def test_a_series_of_one_volume_a_phase_is_timed_by_its_headers(tmp_path):
    for name, phase in zip("cab", range(3), strict=True):
        dataset = pydicom.dcmread(scanners.affiniti(tmp_path / name, RAMP.phase(phase)))
        dataset.update({"SeriesInstanceUID": "1.2", "TriggerTime": 20 * phase})
        dataset.save_as(tmp_path / name)
    volume = stic.load(tmp_path)
    assert np.array_equal(volume.data, RAMP.data) and volume.frame_time_ms == 20


@pytest.mark.parametrize("frames", [1, 3])
def test_frames_with_patient_positions_are_a_volume(tmp_path, frames):
    places = [(t, z) for z in reversed(range(8)) for t in range(frames)]
    groups = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=position(z))],
            CardiacSynchronizationSequence=[item(NominalCardiacTriggerDelayTime=20.0 * t)],
        )
        for t, z in places
    ]
    shared = item(
        PlaneOrientationSequence=[item(ImageOrientationPatient=COSINES)],
        PixelMeasuresSequence=[item(PixelSpacing=[0.5, 0.4])],
    )
    groups = {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": groups}
    dataset = scanners.image(np.array([RAMP.data[place] for place in places]), "1.2.840.10008.5.1.4.1.1.7.2", **groups)
    assert_ramp(stic.load(scanners.write(tmp_path / "a", dataset)), frames)


@pytest.mark.parametrize("is_delimited", [False, True])
def test_frames_that_are_laid_out_alike_are_not_walked(tmp_path, monkeypatch, is_delimited):
    """Those of phase 1 are as long as the others, and hold the same elements in other places."""

    def groups(t, z):
        comment = {"FrameComments": "ab"} if t == 1 else {}
        timing = {"NominalCardiacTriggerDelayTime": 20.0 * t} | ({} if comment else {"ImageComments": "ab"})
        frame = item(
            FrameContentSequence=[item(**comment)],
            CardiacSynchronizationSequence=[item(**timing)],
            PlanePositionSequence=[item(ImagePositionPatient=[f"{float(x):+012.6f}" for x in position(z)])],
        )
        frame.is_undefined_length_sequence_item = is_delimited
        return frame

    places, walked, walk = list(np.ndindex(3, 8)), [], Tail._item
    frames = {"PerFrameFunctionalGroupsSequence": [groups(*place) for place in places]}
    shared = [item(PlaneOrientationSequence=[item(ImageOrientationPatient=COSINES)])]
    dataset = scanners.image(
        RAMP.data.reshape(24, *RAMP.data.shape[2:]),
        "1.2.840.10008.5.1.4.1.1.7.2",
        SharedFunctionalGroupsSequence=shared,
        PixelSpacing=[0.5, 0.4],
        **frames,
    )
    monkeypatch.setattr(Tail, "_item", lambda *given: walked.append(given) or walk(*given))
    assert_ramp(stic.load(scanners.write(tmp_path / "a", dataset)), 3)
    assert len(walked) < len(places)


def test_one_position_and_a_distance_are_a_volume_unless_the_frames_are_timed(tmp_path):
    geometry = {"ImagePositionPatient": position(0), "ImageOrientationPatient": COSINES, "PixelSpacing": [0.5, 0.4]}
    dataset = scanners.image(RAMP.data[0], SpacingBetweenSlices=0.6, **geometry)
    assert_ramp(stic.load(scanners.write(tmp_path / "a", dataset)), 1)
    dataset.FrameTime = 20
    assert stic.load_clip(scanners.write(tmp_path / "a", dataset)).frames == 8


PICTURES = RAMP.data[0]


@pytest.mark.parametrize(
    ("stored", "elements"),
    [
        (255 - PICTURES, {"PhotometricInterpretation": "MONOCHROME1"}),
        (PICTURES.astype("<u2") | 0xF000, {"BitsStored": 12, "HighBit": 11}),
        (2 * PICTURES.astype("<u2") + 6, {"RescaleSlope": 0.5, "RescaleIntercept": -3}),
        ((PICTURES.astype(int) - 128).astype("i1"), {"PixelRepresentation": 1, "RescaleIntercept": 128}),
    ],
)
def test_stored_values_become_the_grey_that_they_stand_for(tmp_path, stored, elements):
    path = scanners.write(tmp_path / "a", scanners.image(stored, **elements))
    assert np.array_equal(stic.load_clip(path).data, PICTURES)


@pytest.mark.parametrize("form", ["OB", "OW"])
def test_big_endian_words_swap_their_bytes(tmp_path, form):
    dataset = scanners.image(PICTURES)
    dataset.add_new("PixelData", form, PICTURES.view("u2").byteswap().tobytes() if form == "OW" else PICTURES.tobytes())
    assert np.array_equal(
        stic.load_clip(scanners.write(tmp_path / "a", dataset, uid.ExplicitVRBigEndian)).data, PICTURES
    )


def test_a_flow_region_calibrates_a_picture_that_has_no_other(tmp_path):
    units = {"PhysicalUnitsXDirection": 3, "PhysicalUnitsYDirection": 3, "PhysicalDeltaX": 0.04, "PhysicalDeltaY": 0.05}
    region = item(RegionSpatialFormat=1, RegionDataType=2, **units)
    path = scanners.write(tmp_path / "a", scanners.image(PICTURES, SequenceOfUltrasoundRegions=[region]))
    assert stic.load_clip(path).spacing_mm == (0.4, 0.5)


def encapsulated(path, fragments, syntax, shape, **elements):
    dataset = scanners.image(STEPS[:1], NumberOfFrames=shape[0], Rows=shape[1], Columns=shape[2], **elements)
    dataset.PixelData = encapsulate(fragments, has_bot=False)
    return scanners.write(path, dataset, syntax)


def test_a_video_stream_in_dicom(tmp_path):
    video = scanners.video(tmp_path / "a.mp4", STEPS, "mp4v").read_bytes()
    middle = len(video) // 4 * 2
    path = encapsulated(tmp_path / "a", [video[:middle], video[middle:]], uid.MPEG4HP41, STEPS.shape, FrameTime=33)
    clip = stic.load_clip(path)
    assert np.abs(clip.data.astype(int) - STEPS).max() < 5 and clip.frame_time_ms == 33
    with pytest.raises(stic.InputError, match="damaged"):
        stic.load_clip(encapsulated(tmp_path / "b", [b"#EXTM3U\na.ts\n"], uid.MPEG4HP41, STEPS.shape))


def test_a_clip_of_minutes_is_streamed(run, phantom, tmp_path):
    screen = Image.new("L", (1280, 720))
    screen.paste(Image.fromarray(phantom.volume.reslice(phantom.planes["A4C"], 500)[0].astype(np.uint8)), (400, 100))
    screen.save(jpeg := io.BytesIO(), "JPEG", quality=30)
    path = encapsulated(
        tmp_path / "a", [jpeg.getvalue()] * 5400, uid.JPEGBaseline8Bit, (5400, 720, 1280), FrameTime=33.3
    )
    assert info(run, path)["frames"] == 5400
    tracemalloc.start()
    answer, peak = stic.classify(path), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert answer["view"] == "A4C" and peak < 200 << 20
    with pytest.raises(stic.InputError, match="limit"):
        stic.load_clip(path)


@pytest.mark.parametrize(("maker", "words"), [("Voluson E8", ".4dv"), ("", "Vivid"), ("Acme", "Enhanced US Volume")])
def test_a_timed_recording_is_not_offered_as_a_stack(run, tmp_path, maker, words):
    dataset = scanners.image(PICTURES, FrameTime=30, ManufacturerModelName=maker)
    if not maker:
        dataset.private_block(0x7FE1, "GEMS_Ultrasound_MovieGroup_001", create=True).add_new(0x02, "LO", "2D")
    message = run("find", "A4C", scanners.write(tmp_path / "a", dataset)).err
    assert "2D recording" in message and words in message and "--stack" not in message


def without_frames(avi, dropped):
    """As a frame grabber leaves it: their chunks are empty, and the bytes that they had are junk."""
    content, at = bytearray(avi), avi.index(b"movi") + 4
    for number in range(len(STEPS)):
        (length,) = struct.unpack_from("<I", content, at + 4)
        if number in dropped:
            content[at + 4 : at + 16] = struct.pack("<I4sI", 0, b"JUNK", length - 8)
            struct.pack_into("<I", content, avi.rindex(b"idx1") + 8 + 16 * number + 12, 0)
        at += 8 + length + length % 2
    return bytes(content)


@pytest.mark.parametrize("dropped", [(10, 11, 12, 20), (7,), (28, 29)])
def test_an_avis_dropped_frames_repeat_the_one_before(tmp_path, dropped):
    path = scanners.video(tmp_path / "a.avi", STEPS, "MJPG")
    path.write_bytes(without_frames(path.read_bytes(), dropped))
    shown = [max(set(range(number + 1)) - set(dropped)) for number in range(30)]
    assert np.abs(stic.load_clip(path).data.astype(int) - STEPS[shown]).max() < 3


@pytest.mark.parametrize(("name", "codec"), [("a.avi", "MJPG"), ("a.mkv", "MJPG"), ("a.mp4", "mp4v")])
def test_a_video_that_was_cut_short_is_refused(run, tmp_path, name, codec):
    path = scanners.video(tmp_path / name, scanners.scene(0, 30, 64), codec)
    assert info(run, path)["frames"] == 30
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert "ends before" in run("info", path).err


def test_flow_is_listed_kept_and_drawn_but_finds_nothing(run, phantom, tmp_path):
    chambers = np.array([np.isin(phantom.structures(phase), (1, 2, 3, 4)) for phase in range(4)])
    path = scanners.with_power_doppler(tmp_path / "a.vol", phantom.volume, (200 * chambers).astype(np.uint8))
    (tmp_path / "b.vol").write_bytes(scanners.kretz(phantom.volume))
    assert [info(run, tmp_path / name)["channels"] for name in ("a.vol", "b.vol")] == [
        ["grey", "power Doppler"],
        ["grey"],
    ]
    assert np.array_equal(stic.find(path, "A4C").frame, stic.find(tmp_path / "b.vol", "A4C").frame)
    assert run("find", "A4C", path, "--out", tmp_path / "out").code == 0
    grey, coloured = (np.asarray(Image.open(tmp_path / f"out/A4C{name}.png")) for name in ("", ".flow"))
    is_coloured = np.ptp(coloured, axis=2) > 100
    assert 0.05 < is_coloured.mean() < 0.3 and grey[is_coloured].mean() < 0.6 * grey.mean()  # on the blood
    assert Image.open(tmp_path / "out/A4C.flow.gif").n_frames == 4
    assert "power Doppler" in run("convert", path, tmp_path / "a.nrrd").err


def test_an_enhanced_volumes_velocities_have_a_sign(run, tmp_path):
    dataset = pydicom.dcmread(scanners.enhanced(tmp_path / "a", RAMP, flow=True))
    for group in dataset.PerFrameFunctionalGroupsSequence:
        group.ImageDataTypeSequence[0].add_new("ZeroVelocityPixelValue", "US", 128)
    dataset.save_as(tmp_path / "a")
    assert info(run, tmp_path / "a")["channels"] == ["grey", "colour Doppler"]
    volume = stic.load(tmp_path / "a")
    points = volume.grid.to_mm([[1, 2, 3], [11, 9, 7], [40, 0, 0]])
    expected = (255 - RAMP.data[:, [3, 7], [2, 9], [1, 11]] - 128.0) / 128
    assert np.allclose(volume.flow.sample(points, 3), np.pad(expected, ((0, 0), (0, 1))))
    assert np.allclose(volume.phase(2).flow.sample(points[:2], 1), expected[2:])
