"""Videos through OpenCV, and stills and GIFs through Pillow. Both get the open file, never its name."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np

from planes.geometry import Array
from planes.volume import PixelHistory
from stic.errors import InputError
from stic.io import history
from stic.io.scan import Scan, check_size, to_grey, truncated

# FFmpeg and OpenCV would print their own complaints beside ours.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")

_LOSSLESS_CODECS = (b"ffv1", b"hfyu", b"ffvh", b"mpng", b"png ", b"lags", b"y800", b"grey", b"i420", b"dib ", b"raw ")
_CODEC_TERMS = {b"mjpg": history.JPEG, b"mpg2": "ISO_13818_2", b"h264": "ISO_14496_10", b"hevc": "ISO_23008_2"}


@contextmanager
def _capture(file: BinaryIO) -> Iterator[Any]:
    import cv2

    file.seek(0)
    capture = cv2.VideoCapture(file, cv2.CAP_FFMPEG, [])  # type: ignore[call-overload]
    try:
        yield capture
    finally:
        capture.release()


def grey_frames(capture: Any) -> Iterator[Array]:
    import cv2

    while (frame := capture.read()[1]) is not None:
        yield cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) if frame.ndim == 3 else frame


def stream_video(file: BinaryIO) -> Iterator[Array]:
    with _capture(file) as capture:
        yield from grey_frames(capture)


def scan_video(file: BinaryIO, counts_frames: bool) -> Scan:
    """`counts_frames`: the container states its frame count, so fewer frames mean that it was cut short."""
    import cv2

    with _capture(file) as capture:
        if not capture.isOpened():
            raise InputError("this video is damaged or its codec is unknown. Export it again as AVI or MP4.")
        size = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        rate, stated = capture.get(cv2.CAP_PROP_FPS), int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        codec = int(capture.get(cv2.CAP_PROP_FOURCC)).to_bytes(8, "little", signed=True)[:4].lower()
        check_size(1, size)
        frames = 0
        while capture.grab():  # only decoding tells how many frames an MPEG has
            frames += 1
    if not frames or (counts_frames and frames < stated - 1):
        raise truncated()

    def read() -> Array:
        check_size(frames, size)
        return np.fromiter(stream_video(file), np.dtype((np.uint8, size[::-1])), frames)

    ratio = frames * size[0] * size[1] / os.fstat(file.fileno()).st_size
    lossless = codec in _LOSSLESS_CODECS or (not any(codec) and ratio <= 1)  # raw frames may name no codec
    return Scan(
        "video",
        frames,
        size,
        read,
        frame_time_ms=1000 / rate if rate > 0 else None,
        stream=lambda: stream_video(file),
        history=PixelHistory() if lossless else history.lossy(_CODEC_TERMS.get(codec), ratio),
    )


def scan_picture(file: BinaryIO) -> Scan:
    from PIL import Image, ImageOps, ImageSequence

    image = Image.open(file, formats=("PNG", "JPEG", "GIF", "BMP", "TIFF"))
    check_size(1, image.size)
    size = image.size[::-1] if image.getexif().get(0x0112, 1) > 4 else image.size
    frames = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)

    def grey(frame: Image.Image) -> Array:
        frame = ImageOps.exif_transpose(frame)
        return to_grey(np.asarray(frame if frame.mode.startswith(("I", "F")) else frame.convert("L")))

    def read() -> Array:
        return np.fromiter(map(grey, ImageSequence.Iterator(image)), np.dtype((np.uint8, size[::-1])), frames)

    jpeg = image.format in ("JPEG", "MPO") or "jpeg" in str(image.info.get("compression"))
    past = history.lossy(history.JPEG, None) if jpeg else PixelHistory()
    return Scan(str(image.format), frames, size, read, frame_time_ms=image.info.get("duration"), history=past)
