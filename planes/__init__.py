"""The algorithms of stic-planes: arrays and geometry in, arrays and geometry out."""

from importlib import import_module
from types import ModuleType


def __getattr__(name: str) -> ModuleType:
    """Import a method's subpackage on first use, so that ``import planes`` stays cheap."""
    if name in ("embedding", "features", "kdt", "pose"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
