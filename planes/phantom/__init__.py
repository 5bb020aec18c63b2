"""A 4D fetal ultrasound phantom whose structures, landmarks and standard planes are known exactly."""

from planes.phantom.acquisition import FULL_SIZE, Phantom, fetus_of, make_phantom
from planes.phantom.fetus import DEFECTS
from planes.phantom.styles import STYLES

__all__ = ["DEFECTS", "FULL_SIZE", "STYLES", "Phantom", "fetus_of", "make_phantom"]
