"""The pictures and outlines that the page asks for."""

import io
from typing import Any

import cv2
import numpy as np
from PIL import Image

from planes import sections
from planes.cuts import slab_grid
from planes.geometry import Array
from planes.heart import span_of
from planes.volume import Volume
from stic.errors import InputError
from stic.render import pictures
from stic.render.outlines import LEGEND, region
from stic.viewer.messages import Cut, Cuts, Frames, Line
from stic.viewer.scene import Scene

_MOST_PIXELS = 64_000_000
_LARGEST_FRAME = 1024
_NO_FLOW, _FLOW_STEPS = 128, 127
_SECTION, _TRACED = 64, 384  # pixels across, at which structures are sampled and then outlined


def slices(volume: Volume, asked: Cuts) -> bytes:
    """Each cut's uint8 (time, row, column) grey levels, and then its flow if that was asked for."""
    shown = volume if asked.phase is None else volume.phase(asked.phase % volume.frames)
    if sum(cut.pixels**2 for cut in asked.cuts) * shown.frames > _MOST_PIXELS:
        raise InputError("Too many pixels were asked for at once.")
    parts = []
    for cut in asked.cuts:
        plane, pixel_mm = cut.plane(), cut.size_mm / cut.pixels
        parts.append(shown.resampled(slab_grid(plane, cut.pixels, pixel_mm)).data.tobytes())
        if asked.flow and shown.flow:
            points = plane.pixels(cut.pixels, pixel_mm)
            parts.append(
                np.rint(_NO_FLOW + _FLOW_STEPS * shown.flow.sample(points, shown.frames)).astype("u1").tobytes()
            )
    return b"".join(parts)


def flow_palette() -> list[list[float]]:
    """Red, green, blue and opacity, for each value that `slices` gives."""
    return np.hstack(pictures.flow_colours(((np.arange(256) - _NO_FLOW) / _FLOW_STEPS).clip(-1))).round(2).tolist()


def m_mode(volume: Volume, line: Line) -> bytes:
    """uint8 (place along the line, time)."""
    return volume.sample(np.linspace(*line.points_mm, line.pixels), np.uint8).tobytes()


def outlines(scene: Scene, cut: Cut, phase: int) -> list[dict[str, Any]]:
    """Each structure that the cut shows: its loops and a place for its name, in widths from the top left corner."""
    points = cut.plane().pixels(_SECTION, cut.size_mm / _SECTION)
    section = scene.structures(phase % scene.volume.frames)(points)
    amounts = sections.amounts(section.reshape(_SECTION**2, -1), cut.plane(), span_of(scene.layout.heart_frame))
    found = []
    for part in sections.shown(amounts):
        loops, _ = cv2.findContours(region(section, part, _TRACED).view("u1"), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
        if loops:
            name, colour = LEGEND[part]
            simplified = [_in_widths(cv2.approxPolyDP(loop, 0.8, True)[:, 0]) for loop in loops]
            found.append(
                {"name": name, "colour": colour, "loops": simplified, "at": _in_widths(max(loops, key=len).mean(0)[0])}
            )
    return found


def _in_widths(pixels: Array) -> list[Any]:
    return ((pixels + 0.5) / _TRACED).round(4).tolist()


def gif(volume: Volume, frames: Frames) -> bytes:
    """Of the frames that the page drew, one a phase."""
    images = [Image.open(io.BytesIO(png), formats=["PNG"]) for png in frames.pngs]
    if max(side for image in images for side in image.size) > _LARGEST_FRAME:
        raise InputError("The frames are too large.")
    return pictures.whole_gif([image.convert("RGB") for image in images], volume.frame_time_ms)
