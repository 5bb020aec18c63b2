"""Localising targets in 2D ultrasound video with kernel dynamic textures (Kwitt et al., 2013)."""

from planes.kdt.systems import NoSignal
from planes.kdt.textures import DynamicTexture, KernelDynamicTexture, martin_distance

__all__ = ["DynamicTexture", "KernelDynamicTexture", "NoSignal", "martin_distance"]
