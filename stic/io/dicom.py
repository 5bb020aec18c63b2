"""Which kind of ultrasound a DICOM file holds: a Kretz stream, an Enhanced or Philips volume, or a 2D clip."""

import zlib
from contextlib import ExitStack
from dataclasses import replace
from tempfile import TemporaryFile
from typing import BinaryIO

import numpy as np
from pydicom import uid

from planes.geometry import Array, affine_from
from planes.volume import PixelHistory
from stic.errors import InputError
from stic.io import dicom_stream as stream
from stic.io import history, kretz
from stic.io.dicom_file import DicomFile, read_syntax
from stic.io.enhanced import first_moment, scan_enhanced
from stic.io.scan import MOST_BYTES, NotAScan, Scan, SeriesPlace, believable_grid, mean_step, to_grey, truncated

_CENTIMETRES, _TWO_D, _TISSUE = 3, 1, 1
_MOMENTS = ("TemporalPositionIdentifier", "TriggerTime", "NominalPercentageOfCardiacPhase")
_LOSSY_CODECS = {
    uid.JPEGBaseline8Bit: history.JPEG,
    uid.JPEGExtended12Bit: history.JPEG,
    uid.JPEGLSNearLossless: "ISO_14495_1",
    uid.JPEG2000: "ISO_15444_1",
    uid.HTJ2K: "ISO_15444_15",
}
_ULTRASOUND_CLASSES = tuple(f"1.2.840.10008.5.1.4.1.1.{end}" for end in ("3.1", "6.1", "6.2"))


def scan_dicom(file: BinaryIO, resources: ExitStack) -> Scan:
    syntax = read_syntax(file)
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        file = _inflate(file, resources.enter_context(TemporaryFile()))  # noqa: SIM115
    dicom = DicomFile(file, syntax)
    return replace(_scan(dicom), history=_history(dicom), place=_place(dicom))


def _scan(dicom: DicomFile) -> Scan:
    header, places = dicom.header, dicom.tail.places

    for tag, (start, length) in places.items():
        if tag >> 16 & 1 and dicom.buffer[start : start + len(kretz.SIGNATURE)] == kretz.SIGNATURE:
            found = kretz.scan_kretz(dicom.buffer, start, min(start + length, len(dicom.buffer)))
            return replace(found, format="Kretz in DICOM", patient=dicom.patient or found.patient)
    if stream.PIXEL_DATA not in places:
        if "DirectoryRecordSequence" in header:
            raise NotAScan("this is a DICOMDIR index. Run `stic info` on its folder to list the scans.")
        if "Rows" in header or header.get("SOPClassUID", _ULTRASOUND_CLASSES[0]) in _ULTRASOUND_CLASSES:
            raise truncated()
        raise NotAScan("this DICOM file holds no image. Give an ultrasound image or volume.")
    if header.get("Modality") in ("CT", "MR", "PT", "CR", "DX", "MG", "XA", "NM"):
        raise NotAScan("this DICOM file is not ultrasound. Give an ultrasound image or volume.")
    if header.get("SOPClassUID") == _ULTRASOUND_CLASSES[2] or any(stream.POSITION in f for f in dicom.tail.frames):
        return scan_enhanced(dicom)

    count = dicom.frame_count
    slices = dicom.numbers(dicom.private_tag(0x3001, "Philips3D", 0x01), "u4")
    if len(slices):
        depth = dicom.numbers(dicom.private_tag(0x3001, "Philips3D", 0x03))
        centimetres = [dicom.number("PhysicalDeltaX") or 0, dicom.number("PhysicalDeltaY") or 0, *depth[:1]]
        return _stacked(dicom, "Philips QLAB Cartesian", count, int(slices[0]), 10 * np.array(centimetres))
    steps_tag = dicom.private_tag(0x200D, "Philips US Imaging DD 036", 0x03)
    if steps_tag in header and count > 1 and len(steps := _affiniti_steps(dicom, steps_tag)) == 3:
        return _stacked(dicom, "Philips Affiniti 3D", 1, count, steps)

    dicom.plain_frames(count)
    return Scan(
        "DICOM",
        count,
        dicom.picture_size,
        lambda: to_grey(dicom.gather(np.arange(count), count)),
        pixel_mm=_pixel_mm(dicom),
        frame_time_ms=_frame_time(dicom),
        patient=dicom.patient,
    )


def _history(dicom: DicomFile) -> PixelHistory:
    def said(keyword: str) -> str:
        value = dicom.header.get(keyword) or ""
        return str(value if isinstance(value, str | bytes) else value[-1]).strip().upper()

    burned_in = {"YES": True, "NO": False}.get(said("BurnedInAnnotation"))
    flag, codec = said("LossyImageCompression"), _LOSSY_CODECS.get(dicom.syntax)
    # Baseline JPEG always loses; the other codecs can be used without loss, if the header says so.
    if flag != "01" and (codec is None or (flag == "00" and codec != history.JPEG)):
        return PixelHistory(burned_in=burned_in)
    try:
        ratio = float(dicom.numbers("LossyImageCompressionRatio").prod())
    except ValueError:
        ratio = None
    stated = history.lossy(said("LossyImageCompressionMethod") or codec, ratio)
    return replace(stated, burned_in=burned_in)


def _place(dicom: DicomFile) -> SeriesPlace | None:
    series = str(dicom.header.get("SeriesInstanceUID") or "")
    try:
        moments = (dicom.number(keyword) for keyword in _MOMENTS)
        moment = next((value for value in moments if value is not None), first_moment(dicom))
        return SeriesPlace(series, dicom.number("InstanceNumber"), moment) if series else None
    except ValueError:  # a malformed number harms nothing else
        return None


def _inflate(source: BinaryIO, target: BinaryIO) -> BinaryIO:
    inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
    while chunk := source.read(1 << 16):
        size += target.write(inflater.decompress(chunk))
        if size > min(MOST_BYTES, 200 * source.tell() + (64 << 20)):
            raise InputError("it inflates past the limit. Export it uncompressed, or a smaller region.")
    target.seek(0)
    return target


def _affiniti_steps(dicom: DicomFile, tag: int) -> Array:
    value = dicom.header[tag].value
    if isinstance(value, bytes) and value.count(b"\\") == 2 and value.isascii():
        return np.array(value.strip(b" \0").split(b"\\"), float)
    return dicom.numbers(tag)


def _stacked(dicom: DicomFile, name: str, frames: int, depth: int, steps: Array) -> Scan:
    """A volume whose slices simply follow one another."""
    size, count = (*dicom.picture_size, depth), frames * depth
    dicom.plain_frames(count)
    return Scan(
        name,
        frames,
        size,
        lambda: to_grey(dicom.gather(np.arange(count).reshape(frames, depth), count)),
        believable_grid(size, affine_from(np.diag(np.abs(steps)))) if len(steps) == 3 else None,
        frame_time_ms=_frame_time(dicom),
        patient=dicom.patient,
    )


def _frame_time(dicom: DicomFile) -> float | None:
    vector, rate = dicom.numbers("FrameTimeVector"), dicom.number("CineRate")
    return mean_step(np.cumsum(vector)) or dicom.number("FrameTime") or (1000 / rate if rate else None)


def _pixel_mm(dicom: DicomFile) -> tuple[float, float] | None:
    """From the tissue regions, if they lie in the picture and agree; a resized clip keeps stale ones."""
    columns, rows = dicom.picture_size
    regions = [
        region
        for region in dicom.header.get("SequenceOfUltrasoundRegions") or ()
        if (region.get("RegionSpatialFormat"), region.get("RegionDataType")) == (_TWO_D, _TISSUE)
        and region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == _CENTIMETRES
    ]
    if any(
        (r.get("RegionLocationMaxX1") or 0) > columns or (r.get("RegionLocationMaxY1") or 0) > rows for r in regions
    ):
        return None
    stated = [[10 * (r.get("PhysicalDeltaX") or 0), 10 * (r.get("PhysicalDeltaY") or 0)] for r in regions]
    sizes = np.abs(stated) if stated else np.abs(dicom.numbers("PixelSpacing"))[None, ::-1]
    if sizes.shape[1] != 2 or not ((sizes > 0.001) & (sizes < 5)).all() or (not regions and (sizes == 1).all()):
        return None
    return (float(sizes[0, 0]), float(sizes[0, 1])) if np.allclose(sizes, sizes[0], rtol=0.01) else None
