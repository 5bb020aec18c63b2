"""Which reader a file needs, judged by its first bytes and never by its name."""

import re
import zlib
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from stic.errors import InputError
from stic.io.scan import NotAScan, Scan, mapped

_SIGNATURES = {
    "kretz": rb"KRETZFILE",
    "nrrd": rb"NRRD000",
    "dicom": rb".{128}DICM|[\x02\x08]\x00[\x00-\x20]\x00(UL|UI|CS|OB|.\x00\x00\x00)",
    "nifti": rb".{344}n\+1\x00|.{4}n\+2\x00",
    "zip": rb"PK\x03\x04",
    "avi": rb"RIFF....AVI ",
    "video": rb"....(ftyp|moov|mdat|wide|free)|\x00\x00\x01[\xba\xb3]|\x1a\x45\xdf\xa3|\x30\x26\xb2\x75",
    "picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|BM....\x00\x00\x00\x00|II\*\x00|MM\x00\*",
}
HEAD = 4096


def format_of(head: bytes) -> str | None:
    if head.startswith(b"\x1f\x8b"):
        inside = zlib.decompressobj(31).decompress(head, 544)
        return "nifti.gz" if re.match(_SIGNATURES["nifti"], inside, re.DOTALL) else None
    return next((name for name, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL)), None)


def scan_file(file: BinaryIO, path: Path, resources: ExitStack) -> Scan:
    """Each reader is imported only when a file needs it. `resources` keeps what it opens until the read is over."""
    head = file.read(HEAD)
    file.seek(0)
    match kind := format_of(head):
        case "kretz":
            from stic.io.kretz import scan_kretz

            buffer = mapped(file)
            return scan_kretz(buffer, 0, len(buffer))
        case "dicom":
            from stic.io.dicom import scan_dicom

            return scan_dicom(file, resources)
        case "nrrd":
            from stic.io.nrrd import scan_nrrd

            return scan_nrrd(file, path)
        case "nifti" | "nifti.gz":
            from stic.io.nifti import scan_nifti

            return scan_nifti(file, kind == "nifti.gz")
        case "avi" | "video":
            from stic.io.video import scan_video

            return scan_video(file, kind == "avi")
        case "picture":
            from stic.io.video import scan_picture

            return scan_picture(file)
    if not head:
        raise InputError("the file is empty. Copy or export it again.")
    # A name decides nothing about reading; it only tells a damaged scan from a stray document.
    expected = path.suffix.lower() in (".dcm", ".vol", ".v00", ".4dv", ".nrrd", ".nii", ".mvl")
    raise (InputError if expected else NotAScan)(
        "not a format that stic reads, or damaged. Export it as DICOM, Kretz (.vol), NRRD, NIfTI or video."
    )
