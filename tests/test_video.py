import json
import tracemalloc
from itertools import cycle, islice
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import planes
import stic
from planes.features.hog3d import hog3d
from planes.kdt.enrolment import enroll
from planes.kdt.events import average_precision, merge_events
from planes.kdt.localizer import Localizer, Window
from planes.kdt.observations import crop
from planes.noise import smooth_noise
from planes.volume import Clip
from stic.config import video_settings
from stic.datasets.passes import read_passes
from stic.workflows.video import load_model
from stic.workflows.video_demo import run_video_demo
from tests import plain, scanners


def scene(seed, frames=60, size=74):
    return np.clip(
        110 + 45 * smooth_noise(np.random.default_rng(seed), (frames, size, size), [7, 6, 6]), 0, 255
    ).astype(np.uint8)


def model_of(method, **changes):
    return enroll(
        [(name, name, Clip(scene(seed, 40), None, 40)) for seed, name in enumerate("ab")],
        video_settings(method, **changes),
    )


def test_reference_distances(real_data):
    clips = [np.loadtxt(real_data / f"kdt-reference/data{n}.txt", skiprows=1).T for n in (1, 2)]
    for kind, expected in ((planes.kdt.KernelDynamicTexture, 33.08736), (planes.kdt.DynamicTexture, 20.90154)):
        assert planes.kdt.martin_distance(*(kind(states=5).fit(clip) for clip in clips)) == pytest.approx(
            expected, abs=1e-4
        )


def test_model_and_scanner_agree_with_the_generalised_eigenproblem():
    model, frames = model_of("intdyn", crops=1), scene(5, 44)
    for window in model.scan(frames):
        pairs = [(crop(frames[window.first_frame :][:40]), crop(clip)) for clip in model.canvases]
        expected = [
            plain.martin_distance(*(plain.fit_kdt(c.reshape(40, -1).astype(float), 5) for c in pair)) for pair in pairs
        ]
        assert window.distance == pytest.approx(min(expected), rel=2e-3)
        fitted = [planes.kdt.KernelDynamicTexture().fit(clip) for clip in pairs[0]]
        assert planes.kdt.martin_distance(*fitted) == pytest.approx(expected[0])
        assert planes.kdt.martin_distance(fitted[0], fitted[0]) == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("kind", ["DynamicTexture", "KernelDynamicTexture"])
def test_synthesis_replays_the_dynamics(kind):
    phase = np.arange(40)[:, None] * 0.3 + np.linspace(0, 6, 50)
    frames = np.sin(phase) + 0.01 * np.random.default_rng(0).normal(size=phase.shape)
    texture = getattr(planes.kdt, kind)(states=6).fit(frames)
    assert np.corrcoef(texture.synthesize(30, noise=0).ravel(), frames[:30].ravel())[0, 1] > 0.9
    assert np.corrcoef(texture.reconstruct().ravel(), frames.ravel())[0, 1] > 0.97
    with pytest.raises(planes.kdt.NoSignal):
        texture.fit(frames[[0, 1, 2, 3] * 10])


def test_hog3d_tells_motion_from_stillness():
    ramp = np.arange(32, dtype=np.uint8) * 4 + np.zeros((4, 32, 1), np.uint8)
    still, brightening = hog3d(ramp), hog3d(ramp + 8 * np.arange(4, dtype=np.uint8)[:, None, None])
    assert still.shape == (1, 25, 160) and np.allclose(still, still[0, 0])
    assert still[0, 0] @ brightening[0, 0] < 0.5 * still[0, 0] @ still[0, 0]


@pytest.mark.parametrize("method", ["default", "intdyn", "bowdyn", "flow", "mean-frame"])
def test_frame_by_frame_equals_a_file_and_bad_video_is_no_signal(method):
    model, frames = model_of(method, crops=2, words=30), np.concatenate([scene(7, 95), scene(1, 40)])[1:]
    localizer = Localizer(model)
    live, whole = [w for frame in frames for w in localizer.push(frame)], list(model.scan(frames))
    assert [w.frame for w in live] == [w.frame for w in whole]
    assert np.allclose([w.distance for w in live], [w.distance for w in whole], rtol=0.02, atol=0.02)
    assert min(whole, key=lambda w: w.distance).nearest == "b"
    for bad in (frames[[-1] * 60], 0 * frames, frames[[-1, -9, -19, -29] * 15], frames[:5]):
        assert not any(w.signal or w.target for w in model.scan(bad))


def test_another_size_rate_and_screen():
    model = model_of("default")
    doubled = np.concatenate([scene(7, 40), scene(1, 40), scene(8, 40)]).repeat(2, 0).astype(float)
    doubled[1:-1:2] = (doubled[:-2:2] + doubled[2::2]) / 2
    screen = np.pad([cv2.resize(frame.astype(np.uint8), (200, 180)) for frame in doubled], ((0, 0), (40, 20), (70, 50)))
    screen[:, 5:9, 10:60:2] = 255
    model.threshold = 1.5 * min(w.distance for w in model.scan(screen, 20))
    (event,) = merge_events(model.scan(screen, 20))
    assert event.target == "b" and 80 <= event.start_frame <= event.end_frame < 160


def test_a_stream_needs_constant_memory():
    localizer, frames, used = Localizer(model_of("default", crops=1)), cycle(scene(3)), []
    tracemalloc.start()
    for _ in range(2):
        for frame in islice(frames, 300):
            localizer.push(frame)
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[1] < used[0] + 100_000


def test_average_precision_by_hand():
    windows = [Window(t, t, t, d, name, None) for t, (d, name) in enumerate([(1, "a"), (2, "a"), (3, "a"), (0, "b")])]
    assert average_precision(windows, [("a", 0, 0), ("a", 2, 3)]) == pytest.approx((1 + 2 / 3) / 3)


def test_readers_merge_by_the_median(tmp_path):
    rows = ["c,A,10,30,x", "c,a,12,40,y", "c,a,20,31,z", "c,a,80,90,x", "empty,,,,x"]
    (tmp_path / "d.csv").write_text("\n".join(["Clip,Target,Start frame,end_frame,reader", *rows]))
    assert read_passes(tmp_path / "d.csv", ["a"]) == {"c": [("a", 12, 31), ("a", 80, 90)], "empty": []}


def test_commands_from_end_to_end(run, tmp_path, monkeypatch):
    scores = run_video_demo(tmp_path, 0, fetal=True)
    assert scores.map > 0
    model, search = tmp_path / "again", tmp_path / "searches/demo-1.dcm"
    assert (
        run("video", "enroll", tmp_path / "templates", "--background", tmp_path / "background", "--out", model).code
        == 0
    )
    assert load_model(model).threshold > 0
    events = json.loads(
        run("video", "scan", search, "--model", model, "--target", "tas", "--json", "--out", tmp_path / "o").out
    )["events"]
    assert {event["target"] for event in events} == {"TAS"} and len(list((tmp_path / "o").glob("event-*.png"))) == len(
        events
    )
    report = json.loads(run("video", "evaluate", tmp_path / "dataset.csv", "--model", model, "--json").out)
    assert set(report["baselines"]) == {"intdyn", "bowdyn", "flow", "mean-frame", "svm"}

    frozen = scanners.video(tmp_path / "frozen.avi", scene(0)[[0] * 50], "MJPG")
    silent = json.loads(run("video", "scan", frozen, "--model", model, "--json").out)
    assert (silent["status"], silent["events"]) == ("no signal", [])

    frames = iter(stic.load_clip(search).data)
    device = SimpleNamespace(
        isOpened=lambda: True, get=lambda _: 30, release=lambda: None, read=lambda: (True, next(frames, None))
    )
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: device)
    live = run("video", "scan", "--device", 0, "--model", model, "--target", "TAS", "--json")
    assert "over TAS" in live.err and [e["start_frame"] for e in json.loads(live.out)["events"]] == [
        e["start_frame"] for e in events
    ]
