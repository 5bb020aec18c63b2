"""What a phantom truly measures."""

import numpy as np
from scipy import ndimage

from planes import cubes
from planes.ellipse import Ellipse
from planes.geometry import Array, transform
from planes.heart import CHAMBERS, VENTRICLES
from planes.phantom.anatomy import Anatomy
from planes.phantom.tissue import Tissue
from planes.phantom.trunk import Outline

_CELLS, _REACH = 110, 0.9  # across the cube in which the ventricles are counted, and its width in spans
_RIBS_UNDER_SKIN = 0.015  # chest widths
_WALLS = (Tissue.MYOCARDIUM, Tissue.SEPTUM, Tissue.LINING, Tissue.PAPILLARY)


def ventricles_ml(anatomy: Anatomy, moments: Array) -> Array:
    """(moment, ventricle): each cavity with its trabeculae."""
    points = transform(anatomy.fetus.heart_frame, cubes.lattice(_CELLS) * _REACH).astype("f4")
    motion, cell_mm = anatomy.motion(points), _REACH * anatomy.fetus.span * anatomy.fetus.chest_mm / _CELLS
    each = (anatomy.structures(points, motion, moment) for moment in moments)
    return np.array([[np.count_nonzero(names == part) for part in VENTRICLES] for names in each]) * cell_mm**3 / 1000


def outlines_in(anatomy: Anatomy, points: Array, moment: float) -> tuple[Ellipse, Ellipse]:
    """The heart with its walls, and the chest to the ribs' outer edge, in a picture of (row, column, 3) body points."""
    motion, outline = anatomy.motion(points), Outline.of(anatomy.fetus)
    is_chamber = np.isin(anatomy.structures(points, motion, moment), CHAMBERS)
    patches, _ = ndimage.label(is_chamber | np.isin(anatomy.tissue(points, motion, moment), _WALLS))
    heart = ndimage.binary_fill_holes(np.isin(patches, patches[is_chamber]))
    x, y, z = np.moveaxis(points, -1, 0)
    chest = np.hypot(x / outline.oval, y * outline.oval) < outline.radius(z) - _RIBS_UNDER_SKIN
    return Ellipse.of_region(heart), Ellipse.of_region(chest)
