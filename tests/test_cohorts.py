import json
import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest
from distributed import LocalCluster

from stic import files
from stic.datasets.cohort import Cohort
from stic.models.container import read_model, write_model
from stic.models.registry import POSE
from stic.parallel import WorkerDied, Workers
from tests import scanners
from tests.results import results

REAL_WORKERS = True
unix = pytest.mark.skipif(os.name == "nt", reason="needs Unix signals and limits")


def stamps(out):
    finished = [path for path in out.glob("volumes/*/planes.json") if path.with_name("record.json").exists()]
    return {path.parent.name: path.stat().st_mtime_ns for path in finished}


def start(*arguments, **options):
    return subprocess.Popen([sys.executable, "-m", "stic", *map(str, arguments)], start_new_session=True, **options)


def wait_for_records(out, count):
    deadline = time.monotonic() + 120
    while len(stamps(out)) < count:
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.fixture(scope="module")
def trio(cohort, tmp_path_factory):
    """A dataset of the cohort's first three volumes."""
    path, stems = tmp_path_factory.mktemp("trio") / "dataset.csv", [cohort.parent / f"phantom-000{n}" for n in range(3)]
    path.write_text("\n".join(["volume,labels", *(f"{stem}.dcm,{stem}.mrk.json" for stem in stems)]))
    return path


@pytest.fixture(scope="module")
def reference(trio, tmp_path_factory):
    out = tmp_path_factory.mktemp("reference")
    assert start("batch", trio, "--out", out).wait() == 0
    return results(out)


def test_a_messy_folder_and_what_is_redone(run, cohort, tmp_path, monkeypatch):
    dump, out = tmp_path / "dump", tmp_path / "dump/out"
    for number, name in enumerate(("a/heart.dcm", "b/heart.dcm", "=1+1.dcm", "<b>.dcm")):
        (dump / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(cohort.parent / f"phantom-000{number}.dcm", dump / name)
    (dump / "cut.dcm").write_bytes((dump / "<b>.dcm").read_bytes()[:50_000])
    scanners.write(dump / "clip.dcm", scanners.image(scanners.noise_volume().data[0]))
    assert run("batch", dump, "--out", out).code == 1
    rows = {row["volume"]: row for row in results(out) if row["view"] == "A4C"}
    assert [rows[name]["status"] for name in ("'=1+1.dcm", "<b>.dcm", "cut.dcm", "clip.dcm")] == [
        "found",
        "found",
        "error",
        "skipped",
    ]
    assert rows["a/heart.dcm"]["center_x"] != rows["b/heart.dcm"]["center_x"]
    page = (out / "index.html").read_text()
    assert "<b>" not in page and page.index("cut.dcm") < page.index("&lt;b&gt;") and str(tmp_path) not in page

    (dump / "cut.dcm").unlink()
    shutil.copy(cohort.parent / "phantom-0004.dcm", dump / "a/heart.dcm")
    laptop = shutil.copytree(dump, tmp_path / "laptop")
    before = stamps(laptop / "out")
    assert run("batch", laptop, "--out", laptop / "out").code == 0
    assert [name[:7] for name, stamp in stamps(laptop / "out").items() if stamp != before[name]] == ["a_heart"]
    with monkeypatch.context() as patch:
        patch.setattr("PIL.Image.open", None)  # the sheet decodes no picture
        patch.setattr("stic.datasets.dataset.open_scan", None)  # and a finished volume is not opened again
        (laptop / "clip.dcm").unlink()
        assert run("batch", laptop, "--out", laptop / "out").code == 0
        assert [one.kind for one in Cohort.of(laptop / "out").described([])] == ["volume"] * 4
    with monkeypatch.context() as patch:
        hashed, digest = [], files.digest
        patch.setattr(files, "digest", lambda paths: hashed.append(paths[0].suffix) or digest(paths))
        assert run("batch", laptop, "--out", laptop / "out").code == 0 and ".dcm" not in hashed
    before = stamps(laptop / "out")
    run("batch", laptop, "--out", laptop / "out", "--spacing", 0.8, 0.8, 0.8)
    assert sum(stamp != before[name] for name, stamp in stamps(laptop / "out").items()) == 0  # each has its own


@unix
def test_killed_midway_it_resumes(run, trio, reference, tmp_path):
    child = start("batch", trio, "--out", tmp_path, "--jobs", 1)
    wait_for_records(tmp_path, 1)
    os.killpg(child.pid, signal.SIGKILL)
    child.wait()
    before = stamps(tmp_path)
    assert len(before) < 3 and run("batch", trio, "--out", tmp_path).code == 0
    assert before.items() <= stamps(tmp_path).items() and results(tmp_path) == reference


@unix
def test_a_killed_worker_loses_nothing(trio, reference, tmp_path):
    child = start("batch", trio, "--out", tmp_path, "--jobs", 2)
    wait_for_records(tmp_path, 1)
    next(p for p in psutil.Process(child.pid).children() if "popen_loky" in " ".join(p.cmdline())).kill()
    assert child.wait() == 0 and results(tmp_path) == reference


def fatal_on_two(number):
    return os._exit(1) if number == 2 else 10 // (number - 1)


def test_an_item_that_kills_its_worker_costs_only_itself():
    outcomes = dict(Workers(2).attempt(fatal_on_two, range(4), ""))
    assert (outcomes[0], type(outcomes[1]), type(outcomes[2]), outcomes[3]) == (-10, ZeroDivisionError, WorkerDied, 5)


@unix
def test_a_full_disk_stops_it_and_loses_nothing(run, trio, reference, tmp_path):
    import resource

    run("batch", trio, "--out", tmp_path, "--shard", "1/3")
    before, table = stamps(tmp_path), results(tmp_path)
    full = start(
        "batch",
        trio,
        "--out",
        tmp_path,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000,) * 2),
    )
    assert b"disk is full" in full.communicate()[1] and full.returncode == 2
    assert (stamps(tmp_path), results(tmp_path)) == (before, table) and not list(tmp_path.rglob(".part-*"))
    shards = [start("batch", trio, "--out", tmp_path, "--shard", share, "--jobs", 1) for share in ("2/3", "3/3")]
    assert [shard.wait() for shard in shards] == [0, 0] and results(tmp_path) == reference


def test_dask_gives_the_same(run, trio, reference, tmp_path):
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        assert run("batch", trio, "--out", tmp_path, "--scheduler", cluster.scheduler_address).code == 0
        remote = run("evaluate", trio, "--json", "--scheduler", cluster.scheduler_address)
    assert results(tmp_path) == reference
    assert json.loads(remote.out)["views"]["A4C"]["angle_deg"] < 6


def test_another_model_does_every_volume_again(run, cohort, tmp_path):
    arrays, header = read_model(POSE.shipped, "pose")[0], POSE.read_header(POSE.shipped)
    write_model(
        tmp_path / "timid",
        header,
        arrays | {"anatomy/calibration": arrays["anatomy/calibration"] - [0, 0, 0, 0, 0, 30]},
    )
    for model, status in ((POSE.shipped, "found"), (tmp_path / "timid", "not found")):
        run("batch", cohort.parent / "phantom-0000.dcm", "--out", tmp_path / "out", "--model", model)
        assert results(tmp_path / "out")[0]["status"] == status
