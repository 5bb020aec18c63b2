"""Files that cannot be read: what each is, and what to export instead. docs/scanners.md has the routes."""

import re
from pathlib import Path

from stic.errors import InputError
from stic.io.scan import NotAScan

_CONVERT = (
    "Export an Enhanced US Volume DICOM, convert it to NRRD or NIfTI with the maker's tools, "
    "or record its slices as video for --stack."
)
_UNPACK = "Unpack it, and give the files."
# These may hold a scan, so a batch reports them as errors. A name decides nothing about reading.
_SCANS_BY_START = {
    rb"MATLAB 7\.3": "a MATLAB 7.3 file. Save it again with save(..., '-v7').",
    rb"\x89HDF": "an HDF5 file. Save its volume as NRRD or NIfTI, or pass the array to stic.load.",
    rb"\x93NUMPY": "a NumPy file, without spacing. Pass the array to stic.load, or save it as NRRD.",
    rb"# vtk DataFile|<\?xml[^>]*>\s*<VTKFile|<VTKFile": "a VTK file. Save it as NRRD, in 3D Slicer or ParaView.",
    rb"Rar!": f"a RAR archive. {_UNPACK}",
    rb"7z\xbc\xaf": f"a 7-Zip archive. {_UNPACK}",
}
_SCANS_BY_NAME = {
    ".mvl": f"a Samsung (Medison) volume, whose format is not public. {_CONVERT}",
    ".3dus": f"a volume that only its maker's Image3dAPI library reads. {_CONVERT}",
}
_OUR_ENDINGS = (".dcm", ".vol", ".v00", ".4dv", ".nrrd", ".nhdr", ".nii", ".mha", ".mhd")
_OTHERS_BY_START = {
    rb"%PDF": "a PDF document, not a scan. Export the volume or clip itself.",
    rb"\xd0\xcf\x11\xe0": "an Office document, not a scan. If it is a spreadsheet, save it as CSV.",
    rb"\x1f\x8b|.{257}ustar": f"a gzip or tar archive. {_UNPACK}",
}
_OTHERS_BY_NAME = dict.fromkeys((".raw", ".zraw", ".img"), "bare voxels. Give their header: .nhdr, .mhd or .hdr.")

# A maker's word in a DICOM header, and the export that holds a volume.
_VOLUME_EXPORTS = {
    "vivid|gems_ultrasound_moviegroup": "A GE Vivid's volumes are private: convert them to NRRD with GE's own tools.",
    "voluson|kretz": "From a Voluson, export the volume cine as uncompressed .vol, .4dv or DICOM with raw data.",
    "philips": "From a Philips scanner, export the volume through QLAB as Cartesian DICOM.",
}
_ANY_MAKER = "Ask for the volume itself, as Enhanced US Volume DICOM, NRRD or NIfTI."


def refusal(head: bytes, path: Path) -> InputError:
    if not head:
        return InputError("the file is empty. Copy or export it again.")
    ending = path.suffix.lower()
    for error, by_start, by_name in (
        (InputError, _SCANS_BY_START, _SCANS_BY_NAME),
        (NotAScan, _OTHERS_BY_START, _OTHERS_BY_NAME),
    ):
        kind = next((kind for start, kind in by_start.items() if re.match(start, head, re.DOTALL)), by_name.get(ending))
        if kind:
            return error(f"it is {kind}")
    if ending in _OUR_ENDINGS:
        return InputError(f"it does not start as a {ending} file does, so it is damaged. Copy or export it again.")
    return NotAScan("not a format that stic reads. Export it as DICOM, Kretz (.vol), NRRD, NIfTI or video.")


def volume_export(maker: str) -> str:
    """What to ask for instead of a 2D recording, from any of a header's text that names its maker."""
    return next((route for words, route in _VOLUME_EXPORTS.items() if re.search(words, maker.lower())), _ANY_MAKER)
