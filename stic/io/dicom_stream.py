"""Walks the end of a DICOM file: functional groups, pixel data and private volumes.

pydicom builds an object for each element, which takes over a second for a STIC's 7,520 frames.
This walk keeps only the few values that place a frame.
"""

import mmap
from struct import Struct
from struct import error as StructError

from stic.errors import InputError
from stic.io.scan import MOST_FRAMES, truncated

SHARED, PER_FRAME, PIXEL_DATA = 0x5200_9229, 0x5200_9230, 0x7FE0_0010
POSITION, ORIENTATION, PIXEL_SPACING, DATA_TYPE = 0x0020_9301, 0x0020_9302, 0x0028_0030, 0x0018_9808
TIME_OFFSET, TRIGGER_DELAY, PHASE_PERCENT = 0x0020_930D, 0x0020_9153, 0x0020_9241
TEMPORAL_INDEX, DIMENSION_INDEX, R_TO_R = 0x0020_9128, 0x0020_9157, 0x0020_9251
PATIENT_POSITION, PATIENT_ORIENTATION, ZERO_VELOCITY = 0x0020_0032, 0x0020_0037, 0x0018_9810
_WANTED = frozenset(
    {POSITION, ORIENTATION, PIXEL_SPACING, DATA_TYPE, TIME_OFFSET, TRIGGER_DELAY, PHASE_PERCENT}
    | {TEMPORAL_INDEX, DIMENSION_INDEX, R_TO_R, PATIENT_POSITION, PATIENT_ORIENTATION, ZERO_VELOCITY}
)
# The functional groups that hold those.
VOLUME_POSITION_GROUP, PATIENT_POSITION_GROUP, TIME_GROUP, CONTENT_GROUP = (
    0x0020_930E,
    0x0020_9113,
    0x0020_9310,
    0x0020_9111,
)
DATA_TYPE_GROUP = 0x0018_9807
_HOLDERS = frozenset(
    {VOLUME_POSITION_GROUP, PATIENT_POSITION_GROUP, TIME_GROUP, CONTENT_GROUP, DATA_TYPE_GROUP}
    | {0x0020_930F, 0x0020_9116, 0x0028_9110, 0x0018_9118}  # both orientations, pixel measures, cardiac timing
)
_ITEM, _ITEM_END, _SEQUENCE_END, UNDEFINED = 0xFFFE_E000, 0xFFFE_E00D, 0xFFFE_E0DD, 0xFFFF_FFFF
_LONG_FORMS = frozenset(b"OB OD OF OL OV OW SQ SV UC UN UR UT UV".split())
_DEEPEST = 12
_LONGEST_LAYOUT = 8192  # bytes
_MOST_ELEMENTS = 4_000_000

Values = dict[int, bytes]
Span = tuple[int, int]  # an offset and a length


class _Layout:
    """The bytes between the values of one item. An item that has the same ones is read in one step, unwalked."""

    def __init__(self, buffer: mmap.mmap, start: int, end: int, leaves: list[Span], wanted: dict[int, Span]) -> None:
        tags, fields, at = {span: tag for tag, span in wanted.items()}, [], start
        for span in leaves:
            offset, length = span
            fields.append(f"{offset - at}s" + (f"{length}s" if span in tags else f"0s{length}x"))
            at = offset + length
        self._struct = Struct(f"{''.join(fields)}{end - at}s")
        self._between, self.size = self._struct.unpack_from(buffer, start)[::2], end - start
        self._fields = [(tags[span], 2 * number + 1) for number, span in enumerate(leaves) if span in tags]

    def read(self, buffer: mmap.mmap, at: int) -> Values | None:
        if at + self.size > len(buffer):
            return None
        parts = self._struct.unpack_from(buffer, at)
        return {tag: parts[field] for tag, field in self._fields} if parts[::2] == self._between else None


class Tail:
    """The elements from `start` on. `places` gives each top-level one's value as (offset, length)."""

    def __init__(self, buffer: mmap.mmap, start: int, explicit: bool, order: str) -> None:
        self._buffer, self._left = buffer, _MOST_ELEMENTS
        self._short, self._long = Struct(order + "HH2sH").unpack_from, Struct(order + "I").unpack_from
        self.shared: list[Values] = []
        self.frames: list[Values] = []
        self._layouts: dict[int, _Layout] = {}  # the latest, for each length that an item states
        self._leaves: list[Span] = []
        self.places: dict[int, Span] = {}
        try:
            self._elements(start, len(buffer), explicit, {}, 0)
        except StructError:
            raise truncated() from None

    def _elements(self, at: int, end: int, explicit: bool, values: dict[int, Span], depth: int) -> int:
        """Walk a data set, to `end` or its delimiter; give the offset after it."""
        buffer, short, long = self._buffer, self._short, self._long
        while at < end:
            if not depth and PIXEL_DATA in self.places and end - at < 12:
                break  # padding
            group, element, form, length = short(buffer, at)
            tag = group << 16 | element
            at += 8
            if tag == _ITEM_END or not tag:
                return at
            if not explicit:
                (length,) = long(buffer, at - 4)
            elif form in _LONG_FORMS:
                (length,) = long(buffer, at)
                at += 4
            self._left -= 1
            if length != UNDEFINED and at + length > end:
                if not depth and PIXEL_DATA in self.places and buffer[at : at + 5] != b"KRETZ":
                    break  # a broken element after the pixels harms nothing
                raise truncated()
            if not depth:
                self.places[tag] = at, length
            if length == UNDEFINED or tag in _HOLDERS or tag in (SHARED, PER_FRAME):
                each = None if depth else {SHARED: self.shared, PER_FRAME: self.frames}.get(tag)
                kept = values if tag in _HOLDERS else {}
                opaque = tag == PIXEL_DATA or form == b"OB"
                at = self._items(at, length, explicit and form != b"UN", opaque, kept, each, depth + 1)
            else:
                if tag in _WANTED and 0 < length < 256:
                    values[tag] = at, length
                if len(self._leaves) < _LONGEST_LAYOUT:
                    self._leaves.append((at, length))
                at += length
            if self._left < 0:
                raise InputError("it has too many DICOM elements to be a scan. Export it again.")
        return at

    def _items(
        self,
        at: int,
        length: int,
        explicit: bool,
        opaque: bool,
        values: dict[int, Span],
        each: list[Values] | None,
        depth: int,
    ) -> int:
        """Walk a sequence into `values`, or with `each`, into a dictionary an item."""
        end = len(self._buffer) + 1 if length == UNDEFINED else at + length
        while at < end:
            group, element, _, _ = self._short(self._buffer, at)
            (size,) = self._long(self._buffer, at + 4)
            at += 8
            self._left -= 1
            if group << 16 | element == _SEQUENCE_END:
                return at
            if group << 16 | element != _ITEM or depth > _DEEPEST or self._left < 0 or len(each or ()) > MOST_FRAMES:
                raise InputError("one of its DICOM sequences is malformed. Export it again.")
            if each is not None:
                at = self._frame(at, size, explicit, each, depth)
            else:
                at = at + size if opaque and size != UNDEFINED else self._item(at, size, explicit, values, depth)
        if at > len(self._buffer):
            raise truncated()
        return at

    def _item(self, at: int, size: int, explicit: bool, values: dict[int, Span], depth: int) -> int:
        if size == UNDEFINED:
            return self._elements(at, len(self._buffer), explicit, values, depth)
        self._elements(at, at + size, explicit, values, depth)
        return at + size

    def _frame(self, at: int, size: int, explicit: bool, frames: list[Values], depth: int) -> int:
        """A STIC's thousands of frames are laid out alike, so few of them are walked."""
        buffer, layout = self._buffer, self._layouts.get(size)
        if layout and (values := layout.read(buffer, at)) is not None:
            frames.append(values)
            return at + layout.size
        spans: dict[int, Span] = {}
        self._leaves = []
        end = self._item(at, size, explicit, spans, depth)
        frames.append({tag: buffer[offset : offset + length] for tag, (offset, length) in spans.items()})
        if end - at < _LONGEST_LAYOUT and max(map(sum, self._leaves), default=at) <= end <= len(buffer):
            self._layouts[size] = _Layout(buffer, at, end, self._leaves, spans)
        return end
