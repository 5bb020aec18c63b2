"""What every reader returns, and the limits and checks that they share."""

import mmap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import BinaryIO

import numpy as np
from numpy.typing import DTypeLike

from planes.geometry import Array, affine_from
from planes.grids import AffineGrid, Grid
from planes.volume import Clip, PixelHistory, Volume
from stic.errors import InputError

MOST_BYTES = 4 << 30  # of decoded voxels or pixels
MOST_FRAMES = 200_000
LONGEST_SIDE = 8192
_VOXEL_MM, _EXTENT_MM = (0.01, 5), (3, 600)
_ASK = "Give the voxel size in mm with --spacing X Y Z."

Spacing = Sequence[float] | None


class NotAScan(InputError):
    """A file of some other kind, which a walk over a folder passes by."""


@dataclass(frozen=True)
class SeriesPlace:
    """Where a DICOM header puts its file among others. `series` is a UID, and must never be output."""

    series: str
    instance: float | None
    moment: float | None  # in the beat, in any unit


@dataclass(frozen=True)
class Summary:
    """What may be said of a scan: nothing in it identifies anybody."""

    kind: str
    format: str
    frames: int
    size: list[int]
    spacing_mm: list[float] | None
    frame_time_ms: float | None


@dataclass(frozen=True)
class Scan:
    """A file as its header describes it. `read` decodes the uint8 (time, [z,] y, x) data.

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
    stream: Callable[[], Iterator[Array]] | None = None  # a video's frames, one at a time
    history: PixelHistory = PixelHistory()
    place: SeriesPlace | None = None
    given_spacing: Spacing = None  # the user's, if `grid` comes from it

    def __post_init__(self) -> None:
        check_size(1 if self.stream else self.frames, self.size)
        if self.frame_time_ms is not None and not (self.frames > 1 and 0.1 < self.frame_time_ms < 10_000):
            object.__setattr__(self, "frame_time_ms", None)

    @property
    def kind(self) -> str:
        return "volume" if len(self.size) == 3 else "clip"

    def summary(self) -> Summary:
        spacing = self.grid.spacing_mm if self.grid else self.pixel_mm
        rounded = None if spacing is None else [round(float(step), 6) for step in spacing]
        frame_time = self.frame_time_ms and round(self.frame_time_ms, 4)
        return Summary(self.kind, self.format, self.frames, list(self.size), rounded, frame_time)

    def require_grid(self) -> Grid:
        if self.kind == "clip":
            raise InputError(
                "this is a 2D clip or still, not a volume. Use `stic classify`, or --stack with --spacing "
                "if its frames are parallel slices."
            )
        if self.grid is None:
            raise InputError(f"its spacing is missing, implausible or the placeholder 1 mm. {_ASK}")
        return self.grid

    def volume(self) -> Volume:
        grid = self.require_grid()
        return Volume(self.read(), grid, self.frame_time_ms, self.history)

    def clip(self) -> Clip:
        if self.kind == "volume":
            raise InputError("this is a volume, not a 2D clip or still. Use `stic find`.")
        return Clip(self.read(), self.pixel_mm, self.frame_time_ms)


def check_size(frames: int, size: Sequence[int], bytes_each: int = 1) -> None:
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


def grid_from_spacing(size: Sequence[int], spacing: Sequence[float], axes: Array | None = None) -> AffineGrid:
    """The grid for a spacing that the user gave, along the file's own axes where it has any."""
    steps = np.asarray(spacing, dtype=float)
    if steps.shape != (3,) or not plausible(size, steps):
        raise InputError(f"the spacing {tuple(spacing)} is implausible for this volume. {_ASK}")
    if axes is None or not np.isfinite(axes).all() or np.linalg.det(axes) == 0:
        axes = np.eye(4)
    directions = axes[:3, :3] / np.linalg.norm(axes[:3, :3], axis=0)
    return AffineGrid((size[0], size[1], size[2]), affine_from(directions * steps, axes[:3, 3]))


def truncated() -> InputError:
    return InputError("it ends before its data does. Copy or export it again.")


def mapped(file: BinaryIO) -> mmap.mmap:
    """The file's bytes, read only as they are touched. The map outlives the file object."""
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def view(buffer: mmap.mmap, offset: int, shape: Sequence[int], dtype: DTypeLike = np.uint8) -> Array:
    if offset < 0 or offset + prod(shape) * np.dtype(dtype).itemsize > len(buffer):
        raise truncated()
    return np.frombuffer(buffer, dtype, prod(shape), offset).reshape(shape)


def to_grey(data: Array) -> Array:
    """uint8 as it is. Other types keep their values if these are already grey levels, and are else stretched."""
    if data.dtype == np.uint8:
        return data
    low, high = 0.0, 0.0
    for part in data:
        finite = part[np.isfinite(part)] if data.dtype.kind == "f" else part
        low, high = min(low, float(finite.min(initial=0))), max(high, float(finite.max(initial=0)))
    scale = 1.0 if low == 0 and 32 <= high <= 255 else 255 / ((high - low) or 1)
    out = np.empty(data.shape, np.uint8)
    for target, part in zip(out, data, strict=True):
        target[...] = np.nan_to_num((part.astype(np.float32) - low) * scale + 0.5, posinf=255, neginf=0)
    return out


def luminance(colour: Array) -> Array:
    """Grey levels of (..., 3 or 4) red, green and blue, in the same type."""
    grey = colour[..., :3] @ np.array([0.299, 0.587, 0.114], np.float32)
    return (np.rint(grey) if colour.dtype.kind in "ui" else grey).astype(colour.dtype)


def mean_step(times: Sequence[float] | Array) -> float | None:
    return float((times[-1] - times[0]) / (len(times) - 1)) if len(times) > 1 else None
