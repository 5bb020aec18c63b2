"""A segmented heart, measured once so that it can be drawn many times.

Its coordinates are in spans from its crux, along the body's axes.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage

from planes.geometry import Array, Plane, affine_from, transform
from planes.grids import AffineGrid
from planes.heart import CHAMBERS, VENTRICLES, Landmark, Structure, heart_frame_of
from planes.phantom.real import landmarks as find
from planes.volume import Volume

STEP = 1 / 112
GRID = AffineGrid.from_spacing((124, 124, 144), STEP, (-0.52, -0.52, -0.6))
UNNAMED, PARTITION = len(Structure), 0  # in `names`: blood of no structure, and a wall between two
FIELD_UNIT, FIELD_ZERO = STEP / 8, 64  # of the distances in `fields`
_CHAMBERS_RADIUS = 0.17  # the root mean square distance of the phantom's chambers' blood from its middle, in spans
_VEIN_RADIUS = 4  # voxels: thinner parts of the left atrium are pulmonary veins
_JOINED = [
    *product(VENTRICLES, (*CHAMBERS, Structure.AORTA, Structure.PULMONARY_TRUNK)),
    *product([Structure.RIGHT_ATRIUM], (Structure.SUPERIOR_CAVA, Structure.INFERIOR_CAVA)),
]


class UnusableShape(ValueError):
    """The heart lacks what fixes a four-chamber view."""


@dataclass(frozen=True)
class Shape:
    names: Array  # (z, y, x) on `GRID`: the nearest `Structure`, `UNNAMED` or `PARTITION`
    fields: Volume  # its three phases are the signed distances from all blood, the left ventricle and the right
    landmarks: dict[Landmark, Array]
    ring_radii: dict[Landmark, float]
    middles: dict[Structure, Array]  # of the chambers
    ends: dict[Structure, tuple[Array, float]]  # where the map cuts a vessel off, and its radius there


def shape_of(labels: Array, to_body_mm: Array) -> Shape:
    """From (z, y, x) labels 1 to 8 of `Structure`, and the map from their indices to the patient's LPS millimetres."""
    labels = _on_grid(labels, to_body_mm)
    rings = find.rings(labels)
    points = {name: ring.mean(0) for name, ring in rings.items()}
    points[Landmark.APEX] = find.apex(labels, points[Landmark.MITRAL_VALVE])
    middles = {chamber: find.voxels(labels == chamber).mean(0) for chamber in CHAMBERS}
    frame = heart_frame_of(points, np.mean([middles[side] for side in VENTRICLES], 0), 1)

    named, level = labels.copy(), None
    if Landmark.PULMONARY_VALVE in rings:
        points[Landmark.PULMONARY_TRUNK], trunk = find.trunk_of(labels, rings[Landmark.PULMONARY_VALVE])
        level = Plane(points[Landmark.PULMONARY_TRUNK], [0, 0, 1])
        points |= find.on_superior_cava(labels, level)
        named[trunk] = Structure.NONE
    named[named == Structure.PULMONARY_TRUNK] = UNNAMED
    named[(named == Structure.NONE) & (labels == Structure.PULMONARY_TRUNK)] = Structure.PULMONARY_TRUNK
    if Landmark.AORTIC_VALVE in rings:
        course = find.aortic_course(labels, rings[Landmark.AORTIC_VALVE])
        points |= find.on_aorta(course, level, Plane(frame[:3, 3], frame[:3, 2]))
        _name_descending(named, course)
    atrium = labels == Structure.LEFT_ATRIUM
    core = ndimage.distance_transform_edt(atrium) > _VEIN_RADIUS
    named[atrium & (ndimage.distance_transform_edt(~core) > _VEIN_RADIUS + 2)] = UNNAMED

    names, fields = _names_and_fields(labels, named)
    return Shape(
        names,
        fields,
        landmarks={name: GRID.to_mm(point) for name, point in points.items()},
        ring_radii={name: STEP * float(np.sqrt(2 * ring.var(0).sum())) for name, ring in rings.items()},
        middles={chamber: GRID.to_mm(middle) for chamber, middle in middles.items()},
        ends=_ends(named),
    )


def _on_grid(labels: Array, to_body_mm: Array) -> Array:
    """Scaled by the chambers' extent, and mirrored if need be so that the left heart lies to the left."""
    inflows = [(Structure.LEFT_VENTRICLE, Structure.LEFT_ATRIUM), (Structure.RIGHT_VENTRICLE, Structure.RIGHT_ATRIUM)]
    rings = [find.contact(labels, *pair) for pair in inflows]
    if rings[0] is None or rings[1] is None:
        raise UnusableShape("it has no mitral or no tricuspid valve where its labels touch")
    mitral, tricuspid = (transform(to_body_mm, ring.mean(0)) for ring in rings if ring is not None)
    blood = transform(to_body_mm, find.voxels(np.isin(labels, CHAMBERS)))
    apex = transform(to_body_mm, find.apex(labels, rings[0].mean(0)))
    side = np.sign(np.cross(mitral - apex, tricuspid - apex)[2])
    span_mm = np.sqrt(blood.var(0).sum()) / _CHAMBERS_RADIUS
    to_mm = affine_from(np.diag([side, 1, 1]) * span_mm, (mitral + tricuspid) / 2) @ GRID.affine
    parts = np.stack([labels == part for part in range(Structure.INFERIOR_CAVA + 1)]).astype(np.uint8) * np.uint8(255)
    shares = Volume(parts, AffineGrid(labels.shape[::-1], to_body_mm)).sample_lattice(to_mm, GRID.size, np.uint8)
    return shares.argmax(0).astype(np.uint8)


def _name_descending(named: Array, course: find.Course) -> None:
    aorta = named == Structure.AORTA
    nearest = np.linalg.norm(find.voxels(aorta)[:, None].astype("f4") - course.line.astype("f4"), axis=2).argmin(1)
    named[aorta] = np.where(nearest < course.arch_ends, Structure.AORTA, Structure.DESCENDING_AORTA)


def _names_and_fields(labels: Array, named: Array) -> tuple[Array, Volume]:
    outside, nearest = ndimage.distance_transform_edt(labels == 0, return_indices=True)
    owners, names = labels[tuple(nearest)], named[tuple(nearest)]
    joined = np.eye(len(Structure), dtype=bool)
    for a, b in _JOINED:
        joined[a, b] = joined[b, a] = True
    for axis, shift in product(range(3), (1, -1)):
        neighbours = np.roll(owners, shift, axis)
        is_open = joined[owners, neighbours] & (labels > 0)
        names[(owners != neighbours) & ~is_open] = PARTITION

    depth = outside - ndimage.distance_transform_edt(labels > 0)
    distances = [depth, *(ndimage.distance_transform_edt(labels != side) for side in VENTRICLES)]
    smooth = np.stack([ndimage.gaussian_filter(distance, 0.6) for distance in distances])
    coded = np.clip(np.rint(smooth * STEP / FIELD_UNIT) + FIELD_ZERO, 1, 255).astype(np.uint8)
    return names, Volume(coded, GRID).packed()


def _ends(named: Array) -> dict[Structure, tuple[Array, float]]:
    ends = {}
    for vessel, way in ((Structure.DESCENDING_AORTA, -1), (Structure.SUPERIOR_CAVA, 1), (Structure.INFERIOR_CAVA, -1)):
        points = find.voxels(find.largest_piece(named == vessel))
        if len(points):
            heights = way * points[:, 2]
            section = points[np.abs(heights - np.quantile(heights, 0.9)) <= 1]
            radius = np.sqrt(len(section) / len(set(section[:, 2])) / np.pi)
            ends[vessel] = GRID.to_mm(section.mean(0)), STEP * float(radius)
    return ends
