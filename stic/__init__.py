"""Find the standard views in 4D fetal cardiac ultrasound. Research software, not a medical device."""

from importlib import import_module
from typing import Any

import planes  # noqa: F401  (it switches off ONNX Runtime's telemetry)

__version__ = "0.7.0"

# Each name is imported on first use: start-up is most of a fast command's time.
_HOMES = {
    "Clip": "planes.volume",
    "InputError": "stic.errors",
    "NotFound": "planes.geometry",
    "Plane": "planes.geometry",
    "Volume": "planes.volume",
    "classify": "stic.workflows.classify",
    "find": "stic.workflows.find",
    "find_all": "stic.workflows.find",
    "load": "stic.io",
    "load_clip": "stic.io",
    "measure": "stic.workflows.measure",
    "save": "stic.io",
    "train": "stic.workflows.train",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
