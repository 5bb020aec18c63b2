"""The simulated scans that the shipped 3D networks learn from: drawn hearts and real ones, whole and partly erased.

Their seeds are of a family that `make_phantom` never uses.
"""

from dataclasses import dataclass
from functools import cache, partial
from io import BytesIO
from pathlib import Path

import numpy as np

from planes.anatomy.samples import Example
from planes.geometry import Array
from planes.grids import AffineGrid
from planes.heart import Landmark, Layout, Structure
from planes.phantom.acquisition import Phantom, acquire
from planes.phantom.anatomy import Anatomy
from planes.phantom.erasure import erase, strip
from planes.phantom.fetus import Fetus
from planes.phantom.tissue import Tissue
from planes.phantom.variation import stream
from planes.volume import Volume
from stic import files
from stic.datasets import shapes
from stic.parallel import Workers

_FAMILY = 0x7EA1
_REAL_SHARE, _STRIPPED_SHARE, _ERASED_SHARE = 0.38, 0.3, 0.1  # stripped: of the real ones
_HEARTS = shapes.TRAINING * 3 + shapes.TRAINING_MALFORMED
_FILLINGS = (Tissue.LIVER, Tissue.LUNG, Tissue.THYMUS, Tissue.MEDIASTINUM)
_VIGOURS = 0.4, 1.4
_SIZES = {"wide": (108, 88, 100), "narrow": (108, 88, 100), "tight": (84, 72, 80)}


def anatomy_of(seed: int, hearts: Path | None) -> Anatomy:
    """Without the folder of real `hearts`, every heart is a drawn one."""
    family = seed, _FAMILY
    rng = stream(family, "recipe")
    filling = Tissue(int(rng.choice(_FILLINGS)))
    if rng.random() < _REAL_SHARE and hearts:
        fetus = Fetus.drawn(family, False, rng.uniform(1.2, 2))
        anatomy = Anatomy(fetus, shapes.read_shape(hearts, int(rng.choice(_HEARTS))))
        if rng.random() < _STRIPPED_SHARE:
            strip(anatomy, filling)
    else:
        anatomy = Anatomy(Fetus.drawn(family, rng.random() < 0.45, float(rng.choice([1, 1, 1.2, 1.4, 1.7]))))
    if rng.random() < _ERASED_SHARE:
        parts = rng.integers(Structure.AORTA, Structure.SPINE, rng.integers(1, 5))
        erase(anatomy, [Structure(part) for part in parts], filling)
    return anatomy


def scan_of(seed: int, hearts: Path | None = None, style: str | None = None, phases: int = 1) -> Phantom:
    """With several phases, hearts beat weakly or strongly, so that the valves do not tell how far a wall has moved."""
    family, anatomy = (seed, _FAMILY), anatomy_of(seed, hearts)
    rng = stream(family, "scanner")
    drawn_style = str(rng.choice(["clinical", "harsh", "arbitrary"], p=[0.33, 0.42, 0.25]))
    crop = str(rng.choice(list(_SIZES), p=[0.68, 0.08, 0.24]))
    if phases > 1:
        anatomy.vigour = stream(family, "vigour").uniform(*_VIGOURS)
    return acquire(family, anatomy, _SIZES[crop], phases, style or drawn_style, rng.random() < 0.35, crop)


def example_of(phantom: Phantom) -> Example:
    return Example(phantom.volume, phantom.structures(), phantom.layout)


def _store(folder: Path, hearts: Path, phases: int, seed: int) -> None:
    phantom = scan_of(seed, hearts, phases=phases)
    layout, grid = phantom.layout, phantom.volume.grid
    assert isinstance(grid, AffineGrid)
    frames = {"grid": grid.affine, "heart": layout.heart_frame, "body": layout.body_frame}
    np.save(voxels := BytesIO(), np.stack([*phantom.volume.data, *map(phantom.structures, range(phases))]))
    np.savez(
        places := BytesIO(), allow_pickle=False, **frames, **{name.value: at for name, at in layout.landmarks.items()}
    )
    files.write(folder / f"{seed}.npy", voxels.getvalue())
    files.write(folder / f"{seed}.npz", places.getvalue())


@dataclass(frozen=True)
class Scans:
    """The first so many scans, kept in a folder. Each is mapped from its file only while it is used."""

    folder: Path
    count: int
    phases: int = 1

    def make(self, hearts: Path, workers: Workers) -> None:
        """Those that the folder lacks."""
        missing = [seed for seed in range(self.count) if not (self.folder / f"{seed}.npz").exists()]
        workers.map(partial(_store, self.folder, hearts, self.phases), missing, "Making scans")

    def example(self, seed: int, phase: int = 0) -> Example:
        grey, structures = np.asarray(np.load(self.folder / f"{seed}.npy", mmap_mode="r"))[phase :: self.phases]
        frames, landmarks = _places(self.folder / f"{seed}.npz")
        volume = Volume(grey[None], AffineGrid(grey.shape[::-1], frames["grid"]))
        return Example(volume, structures, Layout(frames["heart"], frames["body"], landmarks))

    def draw(self, rng: np.random.Generator) -> Example:
        return self.example(int(rng.integers(self.count)))


@cache
def _places(path: Path) -> tuple[dict[str, Array], dict[Landmark, Array]]:
    with np.load(path) as places:
        return dict(places), {name: places[name] for name in Landmark if name in places}
