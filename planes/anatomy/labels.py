"""From a lab's planes to a model's rules for its views, and to examples that teach the anatomy network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from planes import sections
from planes.anatomy.claims import Rule, picture_frame
from planes.anatomy.model import AnatomyModel
from planes.anatomy.samples import Example
from planes.anatomy.survey import Survey
from planes.geometry import Array, Plane, transform
from planes.heart import FOUR_CHAMBER_LANDMARKS, Landmark, Layout, Structure, span_of
from planes.metrics import angle_deg
from planes.views import VIEWS, View
from planes.volume import Volume

_NEARLY_ALL = 0.9  # of a lab's planes: those in which a structure must lie for their view to need it
_MOST_NEEDED = 3  # structures
_CLEAR = 3  # standard errors by which a lab's planes must differ from ours to count as a habit of its own
_LEAST_HABIT = 0.03  # and the least difference: a twelfth of a radian, or a thirtieth of the picture's width
_ARM = 0.35  # widths from a picture's centre, at which a tilt is taken as a height
_PROJECTIONS = 20


@dataclass(frozen=True)
class Reading:
    """What a model saw in one volume, beside the lab's planes."""

    layout: Layout
    labels: Mapping[str, Plane]
    shown: Mapping[str, tuple[Structure, ...]]  # in each of those planes

    @classmethod
    def of(cls, survey: Survey, labels: Mapping[str, Plane]) -> Reading:
        span, shown = span_of(survey.pose), {}
        for view, label in labels.items():
            plane = replace(label, center_mm=label.project(survey.pose[:3, 3]), size_mm=span)
            shown[view] = sections.shown(sections.amounts(sections.section(survey.chances, plane), plane, span))
        return cls(survey.layout, labels, shown)


def _offsets(anchor: View, view: str, readings: Sequence[Reading]) -> Array:
    """Each label in the anchor's picture, as its normal and its distance from the centre, all facing one way."""
    rows = []
    for reading in readings:
        if view in reading.labels and isinstance(plane := anchor.plane(reading.layout), Plane):
            local = reading.labels[view].moved(np.linalg.inv(picture_frame(plane, reading.layout)))
            rows.append([*local.normal, local.center_mm @ local.normal])
    if not rows:
        return np.empty((0, 4))
    offsets = np.array(rows)
    usual = np.linalg.svd(offsets[:, :3])[2][0]
    usual *= np.sign(usual[np.abs(usual).argmax()])
    return offsets * np.where(offsets[:, :3] @ usual < 0, -1, 1)[:, None]


def _scatter(offsets: Array) -> float:
    """As heights in the picture; the median, so that one volume that was misread does not decide."""
    weighted = offsets * (_ARM, _ARM, _ARM, 1)
    return float(np.median(np.linalg.norm(weighted - np.median(weighted, 0), axis=1)))


def _middle(offsets: Array) -> Plane:
    *normal, distance = np.median(offsets, 0)
    facing = Plane((0, 0, 0), normal, (1, 0, 0) if abs(normal[0]) < 0.8 else (0, 0, 1))
    return replace(facing, center_mm=distance * facing.normal, size_mm=1.0)


def _needed(view: str, readings: Sequence[Reading], among: Sequence[Structure]) -> tuple[Structure, ...]:
    shown = [reading.shown[view] for reading in readings if view in reading.labels]
    return tuple(part for part in among if np.mean([part in one for one in shown]) >= _NEARLY_ALL)


def adapted(rule: Rule, readings: Sequence[Reading]) -> Rule:
    """With the lab's habit of placing the view, if it clearly has one."""
    offsets = _offsets(rule.anchor, rule.name, readings)
    if len(offsets) < 2:
        return rule
    middle, present = _middle(offsets), rule.offset or Plane((0, 0, 0), (0, 0, 1))
    habit = np.hypot(_ARM * np.radians(angle_deg(present, middle)), present.height(middle.center_mm))
    if habit < max(_LEAST_HABIT, _CLEAR * _scatter(offsets) / len(offsets) ** 0.5):
        return rule
    return replace(rule, offset=middle, shows=_needed(rule.name, readings, rule.shows))


def own_rule(view: str, model: AnatomyModel, readings: Sequence[Reading]) -> Rule | None:
    """Anchored to the standard view that it keeps its place against best; None if no volume showed any of them."""
    by_anchor = {anchor.name: _offsets(anchor, view, readings) for anchor in VIEWS if anchor.name in model.rules}
    most = max(map(len, by_anchor.values()))
    if not most:
        return None

    def doubt(name: str) -> float:
        """With few labels little scatter may be luck, so an anchor that the view lies close to is preferred."""
        *_, upright, distance = np.median(by_anchor[name], 0)
        return _scatter(by_anchor[name]) + (_ARM * (1 - abs(upright)) + abs(distance)) / (2 + most)

    best = min((name for name, offsets in by_anchor.items() if len(offsets) >= _NEARLY_ALL * most), key=doubt)
    shows = _needed(view, readings, list(Structure))[:_MOST_NEEDED]
    return replace(model.rules[best], name=view, offset=_middle(by_anchor[best]), shows=shows)


def example_from(
    volume: Volume, survey: Survey, labels: Mapping[str, Plane], rules: Mapping[str, Rule], usual_landmarks: Array
) -> Example:
    """The network's own answer, with its landmarks moved as little as brings them into the lab's planes.

    Its structures are kept only where it saw all that those planes must show; else they are left unknown.
    """
    usual = dict(zip(Landmark, transform(survey.pose, usual_landmarks), strict=True))
    taught = [rules[view] for view in labels if view in rules and rules[view].anchor.name == view]
    wanted = {*FOUR_CHAMBER_LANDMARKS, *(name for rule in taught for name in rule.anchor.landmarks)}
    layout = replace(survey.layout, landmarks={name: usual[name] for name in wanted} | dict(survey.layout.landmarks))
    for rule in taught * _PROJECTIONS:
        plane, label = rule.plane(layout), labels[rule.name]
        assert isinstance(plane, Plane)
        points = {name: layout.landmarks[name] for name in rule.anchor.through}
        moved = {name: at + (label.project(on := plane.project(at)) - on) / 2 for name, at in points.items()}
        layout = replace(layout, landmarks={**layout.landmarks, **moved})

    reading = Reading.of(survey, labels)
    if not all(set(rule.shows) <= set(reading.shown[rule.name]) for rule in taught):
        return Example(volume, None, layout)
    blocks = np.indices(np.array(volume.size) // 2).T * 2 + 0.5  # the network names no finer cells than these
    names = survey.chances(volume.grid.to_mm(blocks)).argmax(-1).astype(np.uint8)
    return Example(volume, names.repeat(2, 0).repeat(2, 1).repeat(2, 2), layout)
