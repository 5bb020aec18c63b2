"""Results that a notebook shows as pictures. They keep one small picture, and not the volume."""

from typing import TYPE_CHECKING

import numpy as np

from planes.geometry import Array, Finding, NotFound, Plane
from planes.measure.quality import Quality
from planes.volume import Volume
from stic.io.results import Result

if TYPE_CHECKING:
    from PIL.Image import Image

_PIXELS = 200


class FoundPlane(Plane):
    """A plane with its first phase. One that is made from it, as by `moved`, has no picture."""

    picture: Array | None = None

    def _repr_png_(self) -> bytes | None:
        from stic.render.pictures import png

        tile = _tile(self)
        return png(tile) if tile else None


class Findings(dict[str, Finding]):
    """The views by name, with the landmarks that were seen and the verdict on the volume."""

    landmarks_mm: dict[str, Array]
    quality: Quality

    @classmethod
    def of(cls, volume: Volume, result: Result) -> Findings:
        findings = cls({found.view: shown_in(volume, found) for found in result.findings})
        findings.landmarks_mm = {name.value: point for name, point in result.landmarks.items()}
        findings.quality = result.quality
        return findings

    def _repr_png_(self) -> bytes | None:
        from stic.render.overview import overview
        from stic.render.pictures import png

        tiles = {name: tile for name, finding in self.items() if (tile := _tile(finding))}
        return png(overview(tiles, self.quality)) if tiles else None


def shown_in(volume: Volume, finding: Finding) -> Finding:
    if isinstance(finding, NotFound):
        return finding
    plane = FoundPlane(**vars(finding))
    vars(plane)["picture"] = np.rint(volume.phase(volume.first_shown).reslice(finding, _PIXELS)).astype(np.uint8)
    return plane


def _tile(finding: Finding) -> Image | None:
    from stic.render import pictures

    if isinstance(finding, NotFound):
        return pictures.missing(finding)
    if not (isinstance(finding, FoundPlane) and finding.picture is not None and finding.size_mm):
        return None
    return pictures.annotated(finding.picture, finding.size_mm / _PIXELS, pictures.title_of(finding))[0]
