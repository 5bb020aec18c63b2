"""What every reader returns, and the limits and checks that they share."""

import mmap
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import BinaryIO

import numpy as np
from numpy.typing import DTypeLike

from planes.flow import Flow
from planes.geometry import Array, affine_from
from planes.grids import AffineGrid, Grid
from planes.volume import Clip, PixelHistory, Recording, Volume
from stic.errors import InputError
from stic.io.grey import to_grey

MOST_BYTES = 4 << 30  # of decoded voxels or pixels
MOST_FRAMES = 200_000
LONGEST_SIDE = 8192
_VOXEL_MM, _EXTENT_MM = (0.01, 5), (3, 600)
_PIXEL_MM = (0.001, 5)
_WHOLE_CLIP = 256 << 20  # bytes, past which a clip is sampled and not read whole
GREY = "grey"
RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])
_ASK = "Give the voxel size in mm with --spacing X Y Z."

Spacing = Sequence[float] | None


class NotAScan(InputError):
    """A file of some other kind, which a walk over a folder passes by."""


@dataclass(frozen=True)
class SeriesPlace:
    """Where a DICOM header puts its file among others. `series` is a UID, and must never be output."""

    series: str
    instance: float | None
    moments: Sequence[tuple[float | None, float]]  # in the beat, by each clock, and the milliseconds in its unit
    slice: tuple[Array, Array] | None  # a single picture's position and direction cosines


@dataclass(frozen=True)
class Earlier:
    """How releases up to 0.2.0 placed a file's voxels, where that may differ. Labels made then are in that frame."""

    axes: Array
    reversed_slices: bool = False


@dataclass(frozen=True)
class Summary:
    """What may be said of a scan: nothing in it identifies anybody."""

    kind: str
    format: str
    frames: int
    size: list[int]
    spacing_mm: list[float] | None
    frame_time_ms: float | None
    channels: list[str]


@dataclass(frozen=True)
class Scan:
    """A file as its header describes it. `read` decodes the (time, [z,] y, x) values, in any real type.

    `patient` is an identifier from the header. It only ever groups files, and must never be output.
    """

    format: str
    frames: int
    size: tuple[int, ...]
    read: Callable[[], Array]
    grid: Grid | None = None  # of a volume, when the file gives a believable one
    pixel_mm: tuple[float, float] | None = None  # of a clip
    frame_time_ms: float | None = None
    patient: str = ""
    axes: Array | None = None  # of a volume with no `grid`: an affine to keep directions and origin from
    stream: Callable[[int], Iterator[Array]] | None = None  # every so many of a clip's grey frames, one at a time
    history: PixelHistory = PixelHistory()
    place: SeriesPlace | None = None
    given_spacing: Spacing = None  # the user's, if `grid` comes from it
    earlier: Earlier | None = None
    channels: tuple[str, ...] = (GREY,)
    read_flow: Callable[[Grid], Flow | None] | None = None  # given the grey volume's grid
    advice: str = ""  # for a clip that is surely no stack of slices: how to get the volume instead

    def __post_init__(self) -> None:
        check_size(self.frames, self.size, 0 if self.stream else 1)
        if self.frame_time_ms is not None and not (self.frames > 1 and 0.1 < self.frame_time_ms < 10_000):
            object.__setattr__(self, "frame_time_ms", None)

    @property
    def kind(self) -> str:
        return "volume" if len(self.size) == 3 else "clip"

    def summary(self) -> Summary:
        spacing = self.grid.spacing_mm if self.grid else self.pixel_mm
        rounded = None if spacing is None else [round(float(step), 6) for step in spacing]
        frame_time = self.frame_time_ms and round(self.frame_time_ms, 4)
        return Summary(self.kind, self.format, self.frames, list(self.size), rounded, frame_time, list(self.channels))

    def require_grid(self) -> Grid:
        if self.kind == "clip" and self.advice:
            raise InputError(f"its pictures are a 2D recording, not a volume. {self.advice}")
        if self.kind == "clip":
            raise InputError(
                "this is a 2D clip or still, not a volume. Use `stic classify`, or --stack with --spacing "
                "if its frames are parallel slices."
            )
        if self.grid is None:
            raise InputError(
                "its spacing is missing or implausible, or has a step of exactly 1 mm, which converters write for "
                f"an unknown one or for time. {_ASK}"
            )
        return self.grid

    def volume(self) -> Volume:
        grid = self.require_grid()
        flow = self.read_flow(grid) if self.read_flow else None
        return Volume(to_grey(self.read()), grid, self.frame_time_ms, self.history, flow)

    def clip(self) -> Clip:
        if self.kind == "volume":
            raise InputError("this is a volume, not a 2D clip or still. Use `stic find`.")
        return Clip(to_grey(self.read()), self.pixel_mm, self.frame_time_ms)

    def recording(self) -> Recording:
        """The clip, streamed if its format allows, so that its length costs no memory."""
        return Recording(self.stream(1) if self.stream else self.clip().data, self.frames, self.frame_time_ms)

    def every(self, step: int) -> Array:
        """Every so many of a clip's grey frames."""
        return np.array(list(self.stream(step))) if self.stream and step > 1 else self.clip().data[::step]

    def sampled_clip(self, count: int) -> Clip:
        """The clip; or of a long one, about so many frames, evenly spread."""
        if self.stream is None or self.frames * prod(self.size) <= _WHOLE_CLIP:
            return self.clip()
        return Clip(self.every(self.frames // count + 1), self.pixel_mm)

    def from_earlier_frame(self) -> Array:
        """The 4 x 4 matrix that takes a plane placed with a release up to 0.2.0 to the same anatomy now."""
        grid, earlier = self.require_grid(), self.earlier
        if earlier is None:
            return np.eye(4)
        if not isinstance(grid, AffineGrid):
            return np.linalg.inv(earlier.axes)  # a fan's are those of its millimetres, not of its voxels
        then = (
            earlier.axes
            if self.given_spacing is None
            else grid_from_spacing(self.size, self.given_spacing, earlier.axes).affine
        )
        now = grid.with_slices_reversed() if earlier.reversed_slices else grid
        return now.affine @ np.linalg.inv(then)


def check_size(frames: int, size: Sequence[int], bytes_each: int = 1) -> None:
    """`bytes_each` is 0 for frames that are never all in memory."""
    shape = " x ".join(map(str, (*size, frames)))
    if min(frames, *size) < 1:
        raise InputError(f"it claims a size of {shape}, which is empty. Export it again.")
    if max(size) > LONGEST_SIDE or frames > MOST_FRAMES or frames * prod(size) * bytes_each > MOST_BYTES:
        raise InputError(
            f"it claims a size of {shape}, past the limit ({MOST_BYTES >> 30} GiB, {LONGEST_SIDE} a side, "
            f"{MOST_FRAMES} frames). Export a smaller region."
        )


def plausible(size: Sequence[int], spacing: Array) -> bool:
    extent = spacing * np.array(size)
    fine = (spacing >= _VOXEL_MM[0]) & (spacing <= _VOXEL_MM[1]) & (extent <= _EXTENT_MM[1])
    return bool(fine.all() and extent.max() >= _EXTENT_MM[0])


def believable_grid(size: Sequence[int], affine: Array | None) -> AffineGrid | None:
    """None for geometry that cannot be an ultrasound's, and for the 1 mm that converters write for "unknown"."""
    if affine is None or not np.isfinite(affine).all() or np.abs(affine).max() > 1e6:
        return None
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    if not plausible(size, spacing) or np.allclose(spacing, 1, rtol=0, atol=1e-6):
        return None
    return AffineGrid((size[0], size[1], size[2]), affine)


def believable_pixel(steps: Sequence[float] | Array | None, may_be_one: bool = False) -> tuple[float, float] | None:
    if steps is None or not all(_PIXEL_MM[0] < step < _PIXEL_MM[1] for step in steps):
        return None
    return (float(steps[0]), float(steps[1])) if may_be_one or not np.allclose(steps, 1, rtol=0, atol=1e-6) else None


def grid_from_spacing(size: Sequence[int], spacing: Sequence[float], axes: Array | None = None) -> AffineGrid:
    """The grid for a spacing that the user gave, along the file's own axes where it has any."""
    steps = np.asarray(spacing, dtype=float)
    if steps.shape != (3,) or not plausible(size, steps):
        raise InputError(f"the spacing {tuple(steps.ravel().tolist())} is implausible for this volume. {_ASK}")
    if axes is None or not np.isfinite(axes).all() or np.linalg.det(axes) == 0:
        axes = np.eye(4)
    directions = axes[:3, :3] / np.linalg.norm(axes[:3, :3], axis=0)
    return AffineGrid((size[0], size[1], size[2]), affine_from(directions * steps, axes[:3, 3]))


def truncated() -> InputError:
    return InputError("it ends before its data does. Copy or export it again.")


def file_size(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


def mapped(file: BinaryIO) -> mmap.mmap:
    """The file's bytes, read only as they are touched. The map outlives the file object."""
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def view(buffer: mmap.mmap, offset: int, shape: Sequence[int], dtype: DTypeLike = np.uint8) -> Array:
    if offset < 0 or offset + prod(shape) * np.dtype(dtype).itemsize > len(buffer):
        raise truncated()
    return np.frombuffer(buffer, dtype, prod(shape), offset).reshape(shape)


def mean_step(times: Sequence[float] | Array) -> float | None:
    return float((times[-1] - times[0]) / (len(times) - 1)) if len(times) > 1 else None
