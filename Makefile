PYTHON ?= python3
BIN := .venv/bin
EXAMPLE := src/ontograft/example
DEMO := ontograft place $(EXAMPLE)/food.obo $(EXAMPLE)/new-terms.csv -k 2
OLDEST := .venv/oldest

.PHONY: demo oldest test

demo: .venv/base
	$(BIN)/$(DEMO)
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

# The demo in a base install with each dependency at its lower bound. Those have wheels for the
# oldest supported Python, so PYTHON should name that one.
oldest:
	$(PYTHON) -m venv --clear $(OLDEST)
	$(PYTHON) scripts/lower_bounds.py > $(OLDEST)/constraints.txt
	$(OLDEST)/bin/pip install -q --no-compile -c $(OLDEST)/constraints.txt .
	$(OLDEST)/bin/python -c 'from ontograft import *'
	ONTOGRAFT_CACHE=$(OLDEST)/cache $(OLDEST)/bin/$(DEMO)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e .
	touch $@

.venv/extras: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install -q -c constraints.txt -e '.[cluster,fit,llm,pandas,serve,train,test]'
	touch $@ .venv/base
