"""GE Voluson's Kretz stream: a signature, then flat items of group, element, byte count and value.

Written from public descriptions; docs/formats.md says what is unconfirmed.
"""

import mmap
import struct
from functools import partial
from math import prod

import numpy as np

from planes.flow import Flow, FlowKind
from planes.geometry import Array, affine_from
from planes.grids import Grid, SectorGrid
from stic.errors import InputError
from stic.io.scan import GREY, RAS_TO_LPS, Earlier, Scan, believable_grid, check_size, plausible, truncated, view

SIGNATURE = b"KRETZFILE 1.0"
_MOST_ITEMS = 500_000
_COMPRESSED = (0xD100_0001, 0x0002_1000, 0x0002_1100, 0x0002_1200)
_STATIC, _CINE, _CINE_COUNT = 0xD000_0001, 0xD600_0001, 0xD400_0001
_SIZE, _STEP, _FIRST_RADIUS, _PIVOT, _VOXEL = 0xC000_0001, 0xC100_0001, 0xC200_0001, 0xC200_0002, 0x0010_0022
_SWEEP, _BEAMS, _SPARE_TABLE = 0xC300_0001, 0xC300_0002, 0x400
_FLOWS: dict[int, FlowKind] = {0x100: "colour Doppler", 0x200: "power Doppler"}  # added to a grey item's tag
_RESAVE = "Open it in 4D View and save it again as a volume cine with Wavelet Compression set to None."


class _Items:
    def __init__(self, buffer: mmap.mmap, start: int, end: int) -> None:
        self._buffer = buffer
        self.places: dict[int, tuple[int, int]] = {}
        at = start + 16
        for _ in range(_MOST_ITEMS):
            if at >= end - 1:  # DICOM pads an odd stream by a byte
                return
            if at + 4 <= end and buffer[at : at + 4] == b"\xff" * 4:
                return
            if at + 8 > end:
                raise truncated()
            group, element, length = struct.unpack_from("<HHI", buffer, at)
            if at + 8 + length > end:
                raise truncated()
            self.places.setdefault(group << 16 | element, (at + 8, length))
            at += 8 + length
        raise InputError(f"it has more than {_MOST_ITEMS} items, so it is damaged. Export it again.")

    def raw(self, tag: int) -> bytes:
        start, length = self.places.get(tag, (0, 0))
        return self._buffer[start : start + min(length, 1 << 16)]

    def reals(self, *tags: int) -> Array:
        """The float64 values of the first of `tags` that has any."""
        raw = next(filter(None, map(self.raw, tags)), b"")
        values = np.frombuffer(raw, "<f8", len(raw) // 8)
        if not (np.abs(values) < 1e9).all():
            raise InputError("its geometry holds impossible numbers. Export it again.")
        return values

    def whole(self, tag: int) -> int:
        return int.from_bytes(self.raw(tag)[:4], "little")


def scan_kretz(buffer: mmap.mmap, start: int, end: int) -> Scan:
    items = _Items(buffer, start, end)
    if any(tag in items.places for tag in _COMPRESSED):
        raise InputError(f"this Kretz file is wavelet-compressed, which only GE can decode. {_RESAVE}")
    has_cine = items.whole(_CINE_COUNT) > 1 or any(tag >> 16 in (0xD600, 0xD700) for tag in items.places)
    if has_cine and _CINE not in items.places:
        raise InputError(f"this Kretz file holds a cine whose grey voxels cannot be decoded. {_RESAVE}")
    if not has_cine and _STATIC not in items.places:
        raise InputError(f"this Kretz file holds no grey volume. {_RESAVE}")

    size = _size(items)
    check_size(1, size)
    offset, length = items.places[_CINE if has_cine else _STATIC]
    frames, rest = divmod(length, size[0] * size[1] * size[2])
    if rest or not frames or (not has_cine and frames > 1):
        what = "cine" if has_cine else "volume"
        raise InputError(f"this Kretz file's {what} does not fit its dimensions, so it cannot be decoded. {_RESAVE}")
    data = view(buffer, offset, (frames, *size[::-1]))
    patient = items.raw(0x0110_0001).rstrip(b"\0").decode("latin-1")
    grid = _grid(items, size)
    # Releases up to 0.2.0 took the axes as they are stored for L, P and S.
    earlier = Earlier(RAS_TO_LPS if isinstance(grid, SectorGrid) else RAS_TO_LPS @ grid.affine if grid else np.eye(4))
    flows = [channel for channel in _FLOWS if {_STATIC + channel, _CINE + channel} & items.places.keys()]
    return Scan(
        "Kretz",
        frames,
        size,
        lambda: data,
        grid,
        patient=patient,
        axes=RAS_TO_LPS,
        earlier=earlier,
        channels=(GREY, *(_FLOWS[channel] for channel in flows)),
        read_flow=partial(_flow, buffer, items, flows[0], has_cine) if flows else None,
    )


def _size(items: _Items, channel: int = 0) -> tuple[int, ...]:
    return tuple(items.whole(_SIZE + channel + axis) for axis in range(3))


def _flow(buffer: mmap.mmap, items: _Items, channel: int, has_cine: bool, grey: Grid) -> Flow | None:
    """None if it cannot be decoded or placed, which does the grey volume no harm."""
    size = _size(items, channel)
    offset, length = items.places.get((_CINE if has_cine else _STATIC) + channel, (0, 0))
    if not (prod(size) and length) or length % prod(size):
        return None
    try:
        # A Cartesian channel has no origin of its own, so it must fill the grey one's box.
        grid = _grid(items, size, channel) if isinstance(grey, SectorGrid) else grey if size == grey.size else None
    except ValueError:
        return None
    if grid is None or type(grid) is not type(grey):
        return None
    return Flow(_FLOWS[channel], view(buffer, offset, (length // prod(size), *size[::-1])), grid)


def _grid(items: _Items, size: tuple[int, ...], channel: int = 0) -> Grid | None:
    """In LPS, where SlicerHeart shows it: that takes x, y and z as R, A and S."""
    step = 1000 * items.reals(_STEP + channel)[:1]
    beams, sweep = (items.reals(table + channel, table + _SPARE_TABLE) for table in (_BEAMS, _SWEEP))
    if not len(beams) and not len(sweep):
        # Two items are said to give the voxel size; when they disagree, neither is trusted.
        stated = np.concatenate([step, items.reals(_VOXEL)[:1]])
        stated = stated[stated > 0]
        agreed = len(stated) and np.ptp(stated) < 0.02 * stated[0]
        return believable_grid(size, RAS_TO_LPS @ affine_from(np.eye(3) * stated[0])) if agreed else None

    first, pivot = items.reals(_FIRST_RADIUS + channel), items.reals(_PIVOT + channel)
    complete = (len(beams), len(sweep)) == size[1:] and len(step) and len(first) and len(pivot)
    if complete and np.abs(np.concatenate([beams, sweep]) - np.pi / 2).max() < np.pi / 2:
        angles = np.pi / 2 - beams, np.pi / 2 - sweep  # negated, which turns R and A into L and P
        grid = SectorGrid(size[0], first[0] * step[0], step[0], -pivot[0] * step[0], *angles)
        if step[0] > 0 and plausible(size, grid.spacing_mm):
            return grid
    raise InputError("this Kretz file's scan geometry is incomplete or implausible. Save it as Cartesian in 4D View.")
