"""The measures of one volume, with all that they were taken from."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from planes.ellipse import Outlines
from planes.geometry import Array, Finding, Plane
from planes.heart import USUAL_SPAN_MM, Landmark, Layout, Structure, span_of
from planes.measure.axis import Axis, axis_in
from planes.measure.cavities import Cavities
from planes.measure.movement import Jump, jump_in
from planes.measure.ratios import if_whole, ratios_of
from planes.measure.shadow import shadow_over
from planes.measure.values import AXIS, NAMES, OF_BEAT, OF_VENTRICLE, RATIOS, Unmeasured, Values, unmeasured
from planes.support import Support
from planes.volume import Volume
from stic.io.results import Result
from stic.models.registry import OUTLINES, VENTRICLES

_CHEST_PIXELS, _CHEST_WIDTH = 320, 1.8  # of the four-chamber picture that takes in the chest; in spans


@dataclass(frozen=True)
class MeasuredVolume:
    """The axis and the outlines are of one `phase`. The outlines are in the pixels of `chest`'s `picture`."""

    values: Values
    chest: Plane | None = None
    phase: int = 0
    picture: Array | None = None
    outlines: Outlines | None = None
    axis: Axis | None = None
    cavities: Cavities | None = None
    whole: tuple[Structure, ...] = ()  # the ventricles that were measured

    @property
    def chest_center(self) -> Array | None:
        if not (self.outlines and self.chest and self.chest.size_mm):
            return None
        x, y = (np.add(self.outlines.chest.center, 0.5) / _CHEST_PIXELS - 0.5) * self.chest.size_mm
        return self.chest.center_mm + x * self.chest.x_axis + y * self.chest.y_axis


def measure_volume(volume: Volume, result: Result, four_chamber: Finding, threads: int) -> MeasuredVolume:
    if not isinstance(four_chamber, Plane):
        return MeasuredVolume(unmeasured(NAMES, str(four_chamber).rstrip(": ")))
    problems = {problem.kind: problem.message for problem in result.quality.problems}
    support, layout = Support(volume), result.layout
    if layout is None:
        measured = MeasuredVolume(unmeasured([*OF_BEAT, AXIS], problems["no heart"]), phase=volume.first_shown)
        return _with_ratios(measured, volume, support, four_chamber)

    pose, jump = layout.heart_frame, jump_in(volume, support.floor) if "movement" in problems else None
    beating = volume.phase(volume.first_shown) if "no beat" in problems else volume
    cavities = VENTRICLES.shared().model.through_beat(beating, pose, support.floor, threads)
    middle = four_chamber.project(layout.body_frame[:3, 3])
    chest = replace(four_chamber, center_mm=middle, size_mm=span_of(pose))
    if "no beat" in problems:
        measured = MeasuredVolume(unmeasured(OF_BEAT, problems["no beat"]), chest, volume.first_shown)
    else:
        heart = Plane(pose[:3, 3], pose[:3, 2], pose[:3, 0], size_mm=span_of(pose))
        doubts = cavities.doubts(support, shadow_over(volume, support, heart), jump)
        whole = tuple(part for part in OF_VENTRICLE if part not in doubts)
        measured = MeasuredVolume(cavities.values(doubts), chest, cavities.ends[0], cavities=cavities, whole=whole)

    if doubt := _doubt_of_chest(chest, layout, jump):
        return replace(measured, values=measured.values | unmeasured([AXIS, *RATIOS], doubt))
    measured = _with_ratios(measured, volume, support, chest)
    axis = axis_in(four_chamber, layout, partial(cavities.chances, cavities.ends[0]), measured.chest_center)
    if isinstance(axis, Unmeasured):
        return replace(measured, values=measured.values | {AXIS: axis})
    return replace(measured, values=measured.values | {AXIS: axis.degrees}, axis=axis)


def _doubt_of_chest(chest: Plane, layout: Layout, jump: Jump | None) -> str:
    """Why it was not seen whole in this plane, if it was not."""
    if Landmark.SPINE not in layout.landmarks:
        return "the spine was not seen"
    heights = jump.plane.height(chest.disc(span_of(layout.heart_frame) / 2)) if jump else np.zeros(1)
    return "the picture jumps within the chest, where the fetus moved" if heights.min() < 0 < heights.max() else ""


def _with_ratios(measured: MeasuredVolume, volume: Volume, support: Support, plane: Plane) -> MeasuredVolume:
    """`plane` is one span wide."""
    width = _CHEST_WIDTH * (plane.size_mm or USUAL_SPAN_MM)
    points = plane.pixels(_CHEST_PIXELS, width / _CHEST_PIXELS)
    picture, sector = volume.phase(measured.phase).sample(points, np.uint8)[..., 0], support.contains(points)
    outlines = if_whole(OUTLINES.shared().model.outlines(picture, sector) if sector.any() else None, sector)
    return replace(
        measured,
        values=measured.values | ratios_of(outlines),
        chest=replace(plane, size_mm=width),
        picture=picture,
        outlines=None if isinstance(outlines, Unmeasured) else outlines,
    )
