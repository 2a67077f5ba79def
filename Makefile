# Any Python 3 that can create a venv: it only installs uv, which provides the interpreter that
# .python-version names.
PYTHON ?= python3
UV := .venv-uv/bin/uv
BIN := .venv/bin

.PHONY: install demo test docs check-wheel bench constraints

install: .venv/installed

$(UV):
	$(PYTHON) -m venv .venv-uv
	.venv-uv/bin/python -m pip install --quiet --constraint constraints.txt uv

.venv/installed: pyproject.toml constraints.txt .python-version | $(UV)
	$(UV) venv --quiet --clear .venv
	$(UV) pip install --quiet --compile-bytecode --python .venv --constraints constraints.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/oncobench sweep --dataset breast

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

docs: install
	$(BIN)/sphinx-build --quiet --fail-on-warning docs/api build/api

check-wheel: install
	$(BIN)/python tests/installed.py wheel

bench: install
	$(BIN)/python -m benchmarks.speed

constraints: | $(UV)
	$(UV) pip compile --quiet --upgrade --universal --extra dev --no-annotate \
		--python-version $(shell cat .python-version) --custom-compile-command "make constraints" \
		--output-file constraints.txt pyproject.toml
