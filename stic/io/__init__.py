"""Opening and saving scans. docs/formats.md lists the formats and the limits."""

import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from planes.geometry import Array
from planes.grids import SectorGrid
from planes.volume import Clip, Recording, Volume
from stic import files
from stic.errors import InputError
from stic.io.recognise import HEAD, detached_data, format_of, header_of, scan_file
from stic.io.scan import Scan, Spacing, grid_from_spacing
from stic.io.series import as_stack, scan_folder

PathLike = str | os.PathLike[str]
Source = Any  # a path, an array, or a SimpleITK or nibabel image


def split_member(path: Path) -> tuple[Path, int | None]:
    """The file or folder on disk, and the number of a scan within it if the path ends in one, as `scan.4dv#2` does."""
    match = re.fullmatch(r"(.+)#(\d{1,6})", path.name)
    return (path.with_name(match[1]), int(match[2])) if match and not path.exists() else (path, None)


def source_files(path: Path) -> list[Path]:
    """Every file on disk whose bytes make the scan: a folder's files, an archive, a header's detached data."""
    found = dict.fromkeys(files.contents(header_of(split_member(path)[0])))
    for header in list(found):
        with suppress(InputError):  # opening the scan says what is wrong
            found |= dict.fromkeys(detached_data(header))
    return list(found)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Name the file in every error. Libraries' own words stay out: they may quote a patient's header."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError as error:
        if str(error).startswith(str(path)):
            raise
        raise type(error)(f"{path}: {error}") from None
    except PermissionError:
        raise InputError(f"{path}: permission denied. Ask for the right to read it.") from None
    except FileNotFoundError:
        raise InputError(f"{path}: no such file or folder. Check the path.") from None
    except MemoryError:
        raise InputError(f"{path}: too large for the free memory. Export a smaller region.") from None
    except Exception as error:
        raise InputError(
            f"{path}: it is damaged or cut short ({type(error).__name__}). Copy or export it again."
        ) from error


@contextmanager
def open_scan(
    path: PathLike, spacing: Spacing = None, stack: bool = False, fallback_spacing: Spacing = None
) -> Iterator[Scan]:
    """A file, folder or archive member, described from its header; its data can be read inside the block.

    `spacing` overrides a volume's own, and `fallback_spacing` serves if it has none.
    """
    with _explained(Path(path)), ExitStack() as resources:
        source, member = split_member(Path(path))
        if source.is_dir():
            scan = scan_folder(source, member, stack, open_scan, resources)
        else:
            source = header_of(source)
            file = resources.enter_context(source.open("rb"))
            if format_of(file.read(HEAD)) == "zip":
                from stic.io.archive import scan_archive

                scan = scan_archive(source, member, resources)
            else:
                file.seek(0)
                scan = scan_file(file, source, resources)
        yield _as_asked(scan, spacing, stack, fallback_spacing)


def _as_asked(scan: Scan, spacing: Spacing, stack: bool, fallback_spacing: Spacing = None) -> Scan:
    scan = as_stack(scan) if stack else scan
    if spacing is None and scan.grid is None:
        spacing = fallback_spacing
    if spacing is None or scan.kind == "clip":
        return scan
    if isinstance(scan.grid, SectorGrid):
        raise InputError("its beams fan out, so no single spacing applies. Leave out --spacing.")
    return replace(scan, grid=grid_from_spacing(scan.size, spacing, scan.axes), given_spacing=spacing)


@contextmanager
def open_source(source: Source, spacing: Spacing = None, stack: bool = False, as_clip: bool = False) -> Iterator[Scan]:
    """`open_scan`, also for what is already in memory."""
    if isinstance(source, str | os.PathLike):
        with open_scan(source, spacing, stack) as scan:
            yield scan
        return
    from stic.io.memory import scan_object

    try:
        yield _as_asked(scan_object(source, as_clip), spacing, stack)
    except InputError as error:
        in_python = str(error).replace("--spacing X Y Z", "spacing=(x, y, z)")
        raise InputError(f"the {type(source).__name__}: {in_python}") from None


def load(path: Source, spacing: Spacing = None, stack: bool = False) -> Volume:
    """Open a volume: a path, a SimpleITK or nibabel image, or an array of (z, y, x) or (time, z, y, x).

    `spacing` is (x, y, z) in mm and overrides the source's; `stack` takes a clip's frames as slices.
    """
    with open_source(path, spacing, stack) as scan:
        return scan.volume()


def load_clip(path: Source) -> Clip:
    """Open a 2D clip or still, as grey: a path, an image, or an array of (row, column) or (time, row, column)."""
    with open_source(path, as_clip=True) as scan:
        return scan.clip()


def recordings(paths: Iterable[Path]) -> Iterator[Recording]:
    """Each clip in turn, streamed. Its frames can be taken until the next is asked for."""
    for path in paths:
        with open_scan(path) as scan:
            recording = scan.recording()
            yield replace(recording, data=_explained_frames(path, recording.data))


def _explained_frames(path: Path, frames: Iterable[Array]) -> Iterator[Array]:
    stream = iter(frames)
    while True:
        with _explained(path):
            frame = next(stream, None)
        if frame is None:
            return
        yield frame


def save(volume: Volume, path: PathLike) -> None:
    """Write a volume, in the format that the name ends with: .nrrd, .nii, .nii.gz or .dcm."""
    target = Path(path)
    name = target.name.lower()
    write: Callable[[Path, Volume], None]
    if name.endswith(".nrrd"):
        from stic.io.nrrd import write_nrrd as write
    elif name.endswith((".nii", ".nii.gz")):
        from stic.io.nifti import write_nifti as write
    elif name.endswith(".dcm"):
        from stic.io.dicom_writer import write_enhanced as write
    else:
        raise InputError(f"{path}: unknown output format. End the name with .seq.nrrd, .nii.gz or .dcm.")
    write(target, volume if name.endswith(".dcm") else volume.cartesian())
