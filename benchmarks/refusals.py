"""Whether each method says no: to volumes that hold no fetal heart, and to sweeps that start far from A4C.

python -m benchmarks.refusals [--count 50] [--jobs N]
"""

import argparse
from dataclasses import replace
from itertools import count, islice

import numpy as np
from scipy.ndimage import gaussian_filter

import stic
from benchmarks.phantoms import TEST_SEEDS
from benchmarks.real_heart import HEART
from planes.geometry import affine_from
from planes.grids import AffineGrid
from planes.metrics import is_right
from planes.phantom import make_phantom
from planes.phantom.styles import draw_look
from planes.phantom.tissue import Canvas, Tissue
from planes.phantom.ultrasound import Scanner
from planes.views import FOUR_CHAMBER
from stic.models.registry import METHODS
from stic.parallel import Workers

SIDE, STEP_MM, STEEP_DEG = 96, 0.6, 50
SMALL = (140, 104, 119)


def cube(data):
    return stic.Volume(np.clip(data, 1, 255).astype(np.uint8), AffineGrid.from_spacing((SIDE,) * 3, STEP_MM))


def noise(rng, number):
    field = gaussian_filter(rng.normal(size=(1 + 7 * (number % 2), *[SIDE] * 3)), (0, *[rng.uniform(1, 4)] * 3))
    return cube(90 + 45 * field / field.std())


def blobs(rng, number):
    """Dark balls in speckle. In every other volume they swell and shrink."""
    points, frames = np.indices([SIDE] * 3).T, 1 + 7 * (number % 2)
    data = np.repeat(gaussian_filter(110 * rng.rayleigh(0.8, [SIDE] * 3), 0.8)[None], frames, 0)
    for _ in range(rng.integers(3, 12)):
        distances, radius = np.linalg.norm(points - rng.uniform(20, 76, 3), axis=-1), rng.uniform(5, 14)
        for phase, picture in enumerate(data):
            picture[distances < radius * (1 + 0.15 * np.sin(2 * np.pi * phase / frames))] = 12
    return cube(data)


def lung(rng, number):
    clips = sorted((HEART.parents[1] / "lung-clips").iterdir())
    return stic.load(clips[2 * number % len(clips)], (0.15, 0.15, rng.uniform(0.25, 0.5)), stack=True)


def liver(rng, number):
    canvas = Canvas([0] * 3, [SIDE - 0.5] * 3, 1)
    canvas.tissues[...] = Tissue.LIVER
    for _ in range(8):
        path, radius = rng.uniform(0, SIDE, (3, 3)), rng.uniform(1.5, 5)
        canvas.tube(path, radius + 1, Tissue.VESSEL_WALL, {Tissue.LIVER})
        canvas.tube(path, radius, Tissue.BLOOD)
    scanner = Scanner(rng, draw_look(rng, "clinical"), canvas.tissues, np.full(3, STEP_MM))
    return cube(scanner.image(canvas.tissues)[None])


def giant(rng, number):
    """A heart at ten times its size: the real one, and then phantoms."""
    heart = make_phantom(TEST_SEEDS + number, SMALL, 1 + 7 * (number % 2)).volume if number else stic.load(HEART)
    return replace(heart, grid=AffineGrid(heart.size, affine_from(10 * np.eye(3)) @ heart.grid.affine))


KINDS = (noise, blobs, lung, liver, giant)


def claims_without_a_heart(number):
    kind = KINDS[number % len(KINDS)]
    volume = kind(np.random.default_rng(number), number // len(KINDS))
    return {method: sum(map(bool, stic.find_all(volume, method).values())) for method in METHODS}


def is_steep(seed):
    normal = make_phantom(seed, (32, 32, 32), 1, any_rotation=True).planes[FOUR_CHAMBER.name].normal
    return abs(normal[2]) < np.cos(np.radians(STEEP_DEG))


def has_a_wrong_plane(seed):
    phantom = make_phantom(seed, frames=8, any_rotation=True)
    labels, found = phantom.labels, stic.find_all(phantom.volume, "embedding")
    return any(plane and not (labels[view] and is_right(labels[view], plane)) for view, plane in found.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    workers = Workers(options.jobs)
    claims = workers.map(claims_without_a_heart, range(options.count), "No heart")
    for method in METHODS:
        by_kind = {kind.__name__: sum(c[method] for c in claims[k :: len(KINDS)]) for k, kind in enumerate(KINDS)}
        print(f"{method}: {sum(by_kind.values())} views claimed in {len(claims)} volumes {by_kind}", flush=True)
    seeds = list(islice(filter(is_steep, count(TEST_SEEDS + 20_000)), options.count))
    wrong = sum(workers.map(has_a_wrong_plane, seeds, "Steep sweeps"))
    print(f"embedding: a wrong plane in {wrong} of {len(seeds)} sweeps from over {STEEP_DEG} degrees")


if __name__ == "__main__":
    main()
