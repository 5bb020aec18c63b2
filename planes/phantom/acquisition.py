"""A STIC acquisition of a phantom: aim a probe, sweep one heartbeat, and scan-convert it."""

from dataclasses import dataclass

import numpy as np

from planes import cubes, sections
from planes.geometry import Array, Finding, NotFound, Plane, affine_from, random_rotation, rotation, transform, unit
from planes.grids import AffineGrid, SectorGrid
from planes.heart import OWNERS, Landmark, Layout, Structure, in_words, span_of
from planes.noise import smooth_noise
from planes.phantom.anatomy import Anatomy, contraction
from planes.phantom.fetus import Fetus
from planes.phantom.styles import Look, draw_look
from planes.phantom.ultrasound import Scanner
from planes.phantom.variation import Seed, stream
from planes.reslice import interpolate
from planes.support import LEAST_COVERAGE, Support
from planes.views import VIEWS, View
from planes.volume import PixelHistory, Volume

FULL_SIZE = (221, 164, 188)  # that of the STIC paper's volumes
_FIELDS = {"wide": (1.3, 1.75), "tight": (0.85, 1.15), "narrow": (1.2, 1.6)}  # across, in chest widths
_CROP_SHARES = (0.65, 0.2, 0.15)
_NEAR_OWNER = 0.04  # spans: a landmark is in the sweep when its structure was scanned this near it
_HARSH_SPREAD = 1.6
_BEATS_A_MINUTE = (120, 160)
_FAMILY = 0x571C  # of seeds; the recipes and the freehand clips have others
# The volume's x runs across the fan, y into the body and z along the sweep.
_VOLUME_TO_SECTOR = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])


@dataclass(frozen=True)
class Phantom:
    """A volume, and the truth about it. `layout` has the landmarks, and the heart's and body's frames, in mm."""

    volume: Volume
    layout: Layout
    anatomy: Anatomy
    first_moment: float  # of the beat, from end-diastole

    @property
    def diagnosis(self) -> str:
        return self.anatomy.fetus.diagnosis

    @property
    def weeks(self) -> float:
        return self.anatomy.fetus.weeks

    @property
    def planes(self) -> dict[str, Plane]:
        """The exact plane of each view that this fetus has, in the volume or not."""
        return {view.name: plane for view in VIEWS if isinstance(plane := view.plane(self.layout), Plane)}

    @property
    def labels(self) -> dict[str, Finding]:
        """Every view. One is absent if it lies outside the sweep, or its plane does not show what it must."""
        support = Support(self.volume)
        return {view.name: self._label(view, support) for view in VIEWS}

    def _label(self, view: View, support: Support) -> Finding:
        plane = view.plane(self.layout)
        if not isinstance(plane, Plane):
            return plane

        def scanned_names(points: Array) -> Array:
            names = self.anatomy.canvas.structures_at(transform(np.linalg.inv(self.layout.body_frame), points))
            return names * support.contains(points)

        round_about = cubes.lattice(5) * 2 * _NEAR_OWNER * span_of(self.layout.heart_frame)
        needed = [name for name in view.landmarks if name != Landmark.APEX]  # a clipped tip spoils no view
        is_fixed = all(OWNERS[name] in scanned_names(self.layout.landmarks[name] + round_about) for name in needed)
        if support.coverage(plane) < LEAST_COVERAGE or not is_fixed:
            return NotFound(view.name, "outside the sweep")
        section = sections.section(lambda points: np.eye(len(Structure))[scanned_names(points)], plane)
        shown = sections.shown(sections.amounts(section, plane, span_of(self.layout.heart_frame)))
        lacking = [in_words(part) for part in view.shows if part not in shown]
        return NotFound(view.name, f"its plane shows no {lacking[0]}") if lacking else plane

    def structures(self, phase: int = 0) -> Array:
        """The `Structure` in each voxel (z, y, x) of a phase, scanned or not, with the fetus in its mean place."""
        columns, rows, depth = self.volume.size
        moment, to_body = self.first_moment + phase / self.volume.frames, np.linalg.inv(self.layout.body_frame)
        first_slice = np.stack(np.broadcast_arrays(np.arange(columns), np.arange(rows)[:, None], 0), -1)
        slices = []
        for z in range(depth):
            points = transform(to_body, self.volume.grid.to_mm(first_slice + [0, 0, z])).astype("f4")
            slices.append(self.anatomy.structures(points, self.anatomy.motion(points), moment))
        return np.array(slices)


def fetus_of(seed: int, style: str = "clinical") -> Fetus:
    """The fetus of this seed; odd seeds have a heart defect."""
    return Fetus.drawn((seed, _FAMILY), seed % 2 == 1, _HARSH_SPREAD if style == "harsh" else 1)


def make_phantom(
    seed: int,
    size: tuple[int, int, int] = FULL_SIZE,
    frames: int = 40,
    style: str = "clinical",
    any_rotation: bool = False,
    crop: str | None = None,
    jump_mm: float = 0.0,
) -> Phantom:
    """The phantom of this seed. `crop` is wide, tight or narrow (a short sweep).

    The sweep starts near the four-chamber view, as a sonographer's does, unless `any_rotation`. With a `jump_mm`, the
    fetus moves that far at once, somewhere in the middle third of the sweep.
    """
    crop = crop or str(stream((seed, _FAMILY), "crop").choice(list(_FIELDS), p=_CROP_SHARES))
    return acquire((seed, _FAMILY), Anatomy(fetus_of(seed, style)), size, frames, style, any_rotation, crop, jump_mm)


def acquire(
    seed: Seed,
    anatomy: Anatomy,
    size: tuple[int, int, int],
    frames: int,
    style: str,
    any_rotation: bool,
    crop: str,
    jump_mm: float = 0.0,
) -> Phantom:
    fetus, probe, clock = anatomy.fetus, stream(seed, "probe"), stream(seed, "clock")
    voxel = probe.uniform(*_FIELDS[crop]) * fetus.chest_mm / size[0]
    extent = (np.array(size) - 1) * voxel
    to_body = _aim(stream(seed, "aim"), fetus, extent, any_rotation, crop)

    start_depth = probe.uniform(0.9, 2) * extent[1]
    sweep = probe.uniform(0.3, 0.55) if crop == "narrow" else 1
    look, first_moment = draw_look(stream(seed, "look"), style, fetus.chest_mm), clock.random()
    sector = _sector(extent, start_depth, sweep, voxel, look)
    to_sector = affine_from(_VOLUME_TO_SECTOR, [-extent[0] / 2, extent[2] / 2, start_depth])
    beams = _sweep(seed, anatomy, sector, to_body @ np.linalg.inv(to_sector), look, first_moment, frames)
    if jump_mm:
        beams = _jumped(stream(seed, "jump"), beams, sector, jump_mm)

    grid = AffineGrid.from_spacing(size, voxel)
    data = Volume(beams, sector).resampled(AffineGrid(size, to_sector @ grid.affine)).data
    frame_time = round(60_000 / clock.uniform(*_BEATS_A_MINUTE) / frames, 3) if frames > 1 else None
    volume = Volume(data, grid, frame_time, PixelHistory(burned_in=False))
    return Phantom(volume, anatomy.layout.moved(np.linalg.inv(to_body)), anatomy, first_moment)


def _aim(rng: np.random.Generator, fetus: Fetus, extent: Array, any_rotation: bool, crop: str) -> Array:
    """The volume's millimetres to the body frame. A tight crop is centred on the heart, and others nearer the chest."""
    lie = random_rotation(rng) if any_rotation else rotation(fetus.tilt) @ _sonographers_lie(rng)
    middle = fetus.heart_frame[:3, 3] * (1 if crop == "tight" else 0.5) + rng.normal(0, 0.045, 3)
    middle[2] -= 0.04 * (crop == "wide")  # to take in the stomach
    return affine_from(lie / fetus.chest_mm, middle - lie @ extent / 2 / fetus.chest_mm)


def _sonographers_lie(rng: np.random.Generator) -> Array:
    """Volume axes to body axes, for a level heart: near transverse, cephalic or breech, the spine mostly behind."""
    roll = rng.uniform(-np.pi, np.pi) if rng.random() < 0.3 else rng.normal(0, 0.9)
    tilt = np.radians(np.clip(rng.normal(0, 12, 2), -25, 25))
    return rotation([0, 0, roll]) @ rotation([*tilt, 0]) @ rotation([0, np.pi * rng.integers(2), 0])


def _sector(extent: Array, start_depth: float, sweep: float, voxel: float, look: Look) -> SectorGrid:
    """The fan that nearly fills the box, sampled as finely as the beam and the voxels can show."""
    far, middle = start_depth + extent[1], start_depth + extent[1] / 2
    half_fan, half_sweep = np.arctan(extent[[0, 2]] / 2 / (0.9 * far)) * [1, sweep]
    steps = np.maximum(voxel, np.minimum(look.blur, [2.2 * voxel, 1.6 * voxel, 1.2 * voxel]))
    return SectorGrid(
        samples=int(extent[1] / steps[2]) + 1,
        first_radius_mm=start_depth,
        step_mm=float(steps[2]),
        pivot_mm=0.0,
        beam_angles=np.linspace(-half_fan, half_fan, int(2 * half_fan * middle / steps[1]) + 2),
        sweep_angles=np.linspace(-half_sweep, half_sweep, int(2 * half_sweep * middle / steps[0]) + 2),
    )


def _sweep(
    seed: Seed, anatomy: Anatomy, sector: SectorGrid, to_body: Array, look: Look, first: float, frames: int
) -> Array:
    """One heartbeat along the sector's beams: uint8 (time, plane, beam, sample)."""
    k, j, i = np.indices(sector.size[::-1], sparse=True)
    positions = sector.positions(i, j, k)
    # Each plane is scanned at its own time, so a moving fetus shears the volume. The labels are its mean.
    moves, flickers = stream(seed, "movement"), stream(seed, "flicker")
    drift = look.movement * smooth_noise(moves, (len(positions), 3), [moves.uniform(2, 12), 0]) * [1, 0, 1]
    points = transform(to_body, positions + (drift - drift.mean(0))[:, None, None]).astype("f4")
    motion = anatomy.motion(points)
    speed = np.sqrt(np.einsum("...i,...i", motion, motion))

    labels = anatomy.tissue(points, motion, first)
    scanner = Scanner(stream(seed, "speckle"), look, labels, sector.spacing_mm[::-1])
    rest = scanner.image(labels, stir=40 * contraction(first) * speed)

    # Only the box round the heart is rendered again for each phase; its rim, which blur spoils, is dropped.
    moving = np.nonzero(speed > 1e-3)
    box, inner, kept = [], [], []
    for where, count in zip(moving, labels.shape, strict=True):
        low, high = (where.min(), where.max() + 1) if len(where) else (0, 1)
        start = max(0, low - 4)
        box.append(slice(start, min(count, high + 4)))
        inner.append(slice(low - start, high - start))
        kept.append(slice(low, high))
    points, motion, speed = (np.ascontiguousarray(part[tuple(box)]) for part in (points, motion, speed))

    beams = np.empty((frames, *labels.shape), np.uint8)
    noise = smooth_noise(flickers, (len(rest) + frames, *rest.shape[1:]), 1.5) * np.float32(look.flicker / 20)
    for phase, offset in enumerate(flickers.permutation(frames)):
        moment = first + phase / frames
        if phase:
            labels = anatomy.tissue(points, motion, moment)
            beating = scanner.image(labels, tuple(box), 40 * contraction(moment) * speed)
            rest[tuple(kept)] = beating[tuple(inner)]
        beams[phase] = np.clip(rest * (1 + noise[offset : offset + len(rest)]), 1, 255)
    return beams


def _jumped(rng: np.random.Generator, beams: Array, sector: SectorGrid, jump_mm: float) -> Array:
    """The planes before some moment see the fetus, speckle and all, half the jump one way; the rest, the other."""
    k, j, i = np.indices(sector.size[::-1], sparse=True)
    side = np.where(k < rng.uniform(1 / 3, 2 / 3) * len(k), -0.5, 0.5)
    positions = sector.positions(i, j, k)
    index = sector.to_index(positions + side[..., None] * jump_mm * unit(rng.normal(size=3)))
    index = np.where(index < 0, sector.to_index(positions), index).clip(0, np.array(sector.size) - 1)
    return np.stack([interpolate(beams, plane, np.uint8) for plane in index], 1)
