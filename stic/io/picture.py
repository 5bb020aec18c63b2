"""Stills, GIFs and plain TIFF stacks, through Pillow."""

from contextlib import ExitStack
from typing import BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageOps, ImageSequence

from planes.geometry import Array
from planes.volume import PixelHistory
from stic.io import history
from stic.io.scan import Scan, check_size

_FIRST_SIDEWAYS = 5  # of the EXIF orientations


def scan_picture(file: BinaryIO, resources: ExitStack) -> Scan:
    is_tiff = file.read(2) in (b"II", b"MM")
    if is_tiff:
        from stic.io.hyperstack import scan_hyperstack

        if scan := scan_hyperstack(file, resources):
            return scan
    file.seek(0)
    image = Image.open(file, formats=("PNG", "JPEG", "GIF", "BMP", "TIFF"))
    frames = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
    is_deep = image.mode.startswith(("I", "F"))
    check_size(frames, image.size, 4 if is_deep else 1)
    is_sideways = image.getexif().get(ExifTags.Base.Orientation, 1) >= _FIRST_SIDEWAYS
    size = image.size[::-1] if is_sideways else image.size

    def values(frame: Image.Image) -> Array:
        frame = ImageOps.exif_transpose(frame)
        return np.asarray(frame if is_deep else frame.convert("L"))

    def read() -> Array:
        each = np.dtype((np.float32 if is_deep else np.uint8, size[::-1]))
        return np.fromiter(map(values, ImageSequence.Iterator(image)), each, frames)

    is_jpeg = image.format in ("JPEG", "MPO") or "jpeg" in str(image.info.get("compression"))
    past = history.lossy(history.JPEG, None) if is_jpeg else PixelHistory()
    return Scan(str(image.format), frames, size, read, frame_time_ms=image.info.get("duration"), history=past)
