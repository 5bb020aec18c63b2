"""What several upright looks at one volume agree is there."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from planes.anatomy import window as w
from planes.anatomy.look import Look
from planes.geometry import Array, affine_from, rotation, transform, unit
from planes.heart import CRUX, FOUR_CHAMBER_LANDMARKS, OWNERS, Landmark, Layout, Structure, heart_frame_of, span_of
from planes.onnx_session import Session
from planes.pose.fitting import is_distinct
from planes.pose.search import Search
from planes.support import Support

SEEN = 0.5  # how sure a landmark must be
_BELLY_LANDMARKS = np.array([OWNERS[name] in (Structure.STOMACH, Structure.PORTAL_SINUS) for name in Landmark])
_AT_BASE = np.array([name in FOUR_CHAMBER_LANDMARKS for name in Landmark])
_CLEAR = 0.012  # spans: the doubt under which a pose needs no second opinion
_MIRRORS = [np.diag([x, 1, z, 1]) for x, z in ((-1, 1), (1, -1))]  # the heart's near symmetries
_CRUX_IN_BODY = (0, -0.05, 0)  # where it usually lies; a chest is about a span wide
# Each look is turned and zoomed a little, and takes another phase, so that their errors differ.
_CHEST_LOOKS = [
    affine_from(rotation(turn) * zoom)
    for turn, zoom in (((0.06, -0.05, 0.07), 0.95), ((-0.06, 0.05, -0.07), 1.05), ((0, 0, 0), 1))
]
_BELLY_REACH = 0.2  # of its window: the middle, of which some must have been scanned for it to be worth a look
_FARTHEST_MIDDLE = 0.15  # spans: a first look that puts the heart farther than this from its pose is not followed


@dataclass(frozen=True)
class Survey:
    pose: Array
    chest: Sequence[Look]
    belly: Sequence[Look]
    support: Support

    @cached_property
    def _votes(self) -> tuple[Array, Array, Array]:
        """By landmark: the place, its covariance, and how sure it is. Looks that disagree widen the covariance."""
        looks = [*self.chest, *self.belly]
        asked = np.array([~_BELLY_LANDMARKS] * len(self.chest) + [_BELLY_LANDMARKS] * len(self.belly))
        places, errors, sure = (
            np.array([getattr(look, name) for look in looks]) for name in ("places", "errors", "sureness")
        )
        weights = (sure * asked + 1e-9) / (errors**2).sum(2)
        weights /= weights.sum(0)
        place = np.einsum("kl,klc->lc", weights, places)
        axes = np.array([look.window[:3, :3] / span_of(look.window) for look in looks])
        expected = np.einsum("kl,kia,kla,kja->lij", weights, axes, errors**2, axes)
        scatter = np.einsum("kl,kli,klj->lij", weights, places - place, places - place)
        sureness = (sure * asked).sum(0) / np.maximum(asked.sum(0), 1)
        return place, expected + scatter, sureness

    @cached_property
    def places(self) -> dict[Landmark, Array]:
        """The best guess at each, however unsure."""
        return dict(zip(Landmark, self._votes[0], strict=True))

    @cached_property
    def covariances(self) -> dict[Landmark, Array]:
        return dict(zip(Landmark, self._votes[1], strict=True))

    @cached_property
    def sureness(self) -> dict[Landmark, float]:
        return dict(zip(Landmark, self._votes[2].tolist(), strict=True))

    @cached_property
    def body_error(self) -> float:
        """Radians."""
        return float(np.mean([look.body_error**-2 for look in (*self.chest, *self.belly)]) ** -0.5)

    @cached_property
    def layout(self) -> Layout:
        """With only the landmarks that were seen."""
        seen = {name: place for name, place in self.places.items() if self.sureness[name] >= SEEN}
        heart = self._heart_frame(seen)
        looks = [*self.chest, *self.belly]
        z = unit(np.sum([look.to_head / look.body_error**2 for look in looks], 0))
        left = np.sum([look.to_left / look.body_error**2 for look in looks], 0)
        x = unit(left - (left @ z) * z)
        axes = np.column_stack([x, np.cross(z, x) * np.sign(np.linalg.det(heart)), z]) * span_of(heart)
        return Layout(heart, affine_from(axes, transform(heart, CRUX) - axes @ _CRUX_IN_BODY), seen)

    def _heart_frame(self, seen: dict[Landmark, Array]) -> Array:
        """The pose, squared up to the four-chamber landmarks if they were seen."""
        if not all(name in seen for name in FOUR_CHAMBER_LANDMARKS):
            return self.pose
        ahead = transform(self.pose, np.subtract(CRUX, (0, 0.15, 0)))  # between the ventricles
        frame = heart_frame_of(seen, ahead, span_of(self.pose), feetward=self.pose[:3, 2])
        is_near = np.linalg.norm((frame - self.pose)[:3, 3]) < _FARTHEST_MIDDLE * span_of(self.pose)
        return frame if is_near else self.pose

    def chances(self, points_mm: Array) -> Array:
        """Of each structure at (..., 3) points, in the mean of the looks that cover them."""
        flat = points_mm.reshape(-1, 3)
        total, count = np.zeros((len(flat), len(Structure)), "f4"), np.full(len(flat), 1e-3, "f4")
        total[:, Structure.NONE] = count
        for look in (*self.chest, *self.belly):
            odds, inside = look.odds(flat)
            total += odds * inside[:, None]
            count += inside
        return (total / count[:, None]).reshape(*points_mm.shape[:-1], -1)

    def scanned_chances(self, points_mm: Array) -> Array:
        """Likewise, with no structure where nothing was scanned: the network carries a vessel on past the edge."""
        chances = self.chances(points_mm)
        chances[~self.support.contains(points_mm)] = np.eye(len(Structure))[Structure.NONE]
        return chances


def _doubt(look: Look) -> float:
    """The error expected of the four-chamber landmarks, in spans. It rises by half in a window that is mirrored.

    How much was seen would be no guide: it would favour a wrong window in which missing arteries are imagined.
    """
    error = np.exp(np.log(look.errors[_AT_BASE]).mean()) * w.WIDTH / span_of(look.window)
    return float(error / np.sqrt(look.sureness[_AT_BASE].mean() + 1e-3))


class Surveyor:
    def __init__(self, session: Session, search: Search) -> None:
        self._session, self.search = session, search

    def _look(self, phase: int, window: Array) -> Look:
        inputs = self.search.network_input(phase, window, w.SIDE)
        return Look.of(self._session(inputs), window, inputs[1])

    def _first_look(self, pose: Array, rivals: Sequence[Array]) -> tuple[Array, Look]:
        """If the look at the pose is doubtful, the least doubtful of its mirrors and rivals takes its place."""
        poses, looks = [pose], [self._look(0, w.chest_window(pose))]
        if _doubt(looks[0]) > _CLEAR:
            poses += [pose @ mirror for mirror in _MIRRORS]
            poses += [rival for rival in rivals if is_distinct(rival, poses)]
            looks += self.search.spread(partial(self._look, 0), map(w.chest_window, poses[1:]))
        best = int(np.argmin([_doubt(look) for look in looks]))
        return poses[best], looks[best]

    def survey(self, pose: Array, rivals: Sequence[Array] = ()) -> Survey:
        """One look sets the windows straight for the others, which are spread over the beat."""
        support, frames = self.search.support, self.search.volume.frames
        pose, first = self._first_look(pose, rivals)
        layout = Survey(pose, [first], [], support).layout
        windows = [w.chest_window(layout.heart_frame) @ nudge for nudge in _CHEST_LOOKS]
        belly = w.belly_window(layout)
        if support.contains(transform(belly, 2 * _BELLY_REACH * w.CELL_CENTERS[::7])).any():
            windows.append(belly)
        phases = [(number + 1) * frames // (len(_CHEST_LOOKS) + 1) % frames for number in range(len(windows))]
        looks = list(self.search.spread(self._look, phases, windows))
        return Survey(layout.heart_frame, [first, *looks[: len(_CHEST_LOOKS)]], looks[len(_CHEST_LOOKS) :], support)

    def at_phase(self, survey: Survey, phase: int) -> Survey:
        """One more look at the heart, which outlines it in just this phase."""
        return Survey(survey.pose, [self._look(phase, w.chest_window(survey.pose))], survey.belly, survey.support)
