"""The measures' names. Each has a number, or the reason why it has none."""

from collections.abc import Iterable
from dataclasses import dataclass

from planes.heart import VENTRICLES

PHASES = ("end_diastole_phase", "end_systole_phase")
OF_VENTRICLE = {
    part: (f"{side}_edv_ml", f"{side}_esv_ml", f"{side}_ef_percent")
    for part, side in zip(VENTRICLES, ("lv", "rv"), strict=True)
}
OF_BEAT = (*PHASES, *(name for names in OF_VENTRICLE.values() for name in names))
AXIS = "cardiac_axis_deg"
RATIOS = ("ctr_diameter", "ctr_circumference", "ctr_area")
NAMES = (*OF_BEAT, AXIS, *RATIOS)


@dataclass(frozen=True)
class Unmeasured:
    reason: str


type Values = dict[str, float | Unmeasured]


def unmeasured(names: Iterable[str], reason: str) -> Values:
    return dict.fromkeys(names, Unmeasured(reason))
