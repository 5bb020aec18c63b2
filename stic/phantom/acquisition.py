"""A STIC acquisition of a phantom: aim a probe, sweep one heartbeat, and scan-convert it."""

from dataclasses import dataclass

import numpy as np

from planes.geometry import Array, Finding, NotFound, Plane, affine_from, random_rotation, rotation, transform
from planes.grids import AffineGrid, SectorGrid
from planes.noise import smooth_noise
from planes.support import LEAST_COVERAGE, Support
from planes.volume import Volume
from stic.phantom.anatomy import Anatomy, contraction
from stic.phantom.fetus import DEFECTS, Fetus
from stic.phantom.styles import Look, draw_look
from stic.phantom.ultrasound import Scanner

FULL_SIZE = (221, 164, 188)
_FIELDS = {"wide": (1.3, 1.75), "tight": (0.85, 1.15), "narrow": (1.2, 1.6)}  # across, in chest widths
# The volume's x runs across the fan, y into the body and z along the sweep.
_VOLUME_TO_SECTOR = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])


@dataclass(frozen=True)
class Phantom:
    """`planes` holds every exact plane, in the volume or not; `labels` calls absent those outside it."""

    volume: Volume
    planes: dict[str, Plane]
    diagnosis: str
    weeks: float

    @property
    def labels(self) -> dict[str, Finding]:
        support = Support(self.volume)
        return {
            view: plane if support.coverage(plane) >= LEAST_COVERAGE else NotFound(view, "outside the sweep")
            for view, plane in self.planes.items()
        }


def draw_anatomy(rng: np.random.Generator, abnormal: bool, spread: float = 1) -> Anatomy:
    diagnosis = str(rng.choice(DEFECTS)) if abnormal else "normal"
    return Anatomy(Fetus(rng, rng.uniform(18, 34), diagnosis, spread))


def make_phantom(
    seed: int,
    size: tuple[int, int, int] = FULL_SIZE,
    frames: int = 40,
    style: str = "clinical",
    any_rotation: bool = False,
    crop: str | None = None,
) -> Phantom:
    """The phantom of this seed; odd seeds have a heart defect. `crop` is wide, tight or narrow (a short sweep).

    The sweep starts near the four-chamber view, as a sonographer's does, unless `any_rotation`.
    """
    rng = np.random.default_rng([seed, 0x571C])
    anatomy = draw_anatomy(rng, seed % 2 == 1, 1.6 if style == "harsh" else 1)
    drawn = str(rng.choice(list(_FIELDS), p=[0.65, 0.2, 0.15]))
    return acquire(rng, anatomy, size, frames, style, any_rotation, crop or drawn)


def acquire(
    rng: np.random.Generator,
    anatomy: Anatomy,
    size: tuple[int, int, int],
    frames: int,
    style: str,
    any_rotation: bool,
    crop: str,
) -> Phantom:
    fetus = anatomy.fetus
    field = rng.uniform(*_FIELDS[crop])
    voxel = field * fetus.chest_mm / size[0]
    extent = (np.array(size) - 1) * voxel
    planes = fetus.planes()

    lie = random_rotation(rng) if any_rotation else _sonographers_lie(rng)
    aim = planes["A4C"].center_mm * (1 if crop == "tight" else 0.5) + rng.normal(size=3) * 0.045
    aim[2] -= 0.04 * (crop == "wide")
    to_body = affine_from(lie / fetus.chest_mm, aim - lie @ extent / 2 / fetus.chest_mm)

    sweep = rng.uniform(0.3, 0.55) if crop == "narrow" else 1
    start_depth, look = rng.uniform(0.9, 2) * extent[1], draw_look(rng, style, fetus.chest_mm)
    sector = _sector(extent, start_depth, sweep, voxel, look)
    to_sector = affine_from(_VOLUME_TO_SECTOR, [-extent[0] / 2, extent[2] / 2, start_depth])
    beams = _sweep(rng, anatomy, sector, to_body @ np.linalg.inv(to_sector), look, frames)

    grid = AffineGrid.from_spacing(size, voxel)
    data = Volume(beams, sector).resampled(AffineGrid(size, to_sector @ grid.affine)).data
    frame_time = round(60_000 / rng.uniform(120, 160) / frames, 3) if frames > 1 else None
    placed = {view: plane.moved(np.linalg.inv(to_body)) for view, plane in planes.items()}
    return Phantom(Volume(data, grid, frame_time), placed, fetus.diagnosis, fetus.weeks)


def _sonographers_lie(rng: np.random.Generator) -> Array:
    """Volume axes to body axes: near transverse, cephalic or breech, the spine mostly away from the probe."""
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
    rng: np.random.Generator, anatomy: Anatomy, sector: SectorGrid, to_body: Array, look: Look, frames: int
) -> Array:
    """One heartbeat along the sector's beams: uint8 (time, plane, beam, sample), time contiguous."""
    k, j, i = np.indices(sector.size[::-1], sparse=True)
    positions = sector.positions(i, j, k)
    # Each plane is scanned at its own time, so a moving fetus shears the volume. The labels are its mean.
    drift = look.movement * smooth_noise(rng, (len(positions), 3), [rng.uniform(2, 12), 0]) * [1, 0, 1]
    points = transform(to_body, positions + (drift - drift.mean(0))[:, None, None]).astype("f4")
    motion = anatomy.motion(points)
    speed = np.sqrt(np.einsum("...i,...i", motion, motion))
    first = rng.random()

    labels = anatomy.tissue(points, motion, first)
    scanner = Scanner(rng, look, labels, sector.spacing_mm[::-1])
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
    noise = smooth_noise(rng, (len(rest) + frames, *rest.shape[1:]), 1.5) * np.float32(look.flicker / 20)
    for phase, offset in enumerate(rng.permutation(frames)):
        moment = first + phase / frames
        if phase:
            labels = anatomy.tissue(points, motion, moment)
            beating = scanner.image(labels, tuple(box), 40 * contraction(moment) * speed)
            rest[tuple(kept)] = beating[tuple(inner)]
        beams[phase] = np.clip(rest * (1 + noise[offset : offset + len(rest)]), 1, 255)
    return Volume(beams, sector).packed().data
