"""Videos, through OpenCV. It gets the open file, never its name."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any, BinaryIO

import numpy as np

from planes.geometry import Array
from planes.volume import PixelHistory
from stic.errors import InputError
from stic.io import history
from stic.io.scan import MOST_FRAMES, Scan, check_size, file_size, mapped, truncated

# FFmpeg and OpenCV would print their own complaints beside ours.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")

_LOSSLESS_CODECS = (b"ffv1", b"hfyu", b"ffvh", b"mpng", b"png ", b"lags", b"y800", b"grey", b"i420", b"dib ", b"raw ")
_CODEC_TERMS = {b"mjpg": history.JPEG, b"mpg2": "ISO_13818_2", b"h264": "ISO_14496_10", b"hevc": "ISO_23008_2"}
_MOST_DROPPED_AT_END = 0.1  # of an AVI's frames; with more missing, its decoding broke off


@contextmanager
def _capture(file: BinaryIO) -> Iterator[Any]:
    import cv2

    file.seek(0)
    capture = cv2.VideoCapture(file, cv2.CAP_FFMPEG, [])  # type: ignore[call-overload]
    try:
        yield capture
    finally:
        capture.release()


def _grey(frame: Array) -> Array:
    import cv2

    return cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) if frame.ndim == 3 else frame


def grey_frames(capture: Any) -> Iterator[Array]:
    while (frame := capture.read()[1]) is not None:
        yield _grey(frame)


def scan_video(file: BinaryIO) -> Scan:
    import cv2

    is_avi = file.read(4) == b"RIFF"
    if _is_cut_short(mapped(file)):
        raise truncated()
    with _capture(file) as capture:
        if not capture.isOpened():
            raise InputError("this video is damaged or its codec is unknown. Export it again as AVI or MP4.")
        size = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        rate, stated = capture.get(cv2.CAP_PROP_FPS), int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        codec = int(capture.get(cv2.CAP_PROP_FOURCC)).to_bytes(8, "little", signed=True)[:4].lower()
        check_size(max(1, stated) if is_avi else 1, size, 0)
        places: list[int] = []
        while len(places) <= MOST_FRAMES and capture.grab():  # only decoding tells how many frames an MPEG has
            places.append(round(capture.get(cv2.CAP_PROP_POS_MSEC) * rate / 1000))
    if not places:
        raise truncated()
    starts = _starts_in_avi(places, stated) if is_avi else list(range(len(places) + 1))
    frames = starts[-1]

    def stream(step: int = 1) -> Iterator[Array]:
        with _capture(file) as capture:
            for start, end in pairwise(starts):
                capture.grab()
                if shown := len(range(start + -start % step, end, step)):
                    yield from [_grey(capture.retrieve()[1])] * shown

    def read() -> Array:
        check_size(frames, size)
        return np.fromiter(stream(), np.dtype((np.uint8, size[::-1])), frames)

    ratio = len(places) * size[0] * size[1] / file_size(file)
    is_lossless = codec in _LOSSLESS_CODECS or (not any(codec) and ratio <= 1)  # raw frames may name no codec
    past = PixelHistory() if is_lossless else history.lossy(_CODEC_TERMS.get(codec), ratio)
    frame_time = 1000 / rate if rate > 0 else None
    return Scan("video", frames, size, read, frame_time_ms=frame_time, stream=stream, history=past)


def _starts_in_avi(places: list[int], stated: int) -> list[int]:
    """The frame at which each picture starts, and then the end. An empty chunk repeats the picture before it."""
    has_gaps = len(places) < stated and all(a < b for a, b in pairwise([*places, stated]))
    last = places[-1] if has_gaps else len(places) - 1
    if stated - 1 - last > max(1, _MOST_DROPPED_AT_END * stated):
        raise truncated()
    return [0, *places[1:], stated] if has_gaps else list(range(len(places) + 1))


def _is_cut_short(content: Any) -> bool:
    """Whether an AVI's, MP4's or Matroska file's outermost parts claim more bytes than there are.

    Counting frames cannot tell: a whole file may have dropped some, or have been trimmed by an edit list.
    """
    at = 0
    while at + 12 <= len(content):
        head = content[at : at + 16]
        if head[:4] == b"RIFF":
            length = 8 + int.from_bytes(head[4:8], "little")
            length += length % 2 * (at + length < len(content))
        elif head[:4] in (b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67"):
            width = 9 - head[4].bit_length()
            marker = 1 << 7 * width
            value = int.from_bytes(head[4 : 4 + width], "big") - marker
            length = 0 if value == marker - 1 else 4 + width + value  # all ones: written live, to the file's end
        elif head[4:8] in (b"ftyp", b"moov", b"mdat", b"moof", b"wide", b"free", b"skip", b"uuid", b"sidx"):
            length = int.from_bytes(head[:4], "big")
            length = int.from_bytes(head[8:], "big") if length == 1 else length
        else:
            length = 0
        if length < 8:
            return False
        at += length
    return at > len(content)
