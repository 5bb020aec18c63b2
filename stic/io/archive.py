"""ZIP archives, such as GE's .4dv. Members go by number, `scan.4dv#2`, since their names may be a patient's."""

import shutil
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from zipfile import ZipFile, ZipInfo

from stic.errors import InputError
from stic.io.recognise import HEAD, format_of, scan_file
from stic.io.scan import MOST_BYTES, NotAScan, Scan

_MOST_MEMBERS = 10_000
_BEST_RATIO = 200  # speckle deflates about twofold


def members(archive: ZipFile) -> list[ZipInfo]:
    """Those that may hold a volume."""
    listed = archive.infolist()
    if len(listed) > _MOST_MEMBERS:
        raise InputError(f"the archive has over {_MOST_MEMBERS} members. Unzip it, and give the files.")
    size, packed = sum(m.file_size for m in listed), sum(m.compress_size for m in listed)
    if max((m.file_size for m in listed), default=0) > MOST_BYTES or size > _BEST_RATIO * packed + (64 << 20):
        raise InputError("the archive claims to unpack past the limit. Export a smaller region, or unzip it.")

    def wanted(member: ZipInfo) -> bool:
        with archive.open(member) as stream:
            return format_of(stream.read(HEAD)) in ("kretz", "dicom", "nrrd", "nifti")

    return [member for member in listed if not member.is_dir() and wanted(member)]


def _scan_member(archive: ZipFile, member: ZipInfo, resources: ExitStack) -> Scan:
    file = resources.enter_context(TemporaryFile())  # noqa: SIM115
    with archive.open(member) as stream:
        shutil.copyfileobj(stream, file, 1 << 20)
    file.seek(0)
    return scan_file(file, Path("member"), resources)


def scan_archive(path: Path, number: int | None, resources: ExitStack) -> Scan:
    """The numbered member; else the only cine, or the only volume. A member that fails is never passed over."""
    archive = resources.enter_context(ZipFile(path))
    listed = members(archive)
    if number is not None:
        if not 1 <= number <= len(listed):
            raise InputError(f"the archive has {len(listed)} scans. Run `stic info` on it to list them.")
        return _scan_member(archive, listed[number - 1], resources)
    scans = []
    for member in listed:
        try:
            scans.append(_scan_member(archive, member, resources))
        except NotAScan:
            continue
    volumes = [scan for scan in scans if scan.kind == "volume"] or scans
    volumes = [scan for scan in volumes if scan.frames > 1] or volumes
    if not volumes:
        raise NotAScan("the archive holds no scan. Export the volume again.")
    if len(volumes) > 1:
        raise InputError(
            f"the archive holds {len(volumes)} scans. Run `stic info` on it, then name one as {path.name}#1. "
            "If they are one scan's slices or phases, unpack it and give the folder."
        )
    return volumes[0]
