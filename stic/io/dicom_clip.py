"""A 2D clip or still in DICOM, with its calibration."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from tempfile import TemporaryFile

import numpy as np
from pydicom import uid
from pydicom.encaps import generate_fragments, parse_basic_offsets

from planes.geometry import Array
from stic.errors import InputError
from stic.io import dicom_stream as stream
from stic.io.dicom_file import DicomFile
from stic.io.enhanced import Frames
from stic.io.foreign import volume_export
from stic.io.recognise import HEAD, format_of
from stic.io.scan import Scan, believable_pixel, mean_step, truncated

_CENTIMETRES, _TWO_D = 3, 1
_TISSUE, _COLOUR_FLOW = 1, 2  # a region's data types; a flow box is drawn at the scale of the tissue under it
_START_CODES = (b"\0\0\1", b"\0\0\0\1")  # of a bare H.264 or MPEG stream
_PRIVATE_CREATORS = 0x7FE1_0010, 0x7FE1_00FF


def scan_clip(dicom: DicomFile, resources: ExitStack) -> Scan:
    count, frame_time = dicom.frame_count, frame_time_of(dicom)
    scan = _scan_video(dicom, resources) if dicom.syntax in uid.MPEGTransferSyntaxes else _scan_frames(dicom, count)
    advice = volume_export(_maker(dicom)) if frame_time or count == 1 else ""
    if count == 1 and "ImagePositionPatient" in dicom.header:
        advice = "If it is one slice of a series, give the series' folder."
    return replace(scan, pixel_mm=_pixel_mm(dicom), frame_time_ms=frame_time or scan.frame_time_ms, advice=advice)


def _scan_frames(dicom: DicomFile, count: int) -> Scan:
    """Frames that need no scaling to become grey levels can be taken one at a time."""
    dicom.plain_frames(count, streamed=dicom.is_eight_bit)

    def frames(step: int = 1) -> Iterator[Array]:
        return dicom.each_frame(count, step)

    def read() -> Array:
        return dicom.gather(np.arange(count), count)

    return Scan("DICOM", count, dicom.picture_size, read, stream=frames if dicom.is_eight_bit else None)


def _scan_video(dicom: DicomFile, resources: ExitStack) -> Scan:
    """The fragments, joined, are one video file."""
    from stic.io.video import scan_video

    video = resources.enter_context(TemporaryFile())  # noqa: SIM115
    dicom.file.seek(dicom.tail.places[stream.PIXEL_DATA][0])
    parse_basic_offsets(dicom.file)
    video.writelines(generate_fragments(dicom.file))
    video.seek(0)
    head = video.read(HEAD)
    if format_of(head) != "video" and not head.startswith(_START_CODES):  # FFmpeg would also follow a playlist
        raise InputError("its video stream is damaged. Export it again.")
    video.seek(0)
    scan = scan_video(video)
    if scan.frames < dicom.frame_count - 1:
        raise truncated()
    return replace(scan, format="DICOM")


def frame_time_of(dicom: DicomFile) -> float | None:
    vector, rate = dicom.numbers("FrameTimeVector"), dicom.number("CineRate")
    return mean_step(np.cumsum(vector)) or dicom.number("FrameTime") or (1000 / rate if rate else None)


def _maker(dicom: DicomFile) -> str:
    """Text from the header, which only ever chooses between fixed pieces of advice."""
    first, last = _PRIVATE_CREATORS
    creators = (
        dicom.buffer[at : at + min(length, 64)]
        for tag, (at, length) in dicom.tail.places.items()
        if first <= tag <= last
    )
    return " ".join(map(str, [dicom.header.get("Manufacturer"), dicom.header.get("ManufacturerModelName"), *creators]))


def _pixel_mm(dicom: DicomFile) -> tuple[float, float] | None:
    """From the 2D regions, if they lie in the picture and agree; a resized clip keeps stale ones."""
    columns, rows = dicom.picture_size
    in_centimetres = [
        region
        for region in dicom.header.get("SequenceOfUltrasoundRegions") or ()
        if region.get("RegionSpatialFormat") == _TWO_D
        and region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == _CENTIMETRES
    ]
    tissue, flow = ([r for r in in_centimetres if r.get("RegionDataType") == kind] for kind in (_TISSUE, _COLOUR_FLOW))
    regions = tissue or flow
    if not regions:
        return believable_pixel(Frames(dicom).pixel_mm)
    if any(
        (r.get("RegionLocationMaxX1") or 0) > columns or (r.get("RegionLocationMaxY1") or 0) > rows for r in regions
    ):
        return None
    sizes = 10 * np.abs([[r.get("PhysicalDeltaX") or 0, r.get("PhysicalDeltaY") or 0] for r in regions])
    return believable_pixel(sizes[0], may_be_one=True) if np.allclose(sizes, sizes[0], rtol=0.01) else None
