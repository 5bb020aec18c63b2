"""Which reader a file needs, judged by its first bytes; and which other files belong to it."""

import re
import zlib
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from stic.errors import InputError
from stic.io.foreign import refusal
from stic.io.scan import Scan, mapped

GZIP = b"\x1f\x8b"
_SIGNATURES = {
    "kretz": rb"KRETZFILE",
    "nrrd": rb"NRRD000",
    "dicom": rb".{128}DICM|[\x02\x08]\x00[\x00-\x20]\x00(UL|UI|CS|OB|.\x00\x00\x00)",
    "nifti": rb".{344}n\+1\x00|.{4}n\+2\x00",
    "nifti pair": rb".{344}ni1\x00|.{4}ni2\x00"
    rb"|\x5c\x01\x00\x00.{36}[\x01-\x07]\x00|\x00\x00\x01\x5c.{36}\x00[\x01-\x07]",
    "metaimage": rb"(\w+ *=[^\n]*\n){0,20}NDims *=",
    "matlab": rb"MATLAB 5\.0",
    "zip": rb"PK\x03\x04",
    "video": rb"RIFF....AVI |....(ftyp|moov|mdat|wide|free)|\x00\x00\x01[\xba\xb3]|\x1a\x45\xdf\xa3|\x30\x26\xb2\x75"
    rb"|(\x47.{187}){3}\x47",
    "picture": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|BM....\x00\x00\x00\x00|II[*+]\x00|MM\x00[*+]",
}
# Where a text header names the file that holds its voxels.
_DATA_FILE = {"nrrd": rb"\ndata ?file: *([^\r\n]+)", "metaimage": rb"\nElementDataFile *= *([^\r\n]+)"}
_HEADER_ENDINGS = (".nhdr", ".mhd", ".hdr", ".hdr.gz")
_LONGEST_TEXT_HEADER = 32 << 20  # a PLUS sequence has several lines a frame
HEAD = 4096


def format_of(head: bytes) -> str | None:
    if head.startswith(GZIP):
        inside = zlib.decompressobj(31).decompress(head, 544)
        return next((name for name in ("nifti", "nifti pair") if re.match(_SIGNATURES[name], inside, re.DOTALL)), None)
    return next((name for name, start in _SIGNATURES.items() if re.match(start, head, re.DOTALL)), None)


def _partner(path: Path, ending: str) -> Path:
    """The other file of an Analyze or NIfTI pair, gzipped or not."""
    stem = re.sub(r"\.\w+(\.gz)?$", "", path.name, flags=re.IGNORECASE)
    names = [stem + cased + zipped for cased in (ending, ending.upper()) for zipped in ("", ".gz")]
    return next((other for name in names if (other := path.with_name(name)).is_file()), path.with_name(names[0]))


def paired_image(header: Path) -> Path:
    return _partner(header, ".img")


def header_of(path: Path) -> Path:
    """The file to open for `path`: itself, unless it is the bare voxels of a pair."""
    if re.search(r"\.img(\.gz)?$", path.name, re.IGNORECASE) and (header := _partner(path, ".hdr")).is_file():
        return header
    return path


def detached_data(header: Path) -> list[Path]:
    """The file that holds a header's voxels, if they are in one of their own."""
    with header.open("rb") as file, suppress(zlib.error):
        kind = format_of(file.read(HEAD))
        if kind == "nifti pair":
            return [paired_image(header)]
        if kind in _DATA_FILE:
            text = mapped(file)
            end = text.find(b"\n\n", 0, _LONGEST_TEXT_HEADER) if kind == "nrrd" else -1
            named = re.compile(_DATA_FILE[kind]).search(text, 0, end if end > 0 else _LONGEST_TEXT_HEADER)
            name = named[1].strip().decode(errors="surrogateescape") if named else "LOCAL"
            if name.upper().startswith("LIST") or re.search(r"%\d*d", name):
                raise InputError("its voxels are spread over many files. Save it as one, such as .mha or .nrrd.")
            return [] if name.upper() == "LOCAL" else [header.parent / name]
    return []


def without_data_files(paths: Sequence[Path]) -> list[Path]:
    """Less those that only hold the voxels of a header among them."""
    data: set[Path] = set()
    for path in paths:
        if path.name.lower().endswith(_HEADER_ENDINGS):
            with suppress(OSError, InputError):  # opening the header says what is wrong
                data.update(detached_data(path))
    return [path for path in paths if path not in data]


def scan_file(file: BinaryIO, path: Path, resources: ExitStack) -> Scan:
    """Each reader is imported only when a file needs it. `resources` keeps what it opens until the read is over."""
    head = file.read(HEAD)
    file.seek(0)
    match format_of(head):
        case "kretz":
            from stic.io.kretz import scan_kretz

            buffer = mapped(file)
            return scan_kretz(buffer, 0, len(buffer))
        case "dicom":
            from stic.io.dicom import scan_dicom

            return scan_dicom(file, resources)
        case "nrrd":
            from stic.io.nrrd import scan_nrrd

            return scan_nrrd(file, path, resources)
        case "nifti" | "nifti pair":
            from stic.io.nifti import scan_nifti

            return scan_nifti(file, path, resources)
        case "metaimage":
            from stic.io.itk import scan_metaimage

            return scan_metaimage(path)
        case "matlab":
            from stic.io.matlab import scan_matlab

            return scan_matlab(file)
        case "video":
            from stic.io.video import scan_video

            return scan_video(file)
        case "picture":
            from stic.io.picture import scan_picture

            return scan_picture(file, resources)
    raise refusal(head, path)
