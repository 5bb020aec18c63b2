"""`stic convert`: a volume in another format."""

from pathlib import Path

from stic.io import load, save
from stic.io.outputs import claim_file
from stic.io.scan import Spacing


def run_convert(source: Path, out: Path, spacing: Spacing, stack: bool, force: bool) -> None:
    claim_file(out, [source], force)
    save(load(source, spacing, stack), out)
