"""The container of every model: safetensors arrays with one JSON header. Nothing in it is executed."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from planes.geometry import Array
from stic import __version__, files
from stic.errors import InputError
from stic.models.headers import Header
from stic.models.migrations import upgraded

FORMAT_VERSION = 4
SHIPPED = Path(__file__).parent
_KEY = "stic-planes"

Arrays = dict[str, Array]


def write_model(path: Path, header: Header, arrays: Arrays) -> None:
    stamped = header.to_json() | {"format_version": FORMAT_VERSION, "package_version": __version__}
    contiguous = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    files.write(path, save(contiguous, {_KEY: json.dumps(stamped)}))


def stored_header(path: Path) -> dict[str, Any]:
    """A model's header as JSON, without its arrays."""
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})[_KEY])
        newer = header["format_version"] > FORMAT_VERSION
    except FileNotFoundError:
        raise InputError(f"{path}: no such model file. Check the path.") from None
    except SafetensorError, OSError, KeyError, TypeError, ValueError:
        raise InputError(f"{path}: not a stic-planes model, or damaged. Copy or train it again.") from None
    if newer:
        raise InputError(f"{path}: made by a newer stic-planes. Upgrade stic-planes to open it.")
    return dict(header)


def read_model(path: Path, kind: str) -> tuple[Arrays, dict[str, Any]]:
    """A model's arrays and JSON header in the present format, once it is known to be of this `kind` and finite."""
    header = stored_header(path)
    if header.get("kind") != kind:
        raise InputError(f"{path}: this model's kind is {header.get('kind')}. Give one of kind {kind}.")
    with safe_open(path, "numpy") as file:
        arrays = {name: file.get_tensor(name) for name in list(file.keys())}
    if not all(np.isfinite(array).all() for array in arrays.values() if array.dtype.kind == "f"):
        raise InputError(f"{path}: the model holds numbers that are not finite. Train it again.")
    with damage_explained(path):
        return upgraded(arrays, header)


@contextmanager
def damage_explained(path: Path) -> Iterator[None]:
    """For building a model from its arrays, where a missing or misshapen one can raise nearly anything."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{path}: the model is incomplete or damaged. Copy or train it again.") from error
