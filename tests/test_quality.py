"""The verdict on a volume."""

from dataclasses import replace

import numpy as np
import pytest

import stic
from benchmarks.quality import shadowed
from benchmarks.real_heart import enlarged
from planes.finder import Answer
from planes.measure.movement import jump_in
from planes.measure.quality import assess
from planes.phantom import make_phantom
from stic.render.pictures import Cine


def judged(volume, phantom):
    """The kinds of problem, and each exact plane's confidence, which is 1 before the verdict."""
    planes = [replace(plane, confidence=1.0) for plane in phantom.planes.values()]
    quality, lowered = assess(volume, Answer(planes, heart=phantom.planes["A4C"]))
    return quality, [problem.kind for problem in quality.problems], {plane.view: plane.confidence for plane in lowered}


def test_a_sound_volume_is_good_and_loses_nothing(phantom):
    quality, _, confidence = judged(phantom.volume, phantom)
    assert (quality.verdict, str(quality), set(confidence.values())) == ("good", "good", {1})


@pytest.mark.parametrize("axis", [1, 2, 3])
def test_a_jump_is_found_along_any_axis_and_measured(phantom, axis):
    torn, later = np.array(phantom.volume.data), (slice(None),) * axis + (slice(45, None),)
    torn[later] = np.roll(torn[later], 8, axis % 3 + 1)
    quality, kinds, _ = judged(replace(phantom.volume, data=torn), phantom)
    assert kinds == ["movement"] and f"about {8 * phantom.volume.spacing_mm[0]:.0f} mm" in str(quality)


def test_a_jump_costs_the_views_that_it_tears(phantom):
    volume, torn = phantom.volume, np.array(phantom.volume.data)
    at = round(volume.grid.to_index(phantom.layout.landmarks["aortic_arch"])[2])
    torn[:, at:] = np.roll(torn[:, at:], 8, 3)
    confidence = judged(replace(volume, data=torn), phantom)[2]
    assert confidence["AORTIC-ARCH"] < 0.5 and confidence["TAS"] == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_jump_between_fanned_slices_is_found(seed):
    moved = make_phantom(seed, (140, 104, 119), 1, crop="tight", jump_mm=3)
    assert "movement" in judged(moved.volume, moved)[1]


def test_slices_that_are_stored_twice_are_no_jump(phantom):
    doubled = replace(phantom.volume, data=phantom.volume.data[:, ::2].repeat(2, 1))
    assert "movement" not in judged(doubled, phantom)[1]


def test_a_shadow_costs_the_views_under_it(phantom):
    _, kinds, confidence = judged(shadowed(phantom.volume, phantom.planes["A4C"], 0.1), phantom)
    assert kinds == ["shadow"] and confidence["A4C"] < 0.8 < confidence["TAS"]


def test_a_short_sweep(phantom):
    middle, data = (
        round(phantom.volume.grid.to_index(phantom.planes["A4C"].center_mm)[2]),
        np.array(phantom.volume.data),
    )
    data[:, : middle - 12] = data[:, middle + 12 :] = 0
    _, kinds, confidence = judged(replace(phantom.volume, data=data), phantom)
    assert kinds == ["short sweep"] and confidence["BICAVAL"] < confidence["A4C"]


def test_no_beat(phantom):
    still = phantom.volume.phase(0)
    assert judged(still, phantom)[1:] == (["no beat"], dict.fromkeys(phantom.planes, 1))
    _, kinds, confidence = judged(replace(still, data=still.data.repeat(6, 0)), phantom)
    assert kinds == ["no beat"] and confidence["A4C"] < 1


def test_no_heart_is_unusable():
    assert stic.find_all(stic.load(np.zeros((40, 40, 40)), spacing=(0.5, 0.5, 0.5))).quality.verdict == "unusable"


def test_a_problem_is_written_on_the_picture(phantom):
    plain, warned = (Cine.of(phantom.volume.phase(0), phantom.planes["A4C"], warning=text) for text in ("", "movement"))
    assert np.array_equal(plain.cut.data, warned.cut.data) and plain.images[0] != warned.images[0]


def test_the_real_heart_is_still_until_it_is_torn(real_data):
    heart = stic.load(real_data / "stic/fetal-heart.seq.nrrd").packed(4)
    torn = np.array(heart.data)
    torn[:, 56:] = np.roll(torn[:, 56:], 8, 3)
    still, moved = (stic.find_all(volume) for volume in (heart, replace(heart, data=torn)))
    assert "movement" not in [problem.kind for problem in still.quality.problems]
    assert moved.quality.problems[0].kind == "movement"
    assert moved["A4C"].confidence < 0.5 * still["A4C"].confidence


def test_the_edge_of_an_enlarged_sector_is_no_jump(real_data):
    heart = stic.load(real_data / "stic/fetal-heart.seq.nrrd").phase(0)
    assert jump_in(enlarged(heart, (221, 164, 188)), 0) is None
