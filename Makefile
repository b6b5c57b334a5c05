# Every target sets up what it needs in $(VENV). `make test PYTHON=python3.13 VENV=.venv-new` tries another Python.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow test-widths test-oldest lint bench bench-quality clean

demo: $(VENV)/.installed
	$(BIN)/bayes-prml demo

# Each of the two test processes gets one core. With more, their BLAS threads spin against each other.
test: $(VENV)/.installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile -m "not slow"

# A Dask cluster leaves threads behind, and NUTS has hung in such a process, so the clusters get processes of their own.
test-slow: $(VENV)/.installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile -m "slow and not cluster"
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile -m cluster

test-widths: $(VENV)/.installed-dev
	for width in 8 32; do BAYES_PRML_SIMD_WIDTH=$$width $(BIN)/pytest tests/core/kernels/test_functions.py || exit 1; done

# Old releases warn of their own deprecations, which is no fault of the bounds.
test-oldest: .venv-oldest/.installed-bounds
	OMP_NUM_THREADS=1 .venv-oldest/bin/pytest -n 2 --dist loadfile -W default $(TESTS)

.venv-oldest/.installed-bounds: pyproject.toml
	$(PYTHON) -m venv --clear .venv-oldest
	sed -nE 's/^    "([a-z0-9-]+)>=([0-9.]+)",$$/\1==\2/p' pyproject.toml > .venv-oldest/bounds.txt
	.venv-oldest/bin/python -m pip install --quiet --constraint .venv-oldest/bounds.txt --editable ".[dev]"
	touch $@

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.installed-peers
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/whole_job.py
	$(BIN)/python benchmarks/waits.py
	$(BIN)/python benchmarks/small.py
	$(BIN)/python benchmarks/large.py
	$(BIN)/python benchmarks/heuristics.py

bench-quality: $(VENV)/.installed-peers
	$(BIN)/python benchmarks/real_tables.py
	$(BIN)/python benchmarks/cells.py
	$(BIN)/python benchmarks/unknowns.py
	$(BIN)/python benchmarks/signable.py
	$(BIN)/python benchmarks/series.py
	$(BIN)/python benchmarks/simulators.py
	$(BIN)/python benchmarks/quality.py

clean:
	rm -rf .venv .venv-* .mypy_cache .pytest_cache .ruff_cache .import_linter_cache .hypothesis

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
