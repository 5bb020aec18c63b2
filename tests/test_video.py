import json
import shutil
import tracemalloc
from itertools import cycle, islice
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import planes
import stic
from planes.features.hog3d import hog3d
from planes.kdt.enrolment import enroll, parzen_threshold
from planes.kdt.events import average_precision, merge_events
from planes.kdt.framer import canvases_of
from planes.kdt.localizer import Localizer, Window
from planes.kdt.observations import crop
from planes.volume import Clip
from stic.config import video_settings
from stic.datasets.passes import read_passes
from stic.workflows.video import load_model
from stic.workflows.video_demo import run_video_demo
from stic.workflows.video_evaluate import run_video_evaluate
from tests import plain, scanners
from tests.scanners import scene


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


@pytest.mark.parametrize("method", ["default", "intdyn", "bowdyn", "bowdyn-regions", "flow", "mean-frame"])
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


def nearest(model, frames):
    return min(window.by_target[1] for window in model.scan(frames))


def test_a_target_is_known_with_the_probe_turned():
    turn = cv2.getRotationMatrix2D((36.5, 36.5), 5, 1)
    frames = np.array([cv2.warpAffine(frame, turn, (74, 74), borderMode=cv2.BORDER_REFLECT) for frame in scene(1, 40)])
    assert nearest(model_of("default"), frames) < 0.7 * nearest(model_of("default", turn_deg=0.0), frames)


def test_the_middle_of_a_picture_counts_most():
    frames = scene(5, 40)
    frames[:, 18:-18, 18:-18] = scene(1, 40)[:, 18:-18, 18:-18]
    assert nearest(model_of("default"), frames) < 0.7 * nearest(model_of("default", focus=0.0), frames)


def test_bags_by_region_know_where_a_thing_is():
    def change(method):
        observer, frames = model_of(method, crops=1, words=20, power=1.0).observer, np.full((2, 10, 64, 64), 99, "u1")
        frames[0, :, 16:24, 16:24] = frames[1, :, 40:48, 40:48] = scene(0, 10, 8)
        return np.abs(observer(frames[0]) - observer(frames[1])).sum()

    assert change("bowdyn") < 0.01 and change("bowdyn-regions") > 1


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


@pytest.mark.parametrize(
    ("rows", "passes"),
    [
        (["64,80,x", "80,95,x"], [(64, 80), (80, 95)]),
        (["64,80,", "80,95,", "80,95,"], [(64, 80), (80, 95)]),
        (["64,80,x", "84,95,x", "66,86,y", "88,97,Y"], [(65, 83), (86, 96)]),
        (["10,30,x", "28,50,y", "48,70,z"], [(19, 40), (48, 70)]),
    ],
)
def test_a_pass_has_at_most_one_mark_of_each_reader(tmp_path, rows, passes):
    (tmp_path / "d.csv").write_text(
        "\n".join(["clip,target,start_frame,end_frame,reader", *(f"c,a,{r}" for r in rows)])
    )
    assert read_passes(tmp_path / "d.csv", ["a"]) == {"c": [("a", *ends) for ends in passes]}


@pytest.mark.parametrize("start", ["the same", "smaller", "larger", "without contact"])
def test_the_crop_follows_the_sector(video_model, start):
    frames = np.concatenate([scene(7, 40), scene(1, 40), scene(8, 20)])
    screens = scanners.on_screen(frames)
    screens[:20] = scanners.on_screen(frames[:20], {"smaller": 160, "larger": 300}.get(start, 256))
    screens[:20, 175:] *= start != "without contact"
    model = load_model(video_model)
    localizer, whole = Localizer(model, 40), list(model.scan(screens, 40))
    (event,) = merge_events(whole)
    assert event.target == "b" and event.distance < 0.1 * model.threshold
    assert [window.target for screen in screens for window in localizer.push(screen)] == [w.target for w in whole]


def test_a_probe_held_still_or_out_of_contact_keeps_its_crop():
    frames = scene(0, 80)
    frames[20:50] = frames[20]
    frames[20:50, 30:44, 30:44] = scene(1, 30, 14)  # only a small heart beats
    frames[50:70, 40:] = 0
    canvases = canvases_of(Clip(scanners.on_screen(frames)), None, 16)
    assert np.abs(canvases.astype(int) - frames).mean((1, 2)).max() < 4


@pytest.mark.parametrize("appearance", ["mean-frame", "nearest-frames"])
def test_small_distances_between_bright_frames_do_not_cancel(appearance):
    template, frames = (240 + scene(seed, 40) // 32 for seed in (0, 1))
    model = enroll([("a", "a", Clip(template))], video_settings("mean-frame", crops=1, appearance=appearance))
    seen, known = (crop(clip).reshape(40, -1).astype(float) for clip in (frames, template))
    if appearance == "mean-frame":
        seen, known = seen.mean(0, keepdims=True), known.mean(0, keepdims=True)
    expected = cdist(seen, known, "sqeuclidean").min(1).mean()
    assert next(model.scan(frames)).distance == pytest.approx(expected, rel=2e-4)


def test_evaluation_holds_one_clip_at_a_time(video_model, tmp_path):
    screens, peaks = scanners.on_screen(scene(1, 90)), []
    scanners.video(tmp_path / "0.avi", screens, "MJPG")
    for count in (1, 5):
        names = ["0.avi"] + [shutil.copy(tmp_path / "0.avi", tmp_path / f"{n}.avi").name for n in range(1, count)]
        (tmp_path / "d.csv").write_text(
            "\n".join(["clip,target,start_frame,end_frame", *(f"{n},b,0,39" for n in names)])
        )
        tracemalloc.start()
        run_video_evaluate(tmp_path / "d.csv", video_model, None, baselines=False)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + screens.nbytes / 2


def test_commands_from_end_to_end(run, tmp_path, monkeypatch):
    scores = run_video_demo(tmp_path, 100, fetal=True)  # settings were chosen on seeds 0 to 5
    assert scores.map > 65 and scores.event_recall > 0.7
    model, search = tmp_path / "again", tmp_path / "searches/demo-2.dcm"
    assert (
        run("video", "enroll", tmp_path / "templates", "--background", tmp_path / "background", "--out", model).code
        == 0
    )
    assert load_model(model).threshold > 0
    events = json.loads(
        run("video", "scan", search, "--model", model, "--target", "tvv", "--json", "--out", tmp_path / "o").out
    )["events"]
    assert {event["target"] for event in events} == {"TVV"} and len(list((tmp_path / "o").glob("event-*.png"))) == len(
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
    live = run("video", "scan", "--device", 0, "--model", model, "--target", "TVV", "--json")
    assert "over TVV" in live.err and [e["start_frame"] for e in json.loads(live.out)["events"]] == [
        e["start_frame"] for e in events
    ]


@pytest.mark.parametrize("rate", [0.02, 0.3])
def test_the_threshold_gives_the_rate_asked_for(rate):
    logs = np.random.default_rng(0).normal(size=5000)
    assert 0.75 * rate < (np.exp(logs) < parzen_threshold(logs, len(logs), rate)).mean() <= rate
