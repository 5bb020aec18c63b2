"""The product runs wherever it may be installed."""

import os
import re
import runpy
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from numba.core import caching
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from planes.compiled import NOTICE, compiled
from stic import cores

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = [line for lines in PROJECT["optional-dependencies"].values() for line in lines]
DECLARED = {canonicalize_name(one.name): one for one in map(Requirement, PROJECT["dependencies"] + EXTRAS)}


def test_loops_compile_where_no_cache_can_be_written(monkeypatch):
    def read_only(_):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", read_only)

    @compiled()
    def double(number):
        return 2 * number

    assert double(4) == 8 and double.signatures
    uses = [
        path for name in ("stic", "planes") for path in (ROOT / name).rglob("*.py") if "njit" in path.read_text("utf-8")
    ]
    assert uses == [ROOT / "planes/compiled.py"]


def test_a_slow_loop_says_that_it_is_compiling_only_when_it_is(tmp_path, caplog):
    source = tmp_path / "loops.py"
    source.write_text("from planes.compiled import compiled\n@compiled(slow=True)\ndef double(n): return 2 * n")
    for said in [NOTICE], []:
        caplog.clear()
        assert runpy.run_path(str(source), run_name=__name__)["double"](4) == 8 and caplog.messages == said


def test_a_compiled_loop_is_loaded_without_the_compiler():
    script = (
        "import sys, numpy as np; from planes.reslice import interpolate\n"
        "voxels = np.arange(8, dtype='u1').reshape(1, 2, 2, 2)\n"
        "print(interpolate(voxels, np.full(3, 0.5)), 'scipy.linalg' in sys.modules)"
    )
    _, later = (subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True) for _ in range(2))
    assert later.split() == ["[3.5]", "False"]


def test_everything_imported_is_declared():
    sources = (path.read_text("utf-8") for name in ("stic", "planes", "tests") for path in (ROOT / name).rglob("*.py"))
    imported = {name for text in sources for name in re.findall(r"^\s*(?:from|import) (\w+)[ .\n]", text, re.MULTILINE)}
    installed = packages_distributions()
    outside = imported.intersection(installed) - {"stic", "planes", "tests", "benchmarks"} - sys.stdlib_module_names
    assert {name for name in outside if not set(map(canonicalize_name, installed[name])) & set(DECLARED)} == set()


@pytest.mark.parametrize(("name", "broken"), [("typer", "0.18.0"), ("pydicom", "3.0.0")])
def test_versions_known_to_fail_are_ruled_out(name, broken):
    assert broken not in DECLARED[name].specifier


@pytest.mark.parametrize(
    ("slurm", "quota", "expected"), [("", "max 100000", 16), ("4", "max 100000", 4), ("8", "250000 100000", 3)]
)
def test_cores_are_those_allotted(monkeypatch, tmp_path, slurm, quota, expected):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.setattr(cores, "_CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", slurm)
    assert cores.allotted_cores() == expected
