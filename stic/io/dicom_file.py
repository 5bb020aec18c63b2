"""A DICOM file's header, and its frames as grey pictures."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, BinaryIO

import numpy as np
from pydicom.datadict import tag_for_keyword
from pydicom.filereader import read_dataset
from pydicom.pixels import apply_color_lut, as_pixel_options, get_decoder
from pydicom.tag import Tag
from pydicom.uid import UID, ExplicitVRBigEndian, ImplicitVRLittleEndian

from planes.geometry import Array
from stic.errors import InputError
from stic.io import dicom_stream as stream
from stic.io.grey import luminance
from stic.io.scan import check_size, mapped, truncated, view

_SERIES = Tag("SeriesInstanceUID")
_BEST_RATIO = 4000  # pixels to a compressed byte, which only a false header exceeds


def read_syntax(file: BinaryIO) -> UID:
    """The transfer syntax, leaving the file at the start of the data set."""
    file.seek(128)
    if file.read(4) != b"DICM":
        file.seek(0)
    meta = read_dataset(mapped_at(file), False, True, stop_when=lambda tag, *_: tag >> 16 != 2)
    for element in meta.values():
        file.seek(element.value_tell + element.length)  # type: ignore[union-attr]
    return UID(meta.get("TransferSyntaxUID") or ImplicitVRLittleEndian)


def mapped_at(file: BinaryIO) -> Any:
    """A map at the file's position. Unlike a file's, its `read` never allocates more than there is."""
    buffer = mapped(file)
    buffer.seek(file.tell())
    return buffer


def series_of(file: BinaryIO) -> str:
    """The series' UID, from only as much of the header as holds it."""
    syntax = read_syntax(file)
    is_implicit, is_little = syntax == ImplicitVRLittleEndian, syntax != ExplicitVRBigEndian
    header = read_dataset(
        mapped_at(file), is_implicit, is_little, stop_when=lambda tag, *_: tag > _SERIES, specific_tags=[_SERIES]
    )
    return str(header.get("SeriesInstanceUID") or "")


class DicomFile:
    def __init__(self, file: BinaryIO, syntax: UID) -> None:
        self.file, self.syntax, self.buffer = file, syntax, mapped_at(file)
        self.order = ">" if syntax == ExplicitVRBigEndian else "<"
        self.header = read_dataset(
            self.buffer,
            syntax == ImplicitVRLittleEndian,
            self.order == "<",
            stop_when=lambda tag, *_: tag >= stream.SHARED,
            defer_size=1 << 20,
        )
        explicit = not self.header.original_encoding[0]
        self.tail = stream.Tail(self.buffer, self.buffer.tell(), explicit, self.order)

    def number(self, key: str | int) -> float | None:
        values = self.numbers(key)
        return float(values[0]) if len(values) else None

    def numbers(self, key: str | int, raw_type: str = "f8") -> Array:
        """An element's values, or none. A private one that lost its type in transit is read as `raw_type`."""
        tag = tag_for_keyword(key) if isinstance(key, str) else key
        value = self.header[tag].value if tag in self.header else None  # type: ignore[index, operator]
        if isinstance(value, bytes):
            return np.frombuffer(value, self.order + raw_type).astype(float)
        return np.array([] if value in (None, "") else value, dtype=float).ravel()

    def private_tag(self, group: int, creator: str, element: int) -> int:
        """The tag of `element` in the block that `creator` reserved; 0 if it did not."""
        for block in range(0x10, 0x100):
            found = self.header.get_item(group << 16 | block)
            if found and creator in str(found.value):
                return group << 16 | block << 8 | element
        return 0

    @property
    def patient(self) -> str:
        return str(self.header.get("PatientID") or self.header.get("PatientName") or "").strip()

    @property
    def frame_count(self) -> int:
        return int(self.number("NumberOfFrames") or 1)

    @property
    def picture_size(self) -> tuple[int, int]:
        return int(self.number("Columns") or 0), int(self.number("Rows") or 0)

    @property
    def _rescale(self) -> tuple[float, float]:
        return self.number("RescaleSlope") or 1, self.number("RescaleIntercept") or 0

    @property
    def _pixel_form(self) -> str:
        """Big-endian OW swaps each pair of bytes, even for 8-bit pixels."""
        offset = self.tail.places[stream.PIXEL_DATA][0]
        return "OW" if self.order == ">" and self.buffer[offset - 8 : offset - 6] == b"OW" else "OB"

    @property
    def is_eight_bit(self) -> bool:
        """Whether its frames decode to grey levels as they are."""
        is_palette = self.header.get("PhotometricInterpretation") == "PALETTE COLOR"
        is_byte = self.number("BitsAllocated") in (8, None) and not self.number("PixelRepresentation")
        return (is_byte or is_palette) and self._rescale == (1, 0)

    def plain_frames(self, count: int, streamed: bool = False) -> Array | None:
        """The frames in place, if they are uncompressed grey. Refuses a file too short for `count` of them."""
        (columns, rows), bits = self.picture_size, int(self.number("BitsAllocated") or 8)
        check_size(count, (columns, rows), 0 if streamed else max(1, bits // 8) if self._rescale == (1, 0) else 4)
        offset, length = self.tail.places[stream.PIXEL_DATA]
        if length == stream.UNDEFINED:
            if count * rows * columns > _BEST_RATIO * len(self.buffer):
                raise truncated()
            return None
        if length * 8 < count * rows * columns * bits:
            raise truncated()
        if self.header.get("PhotometricInterpretation") != "MONOCHROME2" or bits not in (8, 16):
            return None
        is_swapped, is_padded = bits == 8 and self._pixel_form == "OW", (self.number("BitsStored") or bits) < bits
        if self.number("PixelRepresentation") or is_swapped or is_padded or self._rescale != (1, 0):
            return None
        return view(self.buffer, offset, (count, rows, columns), f"{self.order}u{bits // 8}")

    def each_frame(self, count: int, step: int = 1) -> Iterator[Array]:
        """Every so many, without colour, whatever the codec and colour model."""
        self.file.seek(self.tail.places[stream.PIXEL_DATA][0])
        model, (slope, intercept) = self.header.get("PhotometricInterpretation"), self._rescale
        try:
            decoder = get_decoder(self.syntax)
        except NotImplementedError:
            codec = self.syntax.name if self.syntax.keyword else "an unknown one"  # never the header's own text
            raise InputError(f"its codec, {codec}, is not supported. Export it uncompressed.") from None
        options = as_pixel_options(self.header, number_of_frames=count, pixel_keyword="PixelData")
        wanted, done = range(0, count, step), 0
        frames = decoder.iter_array(
            self.file, indices=wanted if step > 1 else None, pixel_vr=self._pixel_form, **options
        )
        for frame, _ in islice(frames, len(wanted)):
            if model == "PALETTE COLOR":
                frame = apply_color_lut(frame, self.header)
                frame = (frame >> 8).astype(np.uint8) if frame.dtype == np.uint16 else frame
            if model == "MONOCHROME1":
                frame = (1 << self.header.BitsStored) - 1 - frame if frame.dtype.kind == "u" else ~frame
            frame = luminance(frame) if frame.ndim == 3 else frame
            done += 1
            yield frame if (slope, intercept) == (1, 0) else frame * np.float32(slope) + np.float32(intercept)
        if done < len(wanted):
            raise truncated()

    def gather(self, order: Array, count: int) -> Array:
        """The frames whose numbers `order` holds, of `count` in all, in its shape."""
        plain = self.plain_frames(count)
        if plain is not None:
            corner = int(order.flat[0])
            steps = [int(np.diff(order, axis=axis).flat[0]) if n > 1 else 0 for axis, n in enumerate(order.shape)]
            if np.array_equal(order, corner + np.tensordot(steps, np.indices(order.shape), 1)):
                strides = [step * plain.strides[0] for step in steps] + list(plain.strides[1:])
                shape = order.shape + plain.shape[1:]
                return np.lib.stride_tricks.as_strided(plain[corner:], shape, strides, writeable=False)
        slots = {int(frame): slot for slot, frame in enumerate(order.flat)}
        shape = (order.size, *self.picture_size[::-1])
        if plain is None:
            out = None
            for number, frame in enumerate(self.each_frame(count)):
                out = np.empty(shape, frame.dtype) if out is None else out
                if number in slots:
                    out[slots[number]] = frame
            assert out is not None
        else:
            out = np.empty(shape, plain.dtype)
            for number in sorted(slots):  # read, not mapped, so that the file is not in memory twice
                self.file.seek(self.tail.places[stream.PIXEL_DATA][0] + number * plain.strides[0])
                self.file.readinto(out[slots[number]].view(np.uint8))  # type: ignore[attr-defined]
        return out.reshape(order.shape + shape[1:])
