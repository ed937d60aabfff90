PYTHON ?= python3
GRAPH ?= demo:moving-window
BIN := .venv/bin
INSTALLED := .venv/.installed
TENSORFLOW := .venv-tensorflow/.installed

.PHONY: run test lint test-corpus test-reference chromium

run: $(INSTALLED)
	$(BIN)/jitscope $(GRAPH)

test: $(INSTALLED) chromium
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@# mypy finds a package by its folder's name, and the clone may have any name.
	mkdir -p .cache/mypy-path && ln -sfn ../.. .cache/mypy-path/jitscope
	$(BIN)/mypy
	PYTHONPATH=.cache/mypy-path $(BIN)/lint-imports --no-cache

test-corpus: $(INSTALLED) $(TENSORFLOW)
	JITSCOPE_TF_PYTHON=$(CURDIR)/.venv-tensorflow/bin/python $(BIN)/pytest -q -m corpus

test-reference: $(INSTALLED) $(TENSORFLOW)
	JITSCOPE_TF_PYTHON=$(CURDIR)/.venv-tensorflow/bin/python $(BIN)/pytest -q -m reference

chromium: $(INSTALLED)
	tools/install_chromium.sh $(BIN)/playwright

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@# An editable install compiles no bytecode, and the first picture would wait for that.
	$(BIN)/python -m compileall -q *.py */
	touch $@

$(TENSORFLOW):
	$(PYTHON) -m venv .venv-tensorflow
	.venv-tensorflow/bin/pip install --quiet --constraint constraints.txt tensorflow-cpu==2.22.0 networkx
	touch $@
