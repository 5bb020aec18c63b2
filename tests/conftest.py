from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from stic.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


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
