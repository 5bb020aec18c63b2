"""The fixed list of planes that the embedding method chooses among, and that retrieval is scored on."""

from dataclasses import dataclass, replace

import numpy as np

from planes.beat import Beat
from planes.geometry import Array, Finding, Plane
from planes.metrics import gap_mm, gaps_mm
from planes.support import Support
from planes.volume import Volume

CONE_DEG = 45.0
RELEVANT = 3  # candidates that count as a view
_SWEPT = 0.8  # share of the scanned depth that the offsets span


@dataclass(frozen=True)
class Candidates:
    """Orientations spread evenly over a cone round the sweep axis, each at evenly spaced offsets."""

    centers: Array
    normals: Array
    frame: Array  # of the middle slice: its x, y, sweep axis and centre
    size_mm: float
    step_mm: float  # between offsets
    offsets: int
    beat: Beat | None = None  # if the pictures are centred on it

    @classmethod
    def of(
        cls, volume: Volume, orientations: int = 20, offsets: int = 20, support: Support | None = None
    ) -> Candidates:
        points = (support or Support(volume)).points_mm()
        if len(points) < 8:
            points = volume.grid.bounds_mm
        across = np.diff(volume.grid.to_mm([[0, 0, 0], [1, 0, 0]]), axis=0)[0]
        middle = Plane(points.mean(0), volume.grid.sweep_axis, across if volume.is_cartesian else [1, 0, 0])
        extent = np.ptp(points @ middle.frame[:3, :3], axis=0)

        turn = np.arange(orientations)
        cosine = 1 - (1 - np.cos(np.radians(CONE_DEG))) * turn / orientations
        sine, azimuth = np.sqrt(1 - cosine**2), turn * np.pi * (3 - 5**0.5)
        tilts = np.column_stack([sine * np.cos(azimuth), sine * np.sin(azimuth), cosine])
        normals = np.repeat(tilts @ middle.frame[:3, :3].T, offsets, 0)
        shifts = np.tile(np.linspace(-0.5, 0.5, offsets), orientations) * _SWEPT * extent[2]
        size = max(float(extent[:2].prod() ** 0.5), 1.0)
        centers = middle.center_mm + shifts[:, None] * normals
        return cls(centers, normals, middle.frame, size, float(shifts[1] - shifts[0]), offsets)

    def about(self, beat: Beat, width: float) -> Candidates:
        """The same planes, each pictured `width` radii across round its nearest point to the beat's centre."""
        moved = replace(self, beat=beat, size_mm=width * beat.radius_mm)
        return replace(moved, centers=beat.center_mm + moved.heights_mm()[:, None] * self.normals)

    @property
    def origin_mm(self) -> Array:
        return self.beat.center_mm if self.beat else self.frame[:3, 3]

    def heights_mm(self) -> Array:
        """Each plane's signed distance from the origin."""
        return ((self.centers - self.origin_mm) * self.normals).sum(1)

    def __len__(self) -> int:
        return len(self.centers)

    def upright(self, center: Array, normal: Array) -> Plane:
        """A plane pictured as the scanner shows its slices, with the probe at the top."""
        return Plane(center, normal, self.frame[:3, 0], size_mm=self.size_mm)

    def planes(self) -> list[Plane]:
        return [self.upright(center, normal) for center, normal in zip(self.centers, self.normals, strict=True)]

    def gaps_mm(self, plane: Plane) -> Array:
        return gaps_mm(plane, self.centers, self.normals)

    def mutual_gaps_mm(self) -> Array:
        """Each row is one candidate's `gaps_mm`."""
        along = self.centers @ self.normals.T
        return gap_mm(along - along.diagonal(), self.normals @ self.normals.T)

    def nearest(self, plane: Plane) -> Array:
        return np.argsort(self.gaps_mm(plane), kind="stable")[:RELEVANT]

    def relevant(self, label: Finding | None) -> Array | None:
        """The candidates that count as a labelled view, if it is present and within their cone."""
        return self.nearest(label) if isinstance(label, Plane) and self.in_cone(label) else None

    def tilts_deg(self, normals: Array) -> Array:
        return np.degrees(np.arccos(np.minimum(1, np.abs(normals @ self.frame[:3, 2]))))

    def in_cone(self, plane: Plane) -> bool:
        return bool(self.tilts_deg(plane.normal) <= CONE_DEG)
