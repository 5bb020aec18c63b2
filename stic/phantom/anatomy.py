"""A whole fetus that can be asked what tissue is where, at any moment of its heartbeat."""

import numpy as np

from planes.compiled import compiled
from planes.geometry import Array, transform
from stic.phantom.fetus import Fetus
from stic.phantom.heart import draw_heart
from stic.phantom.tissue import Tissue
from stic.phantom.trunk import draw_trunk
from stic.phantom.vessels import draw_vessels

_BLOOD, _VALVE = int(Tissue.BLOOD), int(Tissue.VALVE)
# One beat from end-diastole: ejection, early filling, a pause, and the atria's kick.
_MOMENTS = (0, 0.06, 0.25, 0.42, 0.5, 0.68, 0.8, 0.95, 1)
_CONTRACTION = (0, 0.03, 0.7, 1, 0.97, 0.45, 0.38, 0.03, 0)
_INFLOW_OPEN = (0.1, 0, 0, 0, 0.1, 0.9, 0.5, 1, 0.1)
_OUTFLOW_OPEN = (0, 0.1, 1, 0.7, 0, 0, 0, 0, 0)


class Anatomy:
    """Positions are in the fetus's body frame. Tissue is drawn once, at end-diastole, and then displaced."""

    def __init__(self, fetus: Fetus) -> None:
        self.fetus = fetus
        self.canvas = draw_trunk(fetus)
        self._chambers, self._valves = draw_heart(self.canvas, fetus)
        self._valves += draw_vessels(self.canvas, fetus)
        self._descent = fetus.scaled(0.09, 0.2)
        self._leaflet = fetus.scaled(0.0078, 0.25)
        self._foreshortening = fetus.rng.uniform(0.1, 0.6)  # an open leaflet fades towards its tip

    def motion(self, points: Array) -> Array:
        """From each point, at end-systole, to where its tissue lay at end-diastole.

        Nothing leaves the four-chamber plane, so that label holds at every phase.
        """
        frame = self.fetus.heart_frame
        local = transform(np.linalg.inv(frame), points).reshape(-1, 3)
        rows = [
            [*chamber.center[:2], 0, *(chamber.radii * [2.6, 1.7, 2.4]), 2 * chamber.squeeze, 0]
            for chamber in self._chambers
        ]
        rows.append([0, 0, 0, 0.8, 0.65, 0.6, 0, -self._descent])
        return (_displace(local, np.array(rows)) @ frame[:3, :3].T).reshape(points.shape).astype("f4")

    def tissue(self, points: Array, motion: Array, moment: float) -> Array:
        """Tissue labels at (..., 3) points, at `moment` (0 to 1) of the beat."""
        rows = []
        for valve in self._valves:
            opening = np.interp(moment % 1, _MOMENTS, _OUTFLOW_OPEN if valve.opens_in_systole else _INFLOW_OPEN)
            angle = 0.2 + 1.05 * opening * valve.mobility
            rows.append([*valve.center, *valve.axis, valve.radius, np.cos(angle), np.sin(angle), self._leaflet])
            rows[-1].append(valve.radius * (1.05 - self._foreshortening * opening))
        canvas, flat = self.canvas, (points.reshape(-1, 3), motion.reshape(-1, 3))
        found = _look_up(canvas.labels, canvas.low, 1 / canvas.step, *flat, contraction(moment), np.array(rows))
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
