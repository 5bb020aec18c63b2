"""Enhanced US Volume: put each frame in its place, from its functional groups."""

import numpy as np

from planes.geometry import Array, affine_from, unit
from stic.errors import InputError
from stic.io import dicom_stream as stream
from stic.io.dicom_file import DicomFile
from stic.io.scan import Scan, believable_grid, mean_step, to_grey, truncated

_CLOCKS = (stream.TIME_OFFSET, stream.TRIGGER_DELAY, stream.PHASE_PERCENT, stream.TEMPORAL_INDEX)
_SAME_MM = 0.002


def _irregular(what: str) -> InputError:
    return InputError(f"its frames do not form one regular volume: {what}. Export it again as Cartesian.")


class _Frames:
    """The tissue frames' values; a value in the shared groups stands for every frame."""

    def __init__(self, dicom: DicomFile) -> None:
        self._order = dicom.order
        shared = dicom.tail.shared[0] if dicom.tail.shared else {}
        merged = [shared | frame for frame in dicom.tail.frames]
        tissue = b"TISSUE_INTENSITY"
        self.numbers = np.flatnonzero([f.get(stream.DATA_TYPE, tissue).strip() == tissue for f in merged])
        self.values = [merged[number] for number in self.numbers]
        if not self.values:
            raise InputError("it has no grey-scale (tissue intensity) frames. Export it with B-mode on.")

    def column(self, tag: int, dtype: str = "f8") -> Array | None:
        """(frames, values), or None unless every frame has the element."""
        raw = [frame.get(tag, b"") for frame in self.values]
        if not all(raw):
            return None
        width = 4 if dtype == "f8" and tag == stream.PHASE_PERCENT else int(dtype[1])
        return np.frombuffer(b"".join(raw), f"{self._order}{dtype[0]}{width}").astype(float).reshape(len(raw), -1)


def scan_enhanced(dicom: DicomFile) -> Scan:
    count = dicom.frame_count
    dicom.plain_frames(count)
    if len(dicom.tail.frames) != count:
        raise truncated()
    frames = _Frames(dicom)
    positions, cosines = frames.column(stream.POSITION), frames.column(stream.ORIENTATION)
    if positions is None or positions.shape[1] != 3:
        raise _irregular("they have no Image Position (Volume)")
    if cosines is not None and np.ptp(cosines, axis=0).max() > 1e-3:
        raise _irregular("they are not parallel")
    across, down = unit(cosines[0].reshape(2, 3)) if cosines is not None else np.eye(3)[:2]
    heights = positions @ np.cross(across, down)

    by_height = np.argsort(heights, kind="stable")
    slices = np.empty(len(heights), int)
    slices[by_height] = np.cumsum(np.diff(heights[by_height], prepend=heights.min()) > _SAME_MM)
    depth = int(slices.max()) + 1
    if depth < 2 or np.ptp(np.bincount(slices)):
        raise _irregular("slices are missing, or all at one position")
    order, frame_time = _order_in_time(dicom, frames, slices, depth)

    first, last = positions[order[0, 0]], positions[order[0, -1]]
    step = (last - first) / (depth - 1)
    if np.abs(positions - first - slices[:, None] * step).max() > 0.1 * np.linalg.norm(step) + _SAME_MM:
        raise _irregular("slices are missing or unevenly spaced")
    pixel = np.abs(np.array(frames.values[0].get(stream.PIXEL_SPACING, b"0\\0").strip(b" \0").split(b"\\"), float))
    size = (*dicom.picture_size, depth)
    return Scan(
        "Enhanced US Volume",
        len(order),
        size,
        lambda: to_grey(dicom.gather(frames.numbers[order], count)),
        believable_grid(size, affine_from(np.column_stack([across * pixel[-1], down * pixel[0], step]), first)),
        frame_time_ms=frame_time,
        patient=dicom.patient,
        axes=affine_from(np.column_stack([across, down, step]), first),
    )


def first_moment(dicom: DicomFile) -> float | None:
    """When in the beat the first frame lies, by whichever clock it has."""
    if not dicom.tail.frames:
        return None
    first = (dicom.tail.shared[0] if dicom.tail.shared else {}) | dicom.tail.frames[0]
    types = {stream.PHASE_PERCENT: "f4", stream.TEMPORAL_INDEX: "u4"}
    clock = next((tag for tag in _CLOCKS if tag in first), None)
    return None if clock is None else float(np.frombuffer(first[clock], dicom.order + types.get(clock, "f8"))[0])


def _order_in_time(dicom: DicomFile, frames: _Frames, slices: Array, depth: int) -> tuple[Array, float | None]:
    """Which frame belongs at each (phase, slice), and the milliseconds between phases if known."""
    if len(slices) == depth:
        return np.argsort(slices)[None], None
    dimensions = dicom.header.get("DimensionIndexSequence") or [{}]
    named = dimensions[0].get("DimensionIndexPointer")
    for tag in (*sorted(_CLOCKS, key=lambda tag: tag != named), stream.DIMENSION_INDEX):
        times = frames.column(tag, "u4" if tag in (stream.TEMPORAL_INDEX, stream.DIMENSION_INDEX) else "f8")
        if times is None:
            continue
        order = np.lexsort((times[:, 0], slices)).reshape(depth, -1).T
        if (np.diff(times[order, 0], axis=0) > 0).all():
            beat = frames.column(stream.R_TO_R)
            rate = dicom.number("HeartRate")
            beat_ms = float(beat[0, 0]) if beat is not None else 60_000 / rate if rate else 0
            unit_ms = {stream.TIME_OFFSET: 1000, stream.TRIGGER_DELAY: 1, stream.PHASE_PERCENT: beat_ms / 100}
            return order, unit_ms.get(tag, 0) * (mean_step(times[order[:, 0], 0]) or 0) or None
    raise _irregular("several share one position and time")
