"""Runs two chapters at a time. Jupyter Book has no option for Sphinx's parallel reading."""

import os

from joblib import cpu_count
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment


def read_in_two_processes(app: Sphinx, env: BuildEnvironment, pages: list[str]) -> None:
    for name in "sphinx-mathjax-offline", "sphinx_multitoc_numbering":
        app.extensions[name].parallel_read_safe = True  # it reads no page, but does not say so
    half = str(max(1, cpu_count() // 2))  # of the cores, for each chapter's workers and threads
    os.environ.update(LOKY_MAX_CPU_COUNT=half, OMP_NUM_THREADS=half)
    app.parallel = 2


def write_in_one(app: Sphinx, env: BuildEnvironment) -> None:
    """The explorables use torch while the pages are written, and a process that has used it is not safe to fork."""
    app.parallel = 1


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("env-before-read-docs", read_in_two_processes)
    app.connect("env-updated", write_in_one)
    return {"parallel_read_safe": True}
