PYTHON ?= python3
BIN := .venv/bin
LOWEST := .cache/lowest
PYTEST := $(BIN)/pytest --dist loadgroup
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test test-all check docs wheel lowest bench starter

# With Chromium at hand, the demo draws its pages, which takes the `render` extra.
# `|| true`, because make throws away the output of a shell that ends with status 127.
CHROMIUM := $(or $(PAGESHAPE_BROWSER),$(shell for name in chromium chromium-browser google-chrome google-chrome-stable chrome; do command -v $$name || true; done))

demo: $(if $(CHROMIUM),.venv/installed-render,.venv/installed)
	$(BIN)/pageshape demo --db demo.db

test: .venv/installed-dev
	$(PYTEST) --numprocesses 2 -m 'not slow and not thorough'

# Many of these spend their time waiting, so three share two cores.
test-all: test
	$(PYTEST) --numprocesses 3 -m 'slow or thorough'

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/installed
	$(BIN)/python -m scripts.reference_tables

wheel: .venv/installed-dev
	scripts/check_install.sh

# These tests cover the web server, the command line, a crawl, the formats and the classifier.
lowest: | $(BIN)/python
	$(PYTHON) -m venv --clear $(LOWEST)
	$(BIN)/python scripts/lowest_versions.py >$(LOWEST)/constraints.txt
	$(LOWEST)/bin/pip install --quiet --no-compile --constraint $(LOWEST)/constraints.txt \
		--editable '.[render,cluster,parquet]' pytest hypothesis
	$(LOWEST)/bin/pytest -m 'not slow' -p no:cacheprovider pageshape tests/web/test_server.py tests/test_tutorial.py \
		tests/compatibility/test_format2.py tests/readers/test_spans.py

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ONLY)

starter: .venv/installed-dev
	$(BIN)/python -m scripts.starter $(if $(CLONES),--clones $(CLONES))

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "pageshape needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

.venv/installed-render: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[render]'
	@touch $@ .venv/installed

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/installed .venv/installed-render
