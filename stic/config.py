"""The settings files, and a user's changes to them."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stic.errors import InputError

if TYPE_CHECKING:
    from planes.embedding.settings import Settings
    from planes.kdt.settings import VideoSettings

# A wheel carries the folder inside the package; a checkout has it beside the package.
_PACKAGE = Path(__file__).parent
FOLDER = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read as TOML ({error}). Start from {FOLDER / 'default.toml'}.") from None


def embedding_settings(config: Path | str | None = None, **changes: Mapping[str, object]) -> Settings:
    """default.toml, overridden by `config` (a file, or a shipped one's name) and then by `changes` by section."""
    from pydantic import ValidationError

    from planes.embedding.settings import Settings

    values, path = _read(FOLDER / "default.toml"), Path(config or "default")
    shipped = FOLDER / f"{path.stem}.toml"
    own = _read(shipped if shipped.is_file() and not path.is_file() and path.parent.name in ("", "configs") else path)
    for layer in (own, changes):
        for section, settings in layer.items():
            values[section] = values.get(section, {}) | settings if isinstance(settings, dict) else settings
    try:
        return Settings(**values)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}. Correct that setting.") from None


def video_settings(method: str = "default", **changes: object) -> VideoSettings:
    from planes.kdt.settings import VideoSettings

    methods = _read(FOLDER / "video.toml")
    if method not in methods:
        raise InputError(f"unknown video method {method!r}. Choose one of {', '.join(methods)}.")
    own = methods[method]
    return VideoSettings(**methods.get(own.pop("like", None), {}) | own | changes)
