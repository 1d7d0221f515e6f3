PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test test-slow test-cluster lint types bench bench-gpu constraints

demo: .venv/.product
	$(BIN)/labelcurve run demo --out runs/demo

test: .venv/.dev
	$(BIN)/pytest -q -n 2 --dist loadscope

test-slow: .venv/.dev
	$(BIN)/pytest -q -n 2 --dist loadscope -m slow

test-cluster: .venv/.dev
	$(BIN)/pytest -q -m cluster

lint: .venv/.dev types
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

types: .venv/.dev
	$(BIN)/mypy -p labelcurve

bench: .venv/.dev
	$(BIN)/python -m labelcurve.benchmarks.speed $(SUITES)

bench-gpu: .venv/.dev
	$(BIN)/python -m labelcurve.benchmarks.speed.gpu $(PARTS)

constraints: .venv/.dev
	$(BIN)/pip freeze --all --exclude-editable --exclude pip | sed 's/+cpu$$//' > constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e '.[dev]'
	touch $@ .venv/.product
