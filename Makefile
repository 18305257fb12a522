PYTHON ?= python3
BIN := .venv/bin

.PHONY: bench test test-gpu format docs speed

bench: .venv/installed
	@$(BIN)/langbench run suite=quick

test: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest -q -n 2 --dist worksteal

test-gpu: .venv/dev-installed
	$(BIN)/pytest -q -rs tests/gpu
	@$(BIN)/python benchmarks/speed gpu

format: .venv/dev-installed
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

docs:
	$(PYTHON) docs/write_api.py

speed: .venv/speed-installed
	@$(BIN)/python benchmarks/speed $(ARGS)

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

.venv/dev-installed: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

.venv/speed-installed: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[speed]"
	touch $@
