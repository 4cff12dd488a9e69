PYTHON ?= python3
BIN := .venv/bin
CHAPTERS := models imputation acquisition inpainting student_answers oracle theorems masking not_random row_attention conclusions questionnaire speed
CHAPTER ?= $(CHAPTERS)

export PATH := $(CURDIR)/$(BIN):$(PATH)
# Compiling every installed module takes over a minute, so Python is left to compile, and keep, those that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: book notebook test lint records mutations reproduce

book: .venv/installed
	$(BIN)/jupyter-book build -W --all book/

notebook: .venv/installed
	$(BIN)/pip install --quiet jupyterlab
	$(BIN)/jupyter lab book/

# Two checks run at a time, on a core each.
test: export OMP_NUM_THREADS := 1
test: export LOKY_MAX_CPU_COUNT := 1
test: .venv/installed
	$(MAKE) --jobs 2 lint records
	$(BIN)/pytest --nbval --numprocesses 2 --dist loadscope

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

records: .venv/installed
	$(BIN)/python -m tabvae_study.reproduce --check

mutations: .venv/installed
	$(BIN)/python tests/mutations.py

reproduce: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[full]"
	$(BIN)/python -m tabvae_study.reproduce $(CHAPTER) $(PARAMETERS)

# On Linux, pip's torch brings several GB of CUDA. Unless pip has a CPU build, uv fetches the one that suits the machine.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile "$$(grep ^torch constraints.txt)+cpu" 2>/dev/null || \
		($(BIN)/pip install --quiet uv && $(BIN)/uv pip install --torch-backend auto --requirements constraints.txt)
	$(BIN)/pip install --quiet --no-compile --constraint constraints.txt --editable ".[test]"
	touch $@
