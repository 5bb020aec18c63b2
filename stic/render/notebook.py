"""Results that a notebook shows as pictures. They keep one small picture, and not the volume."""

from typing import TYPE_CHECKING

import numpy as np

from planes.geometry import Array, Finding, NotFound, Plane
from planes.volume import Volume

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
    def _repr_png_(self) -> bytes | None:
        from stic.render.pictures import overview, png

        tiles = [tile for finding in self.values() if (tile := _tile(finding))]
        return png(overview(tiles)) if tiles else None


def shown_in(volume: Volume, finding: Finding) -> Finding:
    if isinstance(finding, NotFound):
        return finding
    plane = FoundPlane(**vars(finding))
    vars(plane)["picture"] = np.rint(volume.phase(volume.first_shown).reslice(finding, _PIXELS)).astype(np.uint8)
    return plane


def _tile(finding: Finding) -> "Image | None":
    from stic.render import pictures

    if isinstance(finding, NotFound):
        return pictures.missing(finding)
    if not (isinstance(finding, FoundPlane) and finding.picture is not None and finding.size_mm):
        return None
    return pictures.annotated(finding.picture, finding.size_mm / _PIXELS, pictures.title_of(finding))[0]
