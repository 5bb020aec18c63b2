"""The algorithms of stic-planes: arrays and geometry in, arrays and geometry out."""

import os
from importlib import import_module
from types import ModuleType

# ONNX Runtime starts its telemetry as it is imported, unless this is set. Every way into the project passes here
# first, whichever library later imports the runtime, and workers inherit it.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def __getattr__(name: str) -> ModuleType:
    """Import a method's subpackage on first use, so that ``import planes`` stays cheap."""
    if name in ("embedding", "features", "kdt", "phantom", "pose"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
