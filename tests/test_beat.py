import numpy as np
import pytest

from planes.beat import beat_of
from planes.candidates import Candidates
from planes.grids import AffineGrid
from planes.support import Support
from planes.volume import Volume

GRID = AffineGrid.from_spacing((70, 60, 64), 0.5, (10, -5, 3))


def pulsing(*balls, frames=6):
    """Noisy tissue, with balls (centre and radius in mm) that brighten and darken."""
    points = GRID.to_mm(np.moveaxis(np.indices(GRID.size[::-1])[::-1], 0, -1))
    data = np.random.default_rng(0).normal(100, 8, (frames, *points.shape[:3]))
    for center, radius in balls:
        inside = np.linalg.norm(points - center, axis=-1) < radius
        data += 50 * inside * np.sin(2 * np.pi * np.arange(frames) / frames)[:, None, None, None]
    return Volume(data.astype(np.uint8), GRID)


def found(volume):
    return beat_of(volume, Support(volume))


@pytest.mark.parametrize("frames", [3, 20])
def test_a_pulsing_ball_gives_its_centre_and_size(frames):
    beat = found(pulsing(([22, 8, 15], 7), frames=frames))
    assert np.allclose(beat.center_mm, [22, 8, 15], atol=0.3)
    assert beat.radius_mm == pytest.approx(7 * 0.6**0.5, rel=0.15)


def test_a_small_pulse_far_away_is_left_out():
    assert np.allclose(found(pulsing(([20, 5, 13], 7), ([40, 20, 30], 2.5))).center_mm, [20, 5, 13], atol=0.3)


def test_noise_repeated_phases_and_single_phases_have_no_beat(phantom):
    assert found(pulsing()) is None
    assert found(Volume(phantom.volume.data[[0] * 4], phantom.volume.grid)) is None
    assert found(phantom.volume.phase(0)) is None


def test_centring_the_pictures_leaves_the_candidate_planes_as_they_were(phantom):
    plain, beat = Candidates.of(phantom.volume), found(phantom.volume)
    centred = plain.about(beat, 5)
    assert abs(phantom.planes["A4C"].height(beat.center_mm)) < 2
    assert np.allclose(centred.gaps_mm(phantom.planes["TVV"]), plain.gaps_mm(phantom.planes["TVV"]))
    assert np.allclose(centred.centers, [plane.project(beat.center_mm) for plane in plain.planes()])
    assert np.allclose(centred.mutual_gaps_mm()[7], centred.gaps_mm(centred.planes()[7]), atol=1e-5)
