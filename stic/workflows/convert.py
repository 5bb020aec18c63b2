"""`stic convert`: a volume in another format."""

from dataclasses import replace
from pathlib import Path

from planes.grids import SectorGrid
from stic.io import open_scan, save
from stic.io.outputs import claim_file
from stic.io.scan import Spacing, check_size, grid_from_spacing


def run_convert(source: Path, out: Path, spacing: Spacing, stack: bool, force: bool) -> tuple[str, ...]:
    """A fan has no spacing to override, so there `spacing` is that of the result. Gives the channels left behind."""
    claim_file(out, [source], force)
    is_fan = False
    if spacing and not stack:
        with open_scan(source) as scan:
            is_fan = isinstance(scan.grid, SectorGrid)
    with open_scan(source, None if is_fan else spacing, stack) as scan:
        volume = replace(scan, read_flow=None).volume()
        if is_fan and spacing:
            grid_from_spacing(volume.size, spacing)  # refuses an implausible one
            check_size(volume.frames, volume.box(spacing).size)
            volume = volume.cartesian(spacing)
    save(volume, out)
    return scan.channels[1:]
