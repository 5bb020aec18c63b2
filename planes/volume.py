"""A beating volume and a 2D clip, each with its geometry."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from io import BytesIO

import numpy as np
from numpy.typing import ArrayLike

from planes.flow import Flow
from planes.geometry import NO_TAPS, Array, Finding, NotFound, Plane, affine_from
from planes.grids import AffineGrid, Grid

_PREVIEW_PIXELS = 256
LONGEST_SCAN_CONVERTED = 256  # voxels a side, unless the caller sets their size
_LARGEST_PICTURE = 768  # pixels across, unless the caller sets the pixel size


@dataclass(frozen=True)
class PixelHistory:
    """What a scan's source says was done to its pixels, which every copy of them must say too."""

    lossy: bool = False
    lossy_method: str | None = None  # DICOM's term for the codec
    lossy_ratio: float | None = None
    burned_in: bool | None = None  # text that identifies the patient; None if the source does not say


def evenly_spread(most: int, frames: int) -> Array:
    """The numbers of at most so many phases, evenly round the beat."""
    count = min(most, frames)
    return np.arange(count) * frames // count


def _png(picture: Array) -> bytes:
    from PIL import Image

    Image.fromarray(np.rint(picture).astype(np.uint8)).save(buffer := BytesIO(), "PNG")
    return buffer.getvalue()


def _check_grey(data: Array, axes: str) -> None:
    if not isinstance(data, np.ndarray) or data.dtype != np.uint8:
        found = data.dtype if isinstance(data, np.ndarray) else type(data).__name__
        raise TypeError(f"grey levels must be a uint8 array, not {found}; scale them to 0..255")
    if data.ndim != len(axes.split(",")) or not data.size:
        raise ValueError(f"expected grey levels with the axes ({axes}), got the shape {data.shape}")


@dataclass(frozen=True, eq=False)
class Volume:
    """One heartbeat: `data` is uint8 (time, z, y, x), with any strides, and may be a mapped file."""

    data: Array = field(repr=False)
    grid: Grid
    frame_time_ms: float | None = None
    history: PixelHistory = PixelHistory()
    flow: Flow | None = None

    def __post_init__(self) -> None:
        _check_grey(self.data, "time, z, y, x")
        if self.data.shape[:0:-1] != tuple(self.grid.size):
            raise ValueError(f"expected (time, z, y, x) voxels of size {self.grid.size}, got {self.data.shape}")

    @property
    def frames(self) -> int:
        return len(self.data)

    @property
    def size(self) -> tuple[int, int, int]:
        return self.grid.size

    @property
    def spacing_mm(self) -> Array:
        return self.grid.spacing_mm

    @property
    def center_mm(self) -> Array:
        return self.grid.to_mm((np.array(self.size) - 1) / 2)

    @property
    def is_cartesian(self) -> bool:
        return isinstance(self.grid, AffineGrid)

    def phase(self, index: int) -> Volume:
        """One phase, as a volume that shares this one's memory."""
        flow = self.flow and self.flow.phase(index % self.frames, self.frames)
        return replace(self, data=self.data[index][None], frame_time_ms=None, flow=flow)

    def is_blank(self, index: int) -> bool:
        """Whether a phase is one even grey, as some exports leave the first or the last."""
        voxels = self.data[index]
        return not (np.ptp(voxels[len(voxels) // 2, voxels.shape[1] // 2]) or np.ptp(voxels[::2, ::2, ::2]))

    @property
    def first_shown(self) -> int:
        """The first phase that is not blank."""
        return next((index for index in range(self.frames) if not self.is_blank(index)), 0)

    def without_blank_phases(self) -> Volume:
        shown = [index for index in range(self.frames) if not self.is_blank(index)]
        return self if len(shown) in (0, self.frames) else replace(self, data=self.data[shown], flow=None)

    def packed(self, frames: int | None = None) -> Volume:
        """A copy with time contiguous, the fastest to sample, of at most `frames` evenly spread phases."""
        phases = evenly_spread(frames or self.frames, self.frames)
        count = len(phases)
        voxels = np.empty((*self.data.shape[1:], count), np.uint8)
        for z, plane in enumerate(voxels):
            plane[...] = np.moveaxis(self.data[phases, z], 0, -1)
        step = self.frame_time_ms and self.frame_time_ms * self.frames / count
        return replace(self, data=np.moveaxis(voxels, -1, 0), frame_time_ms=step, flow=None)

    def sample(self, points_mm: ArrayLike, dtype: type = np.float32) -> Array:
        """Every phase at (..., 3) points, as (..., time); zero outside the volume."""
        from planes.reslice import interpolate  # Numba's start-up is paid only by those who sample

        return np.moveaxis(interpolate(self.data, self.grid.to_index(points_mm), dtype), 0, -1)

    def sample_lattice(
        self, affine: Array, size: tuple[int, int, int], dtype: type = np.float32, taps: ArrayLike = NO_TAPS
    ) -> Array:
        """(time, z, y, x) at the points to which `affine` maps an (x, y, z) grid of `size`.

        Each value is the mean of those at the `taps`, which are offsets in the grid's cells.
        """
        from planes.reslice import interpolate, lattice, on_lattice

        if isinstance(self.grid, AffineGrid):
            return on_lattice(self.data, np.linalg.solve(self.grid.affine, affine), size, dtype, np.asarray(taps))
        # Placing a point in a fan is slow, so the taps keep the steps that they have at its middle.
        index = self.grid.to_index(lattice(affine, *size))
        index[index < 0] = -np.iinfo(np.int32).max  # from where no tap reaches back in
        offsets = np.linalg.solve(self.grid.middle_steps_mm, affine[:3, :3] @ np.transpose(taps)).T
        return interpolate(self.data, index, dtype, offsets)

    def picture_size(self, plane: Finding, size: int | None = None, pixel_mm: float | None = None) -> tuple[int, float]:
        """The pixel count and pixel size in mm that `reslice` uses."""
        width = getattr(plane, "size_mm", None) or float(np.ptp(self.grid.bounds_mm, axis=0).max())
        finest = max(float(self.spacing_mm.min()), width / _LARGEST_PICTURE)
        count = max(2, round(width / finest))
        pixel_mm = pixel_mm or count * finest / (size or count)
        return size or max(2, round(count * finest / pixel_mm)), pixel_mm

    def reslice(self, plane: Finding, size: int | None = None, pixel_mm: float | None = None) -> Array:
        """The plane's cine, float32 (time, row, column), with square pixels and the centre in the middle.

        The picture is `size` pixels across, each `pixel_mm` wide. Whichever is left out is chosen so
        that the picture spans the plane's `size_mm`, or else the volume.
        """
        if isinstance(plane, NotFound):
            raise ValueError(f"cannot reslice: {plane}")
        points = plane.pixels(*self.picture_size(plane, size, pixel_mm))
        return np.ascontiguousarray(np.moveaxis(self.sample(points), -1, 0))

    def reslice_flow(self, plane: Plane) -> Array | None:
        """The Doppler channel, if there is one, over the pixels that `reslice` gives by default; see `Flow.sample`."""
        return self.flow.sample(plane.pixels(*self.picture_size(plane)), self.frames) if self.flow else None

    def _repr_png_(self) -> bytes:
        """For a notebook: three cuts through the middle."""
        shown, width = self.phase(self.first_shown), float(np.ptp(self.grid.bounds_mm, axis=0).max())
        cuts = (Plane(self.center_mm, normal, size_mm=width) for normal in np.eye(3)[::-1])
        return _png(np.hstack([shown.reslice(cut, _PREVIEW_PIXELS)[0] for cut in cuts]))

    def resampled(self, grid: AffineGrid) -> Volume:
        """The same scene on another grid."""
        nx, ny, nz = grid.size
        data = np.empty((self.frames, nz, ny, nx), np.uint8)
        for z in range(nz):
            to_mm = grid.affine @ affine_from(np.eye(3), [0, 0, z])
            data[:, z : z + 1] = self.sample_lattice(to_mm, (nx, ny, 1), np.uint8)
        return replace(self, data=data, grid=grid)

    def box(self, spacing_mm: ArrayLike | None = None) -> AffineGrid:
        """The upright grid round all of the volume."""
        low, high = self.grid.bounds_mm
        finest = max(float(self.spacing_mm.min()), float((high - low).max()) / (LONGEST_SCAN_CONVERTED - 1))
        steps = np.asarray(finest if spacing_mm is None else spacing_mm, float)
        nx, ny, nz = (int(n) + 1 for n in np.ceil((high - low) / steps - 1e-6))
        return AffineGrid.from_spacing((nx, ny, nz), steps, low)

    def cartesian(self, spacing_mm: ArrayLike | None = None) -> Volume:
        """This volume if Cartesian; else scan-converted in its own frame."""
        return self if self.is_cartesian else self.resampled(self.box(spacing_mm))


@dataclass(frozen=True, eq=False)
class Clip:
    """A 2D clip or still: `data` is grey uint8 (time, row, column); `spacing_mm` is (x, y) or unknown."""

    data: Array = field(repr=False)
    spacing_mm: tuple[float, float] | None = None
    frame_time_ms: float | None = None

    def __post_init__(self) -> None:
        _check_grey(self.data, "time, row, column")

    @property
    def frames(self) -> int:
        return len(self.data)

    def _repr_png_(self) -> bytes:
        return _png(self.data[0])


@dataclass(frozen=True)
class Recording:
    """A clip whose grey frames may come one at a time, and only once."""

    data: Iterable[Array]
    frames: int
    frame_time_ms: float | None = None
