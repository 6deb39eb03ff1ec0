# Every target sets up .venv by itself. All it needs is Python 3.15 with pip.
PYTHON ?= python3.15 python3
BIN := .venv/bin
READY := .venv/.ready
UNCAPPED := $(BIN)/pip install --quiet --no-deps --ignore-requires-python
SUPPORTED := import sys, ensurepip; sys.exit(sys.version_info < (3, 15))

.PHONY: setup demo test test-slow chaos lint bench reference

setup: $(READY)

$(BIN)/pip:
	@for python in $(PYTHON); do \
		if $$python -c '$(SUPPORTED)' 2>/dev/null; then exec $$python -m venv .venv; fi; \
	done; \
	echo "bioinfuse needs Python 3.15 with pip and venv, and none of these is one: $(PYTHON)." >&2; \
	echo "Install one (on Debian and Ubuntu, python3-venv too), or name it: make setup PYTHON=/path/to/python3.15" >&2; \
	exit 1

$(READY): pyproject.toml constraints.txt requirements-uncapped.txt | $(BIN)/pip
	@echo "Installing into .venv. The first time, this takes a few minutes."
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[all,dev]'
	$(UNCAPPED) $$(grep ^scispacy requirements-uncapped.txt)
	@$(UNCAPPED) $$(grep ^grakel requirements-uncapped.txt) >.venv/grakel.log 2>&1 \
		|| echo "GraKeL did not compile (see .venv/grakel.log). Only the grakel:NAME kernels need it."
	@$(BIN)/python -m compileall -q client shared services
	@touch $@

demo: $(READY)
	$(BIN)/bioinfuse demo

# One process more than cores: the fault tests spend most of their time waiting.
test: $(READY)
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

test-slow: $(READY)
	$(BIN)/pytest -m slow

chaos: $(READY)
	$(BIN)/pytest -m chaos --capture no tests/system/test_chaos.py

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

BENCHMARKS := $(basename $(notdir $(shell grep -l '^if __name__' benchmarks/*.py)))
bench: $(READY)
	@test -n "$(filter $(B),$(BENCHMARKS))" || { echo "Usage: make bench B=NAME, with one of: $(BENCHMARKS)" >&2; exit 2; }
	@$(BIN)/python -m benchmarks.$(B)

reference: $(READY)
	$(BIN)/python -m bioinfuse.gateway.reference > docs/jobs.md
