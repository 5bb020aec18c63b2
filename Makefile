PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python

# Without cached bytecode, each start of a command takes four times as long.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint pytest

demo: .venv/.run
	$(BIN)/stic demo --out stic-demo

test: .venv/.test
	$(MAKE) --no-print-directory -j2 lint pytest

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	DENO_NO_UPDATE_CHECK=1 $(BIN)/deno lint stic/viewer/static
	$(BIN)/mypy
	$(BIN)/lint-imports

# glibc would hand each large array back to the system, and fault the next one in.
pytest: .venv/.test
	MALLOC_MMAP_THRESHOLD_=1000000000 MALLOC_TRIM_THRESHOLD_=1000000000 $(BIN)/pytest -n 2 --dist worksteal

$(BIN)/python:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/.run: pyproject.toml | $(BIN)/python
	$(INSTALL) -e .
	touch $@

.venv/.test: pyproject.toml | $(BIN)/python
	$(INSTALL) -e ".[test]"
	touch $@
