"""Training samples: nearly upright windows on volumes whose anatomy is known, bent, distorted and partly erased."""

from dataclasses import dataclass

import numpy as np

from planes import cubes
from planes.anatomy import window as w
from planes.geometry import Array, affine_from, random_rotation, rotation, transform, unit
from planes.heart import OWNERS, Landmark, Layout, Structure
from planes.learning.distortion import along, crop, distort, stretch
from planes.noise import smooth_noise
from planes.reslice import interpolate, lattice
from planes.volume import Volume
from planes.warp import Warp, undone

UNKNOWN, ABSENT, PRESENT = -1, 0, 1
_CUBE = (w.SIDE,) * 3
_BELLY_SHARE, _FLIPPED_SHARE, _BENT_SHARE, _ERASED_SHARE = 0.17, 0.04, 0.6, 0.35
_NEAR_OWNER = 3  # voxels: a landmark counts as shown when its structure is this near
_CELL_OF_VOXEL = np.arange(w.FINE**3).reshape((w.FINE,) * 3).repeat(2, 0).repeat(2, 1).repeat(2, 2).ravel()
_THIN = np.array([Structure.AORTA <= part < Structure.SPINE for part in Structure])
_LEAST_CONTRAST = 0.2  # in local deviations of grey
_ARTERIES = (Structure.AORTA, Structure.PULMONARY_TRUNK, Structure.DUCT)
_GREAT_VESSELS = (*_ARTERIES, Structure.SUPERIOR_CAVA)
_ERASED_TOGETHER = (_ARTERIES, _GREAT_VESSELS, (Structure.STOMACH, Structure.PORTAL_SINUS))


@dataclass(frozen=True)
class Example:
    """A Cartesian volume, the `Structure` in each of its voxels (z, y, x) if that is known, and where its parts lie."""

    volume: Volume
    structures: Array | None
    layout: Layout


def draw_sample(rng: np.random.Generator, example: Example) -> tuple[Array, ...]:
    """Network input; then each fine cell's share of each structure, each landmark's place in the window and whether
    it is shown, the body's directions, and how much of each coarse cell was scanned."""
    layout, volume = example.layout, example.volume
    is_belly = rng.random() < _BELLY_SHARE
    window = _astray(rng, w.belly_window(layout) if is_belly else w.chest_window(layout.heart_frame))
    warp = Warp(rng, rng.uniform(0, 0.025) * (rng.random() < _BENT_SHARE), rng.uniform(0.2, 0.35))
    is_named = example.structures is not None
    structures = np.zeros((1, 1, 1), np.uint8) if example.structures is None else example.structures
    cube, names = bent_cut(volume.phase(int(rng.integers(volume.frames))), structures, window, warp, w.SIDE)
    to_heart = np.linalg.inv(layout.heart_frame) @ window
    if is_named and rng.random() < _ERASED_SHARE:
        _erase(rng, cube, names, to_heart)
    kept = True if is_belly and rng.random() < 0.6 else crop(rng, to_heart, w.SIDE)
    inputs = cubes.network_input(distort(rng, cube) * kept)
    names = _visible(names, inputs)

    to_window = np.linalg.inv(window)
    places = transform(to_window, [layout.landmarks.get(name, window[:3, 3]) for name in Landmark])
    places = undone(lambda points: points + warp.at(points), places)
    known = {name: place for name, place in zip(Landmark, places, strict=True) if name in layout.landmarks}
    states = [
        _state(names, name, known.get(name)) if is_named else _given(inputs[1], known.get(name)) for name in Landmark
    ]
    counts = np.bincount(_CELL_OF_VOXEL * w.STRUCTURES + names.ravel(), minlength=w.FINE**3 * w.STRUCTURES)
    shares = counts.astype("f4").reshape(-1, w.STRUCTURES) / 8 * is_named
    directions = unit((to_window @ layout.body_frame)[:3, [0, 2]].T).ravel()
    lit = cubes.pooled(inputs[1], w.SIDE // w.COARSE).ravel()
    return inputs, shares, places.astype("f4"), np.array(states), directions.astype("f4"), lit


def _astray(rng: np.random.Generator, upright: Array) -> Array:
    """As far off as the pose network's answers are, and now and then mirrored as they can be."""
    error = rng.uniform(0.2, 1.5)
    flips = rng.choice([-1, 1], 3) ** np.array([1, 0, 1]) if rng.random() < _FLIPPED_SHARE else 1
    linear = rotation(rng.normal(0, 0.16 * error, 3)) * flips * np.exp(rng.normal(0, 0.09))
    if rng.random() < _BENT_SHARE:
        linear = linear @ stretch(rng)
    return upright @ affine_from(linear, rng.normal(0, 0.04 * error, 3))


def bent_cut(volume: Volume, structures: Array, window: Array, warp: Warp, side: int) -> tuple[Array, Array]:
    """The grey levels and the names in a window."""
    to_index = np.linalg.inv(volume.grid.affine) @ window  # type: ignore[union-attr]
    index = lattice(to_index @ cubes.from_index(side), side, side, side)
    shifts = warp.on_lattice([cubes.steps(side)] * 3).reshape(3, -1)
    index += (shifts.T @ to_index[:3, :3].T.astype("f4")).reshape(index.shape)
    cube = interpolate(volume.data[:1], index)[0]
    return cube, interpolate(structures[None], np.rint(index, out=index), np.uint8)[0]


def _erase(rng: np.random.Generator, cube: Array, names: Array, to_heart: Array) -> None:
    """Hide some structures, one side of the window or a patch, under even tissue or in shadow."""
    choice, lit = rng.random(), cube > cubes.LEAST_LIT
    if choice < 0.5:
        gone = _ERASED_TOGETHER[rng.integers(3)] if choice < 0.2 else rng.integers(1, w.STRUCTURES, rng.integers(1, 4))
        is_gone = np.isin(np.arange(w.STRUCTURES), gone)[names]
        hidden = (_softened(is_gone) > rng.uniform(0.01, 0.1)) & (is_gone | (names == 0) | (rng.random() < 0.4))
    elif choice < 0.8:  # mostly what lies above the ventricles
        way = unit(rng.normal([0, 0, -1], 0.2) if choice < 0.7 else rng.normal(size=3))
        hidden = along(np.append(way, -rng.uniform(0.06, 0.25)) @ to_heart, w.SIDE) > 0
    else:  # a ball, or a column as under a bone
        axes, middle = random_rotation(rng)[: rng.integers(2, 4)], rng.normal([0, 0.03, -0.12], 0.13)
        squares = sum(along(np.append(axis, -axis @ middle) @ to_heart, w.SIDE) ** 2 for axis in axes)
        hidden = squares < rng.uniform(0.07, 0.2) ** 2
    tissue = cube[lit & (names == 0)][::17]
    if not len(tissue):
        return
    is_shadow = choice > 0.5 and rng.random() < 0.3
    grey = np.median(tissue) * (rng.uniform(0.03, 0.3) if is_shadow else rng.uniform(0.7, 1.4))
    grain = np.float32(rng.uniform(0.03, 0.3)) * smooth_noise(rng, _CUBE, rng.uniform(1, 2.5, 3))
    share = (_softened(hidden) if rng.random() < 0.5 and choice > 0.5 else hidden) * lit
    cube += share * (np.float32(max(grey, 1)) * np.exp(grain) - cube)
    names[hidden] = Structure.NONE


def _visible(names: Array, inputs: Array) -> Array:
    """A vessel that does not stand out from what lies round it loses its name, or it would be learned by heart."""
    _, lit, contrast = inputs
    names = names * (lit > 0)
    named = np.flatnonzero(names)
    sums, counts = (np.bincount(names.flat[named], values, w.STRUCTURES) for values in (contrast.flat[named], None))
    kept = np.arange(w.STRUCTURES, dtype=np.uint8)
    kept[_THIN & (np.abs(sums) < _LEAST_CONTRAST * counts)] = Structure.NONE
    return kept[names]


def _softened(mask: Array) -> Array:
    offsets = np.arange(w.SIDE)[:, None] - np.arange(w.SIDE)
    weights = np.where(np.abs(offsets) <= 3, np.exp(-(offsets**2) / 3), 0)
    return cubes.filtered(mask.astype("f4"), (weights / weights.sum(0)).astype("f4"))


def _state(names: Array, landmark: Landmark, place: Array | None) -> int:
    """A landmark that the example lacks is unknown while its structure is there."""
    if place is None:
        return UNKNOWN if (names[::2, ::2, ::2] == OWNERS[landmark]).any() else ABSENT
    if np.abs(place).max() > 0.5:
        return ABSENT
    x, y, z = (slice(max(0, i - _NEAR_OWNER), i + _NEAR_OWNER + 1) for i in ((place + 0.5) * w.SIDE).astype(int))
    return PRESENT if (names[z, y, x] == OWNERS[landmark]).sum() > 2 else ABSENT


def _given(lit: Array, place: Array | None) -> int:
    """Where no structure is known, a landmark counts as shown wherever it was scanned."""
    if place is None or np.abs(place).max() >= 0.5:
        return UNKNOWN
    x, y, z = ((place + 0.5) * w.SIDE).astype(int)
    return PRESENT if lit[z, y, x] else UNKNOWN
