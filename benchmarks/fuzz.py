"""Fuzz one of the project's own parsers with atheris. Anything but an InputError, or a slow refusal, is a failure.

python -m benchmarks.fuzz kretz|dicom|markups|dataset|nrrd [SECONDS]
"""

import importlib
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["stic.io", "stic.datasets"]):
    for module in ("", ".kretz", ".dicom", ".nrrd", ".markups", ".table"):
        importlib.import_module(f"stic.io{module}")
    importlib.import_module("stic.datasets.dataset")

from stic.datasets.dataset import read_dataset
from stic.errors import InputError
from stic.io import open_scan, save
from stic.io.markups import read_marks, write_marks
from tests import scanners


def read_scan(path):
    with open_scan(path) as scan:
        scan.summary()
        scan.read().sum()


def seed(parser, folder):
    volume = scanners.noise_volume((6, 5, 4), 2, 1.5)
    if parser == "kretz":
        (folder / "flat").write_bytes(scanners.kretz(volume))
        (folder / "fan").write_bytes(scanners.kretz(scanners.fan(volume.data)))
    elif parser == "dicom":
        save(volume, folder / "ours.dcm")
        scanners.enhanced(folder / "open", volume, undefined_lengths=True, flow=True)
        scanners.enhanced(folder / "implicit", volume, syntax="1.2.840.10008.1.2")
        scanners.qlab(folder / "qlab", volume)
        scanners.kretz_in_dicom(folder / "kretz", scanners.kretz(volume))
    elif parser == "nrrd":
        save(volume, folder / "sequence.nrrd")
    elif parser == "markups":
        write_marks(folder / "marks", scanners.some_marks())
    else:
        (folder / "table").write_text("Title\nvolume;labels;diagnosis;spacing\na.dcm;a.mrk.json;vsd+x;0,4 0,4 0,5\n")


def main():
    parser, seconds = sys.argv[1], (sys.argv[2:] or [600])[0]
    read = {"markups": read_marks, "dataset": read_dataset}.get(parser, read_scan)
    with tempfile.TemporaryDirectory() as scratch:
        corpus, path = Path(scratch, "corpus"), Path(scratch, "input")
        corpus.mkdir()
        seed(parser, corpus)

        def attempt(data):
            path.write_bytes(data)
            try:
                read(path)
            except InputError as error:
                assert "\n" not in str(error)

        limits = [
            f"-max_total_time={seconds}",
            "-timeout=2",
            "-rss_limit_mb=2048",
            "-verbosity=0",
            "-print_final_stats=1",
        ]
        atheris.Setup([sys.argv[0], str(corpus), *limits], attempt)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
