PYTHON ?= python3
BIN := .venv/bin
EXAMPLE := src/ontograft/example
DEMO := ontograft place $(EXAMPLE)/food.obo $(EXAMPLE)/new-terms.csv -k 1
OLDEST := .venv/oldest

.PHONY: demo docs lint oldest refresh-docs test

demo: .venv/base
	$(BIN)/$(DEMO)
	@echo
	@echo "To review these in the browser, run the next two lines, open the address that"
	@echo "appears, and upload $(EXAMPLE)/new-terms.csv:"
	@echo "  $(BIN)/pip install -e '.[serve]'"
	@echo "  $(BIN)/ontograft serve $(EXAMPLE)/food.obo"

# Two test processes fill two cores, so torch gets one thread, and those of BLAS sleep when idle.
# The files run in their own order, which ends with short ones.
test: lint docs
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=2 OPENBLAS_THREAD_TIMEOUT=4 \
		$(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder

lint: .venv/extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual as a site. A broken link fails the build, and so does anything loaded from elsewhere.
docs: .venv/extras
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict
	! grep -rEo --include='*.html' '<(script|link|img|iframe)[^>]* (src|href)="(https?:)?//[^"]*' build/site

# Rewrites the page of commands, and every output that the manual and the README show.
refresh-docs: .venv/extras
	$(BIN)/python scripts/command_reference.py > docs/reference/commands.md
	REFRESH_DOCS=1 $(BIN)/pytest -q tests/test_docs.py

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
	$(BIN)/pip install -q --no-compile -c constraints.txt -e '.[cluster,docs,fit,llm,pandas,serve,train,test]'
	touch $@ .venv/base
