PYTHON ?= python3
BIN := .venv/bin
EXAMPLE := src/ontograft/example

.PHONY: demo test

demo: .venv/base
	$(BIN)/ontograft place $(EXAMPLE)/food.obo $(EXAMPLE)/new-terms.csv -k 2
	@echo
	@echo "To review these in the browser, run the next two lines, open the address that"
	@echo "appears, and upload $(EXAMPLE)/new-terms.csv:"
	@echo "  $(BIN)/pip install -e '.[serve]'"
	@echo "  $(BIN)/ontograft serve $(EXAMPLE)/food.obo"

test: .venv/extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q -n 2 --dist loadfile

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

.venv/extras: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e '.[cluster,llm,serve,train,test]'
	touch $@ .venv/base
