PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
BIN := .venv/bin
PIP_OPTIONS := --quiet --constraint constraints.txt
# The version is in the marker's name, so that an environment of another Python is replaced.
ENVIRONMENT := .venv/python-$(PYTHON_VERSION)

.PHONY: demo test lint bench results

demo: .venv/installed
	$(BIN)/kgstore demo

test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n 2

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench
	for script in benchmarks/*_speed.py; do $(BIN)/python $$script || exit; done

results: .venv/installed-bench
	for script in results agreement text_tasks graph2vec_quality prediction answers; do \
		$(BIN)/python benchmarks/$$script.py || exit; \
	done
	$(BIN)/python benchmarks/agreement.py --series

$(ENVIRONMENT):
	@python=$$(scripts/find-python $(PYTHON)) && "$$python" -m venv --clear .venv
	touch $@

.venv/gensim: $(ENVIRONMENT)
	$(BIN)/python scripts/install_gensim.py $(PIP_OPTIONS)
	touch $@

.venv/installed: pyproject.toml constraints.txt .venv/gensim
	$(BIN)/pip install $(PIP_OPTIONS) --editable .
	touch $@

.venv/installed-%: pyproject.toml constraints.txt .venv/gensim
	$(BIN)/pip install $(PIP_OPTIONS) --editable ".[$*]"
	touch $@
