# Every target sets up what it needs: a virtual environment in .venv, and the simulators.
PYTHON ?= python3

.PHONY: demo test lint unit sim prove bench clean

demo: .venv/installed
	.venv/bin/accel setup verilator
	.venv/bin/python examples/countred.py

test: lint unit sim

lint: .venv/installed-dev
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	.venv/bin/pyright
	.venv/bin/lint-imports

unit: .venv/installed-dev tools
	.venv/bin/pytest -q -n auto --dist worksteal --junitxml build/unit.xml

# SIM=verilator|icarus and KERNEL=NAME narrow it. FULL=1 runs every kernel at every bus width.
sim: .venv/installed-dev tools
	SIM="$(SIM)" KERNEL="$(KERNEL)" FULL="$(FULL)" \
		.venv/bin/pytest -q -n auto --dist worksteal --junitxml build/sim.xml sim/benches

prove: .venv/installed-dev
	.venv/bin/pytest -v -n auto --dist worksteal --timeout 1200 --junitxml build/prove.xml formal

# ONLY="SECTION..." narrows it.
bench: .venv/installed-dev tools .venv/installed-pocl
	.venv/bin/python -m bench $(ONLY)

.PHONY: tools
tools: .venv/installed-dev .venv/installed-opencl
	.venv/bin/accel setup

# For the tests: OpenCL's loader, its headers, clinfo, and compilers for a machine that has none.
# PoCL is a peer in the benchmarks.
export PATH := $(PATH):$(CURDIR)/.venv/opencl/bin
CONDA ?= $(firstword $(shell which micromamba mamba conda) micromamba)
.venv/installed-opencl: PACKAGES = ocl-icd opencl-headers clhpp clinfo gcc gxx
.venv/installed-pocl: PACKAGES = pocl-cpu
.venv/installed-opencl .venv/installed-pocl: .venv/installed-%: | .venv/bin/python
	$(CONDA) create --quiet --yes --prefix "$(CURDIR)/.venv/$*" --override-channels \
		--channel conda-forge $(PACKAGES)
	touch $@

.venv/bin/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | .venv/bin/python
	.venv/bin/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | .venv/bin/python
	.venv/bin/python -m pip install --quiet --editable ".[dev]"
	touch .venv/installed $@

clean:
	rm -rf .venv build dist accel-failures
