"""Writing files so that a crash or a full disk never leaves half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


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
