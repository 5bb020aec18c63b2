"""Label maps as 3D Slicer loads them."""

from collections.abc import Mapping
from pathlib import Path

from PIL.ImageColor import getrgb

from planes.heart import Structure, in_words
from planes.volume import Volume
from stic.io.nrrd import write_nrrd


def write_segmentation(path: Path, names: Volume, colours: Mapping[Structure, str]) -> None:
    """Each voxel of `names` is a `Structure`. One phase makes a segmentation, and several a sequence of label maps."""
    fields = {"encoding": "gzip"}
    if names.frames > 1:
        fields["DataNodeClassName"] = "vtkMRMLLabelMapVolumeNode"
    else:
        extent = " ".join(f"0 {count - 1}" for count in names.size)
        for number, (part, colour) in enumerate(colours.items()):
            shade = " ".join(f"{channel / 255:.3f}" for channel in getrgb(colour))
            segment = {"ID": part.name.lower(), "Name": in_words(part), "Color": shade, "Extent": extent}
            segment |= {"LabelValue": str(part.value), "Layer": "0"}
            fields |= {f"Segment{number}_{key}": value for key, value in segment.items()}
    write_nrrd(path, names, fields)
