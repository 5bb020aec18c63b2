"""DICOM whose functional groups place each frame: Enhanced US Volume, and other multi-frame images."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from planes.flow import Flow, FlowKind
from planes.geometry import Array
from planes.grids import Grid
from stic.errors import InputError
from stic.io import dicom_stream as stream
from stic.io.dicom_file import DicomFile
from stic.io.scan import GREY, Earlier, Scan, believable_grid, truncated
from stic.io.slices import Clock, Placed, as_stacked, irregular

_TISSUE = "TISSUE_INTENSITY"
_FLOWS: dict[str, FlowKind] = {
    "FLOW_VELOCITY": "colour Doppler",
    "DIRECTION_POWER": "colour Doppler",
    "FLOW_POWER": "power Doppler",
}
_OTHER_CHANNELS = ("TISSUE_VELOCITY", "FLOW_VARIANCE", "ELASTICITY", "PERFUSION", "SOUND_SPEED", "ATTENUATION")
_TYPES = {
    stream.PHASE_PERCENT: "f4",
    stream.TEMPORAL_INDEX: "u4",
    stream.DIMENSION_INDEX: "u4",
    stream.ZERO_VELOCITY: "u2",
}
_AS_TEXT = (stream.PIXEL_SPACING, stream.PATIENT_POSITION, stream.PATIENT_ORIENTATION)


class Frames:
    """Those of one data type. A value in the shared groups stands for every frame."""

    def __init__(self, dicom: DicomFile, data_type: str = _TISSUE) -> None:
        self._dicom, self._shared = dicom, dicom.tail.shared[0] if dicom.tail.shared else {}
        self.numbers = np.flatnonzero([kind == data_type for kind in data_types(dicom)])
        self._values = [dicom.tail.frames[number] for number in self.numbers]

    def column(self, tag: int) -> Array | None:
        """(frames, values), or None unless every frame has the element."""
        shared = self._shared.get(tag, b"")
        if not (self._values and self._values[0].get(tag, shared)):
            return None
        raw = [frame.get(tag, shared) for frame in self._values]
        if not all(raw):
            return None
        if tag in _AS_TEXT:
            parsed = {text: np.array(text.strip(b" \0").split(b"\\"), float) for text in set(raw)}
            return np.array([parsed[text] for text in raw])
        return (
            np.frombuffer(b"".join(raw), self._dicom.order + _TYPES.get(tag, "f8")).astype(float).reshape(len(raw), -1)
        )

    def placed(self, position: int, orientation: int) -> Placed | None:
        positions, cosines = self.column(position), self.column(orientation)
        if positions is None or positions.shape[1] != 3:
            return None
        return Placed(positions, np.array([[1.0, 0, 0, 0, 1, 0]]) if cosines is None else cosines)

    @property
    def in_volume(self) -> Placed | None:
        return self.placed(stream.POSITION, stream.ORIENTATION)

    @property
    def in_patient(self) -> Placed | None:
        return self.placed(stream.PATIENT_POSITION, stream.PATIENT_ORIENTATION)

    @property
    def pixel_mm(self) -> tuple[float, float] | None:
        steps = self.column(stream.PIXEL_SPACING)
        steps = self._dicom.numbers("PixelSpacing") if steps is None else steps[0]
        return (abs(float(steps[-1])), abs(float(steps[0]))) if len(steps) and steps.all() else None

    def _units_ms(self) -> dict[int, float]:
        """For each clock, those that measure time first."""
        beat, rate = self.column(stream.R_TO_R), self._dicom.number("HeartRate")
        beat_ms = float(beat[0, 0]) if beat is not None else 60_000 / rate if rate else 0
        return {
            stream.TIME_OFFSET: 1000,
            stream.TRIGGER_DELAY: 1,
            stream.PHASE_PERCENT: beat_ms / 100,
            stream.TEMPORAL_INDEX: 0,
        }

    def clocks(self) -> Iterator[Clock]:
        """Among those that measure time, the one that the header names as the first dimension comes first."""
        dimensions, units = self._dicom.header.get("DimensionIndexSequence") or [{}], self._units_ms()
        named = dimensions[0].get("DimensionIndexPointer")
        for tag in (*sorted(units, key=lambda tag: (not units[tag], tag != named)), stream.DIMENSION_INDEX):
            times = self.column(tag)
            if times is not None:
                yield from (Clock(column, units.get(tag, 0)) for column in times.T)

    def first_moments(self) -> list[tuple[float | None, float]]:
        """What each clock says of the first frame, if anything, and its unit."""
        columns = ((self.column(tag), unit_ms) for tag, unit_ms in self._units_ms().items())
        return [(None if times is None else float(times[0, 0]), unit_ms) for times, unit_ms in columns]


def data_types(dicom: DicomFile) -> list[str]:
    shared = dicom.tail.shared[0].get(stream.DATA_TYPE) if dicom.tail.shared else None
    default = shared or _TISSUE.encode()
    raw = [frame.get(stream.DATA_TYPE, default) for frame in dicom.tail.frames]
    decoded = {text: text.strip(b" \0").decode("latin-1") for text in set(raw)}
    return [decoded[text] for text in raw]


def is_volume(dicom: DicomFile) -> bool:
    if any(stream.POSITION in frame for frame in dicom.tail.frames):
        return True
    placed = Frames(dicom).in_patient
    return placed is not None and placed.is_spread


def scan_enhanced(dicom: DicomFile) -> Scan:
    """In the patient's frame if the file gives one, as 3D Slicer shows it; else in the Volume frame."""
    count = dicom.frame_count
    dicom.plain_frames(count)
    if len(dicom.tail.frames) != count:
        raise truncated()
    frames, types = Frames(dicom), set(data_types(dicom))
    if _TISSUE not in types:
        raise InputError("it has no grey-scale (tissue intensity) frames. Export it with B-mode on.")
    in_volume, in_patient, pixel_mm = frames.in_volume, frames.in_patient, frames.pixel_mm
    placed = in_volume or in_patient
    if placed is None:
        raise irregular("they have no Image Position (Volume)")
    order, frame_time = placed.arranged(frames.clocks())
    affine = placed.affine(order, pixel_mm)
    earlier = Earlier(affine) if in_volume else as_stacked(order)
    if in_patient and in_patient.is_spread:
        affine = in_patient.affine(order, pixel_mm)
    size = (*dicom.picture_size, order.shape[1])
    scan = Scan(
        "Enhanced US Volume" if in_volume else "DICOM volume",
        len(order),
        size,
        lambda: dicom.gather(frames.numbers[order], count),
        believable_grid(size, affine) if pixel_mm else None,
        frame_time_ms=frame_time,
        axes=affine,
        earlier=earlier,
    )
    flows = [name for name in _FLOWS if name in types]
    others = [name.lower().replace("_", " ") for name in _OTHER_CHANNELS if name in types]
    channels = tuple(dict.fromkeys([GREY, *(_FLOWS[name] for name in flows), *others]))
    return replace(scan, channels=channels, read_flow=(lambda grid: _flow(dicom, flows[0], grid)) if flows else None)


def _flow(dicom: DicomFile, data_type: str, grid: Grid) -> Flow | None:
    """None unless its frames fill the same slices as the grey ones."""
    frames = Frames(dicom, data_type)
    placed, zero = frames.in_volume or frames.in_patient, frames.column(stream.ZERO_VELOCITY)
    try:
        order = placed.arranged(frames.clocks())[0] if placed else None
    except InputError:
        return None
    if order is None or order.shape[1] != grid.size[2]:
        return None
    data = dicom.gather(frames.numbers[order], dicom.frame_count)
    return (
        Flow(_FLOWS[data_type], data, grid, None if zero is None else int(zero[0, 0]))
        if data.dtype.kind == "u"
        else None
    )
