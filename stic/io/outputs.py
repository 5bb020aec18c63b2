"""The one rule for outputs, which every command goes through.

A command replaces or deletes only what it wrote earlier from the same source, and what nobody has changed since.
`force` also lets it replace other files, but never one of its inputs or a person's labels.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from stic import files
from stic.errors import InputError

JOURNAL = ".stic-outputs"
_ENDS = 4 << 20  # bytes read from each end of a file to know it again: all of any table or picture


def claim_file(path: Path, inputs: Iterable[Path], force: bool) -> None:
    """Refuse an output that the user named, unless it is new or may be replaced."""
    if os.path.lexists(path):
        _refuse_inputs([path], inputs)
        _refuse_labels(path)
        if not force:
            raise InputError(f"{path}: it already exists. Choose another name, or add --force to replace it.")


class _Written(NamedTuple):
    """A line of a folder's journal. It names the source only by hashes, since a path may name a patient."""

    name: str
    fingerprint: str
    command: str
    source: list[str]


@dataclass(frozen=True)
class ResultFolder:
    """The files that `command` makes in `path` from `source`: the input's path, or else a name for it.

    A hidden journal in the folder says what was written. Lines are only ever added, each before its file takes
    its place, so runs can share the folder or be killed at any moment.
    """

    path: Path
    command: str
    source: Path | str
    inputs: Sequence[Path] = ()
    force: bool = False

    def claim(self, names: Iterable[str]) -> None:
        """Refuse unless every one of the files is new or may be replaced."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path}: it is a file. Give --out a folder.")
        existing = [name for name in names if os.path.lexists(self.path / name)]
        if not existing:
            return
        _refuse_inputs([self.path / name for name in existing], self.inputs)
        # The files are read before the journal, which another run may be adding to.
        fingerprints = {name: _fingerprint(self.path / name) for name in existing}
        journal = self._journal()
        written = {(line.name, line.fingerprint) for line in journal}
        own = self._own(journal)
        for name, fingerprint in fingerprints.items():
            if (name, fingerprint) in own:
                continue
            if (name, fingerprint) in written:
                raise InputError(f"{self.path}: it holds the results of another input. Choose another --out.")
            _refuse_labels(self.path / name)
            if not self.force:
                raise InputError(
                    f"{self.path / name}: it is not as stic wrote it for this input, and would be overwritten. "
                    "Move it, or choose another --out."
                )

    @contextmanager
    def file(self, name: str) -> Iterator[Path]:
        """A draft to write, which then takes the name."""
        with files.replacing(self.path / name) as draft:
            yield draft
            self.claim([name])
            self._record([_Written(name, _fingerprint(draft), self.command, self._source_hashes())])

    def write(self, name: str, content: str | bytes) -> None:
        with self.file(name) as draft:
            files.write(draft, content)

    def start(self, names: Iterable[str]) -> None:
        """Claim the files, then delete the rest of an earlier run's, which would pass for this run's."""
        wanted = list(names)
        self.claim(wanted)
        own = self._own(self._journal())
        for name in {name for name, _ in own}.difference(wanted):
            stale = self.path / name
            if (name, _fingerprint(stale)) in own and not _inputs_among([stale], self.inputs):
                stale.unlink()
                if stale.parent != self.path and not any(stale.parent.iterdir()):
                    stale.parent.rmdir()

    def _source_hashes(self) -> list[str]:
        """A source is the same in the same place, and after it has moved together with the folder."""
        ways = [self.source]
        if isinstance(self.source, Path):
            ways = [files.relative(self.source.absolute(), self.path), self.source.resolve()]
        return [hashlib.sha256(os.fsencode(way)).hexdigest()[:12] for way in ways]

    def _own(self, journal: list[_Written]) -> set[tuple[str, str]]:
        """The name and fingerprint of all that this command wrote from this source."""
        hashes = set(self._source_hashes())
        lines = (line for line in journal if line.command == self.command and hashes.intersection(line.source))
        return {(line.name, line.fingerprint) for line in lines}

    def _journal(self) -> list[_Written]:
        journal = []
        with suppress(FileNotFoundError):
            for line in (self.path / JOURNAL).read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # cut short by a crash, so its file never took its place
                    journal.append(_Written(*json.loads(line)))
        if self.path.is_dir() and not any(line.command == self.command for line in journal):
            journal += self._adopt()
        return journal

    def _adopt(self) -> list[_Written]:
        """Enter in the journal what a release that kept none wrote here."""
        from stic.io.earlier_outputs import earlier_outputs

        names = [name for name in earlier_outputs(self.path, self.command, self.source) if (self.path / name).is_file()]
        lines = [_Written(name, _fingerprint(self.path / name), self.command, self._source_hashes()) for name in names]
        if lines:
            self._record(lines)
        return lines

    def _record(self, lines: list[_Written]) -> None:
        with (self.path / JOURNAL).open("ab") as journal:
            journal.write("".join(f"\n{json.dumps(line)}" for line in lines).encode())
            journal.flush()
            os.fsync(journal.fileno())


def _fingerprint(path: Path) -> str:
    """Empty for anything but a plain file."""
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        total = hashlib.sha256(file.read(_ENDS))
        file.seek(max(file.tell(), size - _ENDS))
        total.update(file.read(_ENDS))
    return f"{size}-{total.hexdigest()[:16]}"


def _inputs_among(outputs: Sequence[Path], inputs: Iterable[Path]) -> list[Path]:
    """The outputs that are files of an input, under any name or link."""
    from stic.io import source_files

    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    taken = set()
    for source in inputs:
        with suppress(OSError):  # an input that cannot be opened gets its own message
            taken |= {identity(file) for file in source_files(source)}
    return [output for output in outputs if output.exists() and identity(output) in taken]


def _refuse_inputs(outputs: Sequence[Path], inputs: Iterable[Path]) -> None:
    for output in _inputs_among(outputs, inputs):
        raise InputError(f"{output}: this is the input, or part of it, and would be overwritten. Choose another name.")


def _refuse_labels(path: Path) -> None:
    from stic.io import markups, table

    if path.is_dir():
        raise InputError(f"{path}: it is a folder. Choose another name.")
    if path.is_file() and (markups.holds_labels(path) or table.holds_labels(path)):
        raise InputError(f"{path}: it holds labels, which would be lost. Move it, or choose another --out.")
