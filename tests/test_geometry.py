import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import map_coordinates
from scipy.spatial.transform import Rotation

from planes import cubes
from planes.candidates import Candidates
from planes.geometry import NotFound, Plane, affine_from, random_rotation, rotation, transform
from planes.grids import AffineGrid
from planes.metrics import angle_deg, distance_mm, gaps_mm, precision_recall_f1
from planes.support import Support
from planes.views import view_name
from planes.volume import Volume
from tests import scanners

generators = st.integers(0, 2**32).map(np.random.default_rng)


def any_plane(rng, center=(0, 0, 0)):
    return Plane(center + rng.normal(size=3), rng.normal(size=3), rng.normal(size=3))


@given(generators)
def test_rotation_matches_scipy(rng):
    vector = rng.normal(size=3) * rng.choice([0, 1e-9, 1])
    assert np.allclose(rotation(vector), Rotation.from_rotvec(vector).as_matrix())


@given(generators)
def test_a_moved_plane_keeps_its_points_and_its_picture(rng):
    plane = any_plane(rng)
    affine = affine_from(random_rotation(rng) * rng.choice([-1, 1]), rng.normal(size=3))
    assert np.allclose(plane.moved(affine).pixels(4, 1), transform(affine, plane.pixels(4, 1)))
    skew = affine_from(np.eye(3) + 0.2 * rng.normal(size=(3, 3)))
    assert np.allclose(plane.moved(skew).height(transform(skew, plane.pixels(4, 1))), 0)


@given(generators)
def test_reslice_agrees_with_map_coordinates(rng):
    data = scanners.noise_volume().data
    grid = AffineGrid((20, 16, 12), affine_from(random_rotation(rng) * rng.uniform(0.3, 0.7, 3), rng.normal(size=3)))
    volume = Volume(data, grid)
    plane = any_plane(rng, volume.center_mm)
    index = np.moveaxis(grid.to_index(plane.pixels(30, 0.4)), -1, 0)[::-1]
    expected = [map_coordinates(phase.astype(float), index, order=1) for phase in data]
    assert np.allclose(volume.reslice(plane, 30, 0.4), expected, atol=1e-3)
    assert np.allclose(volume.packed().reslice(plane, 30, 0.4), expected, atol=1e-3)


@given(generators)
def test_a_lattice_is_the_mean_of_its_taps_whatever_the_strides(rng):
    stored = rng.integers(0, 256, rng.integers(1, 12, 4), np.uint8).transpose(rng.permutation(4))
    data = stored[tuple(slice(None, None, step) for step in rng.choice([-2, -1, 1, 2], 4))]
    data = np.broadcast_to(data[:1], data.shape) if rng.random() < 0.2 else data
    volume, taps = Volume(data, AffineGrid.from_spacing(data.shape[:0:-1], 1)), rng.normal(size=(3, 3))
    affine = affine_from(random_rotation(rng) * 0.3 * (np.array(volume.size) > 1)[:, None], volume.center_mm)
    points = transform(affine, np.indices((70, 2, 3)).T + taps[:, None, None, None])
    expected = [map_coordinates(phase.astype(float), points.T[::-1], order=1).T.mean(0) for phase in data]
    assert np.allclose(volume.sample_lattice(affine, (70, 2, 3), taps=taps), expected, atol=1e-3)


@given(generators)
def test_sector_indices_round_trip(rng):
    grid = scanners.fan(np.zeros((1, 9, 11, 40), np.uint8)).grid
    index = rng.uniform(0.01, np.array(grid.size) - 1.01, (20, 3))
    assert np.allclose(grid.to_index(grid.to_mm(index)), index)


def test_a_window_on_a_fan_is_smoothed_and_nothing_leaks_past_its_sides():
    fan = scanners.fan(np.random.default_rng(0).integers(100, 200, (1, 30, 30, 60), np.uint8))
    window = affine_from(np.eye(3) * 1.5 * np.ptp(fan.grid.bounds_mm, axis=0).max(), fan.center_mm)
    sharp, smooth = (cubes.cut(fan, window, 16, smooth) for smooth in (False, True))
    is_beside = (fan.grid.to_index(transform(window, cubes.lattice(16))) < 0).any(1).reshape(sharp.shape)
    assert is_beside.any() and not smooth[is_beside].any()
    assert abs(np.median(smooth[sharp > 0]) - 150) < 5 and np.std((smooth - sharp)[sharp > 0]) > 0.5


@given(generators)
def test_gap_is_the_root_mean_square_over_the_disc(rng):
    label, other = any_plane(rng), any_plane(rng)
    points = label.pixels(200, 0.2).reshape(-1, 3)
    disc = points[np.linalg.norm(points - label.center_mm, axis=1) <= 20]
    assert gaps_mm(label, other.center_mm, other.normal) == pytest.approx(
        np.sqrt(np.mean(other.height(disc) ** 2)), 2e-3
    )


def test_measures_by_hand():
    label, found = Plane((0, 0, 0), (0, 0, 1)), Plane((0, 0, 2), (0, -1, -1))
    assert angle_deg(label, found) == pytest.approx(45)
    assert distance_mm(label, found) == pytest.approx(2**0.5)
    assert precision_recall_f1(np.array([1, 9]), np.array([1, 2, 3])) == pytest.approx((0.5, 1 / 3, 0.4))


def test_view_names_and_no_answer():
    assert [view_name(name) for name in ("4ch", " 4CV", "3vv", "Abdomen", "lvot")] == [
        "A4C",
        "A4C",
        "TVV",
        "TAS",
        "LVOT",
    ]
    assert not NotFound("TAS", "outside")
    with pytest.raises(ValueError, match="outside"):
        scanners.noise_volume().reslice(NotFound("TAS", "outside"))
    with pytest.raises(ValueError, match="direction"):
        Plane((0, 0, 0), (0, 0, 0))


def test_black_inside_the_scan_counts_as_scanned():
    data = np.zeros((1, 40, 40, 40), np.uint8)
    data[:, 5:20, 5:35, 5:35] = 90
    data[:, 8:17, 12:28, 12:28] = 0
    support = Support(Volume(data, AffineGrid.from_spacing((40, 40, 40), 2)))
    assert [support.coverage(Plane((40, 40, z), (0, 0, 1))) for z in (24, 60)] == [1, 0]


def test_candidates_fill_the_cone(phantom):
    candidates = Candidates.of(phantom.volume)
    assert len(candidates) == 400
    assert 40 < candidates.tilts_deg(candidates.normals).max() <= 45
    assert all(candidates.gaps_mm(phantom.planes[view]).min() < 3 for view in ("A4C", "TVV", "TAS"))
