"""Run chapters at the full budget: `python -m tabvae.study.reproduce imputation seeds=0,1`."""

import argparse
import sys
from pathlib import Path

import papermill

from .records import book_folder


def check_request(notebooks: list[Path], parameters: dict[str, str]) -> None:
    """papermill only warns about a misspelt parameter, and would then run for hours without it."""
    known = {path: papermill.inspect_notebook(str(path)) for path in book_folder().glob("*.ipynb")}
    chapters = sorted(path.stem for path, names in known.items() if "budget" in names)
    for notebook in notebooks:
        if notebook.stem not in chapters:
            raise SystemExit(f"Unknown chapter {notebook.stem!r}; choose from {', '.join(chapters)}.")
        if unknown := [name for name in parameters if name not in known[notebook]]:
            raise SystemExit(
                f"{notebook.stem} has no parameter {unknown[0]!r}; choose from {', '.join(known[notebook])}."
            )


def main(words: list[str]) -> None:
    notebooks = [book_folder() / f"{word}.ipynb" for word in words if "=" not in word]
    parameters = {"budget": "full"} | dict(word.split("=", 1) for word in words if "=" in word)
    check_request(notebooks, parameters)
    output = book_folder().parent / "_build" / "full"
    output.mkdir(parents=True, exist_ok=True)
    for number, notebook in enumerate(notebooks, 1):
        print(f"Chapter {number} of {len(notebooks)}: {notebook.stem}", flush=True)
        papermill.execute_notebook(
            notebook, output / notebook.name, parameters, progress_bar=False, stderr_file=sys.stderr
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="+", metavar="CHAPTER | NAME=VALUE")
    main(parser.parse_args().words)
