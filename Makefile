PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --python $(BIN)/python --compile-bytecode

.PHONY: demo test bench

demo: .venv/installed
	$(BIN)/vqa ask examples/coffee.jpg "What is in the cup?" "What color is the saucer?" \
		"Is there a spoon?" --top-k 3 --explain heat-map.png

test: .venv/installed-for-development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

bench: .venv/installed-for-development
	$(BIN)/python -m benchmarks.blip_speed $(DAQUAR)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/installed: pyproject.toml | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

.venv/installed-for-development: pyproject.toml | $(BIN)/uv
	$(INSTALL) --editable . --requirements pyproject.toml --all-extras --group dev
	touch $@
