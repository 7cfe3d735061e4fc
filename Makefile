PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint setup

demo: .venv/installed
	$(BIN)/calibrum run examples/pumping_test/study.toml

test: setup
	$(BIN)/pytest -n 2 --dist worksteal

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: .venv/installed-for-development

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-for-development: .venv/installed
	$(BIN)/pip install --quiet --editable '.[test,lint]'
	touch $@
