"""Pictures of planes: stills and cines with a scale bar, and sheets of them."""

import io
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from planes.cuts import slab_grid
from planes.geometry import Array, Finding, NotFound, Plane
from planes.views import TITLES
from planes.volume import Volume

TILE = 400
# Colours of the slowest and the fastest flow, as scanners show them: red to yellow one way, blue to cyan the other.
_POSITIVE_FLOW, _NEGATIVE_FLOW = ((170, 0, 0), (255, 230, 60)), ((0, 30, 170), (70, 230, 255))
_FAINTEST_FLOW = 0.04  # of the full scale, under which flow is noise; at twice this it hides the tissue
USUAL_BEAT_MS = 430  # at 140 a minute
_PREVIEW_GREYS = [round(round(grey * 63 / 255) * 255 / 63) for grey in range(256)]
_SHORTEST_GIF_FRAME_MS = 20  # browsers slow any shorter one to 100


def _wide_font() -> Path:
    """Pillow's own lacks accented letters."""
    from importlib.metadata import distribution

    return Path(str(distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")))


def _write(image: Image.Image, at: tuple[float, float], text: str, anchor: str = "la") -> None:
    size = max(11, image.width // 26)
    font = ImageFont.load_default(size) if text.isascii() else ImageFont.truetype(_wide_font(), size)
    ImageDraw.Draw(image).text(at, text, "white", font, anchor, stroke_width=1, stroke_fill="black")


def annotated(
    frames: Array, pixel_mm: float, title: str, size: int = TILE, warning: str = "", scale_bar: bool = True
) -> list[Image.Image]:
    """Square frames, grey or in colour, enlarged to `size`, each with the title, a scale bar and any warning."""
    per_mm, margin = size / (frames.shape[2] * pixel_mm), size // 30
    bar_mm = max(length for length in (1, 5, 10, 20) if length == 1 or length * per_mm < size / 3)
    marks = Image.new("LA", (size, size))
    right, bottom = size - margin, size - margin
    if scale_bar:
        top = bottom - max(3, size // 130)
        ImageDraw.Draw(marks).rectangle((right - round(bar_mm * per_mm), top, right + 1, bottom + 1), "white", "black")
        _write(marks, (right, top - 3), f"{bar_mm} mm", "rd")
    _write(marks, (margin, margin), title)
    _write(marks, (margin, bottom), warning and f"Limited: {warning}", "ld")
    grey, where = marks.split()
    blend = cv2.INTER_CUBIC if size >= frames.shape[2] else cv2.INTER_AREA
    images = [Image.fromarray(cv2.resize(frame, (size, size), interpolation=blend)) for frame in frames]
    for image in images:
        image.paste(grey, mask=where)
    return images


@dataclass(frozen=True)
class Cine:
    """A plane through the beat: one slice at the volume's resolution, and its phases as shown."""

    cut: Volume
    images: list[Image.Image]

    @classmethod
    def of(cls, volume: Volume, plane: Plane, title: str | None = None, warning: str = "") -> Cine:
        cut = volume.resampled(slab_grid(plane, *volume.picture_size(plane)))
        return cls(cut, annotated(cut.data[:, 0], cut.spacing_mm[0], title or title_of(plane), warning=warning))


def title_of(plane: Plane) -> str:
    name = _name_of(plane.view)
    return name if plane.confidence is None else f"{name}\nconfidence {plane.confidence:.2f}"


def _name_of(view: str) -> str:
    return f"{view}: {TITLES[view].lower()}" if view in TITLES else view


def flow_colours(flow: Array) -> tuple[Array, Array]:
    """For shares of the full scale: (..., 3) colours, and their (..., 1) opacity."""
    strength = np.abs(flow)[..., None]
    slow, fast = (np.where(flow[..., None] > 0, *pair) for pair in zip(_POSITIVE_FLOW, _NEGATIVE_FLOW, strict=True))
    return slow + strength * (fast - slow), np.clip(strength / _FAINTEST_FLOW - 1, 0, 1)


def with_flow(cine: Cine, volume: Volume, plane: Plane, warning: str = "") -> list[Image.Image] | None:
    """The cine under the volume's Doppler channel, if it has one."""
    flow = volume.reslice_flow(plane)
    if flow is None:
        return None
    colours, opacity = flow_colours(flow)
    blended = opacity * colours + (1 - opacity) * cine.cut.data[:, 0, ..., None]
    return annotated(np.rint(blended).astype(np.uint8), cine.cut.spacing_mm[0], title_of(plane), warning=warning)


def tile(volume: Volume, finding: Finding, title: str | None = None) -> Image.Image:
    """The first phase of a plane, or a card that says why there is none."""
    if isinstance(finding, Plane):
        return Cine.of(volume.phase(volume.first_shown), finding, title).images[0]
    return missing(finding, title)


def missing(finding: NotFound, title: str | None = None) -> Image.Image:
    card = Image.new("L", (TILE, TILE), 24)
    _write(card, (TILE // 30, TILE // 30), title or _name_of(finding.view))
    _write(card, (TILE / 2, TILE / 2), "\n".join(["Not found", "", *textwrap.wrap(finding.reason, 40)]), "mm")
    return card


def sheet(tiles: Sequence[Image.Image], columns: int) -> Image.Image:
    gap, side = 4, tiles[0].width
    size = (side + gap) * columns - gap, (side + gap) * ceil(len(tiles) / columns) - gap
    whole = Image.new("L" if all(tile.mode == "L" for tile in tiles) else "RGB", size, "#464646")
    for index, image in enumerate(tiles):
        whole.paste(image, (index % columns * (side + gap), index // columns * (side + gap)))
    return whole


def png(image: Image.Image, dpi: int | None = None) -> bytes:
    image.save(buffer := io.BytesIO(), "PNG", compress_level=2, dpi=dpi and (dpi, dpi))
    return buffer.getvalue()


def whole_gif(images: Sequence[Image.Image], frame_time_ms: float | None) -> bytes:
    """A loop of every frame, slowed if it is too fast for that."""
    return _loop(images, len(images) * max(frame_time_ms or USUAL_BEAT_MS / len(images), _SHORTEST_GIF_FRAME_MS))


def gif(images: Sequence[Image.Image], frame_time_ms: float | None) -> bytes:
    """A preview at the recorded rate, in 64 greys, which halves its size. If it is too fast, it drops frames."""
    beat_ms = frame_time_ms * len(images) if frame_time_ms else USUAL_BEAT_MS
    count = max(1, min(len(images), int(beat_ms // _SHORTEST_GIF_FRAME_MS)))
    kept = [images[k * len(images) // count] for k in range(count)]
    return _loop([image.point(_PREVIEW_GREYS) if image.mode == "L" else image for image in kept], beat_ms)


def _loop(images: Sequence[Image.Image], beat_ms: float) -> bytes:
    durations = (10 * np.diff(np.rint(np.linspace(0, beat_ms / 10, len(images) + 1)))).astype(int).tolist()
    first, *others = images
    first.save(
        buffer := io.BytesIO(), "GIF", save_all=True, append_images=others, duration=durations, loop=0, optimize=False
    )
    return buffer.getvalue()
