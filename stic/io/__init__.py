"""Opening and saving scans. docs/formats.md lists the formats and the limits."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from planes.grids import SectorGrid
from planes.volume import Clip, Volume
from stic import files
from stic.errors import InputError
from stic.io.recognise import HEAD, format_of, scan_file
from stic.io.scan import Scan, Spacing, grid_from_spacing
from stic.io.series import as_stack, scan_folder

PathLike = str | os.PathLike[str]


def split_member(path: Path) -> tuple[Path, int | None]:
    """The file on disk, and the archive member's number if the path ends in one, as `scan.4dv#2` does."""
    match = re.fullmatch(r"(.+)#(\d{1,6})", path.name)
    return (path.with_name(match[1]), int(match[2])) if match and not path.exists() else (path, None)


def source_files(path: Path) -> list[Path]:
    """Every file on disk whose bytes make the scan: a folder's files, an archive, a header's detached data."""
    found = files.contents(split_member(path)[0])
    for header in list(found):
        with header.open("rb") as file:
            if file.read(4) == b"NRRD":
                from stic.io.nrrd import detached_data

                found += [data for data in detached_data(file, header) if data not in found]
    return found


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
            scan = scan_folder(source, stack, open_scan)
        else:
            file = resources.enter_context(source.open("rb"))
            if format_of(file.read(HEAD)) == "zip":
                from stic.io.archive import scan_archive

                scan = scan_archive(source, member, resources)
            else:
                file.seek(0)
                scan = scan_file(file, source, resources)
        scan = as_stack(scan) if stack else scan
        if spacing is None and scan.grid is None:
            spacing = fallback_spacing
        if spacing is not None and scan.kind == "volume":
            if isinstance(scan.grid, SectorGrid):
                raise InputError("its beams fan out, so no single spacing applies. Leave out --spacing.")
            scan = replace(scan, grid=grid_from_spacing(scan.size, spacing, scan.axes), given_spacing=spacing)
        yield scan


def load(path: PathLike, spacing: Spacing = None, stack: bool = False) -> Volume:
    """Open a volume. `spacing` is (x, y, z) in mm and overrides the file's; `stack` takes frames as slices."""
    with open_scan(path, spacing, stack) as scan:
        return scan.volume()


def load_clip(path: PathLike) -> Clip:
    """Open a 2D clip, a still, or a folder of frames, as grey."""
    with open_scan(path) as scan:
        return scan.clip()


def save(volume: Volume, path: PathLike) -> None:
    """Write a volume, in the format that the name ends with: .nrrd, .nii, .nii.gz or .dcm."""
    target = Path(path)
    name = target.name.lower()
    if name.endswith(".nrrd"):
        from stic.io.nrrd import write_nrrd as write
    elif name.endswith((".nii", ".nii.gz")):
        from stic.io.nifti import write_nifti as write
    elif name.endswith(".dcm"):
        from stic.io.dicom_writer import write_enhanced as write
    else:
        raise InputError(f"{path}: unknown output format. End the name with .seq.nrrd, .nii.gz or .dcm.")
    write(target, volume.cartesian())
