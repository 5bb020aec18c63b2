"""The video localiser's accuracy and speed.

python -m benchmarks.video table|fetal|words|lungs|speed [SEED]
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
PEOPLE = np.repeat([0, 1, 2], [7, 6, 6])  # of the clips, by their names
PAPERS, DEFAULTS = ("intdyn", "bowdyn"), [("default", {}), ("default", {"dynamics_weight": 0.1})]
PLAIN = {"as recorded": (1, 0)}
CONDITIONS = PLAIN | {"gain 0.7": (0.7, 0), "gain 1.5": (1.5, 0), "shifted 6 px": (1, 6)}


def enrolled(templates, background, method="default", **changes):
    model = enroll([(name, name, clip) for name, clip in templates.items()], video_settings(method, **changes))
    if background:
        calibrate(model, background, 0.05)
    return model


def searches(made):
    return [Search(str(number), *search) for number, search in enumerate(made.searches)]


def row(name, reports):
    """Means, over experiments."""

    def mean(measure):
        return np.mean([getattr(report, measure) or 0 for report in reports])

    print(
        f"{name}: mAP {mean('map'):.1f}, passes {[one.events_found for one in reports]} of {reports[0].events}, "
        f"false windows {mean('false_alarm_rate'):.3f}, false events a minute {mean('false_alarms_per_minute'):.1f}, "
        f"delay {mean('delay_frames'):.0f}",
        flush=True,
    )


def compare(experiments, runs, score=score_searches):
    for method, changes in runs:
        models = (enrolled(made.templates, made.background, method, **changes) for made in experiments)
        paths = (score(model, searches(made)) for model, made in zip(models, experiments, strict=True))
        row(f"{method} {changes or ''}", [VideoReport.of(some) for some in paths])


def table(seed):
    made = [noodle_experiment(seed)]
    compare(made, [*DEFAULTS, *((method, {}) for method in (*PAPERS, "bowdyn-regions", "flow", "mean-frame"))])
    print("As a support vector machine:")
    compare(made, [("bowdyn", {})], score_svm)


def fetal(seed):
    compare([fetal_experiment(seed + step) for step in range(5)], [*DEFAULTS, *((method, {}) for method in PAPERS)])


def words(seed):
    """Why BoWDyn loses: where a window is reported, what differs between passes, and what a bag forgets."""
    for clean in (False, True):
        print("Clean clips:" if clean else "Usual clips:")
        runs = [(method, {"centred": centred}) for method in (*PAPERS, "bowdyn-regions") for centred in (False, True)]
        compare([noodle_experiment(seed, clean)], runs)


def lung_split(clips, seed, by_person):
    """Six clips that give targets, six or seven that set the threshold, and the rest as unseen background."""
    order = np.random.default_rng(seed).permutation(len(clips))
    is_unseen = PEOPLE[order] == seed % 3 if by_person else np.arange(len(clips)) >= 13
    known, unseen = ([clips[i] for i in order[part]] for part in (~is_unseen, is_unseen))
    return known[:6], known[6:], unseen


def lungs(seed):
    clips = [load_clip(path) for path in sorted(LUNGS.iterdir())]
    for method, changes in [*DEFAULTS, *((method, {}) for method in PAPERS)]:
        print(method, changes or "", "on a person that it has not seen:")
        lung_trials(clips, seed, True, CONDITIONS if (method, changes) == DEFAULTS[0] else PLAIN, method, **changes)
    for by_person, title in ((True, "on a person that it has not seen"), (False, "with people on both sides")):
        print(f"default, {title}, in more splits:")
        lung_trials(clips, seed, by_person, PLAIN, splits=24)
    print("default, from the first 40 frames:")
    lung_trials(clips, seed, True, PLAIN, template=40)


def lung_trials(clips, seed, by_person, conditions, method="default", splits=6, template=160, **changes):
    found, alarms = {name: [] for name in conditions}, []
    for split in range(seed, seed + splits):
        shown, background, unseen = lung_split(clips, split, by_person)
        targets = {str(number): clip for number, clip in enumerate(shown)}
        starts = {
            name: Clip(clip.data[: max(40, min(template, clip.frames // 2))], None, clip.frame_time_ms)
            for name, clip in targets.items()
        }
        model = enrolled(starts, background, method, **changes)
        alarms.append(np.mean([bool(w.target) for clip in unseen for w in model.scan(clip.data, clip.frame_time_ms)]))
        parts = [clip.data[-60:] for pair in zip(unseen, shown, strict=False) for clip in pair]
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
        parts = {part.__name__: part for part in (table, fetal, words, lungs, speed)}
        parts[sys.argv[1]](int((sys.argv[2:] or [100])[0]))
