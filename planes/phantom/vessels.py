"""Outflow tracts, arches, great veins and airway."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from planes.geometry import Array, Plane, transform, unit
from planes.heart import Landmark, Structure
from planes.phantom.fetus import Fetus
from planes.phantom.heart import Valve
from planes.phantom.tissue import SOFT, SOLID, Canvas, Names, Path, Tissue, nearest_on

# Diameters in mm at the three-vessel level, as intercept and slope a week (Zalel et al., 2004).
_PULMONARY_FIT, _AORTIC_FIT, _CAVAL_FIT = (-2.275, 0.273), (-1.77, 0.227), (-0.98, 0.142)
_ISTHMUS_RADIUS = 0.027
_CAVAL_ATRIUM = (0.11, 0.175, -0.025)  # in the heart frame: where the cavae meet
CAVAL_INLET = (0.085, 0.21, 0.19)  # where the inferior cava passes the diaphragm


@dataclass(frozen=True)
class _Vessel:
    path: Path
    radius: ArrayLike
    structure: Names = Structure.NONE


@dataclass(frozen=True)
class DrawnVessels:
    valves: list[Valve]
    landmarks: dict[Landmark, Array]


class _Course:
    """The points that one part's vessels pass through, each a little off its usual place, in the body frame."""

    def __init__(self, fetus: Fetus, part: str) -> None:
        self.fetus, self.vary = fetus, fetus.part(part)

    def heart(self, *point: float) -> Array:
        return self.fetus.from_heart(self.vary.varied(point, 0.0075))

    def level(self, *point: float) -> Array:
        """Given in the fetus's vessel frame."""
        return transform(self.fetus.vessel_frame, self.vary.varied(point, [0.008, 0.008, 0.002]))

    def radius(self, fit: tuple[float, float]) -> float:
        intercept, slope = fit
        return self.vary.scaled((intercept + slope * self.fetus.weeks) / self.fetus.chest_mm / 2, 0.08)


class _Arteries(_Course):
    """Each root is three points: within its ventricle, in the outflow tract, and at the valve."""

    def __init__(self, fetus: Fetus) -> None:
        super().__init__(fetus, "arteries")
        heart, level = self.heart, self.level
        self.pulmonary_radius, self.aortic_radius = self._radii()
        self.descending = self.vary.varied([0.055, 0.205, 0], [0.012, 0.01, 0])
        self.descending_radius = self.vary.scaled(0.031, 0.08)
        self.isthmus = self.descending + [0, 0, level(0.06, 0.24, 0)[2]]
        self.aortic_root = [heart(-0.085, -0.045, -0.035), heart(-0.035, 0.05, -0.095), heart(0.015, 0.09, -0.135)]
        self.pulmonary_root = [heart(0.085, -0.055, -0.05), heart(0.05, -0.07, -0.16), level(0.07, -0.14, -0.008)]
        self.ascending, self.crown, self.trunk = level(-0.03, -0.02, 0), level(0, 0.08, 0.12), level(0.06, 0.05, 0)
        self.ventricles = [Structure.LEFT_VENTRICLE, Structure.RIGHT_VENTRICLE]  # of the aorta, and of the trunk
        if fetus.has("fallot", "common-trunk"):  # the aorta sits over the septum
            self.aortic_root[1:] = heart(0, 0.02, -0.085), heart(0.025, 0.055, -0.14)
            self.ascending = level(-0.015, -0.06, 0)
        if fetus.has("transposition"):
            self.aortic_root, self.pulmonary_root = [*self.pulmonary_root[:2], level(0, -0.14, -0.04)], self.aortic_root
            self.ascending = level(-0.02, -0.13, 0)
            self.ventricles.reverse()
        if self.vary.is_exaggerated and self.vary.happens(0.35):
            self._steepen_trunk()

    def _radii(self) -> tuple[float, float]:
        fetus, pulmonary, aortic = self.fetus, self.radius(_PULMONARY_FIT), self.radius(_AORTIC_FIT)
        if fetus.has("hypoplastic-left-heart", "coarctation"):
            pulmonary, aortic = pulmonary * 1.2, aortic * (0.65 if fetus.has("coarctation") else 0.45)
        if fetus.has("fallot", "ebstein"):
            pulmonary, aortic = pulmonary * 0.6, aortic * (1.35 if fetus.has("fallot") else 1)
        return pulmonary, aortic * (1.6 if fetus.has("common-trunk") else 1)

    def _steepen_trunk(self) -> None:
        """So that the three-vessel plane cuts it as an oval, below the duct."""
        rise = np.array([0, 0, self.vary.between(0.03, 0.1)])
        self.trunk = self.level(0.07, -0.04, 0) + rise
        self.crown, self.isthmus = self.crown + rise / 2, self.isthmus + rise
        self.pulmonary_root[2] = self.pulmonary_root[2] + [0, 0.02, 0] - rise / 2

    def aorta(self) -> _Vessel:
        arch = [self.ascending, self.ascending + [0, 0.01, 0.08], self.crown, self.isthmus + [0, 0, 0.06]]
        radii = [self.aortic_radius] * 5 + [0.85 * self.aortic_radius, _ISTHMUS_RADIUS, 0.03]
        stretches = [self.ventricles[0]] * 2 + [Structure.AORTA] * 5
        return _Vessel([*self.aortic_root, *arch, self.descending], radii, stretches)

    def descending_aorta(self) -> _Vessel:
        path = [self.isthmus, self.descending, self.descending + [-0.025, 0, -1]]
        return _Vessel(path, self.descending_radius, Structure.DESCENDING_AORTA)

    def trunk_and_duct(self) -> _Vessel:
        path = [*self.pulmonary_root, self.trunk, self.isthmus - [0, 0.02, 0], self.isthmus - [0, 0, 0.08]]
        radii = [*(self.pulmonary_radius * np.array([1.25, 1.1, 1, 1, 0.65])), _ISTHMUS_RADIUS]
        return _Vessel(path, radii, [self.ventricles[1]] * 2 + [Structure.PULMONARY_TRUNK] + [Structure.DUCT] * 2)


def _cavae(fetus: Fetus) -> tuple[_Vessel, _Vessel, Array]:
    """The superior and the inferior, and the point where the superior passes the great arteries."""
    course = _Course(fetus, "cavae")
    radius, atrium, beside = course.radius(_CAVAL_FIT), course.heart(*_CAVAL_ATRIUM), course.level(-0.115, 0.035, 0)
    upper = [atrium, beside - [0, 0, 0.07], beside + [0, 0, 0.05], beside + [0, 0.01, 0.5]]
    lower = [atrium, course.heart(*CAVAL_INLET), [-0.08, 0.1, -0.4], [-0.06, 0.16, -1]]
    superior, inferior = (
        _Vessel(upper, radius, Structure.SUPERIOR_CAVA),
        _Vessel(lower, 1.15 * radius, Structure.INFERIOR_CAVA),
    )
    return superior, inferior, beside


def _branches(fetus: Fetus, arteries: _Arteries) -> list[_Vessel]:
    """The right and left pulmonary arteries, and the three to the head and arms."""
    course, trunk, crown = _Course(fetus, "branches"), arteries.trunk, arteries.crown
    if not course.vary.shows():
        return []
    right = _Vessel([trunk, course.level(0, 0.095, -0.03), course.level(-0.22, 0.12, -0.05)], [0.02, 0.018, 0.008])
    left = _Vessel([trunk, course.level(0.2, 0.17, -0.04)], [0.018, 0.008])
    upwards = [_Vessel([crown + [x, x, 0], crown + [2.5 * x, x, 0.35]], 0.012) for x in (-0.03, 0.01, 0.04)]
    return [right, left, *upwards]


def _atrial_inlets(fetus: Fetus) -> list[_Vessel]:
    """The four pulmonary veins, and the two appendages."""
    course = _Course(fetus, "atrial inlets")
    if not course.vary.shows():
        return []
    atrium = course.heart(-0.095, 0.2, -0.015)
    ends = [atrium + course.vary.varied([x, 0.1, z], 0.015) for x in (-0.21, 0.21) for z in (-0.02, 0.08)]
    right = [course.heart(0.14, 0.14, -0.05), course.heart(0.135, 0.065, -0.15)]
    left = [course.heart(-0.135, 0.15, -0.05), course.heart(-0.16, 0.055, -0.135)]
    return [
        *(_Vessel([atrium, end], [0.02, 0.008]) for end in ends),
        _Vessel(right, fetus.span * np.array([0.06, 0.025]), Structure.RIGHT_ATRIUM),
        _Vessel(left, fetus.span * np.array([0.035, 0.0175]), Structure.LEFT_ATRIUM),
    ]


def _coronary_sinus(fetus: Fetus, caval_radius: ArrayLike) -> list[_Vessel]:
    course = _Course(fetus, "coronary sinus")
    sinus = [course.heart(0.05, 0.145, 0.07), course.heart(-0.1, 0.13, 0.105), course.heart(-0.205, 0.12, 0.04)]
    if fetus.has("persistent-left-svc"):
        return [_Vessel([*sinus, course.level(0.16, 0.04, -0.03), course.level(0.14, 0.04, 0.5)], caval_radius)]
    return [_Vessel(sinus, [0.016, 0.012, 0.007])] if course.vary.shows() else []


def _draw_airway(canvas: Canvas, fetus: Fetus) -> None:
    course = _Course(fetus, "airway")
    if course.vary.shows():
        carina = course.level(-0.025, 0.165, 0.02)
        for end in ([0, 0, 0.5], [-0.12, 0.02, -0.09], [0.12, 0.0, -0.09]):
            canvas.tube([carina, carina + end], 0.022, Tissue.VESSEL_WALL, SOFT)
            canvas.tube([carina, carina + end], 0.012, Tissue.FLUID, {Tissue.VESSEL_WALL})


def draw_vessels(canvas: Canvas, fetus: Fetus) -> DrawnVessels:
    """Walls first and then blood, so that vessels open into each other and into the chambers."""
    arteries, walls = _Arteries(fetus), fetus.part("vessels' walls")
    aorta, (superior, inferior, beside_arteries) = arteries.aorta(), _cavae(fetus)
    vessels = [arteries.descending_aorta(), aorta, superior, inferior]
    _, aortic_tract, aortic_valve = arteries.aortic_root
    valves = [Valve(aortic_valve, unit(arteries.ascending - aortic_tract), arteries.aortic_radius, True)]
    landmarks = {Landmark.AORTIC_VALVE: aortic_valve}
    wall = walls.scaled(0.011, 0.2)
    if not fetus.has("common-trunk"):
        vessels.append(arteries.trunk_and_duct())
        _, tract, valve = arteries.pulmonary_root
        valves.append(Valve(valve, unit(arteries.trunk - tract), arteries.pulmonary_radius, True))
        landmarks[Landmark.PULMONARY_VALVE] = valve
        if walls.shows():
            sleeve = 1.25 * arteries.pulmonary_radius + 0.0275 * fetus.span
            canvas.tube(arteries.pulmonary_root, sleeve, Tissue.MYOCARDIUM, SOFT | {Tissue.PERICARDIUM})
    vessels += _branches(fetus, arteries) + _atrial_inlets(fetus) + _coronary_sinus(fetus, superior.radius)

    yielding = SOFT | {Tissue.PERICARDIUM, Tissue.MUSCLE}
    for vessel in vessels:
        canvas.tube(vessel.path, np.add(vessel.radius, wall), Tissue.VESSEL_WALL, yielding)
    canvas.tube(aorta.path[1:4], arteries.aortic_radius + wall, Tissue.VESSEL_WALL, SOLID)  # the root, within the heart
    _draw_airway(canvas, fetus)
    for vessel in vessels:
        canvas.tube(vessel.path, vessel.radius, Tissue.BLOOD, structure=vessel.structure)

    side_by_side = Plane(fetus.vessel_frame[:3, 3], fetus.vessel_frame[:3, 2])
    landmarks |= {
        Landmark.PULMONARY_TRUNK: side_by_side.project(0.8 * arteries.trunk + 0.2 * arteries.pulmonary_root[2]),
        Landmark.ASCENDING_AORTA: side_by_side.project(nearest_on(aorta.path, arteries.ascending)),
        Landmark.SUPERIOR_CAVA: side_by_side.project(beside_arteries),
        Landmark.AORTIC_ARCH: nearest_on(aorta.path, arteries.crown),
        Landmark.ISTHMUS: arteries.isthmus,
        Landmark.DESCENDING_AORTA: fetus.level_with_heart(arteries.descending),
        Landmark.INFERIOR_CAVA: nearest_on(inferior.path, np.asarray(inferior.path[1])),
    }
    return DrawnVessels(valves, landmarks)
