PYTHON ?= python3
BIN := .venv/bin
# What a user needs, and that with the tools for tests and lint.
USABLE := .venv/.installed-for-use
READY := .venv/.installed

.PHONY: lab test lint notebooks install

lab: $(USABLE)
	$(BIN)/workbench lab

test: $(READY)
	$(BIN)/pytest $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Runs the notebooks on the sample and stores the outputs that `make test` compares with.
notebooks: $(READY)
	$(BIN)/python scripts/refresh_notebooks.py

install: $(READY)

# uv goes into .venv too, so Python and make are all that a new machine needs.
$(USABLE): pyproject.toml uv.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.12")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || { $(BIN)/python -m ensurepip && $(BIN)/python -m pip install --quiet uv; }
	$(BIN)/uv sync --frozen --inexact --no-dev --python $(BIN)/python
	touch $@

$(READY): $(USABLE)
	$(BIN)/uv sync --frozen --inexact --python $(BIN)/python
	touch $@
