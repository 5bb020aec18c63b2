"""`stic info`: what files are, and the dataset that they could start."""

import hmac
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from stic import files
from stic.datasets.dataset import COLUMNS, spacing_cell
from stic.datasets.survey import Description, describe, discover
from stic.errors import InputError
from stic.io.outputs import claim_file
from stic.io.scan import Spacing
from stic.io.table import write_table
from stic.progress import track

_SHORTEST_SECRET = 16


def run_info(
    paths: Sequence[Path], out: Path | None, secret_file: Path, spacing: Spacing, stack: bool, force: bool
) -> list[Description]:
    """Describe each scan; with `out`, list the usable ones there under pseudonyms."""
    entries = [
        replace(entry, name=f"{path}/{entry.name}") if len(paths) > 1 and path.is_dir() else entry
        for path in paths
        for entry in discover(path, spacing, stack, alone=len(paths) == 1)
    ]
    if not entries:
        raise InputError(f"{paths[0]}: it holds no files. Give a scan, or a folder of them.")
    if out:
        named_files = [path for path in paths if not path.is_dir()]
        claim_file(out, [*named_files, secret_file, *(entry.path for entry in entries)], force)
    described = [describe(entry) for entry in track(entries, "Reading headers")]
    if out:
        _write_dataset(out, [one for one in described if one.usable], _secret(secret_file))
    return described


def _write_dataset(path: Path, usable: Sequence[Description], secret: bytes) -> None:
    rows = [
        {
            "volume": files.relative(one.entry.path, path.parent),
            "patient": one.patient and "P-" + hmac.new(secret, one.patient.encode(), "sha256").hexdigest()[:12],
            "spacing": spacing_cell(one.entry.spacing),
            "stack": "yes" * one.entry.stack,
        }
        for one in usable
    ]
    write_table(path, COLUMNS + [name for name in ("spacing", "stack") if any(row[name] for row in rows)], rows)


def _secret(path: Path) -> bytes:
    """Made once, and readable by its owner alone. Without it, a pseudonym cannot be checked against an ID."""
    if not path.exists():
        with files.replacing(path, private=True) as draft:
            draft.write_text(os.urandom(32).hex())
    secret = path.read_bytes().strip()
    if len(secret) < _SHORTEST_SECRET:
        raise InputError(
            f"{path}: the secret is under {_SHORTEST_SECRET} characters. Restore it, or delete it to make a new one."
        )
    return secret
