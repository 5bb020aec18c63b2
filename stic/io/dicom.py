"""Which kind of ultrasound a DICOM file holds: a Kretz stream, a volume, or a 2D clip."""

import zlib
from contextlib import ExitStack, suppress
from dataclasses import replace
from tempfile import TemporaryFile
from typing import BinaryIO

import numpy as np
from pydicom import uid
from pydicom.multival import MultiValue

from planes.geometry import Array, affine_from, unit
from planes.volume import PixelHistory
from stic.errors import InputError
from stic.io import dicom_stream as stream
from stic.io import enhanced, history, kretz
from stic.io.dicom_clip import frame_time_of, scan_clip
from stic.io.dicom_file import DicomFile, read_syntax
from stic.io.scan import MOST_BYTES, RAS_TO_LPS, Earlier, NotAScan, Scan, SeriesPlace, believable_grid, truncated

# Elements that may say when in the beat a file lies, and the milliseconds in their units.
_MOMENTS = {"TriggerTime": 1, "TemporalPositionIdentifier": 0, "NominalPercentageOfCardiacPhase": 0}
_LOSSY_CODECS = {
    uid.JPEGBaseline8Bit: history.JPEG,
    uid.JPEGExtended12Bit: history.JPEG,
    uid.JPEGLSNearLossless: "ISO_14495_1",
    uid.JPEG2000: "ISO_15444_1",
    uid.HTJ2K: "ISO_15444_15",
}
_ULTRASOUND_CLASSES = (uid.UltrasoundMultiFrameImageStorage, uid.UltrasoundImageStorage, uid.EnhancedUSVolumeStorage)
_OTHER_MODALITIES = ("CT", "MR", "PT", "CR", "DX", "MG", "XA", "NM", "SEG", "RTDOSE")


def scan_dicom(file: BinaryIO, resources: ExitStack) -> Scan:
    syntax = read_syntax(file)
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        file = _inflate(file, resources.enter_context(TemporaryFile()))  # noqa: SIM115
    dicom = DicomFile(file, syntax)
    scan = _scan(dicom, resources)
    past = _history(dicom, scan.history)
    return replace(scan, patient=dicom.patient or scan.patient, history=past, place=_place(dicom, scan))


def _scan(dicom: DicomFile, resources: ExitStack) -> Scan:
    header, places = dicom.header, dicom.tail.places
    for tag, (start, length) in places.items():
        if tag >> 16 & 1 and dicom.buffer[start : start + len(kretz.SIGNATURE)] == kretz.SIGNATURE:
            found = kretz.scan_kretz(dicom.buffer, start, min(start + length, len(dicom.buffer)))
            return replace(found, format="Kretz in DICOM")
    if stream.PIXEL_DATA not in places:
        if "DirectoryRecordSequence" in header:
            raise NotAScan("this is a DICOMDIR index. Run `stic info` on its folder to list the scans.")
        if "Rows" in header or header.get("SOPClassUID", _ULTRASOUND_CLASSES[0]) in _ULTRASOUND_CLASSES:
            raise truncated()
        raise NotAScan("this DICOM file holds no image. Give an ultrasound image or volume.")
    if header.get("Modality") in _OTHER_MODALITIES:
        raise NotAScan("this DICOM file is not ultrasound. Give an ultrasound image or volume.")
    if header.get("SOPClassUID") == uid.EnhancedUSVolumeStorage or enhanced.is_volume(dicom):
        return enhanced.scan_enhanced(dicom)
    return _qlab(dicom) or _affiniti(dicom) or _evenly_spaced(dicom) or scan_clip(dicom, resources)


def _qlab(dicom: DicomFile) -> Scan | None:
    """Its frames count phases only. SlicerHeart takes its columns, rows and slices as R, A and S."""
    slices = dicom.numbers(dicom.private_tag(0x3001, "Philips3D", 0x01), "u4")
    if not len(slices):
        return None
    depth = dicom.number(dicom.private_tag(0x3001, "Philips3D", 0x03))
    steps = 10 * np.abs([dicom.number("PhysicalDeltaX") or 0, dicom.number("PhysicalDeltaY") or 0, depth or 0])
    axes = affine_from(np.diag(steps if steps.all() else np.ones(3)))
    scan = _stacked(dicom, "Philips QLAB Cartesian", dicom.frame_count, int(slices[0]), RAS_TO_LPS @ axes)
    return replace(scan, earlier=Earlier(axes))


def _affiniti(dicom: DicomFile) -> Scan | None:
    tag = dicom.private_tag(0x200D, "Philips US Imaging DD 036", 0x03)
    if tag not in dicom.header or dicom.frame_count < 2:
        return None
    value = dicom.header[tag].value
    is_text = isinstance(value, bytes) and value.count(b"\\") == 2 and value.isascii()
    steps = np.array(value.strip(b" \0").split(b"\\"), float) if is_text else dicom.numbers(tag)
    if len(steps) != 3:
        return None
    return _stacked(dicom, "Philips Affiniti 3D", 1, dicom.frame_count, affine_from(np.diag(np.abs(steps))))


def _evenly_spaced(dicom: DicomFile) -> Scan | None:
    """Frames that are slices by one position, orientation and distance for the whole file, as ITK writes them."""
    if dicom.frame_count < 2 or frame_time_of(dicom):
        return None
    first, cosines, pixel = map(dicom.numbers, ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing"))
    distance = dicom.number("SpacingBetweenSlices")
    if (len(first), len(cosines), len(pixel)) != (3, 6, 2) or not distance:
        return None
    across, down = unit(cosines.reshape(2, 3))
    steps = across * pixel[1], down * pixel[0], np.cross(across, down) * distance
    scan = _stacked(dicom, "DICOM volume", 1, dicom.frame_count, affine_from(np.column_stack(steps), first))
    return replace(scan, earlier=Earlier(np.eye(4)))


def _stacked(dicom: DicomFile, name: str, frames: int, depth: int, affine: Array) -> Scan:
    """A volume whose slices simply follow one another."""
    size, count = (*dicom.picture_size, depth), frames * depth
    dicom.plain_frames(count)

    def read() -> Array:
        return dicom.gather(np.arange(count).reshape(frames, depth), count)

    return Scan(
        name, frames, size, read, believable_grid(size, affine), frame_time_ms=frame_time_of(dicom), axes=affine
    )


def _history(dicom: DicomFile, of_pixels: PixelHistory) -> PixelHistory:
    def said(keyword: str) -> str:
        value = dicom.header.get(keyword) or ""
        return (str(value[-1]) if isinstance(value, MultiValue) else str(value)).strip().upper()

    burned_in = {"YES": True, "NO": False}.get(said("BurnedInAnnotation"))
    flag, codec = said("LossyImageCompression"), _LOSSY_CODECS.get(dicom.syntax)
    # Baseline JPEG always loses; the other codecs can be used without loss, if the header says so.
    if flag != "01" and (codec is None or (flag == "00" and codec != history.JPEG)):
        return replace(of_pixels, burned_in=burned_in)
    ratio = None
    with suppress(ValueError):
        ratio = float(dicom.numbers("LossyImageCompressionRatio").prod())
    stated = history.lossy(said("LossyImageCompressionMethod") or codec or of_pixels.lossy_method, ratio)
    return replace(stated, burned_in=burned_in)


def _place(dicom: DicomFile, scan: Scan) -> SeriesPlace | None:
    series = str(dicom.header.get("SeriesInstanceUID") or "")
    if not series or scan.frames > 1:
        return None
    with suppress(ValueError):  # a malformed number harms nothing else
        moments = [(dicom.number(keyword), float(unit_ms)) for keyword, unit_ms in _MOMENTS.items()]
        moments += enhanced.Frames(dicom).first_moments()
        position, cosines = dicom.numbers("ImagePositionPatient"), dicom.numbers("ImageOrientationPatient")
        is_slice = scan.kind == "clip" and (len(position), len(cosines)) == (3, 6)
        return SeriesPlace(series, dicom.number("InstanceNumber"), moments, (position, cosines) if is_slice else None)
    return None


def _inflate(source: BinaryIO, target: BinaryIO) -> BinaryIO:
    inflater, size = zlib.decompressobj(-zlib.MAX_WBITS), 0
    while chunk := source.read(1 << 16):
        size += target.write(inflater.decompress(chunk))
        if size > min(MOST_BYTES, 200 * source.tell() + (64 << 20)):
            raise InputError("it inflates past the limit. Export it uncompressed, or a smaller region.")
    target.seek(0)
    return target
