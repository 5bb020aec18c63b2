"""Writing slices of a volume with their place in it, and pictures as video."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from planes.geometry import Array
from planes.grids import AffineGrid
from planes.volume import Volume
from stic import files
from stic.errors import InputError
from stic.io import save
from stic.io.dicom_writer import write_cine

_FASTEST_RATE = 600  # frames a second that MPEG-4 can state to a hundredth


def write_cut(path: Path, cut: Volume, title: str, study: str) -> None:
    """In the format that the name ends with. One slice is a 2D cine, where the format has such a thing."""
    assert isinstance(cut.grid, AffineGrid)
    is_flat = cut.size[2] == 1
    if path.suffix == ".npy":
        with files.replacing(path) as draft:
            np.save(draft, cut.data[:, 0] if is_flat else cut.data)
    elif path.suffix == ".dcm" and is_flat:
        write_cine(path, cut.data[:, 0], cut.spacing_mm[0], cut.frame_time_ms, title, cut.history, study, cut.grid)
    else:
        save(cut, path)


def write_mp4(path: Path, frames: Sequence[Array], frame_time_ms: float) -> None:
    """Of RGB frames. The codec takes only even sizes, so an odd one gains a black row or column."""
    import cv2

    rows, columns = (side + side % 2 for side in frames[0].shape[:2])
    rate = round(min(1000 / frame_time_ms, _FASTEST_RATE), 2)
    with files.replacing(path) as draft:
        writer = cv2.VideoWriter(str(draft), cv2.VideoWriter.fourcc(*"mp4v"), rate, (columns, rows))
        if not writer.isOpened():
            raise InputError(
                f"{path.parent}: MP4 cannot be written here at this size. Choose gif, or a smaller --size."
            )
        for frame in frames:
            writer.write(np.pad(frame[..., ::-1], [(0, rows - len(frame)), (0, columns - frame.shape[1]), (0, 0)]))
        writer.release()
