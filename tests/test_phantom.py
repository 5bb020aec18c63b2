import numpy as np
import pytest

from planes.geometry import transform
from planes.phantom import DEFECTS, STYLES, make_phantom
from planes.phantom.anatomy import Anatomy
from planes.phantom.fetus import Fetus
from planes.phantom.tissue import Tissue


def anatomy(diagnosis="normal", seed=0):
    return Anatomy(Fetus(np.random.default_rng(seed), 24, diagnosis, 1))


def tissue(body, points, moment=0):
    return body.tissue(points.astype("f4"), body.motion(points), moment)


def test_a_seed_gives_one_phantom():
    a, b, c = (make_phantom(seed, (40, 32, 36), 2) for seed in (3, 3, 4))
    assert np.array_equal(a.volume.data, b.volume.data)
    assert (a.diagnosis in DEFECTS, c.diagnosis) == (True, "normal")


@pytest.mark.parametrize("seed", range(3))
def test_planes_show_what_they_must(seed):
    body = anatomy(seed=seed)
    chambers = body.fetus.from_heart([-0.2, 0.25, 0], [0.2, 0.22, 0], [-0.25, -0.17, 0], [0.22, -0.17, 0])
    assert np.allclose(body.fetus.planes()["A4C"].height(chambers), 0)
    assert (tissue(body, chambers) == Tissue.BLOOD).all()
    assert Tissue.SEPTUM in tissue(body, np.linspace(chambers[0], chambers[1], 30))
    vessels = transform(body.fetus.vessel_frame, [[0.063, 0, 0], [-0.03, -0.02, 0], [-0.115, 0.035, 0]])
    assert (tissue(body, vessels) == Tissue.BLOOD).all()
    belly = tissue(body, body.fetus.planes()["TAS"].pixels(80, 0.008))
    assert (belly[:, :40] == Tissue.FLUID).mean() > 0.05
    assert (belly == Tissue.LIVER).mean() > 0.5
    assert Tissue.KIDNEY not in belly


def test_ventricles_narrow_in_systole():
    body = anatomy()
    ventricles = np.linspace(*body.fetus.from_heart([-0.45, 0.2, 0], [0.45, 0.2, 0]), 300)
    full, empty = ((tissue(body, ventricles, moment) == Tissue.BLOOD).sum() for moment in (0, 0.42))
    assert 0.6 < empty / full < 0.9


@pytest.mark.parametrize("defect", DEFECTS)
def test_each_defect_changes_the_blood_pool(defect):
    normal, changed = (anatomy(name).canvas.labels == Tissue.BLOOD for name in ("normal", defect))
    assert (normal != changed).sum() > 100


def test_chambers_are_dark_in_the_labelled_plane_and_beat(phantom):
    cine = phantom.volume.reslice(phantom.planes["A4C"], 60)
    assert np.percentile(cine[:, 20:40, 20:40], 30) < 0.6 * np.median(cine[cine > 0])
    assert cine.std(0)[20:40, 20:40].mean() > 2 * np.median(cine.std(0))


def test_a_narrow_sweep_lacks_the_abdomen():
    labels = make_phantom(2, (64, 48, 56), 1, crop="narrow").labels
    assert labels["A4C"] and not labels["TAS"]


@pytest.mark.parametrize("style", STYLES)
def test_styles_render(style):
    assert 5 < make_phantom(0, (40, 32, 36), 1, style).volume.data.mean() < 200
