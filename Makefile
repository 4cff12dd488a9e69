PYTHON ?= python3
BIN := .venv/bin
CHAPTERS := models imputation acquisition inpainting student_answers oracle masking not_random row_attention conclusions questionnaire diagnosis speed
CHAPTER ?= $(CHAPTERS)

export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: book test mutations reproduce

book: .venv/installed
	$(BIN)/jupyter-book build -W --all book/

test: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m tabvae_study.reproduce --check
	OMP_NUM_THREADS=1 $(BIN)/pytest --nbval --numprocesses 2 --dist loadscope

mutations: .venv/installed
	$(BIN)/python tests/mutations.py

reproduce: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[full]"
	$(BIN)/python -m tabvae_study.reproduce $(CHAPTER) $(PARAMETERS)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[test]"
	touch $@
