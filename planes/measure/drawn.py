"""What a reader draws on a view, and what it measures."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from planes.ellipse import Ellipse
from planes.geometry import Array

Tool = Literal["caliper", "angle", "ellipse", "m-mode"]
POINTS: dict[Tool, int] = {"caliper": 2, "angle": 3, "ellipse": 3, "m-mode": 2}


@dataclass(frozen=True, eq=False)
class Drawing:
    """An angle's corner is its second point. An ellipse has both ends of one axis, and then an end of the other."""

    tool: Tool
    name: str
    view: str
    phase: int
    points_mm: Array
    reader: str = ""

    def __post_init__(self) -> None:
        if self.points_mm.shape != (POINTS[self.tool], 3) or not np.isfinite(self.points_mm).all():
            raise ValueError(f"{self.tool} needs {POINTS[self.tool]} points")

    def values(self) -> dict[str, float]:
        """Each name ends with its unit."""
        first, second, last = self.points_mm[[0, 1, -1]]
        length = float(np.linalg.norm(second - first))
        spanned = float(np.linalg.norm(np.cross(first - second, last - second)))
        match self.tool:
            case "caliper":
                return {"length_mm": length}
            case "angle":
                return {"angle_deg": float(np.degrees(np.arctan2(spanned, (first - second) @ (last - second))))}
            case "ellipse":
                shape = Ellipse((0, 0), (length / 2, spanned / (length or 1)), 0)
                short, long = sorted(2 * half for half in shape.semi_axes)
                sizes = {"long_axis_mm": long, "short_axis_mm": short}
                return sizes | {"circumference_mm": shape.circumference, "area_mm2": shape.area}
            case "m-mode":
                return {}
