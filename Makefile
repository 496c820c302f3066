PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
QUERY_TESTS := cypher gds_pipelines/test_features.py gnn/store \
  loader/test_load.py loader/test_identity.py loader/test_take_back.py loader/test_context.py \
  graphwarden/test_intrusions.py graphwarden/test_saved_queries.py

.PHONY: demo test test-all lint install

demo: install
	$(BIN)/graphwarden demo

test: install
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal -m 'not slow'

test-all: install
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal
	$(BIN)/python -m pytest --neo4j-2026 $(QUERY_TESTS:%=tests/%) \
	  tests/graphwarden/test_service.py::test_refusals_an_outage_and_its_end \
	  tests/loader/test_attach.py::test_names_in_use_are_refused_and_a_prefix_avoids_them

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --no-compile --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python tools/precompile.py
	touch $@
