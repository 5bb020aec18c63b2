"""The video localiser's accuracy and speed.

python -m benchmarks.video table|lungs|speed [SEED]
"""

import sys
import time

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.real_heart import HEART
from planes.kdt.enrolment import calibrate, enroll
from planes.kdt.events import merge_events
from planes.kdt.localizer import Localizer
from planes.kdt.observations import crop
from planes.phantom.freehand import fetal_experiment, noodle_experiment
from planes.volume import Clip
from stic.config import video_settings
from stic.evaluation.video import Search, VideoReport, score_searches, score_svm
from stic.io import load_clip
from tests import plain

LUNGS = HEART.parents[1] / "lung-clips"


def enrolled(templates, background, method="default", **changes):
    model = enroll([(name, name, clip) for name, clip in templates.items()], video_settings(method, **changes))
    if background:
        calibrate(model, background, 0.05)
    return model


def searches(made):
    return [Search(str(number), *search) for number, search in enumerate(made.searches)]


def table(seed):
    def row(name, paths):
        s = VideoReport.of(paths)
        print(
            f"| {name} | {s.map:.1f} | {min(s.ap.values()):.0f} / {max(s.ap.values()):.0f} "
            f"| {100 * (s.precision or 0):.0f} / {100 * s.recall:.0f} | {s.events_found} of {s.events} "
            f"| {s.false_alarms_per_minute:.1f} | {s.delay_frames} | {sum(ap > 0 for ap in s.ap.values())} |",
            flush=True,
        )

    made = noodle_experiment(seed)
    runs = [("default", {}), ("mean-frame", {}), ("flow", {})] + [("intdyn", {"states": n}) for n in (2, 5, 8)]
    runs += [("bowdyn", {"states": n, "words": words}) for words in (50, 100, 400) for n in (2, 5, 8)]
    print("| Method | mAP | min / max AP | P / R | Passes found | False alarms a minute | Delay | Paths with AP > 0 |")
    for method, changes in runs:
        model = enrolled(made.templates, made.background, method, **changes)
        row(f"{method} {changes or ''}", score_searches(model, searches(made)))
        if changes.get("states") == 8 and method == "bowdyn":
            row(f"svm, {changes['words']} words", score_svm(model, searches(made)))
    made = fetal_experiment(seed)
    for method in ("default", "mean-frame", "intdyn", "bowdyn"):
        model = enrolled(made.templates, made.background, method)
        row(f"fetal, {method}", score_searches(model, searches(made)))


def lungs(seed, method="default", splits=4, template=40, **changes):
    """Of 19 clips, 6 give targets, 7 set the threshold and 6 are unseen background."""
    clips = [load_clip(path) for path in sorted(LUNGS.iterdir())]
    conditions = {"as recorded": (1, 0), "gain 0.7": (0.7, 0), "gain 1.5": (1.5, 0), "shifted 6 px": (1, 6)}
    found, alarms = {name: [] for name in conditions}, []
    for split in range(seed, seed + splits):
        order = [clips[i] for i in np.random.default_rng(split).permutation(len(clips))]
        targets, unseen = {str(n): clip for n, clip in enumerate(order[:6])}, order[13:]
        starts = {
            name: Clip(clip.data[: max(40, min(template, clip.frames // 2))], None, clip.frame_time_ms)
            for name, clip in targets.items()
        }
        model = enrolled(starts, order[6:13], method, **changes)
        alarms.append(np.mean([bool(w.target) for clip in unseen for w in model.scan(clip.data, clip.frame_time_ms)]))
        parts = [clip.data[-60:] for pair in zip(unseen, targets.values(), strict=True) for clip in pair]
        spliced = np.array(
            [cv2.resize(frame, (256, 256), interpolation=cv2.INTER_AREA) for part in parts for frame in part]
        )
        for name, (gain, shift) in conditions.items():
            frames = np.pad(np.clip(spliced * gain, 0, 255).astype(np.uint8), ((0, 0), (shift, 0), (shift, 0)))[
                :, :256, :256
            ]
            whole = [w for w in model.scan(frames, 40) if w.first_frame // 60 == w.last_frame // 60]
            hits = {e.target for e in merge_events(whole) if e.best_frame // 60 == 2 * int(e.target) + 1}
            found[name] += [target in hits for target in targets]
    print(*(f"{name}: {sum(hits)} of {len(hits)};" for name, hits in found.items()))
    print(f"false alarms on unseen background, 0.05 asked: {np.mean(alarms):.3f}, by split {np.round(alarms, 3)}")


def speed(seed):
    made = noodle_experiment(seed)
    frames = np.concatenate([clip.data for clip, _ in made.searches])

    def rate(work, count):
        work(frames[:200])
        start = time.process_time()
        work(frames[:count])
        return count / (time.process_time() - start)

    def live(model):
        return lambda frames: list(map(Localizer(model).push, frames))

    models = {method: enrolled(made.templates, None, method) for method in ("intdyn", "bowdyn", "default")}
    templates = [plain.fit_kdt(t.astype(float), 5) for t in models["intdyn"].templates.residuals]
    small = crop(np.array([cv2.resize(f, (74, 74), interpolation=cv2.INTER_AREA) for f in frames[:240]])).reshape(
        240, -1
    )
    start = time.process_time()
    for first in range(0, 200, 2):
        window = plain.fit_kdt(small[first : first + 40].astype(float), 5)
        min(plain.martin_distance(window, template) for template in templates)
    base = 200 / (time.process_time() - start)
    print(f"plain, {len(templates)} templates: {base:.0f} frames a second")
    for method, model in models.items():
        for name, work in (("file", lambda f, m=model: list(m.scan(f))), ("frame by frame", live(model))):
            fps = rate(work, len(frames))
            print(f"{method}, {name}: {fps:.0f} frames a second, {fps / base:.1f}x")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        {"table": table, "lungs": lambda seed: [lungs(seed, template=n) for n in (40, 160)], "speed": speed}[
            sys.argv[1]
        ](int((sys.argv[2:] or [100])[0]))
