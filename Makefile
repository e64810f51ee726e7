PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# The release that the tests are run with. To avoid a CUDA build, set PIP_EXTRA_INDEX_URL to PyTorch's CPU index.
TORCH ?= torch==2.13.0

.PHONY: demo test test-base test-firefox lint

demo: $(VENV)/.base
	$(BIN)/clinspan cohort examples/notes.csv --has diabetes
	$(BIN)/clinspan cohort examples/cardiology.csv --define examples/untreated.toml -o cohort.html

test: $(VENV)/.test
	$(BIN)/pytest -n 2 -ra

test-firefox: $(VENV)/.test
	$(BIN)/pytest -n 2 -ra -m page --browser firefox

# The package as users get it: built, installed without extras, and run away from the checkout.
# Beside it, the same with the lowest versions that pyproject.toml allows.
test-base:
	printf '%s\n' newest lowest | PYTHON="$(PYTHON)" xargs -n 1 -P 2 scripts/check_base_install.sh

lint: $(VENV)/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.test: $(VENV)/.base
	$(BIN)/pip install --quiet --no-compile "$(TORCH)"
	$(BIN)/pip install --quiet --no-compile --editable ".[test,lint]"
	touch $@
