PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint pytest walk

run: .venv/installed
	$(BIN)/kpar explore

test: .venv/installed-for-tests
	@$(MAKE) --no-print-directory --jobs 2 lint pytest

lint: .venv/installed-for-tests
	$(BIN)/ruff format --check .
	$(BIN)/ruff check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests start some forty processes, and each would compile the project again if bytecode were turned off.
pytest: .venv/installed-for-tests
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 2 --dist loadfile -m "not walk"

walk: .venv/installed-for-tests
	$(BIN)/pytest -m walk

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt -e .
	touch $@

.venv/installed-for-tests: .venv/installed
	$(BIN)/pip install --quiet -r requirements.txt -e ".[test]"
	touch $@
