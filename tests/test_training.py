"""Training the 3D networks, and fine-tuning them on a lab's labels."""

import json
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import onnx
import pytest
import torch

import stic
from planes.anatomy import labels, samples
from planes.anatomy import window as w
from planes.anatomy.network import AnatomyNetwork
from planes.geometry import Plane
from planes.heart import OWNERS, Landmark, Structure
from planes.learning.descent import Schedule, descend
from planes.learning.feed import batches, stacked
from planes.learning.layers import Layer
from planes.learning.muon import Muon
from planes.metrics import is_right
from planes.networks import parameters_of
from planes.onnx_session import Session
from planes.phantom import make_phantom
from planes.pose.network import PoseNetwork
from planes.views import SWEPT_NAMES, VIEW_NAMES
from stic.io.markups import Mark, read_marks, write_marks
from stic.models.container import read_model, write_model
from stic.models.headers import PoseHeader
from stic.models.registry import POSE
from stic.training.shipped.scans import example_of
from tests.test_anatomy import EARLIER_MODEL
from tests.test_find import assert_near


@pytest.mark.parametrize("shape", [(6, 20), (20, 6)])
def test_muon_steps_as_pytorchs_does(shape):
    torch.manual_seed(0)
    own, theirs = (torch.ones(shape, requires_grad=True) for _ in range(2))
    optimisers = Muon([own], 0.1), torch.optim.Muon([theirs], 0.1, weight_decay=0.05, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        own.grad = theirs.grad = torch.randn(shape)
        for optimiser in optimisers:
            optimiser.step()
    assert (own - theirs).norm() < 0.05 * (theirs - 1).norm()


def noise(rng):
    return (rng.random((1, 4, 4, 4), "f4"),)


def test_helpers_draw_the_same_batches():
    alone, helped = (list(batches(partial(stacked, noise, 2), Schedule(3, 0, 0), count)) for count in (0, 1))
    assert len(alone) == 3 and not torch.equal(alone[0][0], alone[1][0])
    assert all(torch.equal(one[0], other[0]) for one, other in zip(alone, helped, strict=True))


def test_training_that_is_stopped_and_resumed_ends_as_if_it_never_was(monkeypatch, tmp_path):
    monkeypatch.setattr("planes.learning.descent._STEPS_A_CHECKPOINT", 3)

    def trained(schedule, stop=None):
        torch.manual_seed(0)
        network, drawn = Layer(1, 4), batches(partial(stacked, noise, 2), schedule)
        losses = descend(network, drawn, lambda out: (out - 1).abs().mean(), schedule)
        return len(list(islice(losses, stop))), network.kernel

    schedule = Schedule(8, 0.01, 0, keep=lambda state: torch.save(state, tmp_path / "state"))
    _, whole = trained(schedule)
    _, stopped = trained(schedule, 5)
    steps, resumed = trained(replace(schedule, resumed=torch.load(tmp_path / "state", weights_only=True)))
    assert steps == 5 and torch.equal(whole, resumed) and not torch.equal(whole, stopped)


def test_a_sample_names_a_landmark_only_where_its_structure_shows(phantom):
    example, states = example_of(replace(phantom, volume=phantom.volume.phase(0))), []
    for seed in range(25):
        _, shares, places, state, *_ = samples.draw_sample(np.random.default_rng(seed), example)
        states.append(state)
        for name, place in zip(
            np.array(Landmark)[state == samples.PRESENT], places[state == samples.PRESENT], strict=True
        ):
            x, y, z = (slice(max(0, i - 2), i + 3) for i in ((place + 0.5) * w.FINE).astype(int))
            assert shares.reshape(w.FINE, w.FINE, w.FINE, -1)[z, y, x, OWNERS[name]].any()
    trunk = np.array(states)[:, list(Landmark).index(Landmark.PULMONARY_TRUNK)]
    assert {samples.PRESENT, samples.ABSENT} == set(trunk)


def test_a_vessel_that_cannot_be_seen_is_not_taught(phantom):
    example = example_of(replace(phantom, volume=phantom.volume.phase(0)))
    even = replace(example, volume=replace(example.volume, data=np.full_like(example.volume.data, 90)))
    amounts = [
        np.sum([samples.draw_sample(np.random.default_rng(seed), one)[1][:, Structure.AORTA] for seed in range(8)])
        for one in (example, even)
    ]
    assert amounts[1] < 0.5 * amounts[0]


def test_a_label_moves_the_landmarks_that_are_taught_into_its_plane(phantom):
    model, volume = POSE.shared().model, phantom.volume.phase(0)
    survey, exact = model.survey(volume)[1], phantom.planes["LVOT"]
    label = replace(exact, center_mm=exact.center_mm + 2 * exact.normal)
    taught = labels.example_from(volume, survey, {"LVOT": label}, model.rules, model.arrays["anatomy/usual_landmarks"])
    assert abs(label.height(taught.layout.landmarks[Landmark.AORTIC_VALVE])) < 0.01
    assert np.array_equal(taught.layout.landmarks[Landmark.STOMACH], survey.layout.landmarks[Landmark.STOMACH])


def two_chambers(four):
    return Plane(four.center_mm - 4 * four.x_axis, four.x_axis + 0.3 * four.normal, view="2CH")


@pytest.fixture
def lab(cohort, tmp_path):
    """A lab with a view of its own, which also places the four-chamber view 2.5 mm to one side."""
    lines = ["volume,labels"]
    for number in (0, 2, 4):
        marks = read_marks(cohort.parent / f"phantom-000{number}.mrk.json")
        four = marks["A4C"].finding
        marks["A4C"] = Mark(replace(four, center_mm=four.center_mm + 2.5 * four.normal), "adjusted")
        write_marks(tmp_path / f"{number}.json", [*marks.values(), Mark(two_chambers(four), "adjusted")])
        lines.append(f"{cohort.parent}/phantom-000{number}.dcm,{number}.json")
    (tmp_path / "dataset.csv").write_text("\n".join(lines))
    return tmp_path / "dataset.csv"


@pytest.fixture(scope="module")
def unseen():
    return make_phantom(8, (110, 82, 94), 1, crop="wide")


def test_fine_tuning_learns_a_labs_view_and_its_habit(run, lab, unseen, tmp_path):
    assert run("train", lab, "--out", tmp_path / "tuned", "--steps", 4).code == 0
    found, exact = stic.find_all(unseen.volume, model=tmp_path / "tuned"), unseen.planes
    assert list(found) == [*VIEW_NAMES, "2CH"]
    assert is_right(exact["LVOT"], found["LVOT"])
    assert_near(two_chambers(exact["A4C"]), found["2CH"], 15, 3)
    assert "left_ventricle" in found["2CH"].shows
    assert 1.5 < exact["A4C"].height(found["A4C"].center_mm) < 4.5  # a habit scales with the heart
    tuned, shipped = (POSE.shared(path).model.arrays for path in (tmp_path / "tuned", None))
    assert all(not np.array_equal(tuned[name], shipped[name]) for name in ("graph", "anatomy/graph"))


def test_a_model_of_an_earlier_release_is_fine_tuned_as_it_is(run, lab, unseen, tmp_path):
    assert run("train", lab, "--out", tmp_path / "tuned", "--model", EARLIER_MODEL, "--steps", 3).code == 0
    found, own = stic.find(unseen.volume, "2CH", model=tmp_path / "tuned"), two_chambers(unseen.planes["A4C"])
    assert_near(own, found, 15, 3)


def test_an_earlier_models_own_name_for_a_standard_view_is_still_scored(run, cohort, tmp_path):
    arrays, _ = read_model(EARLIER_MODEL, "pose")
    write_model(tmp_path / "model", PoseHeader(views=["A4C", "5CH", "TAS"]), arrays)
    report = json.loads(
        run("evaluate", one_of(cohort, tmp_path), "--model", tmp_path / "model", "--json", "--jobs", 1).out
    )
    assert report["views"]["5CH"]["present"] == 1 and "A5C" not in report["unscored"]


def one_of(cohort, folder):
    stem = cohort.parent / "phantom-0000"
    (folder / "one.csv").write_text(f"volume,labels\n{stem}.dcm,{stem}.mrk.json")
    return folder / "one.csv"


def test_the_embedding_method_says_which_labels_it_cannot_reach(run, cohort, tmp_path):
    done = run("evaluate", one_of(cohort, tmp_path), "--method", "embedding", "--json", "--jobs", 1)
    report = json.loads(done.out)
    assert set(report["views"]) <= set(SWEPT_NAMES) and "outside the embedding method's candidates" in done.err
    assert report["outside_candidates"]["BICAVAL"] == 1 and "A4C" not in report["outside_candidates"]


@pytest.mark.parametrize("name", ["graph", "anatomy/graph"])
def test_a_stored_graph_works_by_slices_and_equals_its_network(name):
    graph = read_model(POSE.shipped, POSE.name)[0][name].tobytes()
    network = (PoseNetwork(views=0) if name == "graph" else AnatomyNetwork()).load(parameters_of(graph)).eval()
    inputs = torch.randn(network.input_shape, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        assert np.allclose(Session(graph)(inputs.numpy()), network(inputs[None])[0], atol=1e-3)
    nodes = onnx.load_from_string(graph).graph.node
    strides = [tuple(one.ints) for node in nodes for one in node.attribute if one.name == "strides"]
    assert strides.count((1, 1)) > 10 >= 10 * strides.count((1, 1, 1))
