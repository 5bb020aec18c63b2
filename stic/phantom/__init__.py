"""A 4D fetal ultrasound phantom whose standard planes are known exactly."""

from stic.phantom.acquisition import FULL_SIZE, Phantom, make_phantom
from stic.phantom.fetus import DEFECTS
from stic.phantom.styles import STYLES

__all__ = ["DEFECTS", "FULL_SIZE", "STYLES", "Phantom", "make_phantom"]
