"""The pictures that the shipped 2D classifier learns from: clinical stills, and slices of simulated fetuses."""

from collections.abc import Iterator
from functools import partial
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np

from planes.ellipse import Ellipse, Outlines
from planes.geometry import Array
from planes.heart import Structure
from planes.phantom.slices import Slice, slice_of, varied_planes
from planes.phantom.styles import draw_look
from planes.sector import sector_mask
from planes.stills.classifier import KINDS
from planes.stills.framing import cut_out, on_square
from stic import files
from stic.io import load_clip
from stic.io.table import read_table
from stic.parallel import Workers
from stic.training.shipped.scans import anatomy_of

CREDIT = (
    "FETAL_PLANES_DB: Burgos-Artizzu et al., Sci Rep 10, 10200 (2020); CC BY 4.0. "
    "FOCUS: Zenodo record 14597550; CC BY 4.0"
)
_STILL_PIXELS, _CHEST_PIXELS = 192, 288
_STYLES = {"clinical": 0.4, "harsh": 0.4, "arbitrary": 0.2}
_FETUSES_A_FILE = 10
_LEAST_HEART = 0.002  # of a slice that counts as a chest's: chambers and great vessels


def clinical_stills(folder: Path, split: str) -> Iterator[tuple[Array, str]]:
    """Frames and classes, from the folder's labels.csv."""
    for row in read_table(folder / "labels.csv", ["file", "view", "split"]).rows:
        if row["split"] == split:
            yield load_clip(folder / row["file"]).data, row["view"]


def outlined_chests(folder: Path, split: str) -> Iterator[tuple[Array, Outlines]]:
    """Frames and their ellipses, from the folder's ellipses.csv."""
    columns = [[f"{part}_{number}" for number in ("x", "y", "a", "b", "angle")] for part in Outlines._fields]
    for row in read_table(folder / "ellipses.csv", ["file", "split", *columns[0], *columns[1]]).rows:
        if row["split"] == split:
            numbers = ([float(row[name]) for name in own] for own in columns)
            ellipses = (Ellipse((x, y), (a, b), angle) for x, y, a, b, angle in numbers)
            yield load_clip(folder / row["file"]).data, Outlines(*ellipses)


def clinical_stock(stills: Path, chests: Path) -> dict[str, Array]:
    """The clinical parts of a `Stock`."""
    pictures, classes = zip(
        *((on_square(cut_out(f)[0], _STILL_PIXELS), name) for f, name in clinical_stills(stills, "train")), strict=True
    )
    squares, hearts = zip(*(_squared(*chest) for chest in outlined_chests(chests, "train")), strict=True)
    return {
        "clinical": np.array(pictures),
        "clinical_chances": np.equal.outer(classes, KINDS).astype("f4"),
        "chests": np.array(squares),
        "hearts": np.array(hearts, "f4"),
    }


def _squared(frames: Array, outlines: Outlines) -> tuple[Array, Array]:
    side, heart = max(frames.shape), np.array([*outlines.heart.center, 2 * sum(outlines.heart.semi_axes)])
    padded = np.pad(frames[0] * sector_mask(frames), [(0, side - length) for length in frames.shape[1:]])
    return cv2.resize(padded, (_CHEST_PIXELS,) * 2, interpolation=cv2.INTER_AREA), 2 * heart / side - [1, 1, 0]


def slices_of(seed: int, hearts: Path | None) -> Iterator[Slice]:
    """Of one fetus, each in a look of its own and at any moment of the beat."""
    anatomy, rng = anatomy_of(seed, hearts), np.random.default_rng(seed)
    for plane in varied_planes(rng, anatomy):
        look = draw_look(rng, str(rng.choice(list(_STYLES), p=list(_STYLES.values()))), anatomy.fetus.chest_mm)
        yield slice_of(rng, anatomy, plane, look, rng.random())


def _kinds(one: Slice) -> Array:
    is_chest = np.mean((one.structures > Structure.NONE) & (one.structures <= Structure.SUPERIOR_CAVA)) > _LEAST_HEART
    return np.append(one.chances, np.maximum(0, 1 - one.chances.sum()) * np.array([is_chest, not is_chest]))


def _store(hearts: Path, path: Path) -> None:
    slices = [one for step in range(_FETUSES_A_FILE) for one in slices_of(int(path.stem) + step, hearts)]
    np.savez(
        stored := BytesIO(),
        simulated=[one.picture for one in slices],
        structures=np.array([one.structures for one in slices], np.uint8),
        simulated_chances=[_kinds(one) for one in slices],
    )
    files.write(path, stored.getvalue())


def simulated_stock(fetuses: int, hearts: Path, cache: Path, workers: Workers) -> dict[str, Array]:
    """The simulated parts of a `Stock`. They are kept in `cache`."""
    paths = [cache / "slices" / f"{first}.npz" for first in range(0, fetuses, _FETUSES_A_FILE)]
    workers.map(partial(_store, hearts), [path for path in paths if not path.exists()], "Slicing phantoms")
    parts = [dict(np.load(path)) for path in paths]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
