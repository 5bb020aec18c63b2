"""MetaImage files, PLUS sequences among them, and images that are already open in SimpleITK."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from planes.geometry import Array
from stic.errors import InputError
from stic.io import compressed
from stic.io.grey import are_colours
from stic.io.image import check_real, image_scan, plus_frame_time
from stic.io.recognise import detached_data
from stic.io.scan import Scan, check_size


def scan_metaimage(path: Path) -> Scan:
    try:
        import SimpleITK
    except ImportError:
        raise InputError('a MetaImage file needs SimpleITK. Install the extra: pip install ".[metaimage]"') from None
    reader = SimpleITK.ImageFileReader()
    reader.SetImageIO("MetaImageIO")
    reader.SetFileName(str(path))
    with _silenced():
        reader.ReadImageInformation()
    sources = [path, *detached_data(path)]
    if not all(source.is_file() for source in sources):
        raise InputError("it is a header whose data file is missing. Put the two side by side.")
    compressed.check_inflates_to(sum(source.stat().st_size for source in sources), prod(reader.GetSize()))

    def stored() -> Array:
        with _silenced():
            return SimpleITK.GetArrayFromImage(reader.Execute())

    return _scan("MetaImage", reader, reader.GetNumberOfComponents(), stored)


@contextmanager
def _silenced() -> Iterator[None]:
    """MetaIO prints its complaints itself, and may quote the header."""
    sys.stderr.flush()
    kept = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


def scan_image(image: Any) -> Scan:
    import SimpleITK

    components = image.GetNumberOfComponentsPerPixel()
    return _scan("SimpleITK image", image, components, lambda: SimpleITK.GetArrayFromImage(image))


def _scan(name: str, header: Any, components: int, stored: Callable[[], Array]) -> Scan:
    """`header` is an image or a reader; both tell their geometry alike."""
    import SimpleITK

    size, spacing = header.GetSize(), np.array(header.GetSpacing())
    dtype = SimpleITK.GetArrayViewFromImage(SimpleITK.Image([1, 1], header.GetPixelID())).dtype
    check_real(dtype)
    if len(size) > 4:
        raise InputError("it has more than four axes. Save one volume or sequence alone.")
    fields = set(header.GetMetaDataKeys())
    frame_time = plus_frame_time(lambda key: header.GetMetaData(key) if key in fields else None, size[-1])
    space = len(size) - 1 if frame_time is not None or len(size) == 4 else len(size)
    axes, shape = ("xyz"[:space] + "t")[: len(size)][::-1], size[::-1]
    if components > 1:
        check_size(components * prod(size[space:]), size[:space], dtype.itemsize)
        axes, shape = axes + ("c" if "t" in axes or are_colours(components, stored) else "t"), (*shape, components)
    affine = np.eye(4)
    affine[:space, :space] = np.reshape(header.GetDirection(), (len(size), -1))[:space, :space] * spacing[:space]
    affine[:space, 3] = header.GetOrigin()[:space]
    return image_scan(name, axes, shape, dtype.itemsize, stored, affine, frame_time)
