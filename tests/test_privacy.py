"""Nothing reaches the network, and no output shows or denies what was burned into its source."""

import os
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pydicom
import pytest
from PIL import Image

import stic
from stic.io.dicom_writer import write_cine
from tests import scanners

SPY = "import os\nprint('telemetry off:', os.environ.get('ORT_DISABLE_TELEMETRY'), flush=True)\nos._exit(0)\n"


@pytest.mark.parametrize("setting", [None, "0"])
@pytest.mark.parametrize(
    "call",
    [
        ["-m", "stic", "find", "all", "a.nrrd"],
        ["-m", "stic", "batch", "a.nrrd", "--out", "out"],
        ["-c", "import stic; stic.find_all('a.nrrd')"],
        ["-c", "import planes.stills.classifier"],
    ],
    ids=["command", "worker", "python", "algorithms"],
)
def test_telemetry_is_off_before_the_runtime_is_imported(tmp_path, call, setting):
    (tmp_path / "onnxruntime.py").write_text(SPY)  # the real one is never loaded here
    stic.save(scanners.noise_volume(), tmp_path / "a.nrrd")
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    environment |= {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    environment |= {"ORT_DISABLE_TELEMETRY": setting} if setting else {}
    done = subprocess.run([sys.executable, *call], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert {line for line in done.stdout.splitlines() if "telemetry" in line} == {"telemetry off: 1"}


@pytest.mark.parametrize("panel", [0, 60])
def test_a_thumbnail_shows_only_the_sector(run, video_model, tmp_path, panel):
    frames = np.concatenate([scanners.scene(7, 30), scanners.scene(1, 40), scanners.scene(8, 30)]).clip(20, 200)
    screens = scanners.on_screen(frames)
    rows, columns = np.indices(screens.shape[1:])
    in_corner = (rows > 60) & (rows - 90 + columns - 112 < 70)
    screens[:, in_corner] = 0
    screens[:, :70] = np.maximum(screens[:, :70], panel)
    for screen in screens:
        cv2.putText(screen, "DOE", (114, 108), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 255, 2)  # in the box, beside the fan
        cv2.putText(screen, "JANE", (220, 250), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 255, 2)  # over the tissue
    clip = scanners.video(tmp_path / "screen.avi", screens, "MJPG")
    assert run("video", "scan", clip, "--model", video_model, "--out", tmp_path / "out").code == 0
    thumbnail = np.asarray(Image.open(next((tmp_path / "out").glob("event-*-b.png"))))
    assert max(abs(side - 256) for side in thumbnail.shape) < 10
    assert thumbnail.max() < 225 and not thumbnail[:22, :30].any() and thumbnail[100:].mean() > 80


@pytest.mark.parametrize("codec", ["FFV1", "MJPG"])
@pytest.mark.parametrize("grey", [0, 60, 140, 255])
def test_a_stack_loses_fixed_marks_of_any_grey_and_keeps_its_tissue(tmp_path, phantom, grey, codec):
    clean = np.array([cv2.resize(picture, (330, 246)) for picture in phantom.volume.data[0]])
    letters = cv2.putText(np.zeros_like(clean[0]), "DOE JANE", (80, 130), cv2.FONT_HERSHEY_SIMPLEX, 1, 255, 3) > 127
    video = scanners.video(tmp_path / "a.avi", np.where(letters, grey, clean).astype(np.uint8), codec)
    slices = stic.load(video, (0.2, 0.2, 0.7), stack=True).data[0].astype(float)
    assert np.percentile(slices[:, letters].std(0), 2) > 10  # they change from slice to slice again
    assert np.abs(slices - clean)[:, letters].mean() < 18
    elsewhere = (cv2.dilate(letters.astype(np.uint8), np.ones((9, 9))) == 0) & (clean.mean(0) > 20)
    assert np.abs(slices - clean)[:, elsewhere].mean() < (0.3 if codec == "FFV1" else 3)


def marked(path, volume, **elements):
    dataset = pydicom.dcmread(scanners.enhanced(path, volume))
    dataset.update(elements)
    dataset.save_as(path)
    return path


def flags(path):
    header = pydicom.dcmread(path, stop_before_pixels=True)
    return header.get("BurnedInAnnotation"), header.get("LossyImageCompression")


@pytest.mark.parametrize("said", ["YES", "NO", None])
def test_a_cine_says_what_its_source_said(run, phantom, tmp_path, said):
    elements = {"BurnedInAnnotation": said, "LossyImageCompression": "01"} if said else {}
    source = marked(tmp_path / "a.dcm", phantom.volume.phase(0), **elements)
    assert run("find", "A4C", source, "--out", tmp_path / "out").code == 0
    assert flags(tmp_path / "out/A4C.dcm") == (said, said and "01")


@pytest.mark.parametrize("by_way_of", ["a.dcm", "b.nrrd", "b.nii.gz"])
def test_no_conversion_drops_the_flags(run, tmp_path, by_way_of):
    for said, folder in (("NO", tmp_path / "no"), ("YES", tmp_path / "yes")):
        folder.mkdir()
        marked(folder / "a.dcm", scanners.noise_volume(), BurnedInAnnotation=said, LossyImageCompression="01")
        run("convert", folder / "a.dcm", folder / by_way_of)
        done = run("convert", folder / by_way_of, folder / "c.dcm")
    assert flags(tmp_path / "no/c.dcm") == ("NO", "01")
    assert done.code == 2 and "burned-in" in done.err and not (tmp_path / "yes/c.dcm").exists()


@pytest.mark.parametrize(("codec", "lossy"), [("MJPG", "01"), ("mp4v", "01"), ("FFV1", "00")])
def test_a_lossy_video_gives_a_lossy_dicom(run, tmp_path, codec, lossy):
    video = scanners.video(tmp_path / "a.avi", scanners.scene(0, 20), codec)
    assert run("convert", video, tmp_path / "a.dcm", "--stack", "--spacing", 0.5, 0.5, 0.5).code == 0
    assert flags(tmp_path / "a.dcm") == ("NO", lossy)


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="dicom3tools is not installed")
def test_a_lossy_dicom_is_valid(tmp_path):
    volume = stic.load(marked(tmp_path / "source", scanners.noise_volume(), LossyImageCompression="01"))
    stic.save(volume, tmp_path / "volume.dcm")
    write_cine(tmp_path / "cine.dcm", volume.data[0], 0.25, 20, "A4C", volume.history)
    for path in tmp_path.glob("*.dcm"):
        complaints = subprocess.run(["dciodvfy", path], capture_output=True, text=True).stderr
        assert "Error" not in complaints


@pytest.mark.skipif(os.name == "nt", reason="needs Unix permissions")
def test_the_pseudonyms_secret_is_its_owners_alone(run, tmp_path):
    scanners.enhanced(tmp_path / "a", scanners.noise_volume())
    run("info", tmp_path / "a", "--out", tmp_path / "d.csv", "--secret", tmp_path / "secret")
    assert (tmp_path / "secret").stat().st_mode & 0o077 == 0
