"""Naming files, and writing them so that a crash or a full disk never leaves half of one."""

import glob
import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from stic.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden neighbour of `path`, with the same ending; it takes `path`'s place on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".part-{os.urandom(6).hex()}{''.join(path.suffixes[-2:])[-20:]}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path, content: str | bytes) -> None:
    """Atomically write bytes, or text as UTF-8."""
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def natural_order(path: Path) -> list[tuple[str, int]]:
    """A sort key that puts time2 before time10."""
    return [(text, int(digits or -1)) for text, digits in re.findall(r"(\D*)(\d*)", path.as_posix().casefold())]


def expand(paths: Iterable[Path]) -> list[Path]:
    """Expand the wildcards that a Windows shell passes on as they are."""
    expanded = []
    for path in paths:
        matches = [] if path.exists() else glob.glob(str(path))  # noqa: PTH207
        expanded += sorted(map(Path, matches), key=natural_order) or [path]
    return expanded


def refuse_existing(path: Path, force: bool) -> None:
    if path.exists() and not force:
        raise InputError(f"{path}: it already exists. Choose another name, or add --force to replace it.")


def safe_name(text: str) -> str:
    """A file name for any system. When that changes the text, a hash of it keeps different texts apart."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", text).strip("_-")[-60:]
    return text if plain == text else f"{plain}-{hashlib.sha256(os.fsencode(text)).hexdigest()[:10]}"


def _contents(path: Path) -> list[Path]:
    return sorted(file for file in path.iterdir() if file.is_file()) if path.is_dir() else [path]


def signature(path: Path) -> list[list[int]]:
    """Cheap to get, and the same only while a file or a folder's files are untouched."""
    return [[(s := file.stat()).st_size, s.st_mtime_ns, s.st_ctime_ns] for file in _contents(path)]


def digest(path: Path) -> str:
    """SHA-256 over the content of a file, or of a folder's files."""
    total = hashlib.sha256()
    for file in _contents(path):
        with file.open("rb") as stream:
            total.update(hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()


def relative(path: Path, folder: Path) -> str:
    """`path` as a file in `folder` should name it, so that the two can move together."""
    path, folder = path.parent.resolve() / path.name, folder.resolve()
    return (Path(os.path.relpath(path, folder)) if path.anchor == folder.anchor else path).as_posix()


def expand_one(path: Path) -> Path:
    first, *rest = expand([path])
    if rest:
        raise InputError(f"{path}: it matches {len(rest) + 1} files. Name one, or use `stic batch` on their folder.")
    return first
