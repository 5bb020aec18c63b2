import hashlib
import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from planes.onnx_session import Session
from planes.phantom import make_phantom
from stic.cli import main
from stic.config import video_settings
from stic.datasets.subjects import PhantomSubject
from stic.parallel import Workers
from stic.workflows.phantom import write_phantoms
from stic.workflows.video_enroll import run_enroll
from tests import scanners
from tests.workers import in_this_process

REMEMBERED_LOOKS = 400  # about 500 MB

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Each of xdist's workers keeps to one core. Their libraries' threads would otherwise spin against each other."""
    if hasattr(config, "workerinput") and hasattr(os, "sched_setaffinity"):
        cores, number = sorted(os.sched_getaffinity(0)), int(config.workerinput["workerid"].removeprefix("gw"))
        os.sched_setaffinity(0, [cores[number % len(cores)]])
        os.environ["OMP_NUM_THREADS"] = "1"
        threadpool_limits(1)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real scans, which may not be redistributed with the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real scans are not in ../shared/data")
    return folder


@pytest.fixture
def run(capsys):
    """Run the `stic` command in this process; gives its `code`, `out` and `err`."""

    def call(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        captured = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code or 0, out=captured.out, err=captured.err)

    return call


@pytest.fixture(scope="session")
def phantom():
    """Small, wide enough for all ten views, and with cubic voxels."""
    return make_phantom(0, (110, 82, 94), 4, crop="wide")


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    """The dataset.csv of six small labelled phantoms. Tests must not change its folder."""
    subjects = [PhantomSubject(seed, (96, 72, 82), 4) for seed in range(6)]
    return write_phantoms(subjects, tmp_path_factory.mktemp("cohort"), "dcm", Workers(2), False)


@pytest.fixture(scope="session")
def video_model(tmp_path_factory):
    """The file of a model whose targets, a and b, are `scene(0, 40)` and `scene(1, 40)`."""
    folder = tmp_path_factory.mktemp("video")
    clips = {"targets/a": (0, 40), "targets/b": (1, 40), "background": (2, 300)}
    for name, (seed, frames) in clips.items():
        (folder / name).mkdir(parents=True)
        scanners.video(folder / name / "clip.avi", scanners.scene(seed, frames))
    run_enroll(folder / "targets", folder / "background", folder / "model", video_settings(), 1e-6, False)
    return folder / "model"


@pytest.fixture(autouse=True)
def own_secret(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("STIC_SECRET_FILE", str(tmp_path_factory.getbasetemp() / "secret"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path_factory.getbasetemp() / "settings"))


@pytest.fixture(autouse=True, scope="session")
def remembered_looks():
    """Many tests search the same few phantoms, so a 3D network runs once on each window. All else is done afresh."""
    start, run, answers = Session.__init__, Session.__call__, {}

    def starting(session, graph):
        start(session, graph)
        session.digest = hashlib.sha256(graph).digest()

    def running(session, sample):
        if sample.ndim < 4:
            return run(session, sample)
        key = session.digest, hashlib.sha256(sample.tobytes()).digest()
        answer = answers.pop(key, None)
        answers[key] = answer = run(session, sample) if answer is None else answer
        for oldest in list(answers)[:-REMEMBERED_LOOKS]:
            answers.pop(oldest, None)
        return answer.copy()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Session, "__init__", starting)
        patch.setattr(Session, "__call__", running)
        yield


@pytest.fixture(autouse=True, scope="module")
def workers(request):
    """Only a module that sets `REAL_WORKERS` starts worker processes."""
    with pytest.MonkeyPatch.context() as patch:
        if not getattr(request.module, "REAL_WORKERS", False):
            patch.setattr(Workers, "_on_processes", in_this_process)
        yield


@pytest.fixture
def scans(cohort, tmp_path):
    """A folder of two volumes, with no labels."""
    for number, name in ((0, "<i>one.dcm"), (2, "two.dcm")):
        shutil.copy(cohort.parent / f"phantom-000{number}.dcm", tmp_path / name)
    return tmp_path


@pytest.fixture(scope="module")
def browser():
    from stic.viewer import scene
    from tests.browsers import CHROMIUM, chromium, searching_once

    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    with chromium() as started, pytest.MonkeyPatch.context() as patch:
        patch.setattr(scene, "search", searching_once(scene.search))
        # Pages start paused, which spares the processor.
        yield started.new_context(viewport={"width": 1024, "height": 768}, reduced_motion="reduce")


@pytest.fixture
def reader(browser):
    """Opens a page at an `address`, or on a viewer that it starts with these arguments. No script may fail in it."""
    from tests.browsers import Reader, served

    readers = []
    with ExitStack() as stack:

        def open_page(*arguments, address=None, **options):
            address = address or stack.enter_context(served(*arguments, **options))
            page = stack.enter_context(browser.new_page())
            readers.append(Reader(page, address))
            return readers[-1]

        yield open_page
    assert not any(one.errors for one in readers)
