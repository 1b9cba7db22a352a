PYTHON ?= python3
BIN := .venv/bin
EXAMPLE := src/ontograft/example

.PHONY: demo test

demo: .venv/base
	$(BIN)/ontograft place $(EXAMPLE)/food.obo $(EXAMPLE)/new-terms.csv -k 2

test: .venv/extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

.venv/extras: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e '.[llm,serve,train,test]'
	touch $@ .venv/base
