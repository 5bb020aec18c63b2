"""Naming files, and writing them so that a crash or a full disk never leaves half of one."""

import errno
import glob
import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from stic.errors import InputError

_DRAFT = ".part-"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)  # the errors of a full disk


@contextmanager
def replacing(path: Path, private: bool = False) -> Iterator[Path]:
    """Yield a hidden neighbour of `path`, with the same ending; it takes `path`'s place on success."""
    if path.name.startswith(_DRAFT):  # the caller is already drafting
        yield path
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    family = f"{_DRAFT}{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:12]}-"
    _remove_abandoned(path.parent.glob(f"{family}*"))
    ending = "".join(path.suffixes[-2:])[-20:]
    draft = path.with_name(f"{family}{os.urandom(6).hex()}{ending}")
    try:
        with _held(draft, 0o600 if private else 0o666) as held:
            yield draft
            os.fsync(held.fileno())
            if sys.platform == "win32":
                held.close()  # an open file cannot be renamed there
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _held(draft: Path, mode: int) -> BinaryIO:
    """Create a draft, locked to show that its run is alive. The system drops the lock however the run ends."""
    while True:
        file = open(draft, "xb", opener=partial(os.open, mode=mode))  # noqa: PTH123, SIM115
        with suppress(OSError):  # a file system without locks, where no draft is ever taken for abandoned
            _lock(file, wait=True)
        if draft.exists():
            return file
        file.close()  # another run removed it in the instant before the lock


def _lock(file: BinaryIO, wait: bool) -> None:
    """Windows needs none: there a file that any run has open cannot be removed."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove_abandoned(drafts: Iterable[Path]) -> None:
    for draft in drafts:
        with suppress(OSError), draft.open("rb+") as file:
            _lock(file, wait=False)
            if sys.platform == "win32":
                file.close()
            draft.unlink()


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


def safe_name(text: str) -> str:
    """A file name for any system. When that changes the text, a hash of it keeps different texts apart."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", text).strip("_-")[-60:]
    return text if plain == text else f"{plain}-{hashlib.sha256(os.fsencode(text)).hexdigest()[:10]}"


def signature(paths: Sequence[Path]) -> list[list[int]]:
    """Cheap to get, and the same only while the files are untouched."""
    return [[status.st_size, status.st_mtime_ns, status.st_ctime_ns] for status in map(os.stat, paths)]


def digest(paths: Sequence[Path]) -> str:
    """SHA-256 over the content of the files."""
    total = hashlib.sha256()
    for path in paths:
        with path.open("rb") as stream:
            total.update(hashlib.file_digest(stream, "sha256").digest())
    return total.hexdigest()


def contents(path: Path) -> list[Path]:
    """A file itself, or the files directly in a folder."""
    return sorted(file for file in path.iterdir() if file.is_file()) if path.is_dir() else [path]


def relative(path: Path, folder: Path) -> str:
    """`path` as a file in `folder` should name it, so that the two can move together."""
    path, folder = path.parent.resolve() / path.name, folder.resolve()
    return (Path(os.path.relpath(path, folder)) if path.anchor == folder.anchor else path).as_posix()


def expand_one(path: Path) -> Path:
    first, *rest = expand([path])
    if rest:
        raise InputError(f"{path}: it matches {len(rest) + 1} files. Name one, or use `stic batch` on their folder.")
    return first
