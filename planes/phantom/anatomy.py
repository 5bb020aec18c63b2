"""A whole fetus that can be asked what tissue is where, at any moment of its heartbeat."""

from typing import TYPE_CHECKING

import numpy as np

from planes.compiled import compiled
from planes.geometry import Array, transform
from planes.heart import CRUX, Layout
from planes.phantom.abdomen import draw_abdomen
from planes.phantom.fetus import Fetus
from planes.phantom.heart import draw_heart
from planes.phantom.mediastinum import draw_mediastinum
from planes.phantom.skeleton import draw_skeleton
from planes.phantom.tissue import Canvas, Tissue
from planes.phantom.trunk import Outline, draw_surroundings, draw_trunk
from planes.phantom.vessels import DrawnVessels, draw_vessels

if TYPE_CHECKING:
    from planes.phantom.real.shape import Shape

_BOX, _STEP = ([-0.66, -0.66, -0.85], [0.66, 0.66, 0.65]), 1 / 112  # from the kidneys to the neck
_PINCH_REACH = (2.6, 1.7, 2.4)  # of a chamber's radii: how far the tissue round it follows its squeeze
_DESCENT_REACH = (0.4, 0.325, 0.3)  # spans from the crux: how far tissue follows the valves towards the apex
_BLOOD, _VALVE = int(Tissue.BLOOD), int(Tissue.VALVE)
# One beat from end-diastole: ejection, early filling, a pause, and the atria's kick.
_MOMENTS = (0, 0.06, 0.25, 0.42, 0.5, 0.68, 0.8, 0.95, 1)
_CONTRACTION = (0, 0.03, 0.7, 1, 0.97, 0.45, 0.38, 0.03, 0)
_INFLOW_OPEN = (0.1, 0, 0, 0, 0.1, 0.9, 0.5, 1, 0.1)
_OUTFLOW_OPEN = (0, 0.1, 1, 0.7, 0, 0, 0, 0, 0)


class Anatomy:
    """Positions are in the fetus's body frame. Tissue is drawn once, at end-diastole, and then displaced."""

    def __init__(self, fetus: Fetus, shape: Shape | None = None) -> None:
        """With a `shape`, that real heart takes the place of the drawn one."""
        placement = None
        if shape:
            from planes.phantom.real import graft  # which is slow to import

            placement = graft.Placement(fetus, shape)
            fetus = fetus.with_heart_at(placement.heart_frame)
        self.fetus, self.canvas, outline = fetus, Canvas(*_BOX, _STEP), Outline.of(fetus)
        draw_trunk(self.canvas, fetus, outline)
        landmarks = draw_abdomen(self.canvas, fetus) | draw_skeleton(self.canvas, fetus, outline)
        draw_surroundings(self.canvas, fetus)
        heart = graft.draw_real_heart(self.canvas, fetus, placement) if placement else draw_heart(self.canvas, fetus)
        vessels = DrawnVessels([], {}) if placement else draw_vessels(self.canvas, fetus)
        draw_mediastinum(self.canvas, fetus)
        self.layout = Layout(fetus.heart_frame, np.eye(4), landmarks | heart.landmarks | vessels.landmarks)
        self._chambers, self._valves = heart.chambers, heart.valves + vessels.valves

        beat, leaflets = fetus.part("beat"), fetus.part("leaflets")
        self.vigour = 1.0  # the share of its usual way that the heart contracts
        self._descent = beat.scaled(0.045, 0.2)  # of the valves, in spans
        self._leaflet = leaflets.scaled(0.0078, 0.25)  # half its thickness
        self._foreshortening = leaflets.between(0.1, 0.6)  # an open leaflet fades towards its tip

    def motion(self, points: Array) -> Array:
        """From each point, at end-systole, to where its tissue lay at end-diastole.

        Nothing leaves the four-chamber plane, so that label holds at every phase.
        """
        frame = self.fetus.heart_frame
        local = transform(np.linalg.inv(frame), points).reshape(-1, 3)
        pinches = [
            [*chamber.center[:2], 0, *(chamber.radii * _PINCH_REACH), 2 * chamber.squeeze, 0]
            for chamber in self._chambers
        ]
        descent = [*CRUX, *_DESCENT_REACH, 0, self._descent]
        shifts = _displace(local, np.array([*pinches, descent])) @ (self.vigour * frame[:3, :3].T)
        return shifts.reshape(points.shape).astype("f4")

    def tissue(self, points: Array, motion: Array, moment: float) -> Array:
        """The `Tissue` at (..., 3) points, at `moment` (0 to 1) of the beat."""
        leaflets = []
        for valve in self._valves:
            opening = np.interp(moment % 1, _MOMENTS, _OUTFLOW_OPEN if valve.opens_in_systole else _INFLOW_OPEN)
            angle = 0.2 + 1.05 * opening * valve.mobility  # radians from the ring's plane
            length = valve.radius * (1.05 - self._foreshortening * opening)
            ring = *valve.center, *valve.axis, valve.radius
            leaflets.append([*ring, np.cos(angle), np.sin(angle), self._leaflet, length])
        return self._at(self.canvas.tissues, points, motion, moment, np.array(leaflets))

    def structures(self, points: Array, motion: Array, moment: float) -> Array:
        """The `Structure` there."""
        return self._at(self.canvas.structures, points, motion, moment, np.empty((0, 0)))

    def _at(self, labels: Array, points: Array, motion: Array, moment: float, leaflets: Array) -> Array:
        flat = points.reshape(-1, 3), motion.reshape(-1, 3)
        found = _look_up(labels, self.canvas.low, 1 / self.canvas.step, *flat, contraction(moment), leaflets)
        return found.reshape(points.shape[:-1])


def contraction(moment: float) -> float:
    """0 at end-diastole, 1 at end-systole."""
    return float(np.interp(moment % 1, _MOMENTS, _CONTRACTION))


@compiled(fastmath=True)
def _displace(points: Array, bumps: Array) -> Array:
    """Sum local pinches. A row of `bumps` is centre, reach, squeeze across the long axis, shift along it."""
    out = np.zeros_like(points)
    for p in range(len(points)):
        for b in range(len(bumps)):
            u, v, w = points[p, 0] - bumps[b, 0], points[p, 1] - bumps[b, 1], points[p, 2] - bumps[b, 2]
            inside = 1 - (u / bumps[b, 3]) ** 2 - (v / bumps[b, 4]) ** 2 - (w / bumps[b, 5]) ** 2
            if inside > 0:
                out[p, 0] += inside**3 * bumps[b, 6] * u
                out[p, 1] += inside**2 * bumps[b, 7]
                out[p, 2] += inside**3 * bumps[b, 6] * w
    return out


@compiled(fastmath=True)
def _look_up(
    labels: Array, low: Array, per_unit: float, points: Array, motion: Array, amount: float, valves: Array
) -> Array:
    nz, ny, nx = labels.shape
    out = np.empty(len(points), np.uint8)
    for p in range(len(points)):
        x = points[p, 0] + amount * motion[p, 0]
        y = points[p, 1] + amount * motion[p, 1]
        z = points[p, 2] + amount * motion[p, 2]
        i = min(max(int((x - low[0]) * per_unit + 0.5), 0), nx - 1)
        j = min(max(int((y - low[1]) * per_unit + 0.5), 0), ny - 1)
        k = min(max(int((z - low[2]) * per_unit + 0.5), 0), nz - 1)
        out[p] = labels[k, j, i]
        if out[p] != _BLOOD:
            continue
        for v in range(len(valves)):
            dx, dy, dz = x - valves[v, 0], y - valves[v, 1], z - valves[v, 2]
            radius, squared = valves[v, 6], dx * dx + dy * dy + dz * dz
            if squared > 2.5 * radius * radius:
                continue
            along = dx * valves[v, 3] + dy * valves[v, 4] + dz * valves[v, 5]
            inward = radius - np.sqrt(max(0.0, squared - along * along))
            reach = min(max(inward * valves[v, 7] + along * valves[v, 8], 0.0), valves[v, 10])
            if (inward - reach * valves[v, 7]) ** 2 + (along - reach * valves[v, 8]) ** 2 < valves[v, 9] ** 2:
                out[p] = _VALVE
    return out
