"""Videos through OpenCV, and stills and GIFs through Pillow. Both get the open file, never its name."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np

from planes.geometry import Array
from stic.errors import InputError
from stic.io.scan import Scan, check_size, to_grey, truncated

# FFmpeg and OpenCV would print their own complaints beside ours.
os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")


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
        check_size(1, size)
        frames = 0
        while capture.grab():  # only decoding tells how many frames an MPEG has
            frames += 1
    if not frames or (counts_frames and frames < stated - 1):
        raise truncated()

    def read() -> Array:
        check_size(frames, size)
        return np.fromiter(stream_video(file), np.dtype((np.uint8, size[::-1])), frames)

    return Scan(
        "video", frames, size, read, frame_time_ms=1000 / rate if rate > 0 else None, stream=lambda: stream_video(file)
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

    return Scan(str(image.format), frames, size, read, frame_time_ms=image.info.get("duration"))
