"""Run chapters at the full budget, make records, or check that the records are what today's code would produce.

python -m tabvae_study.reproduce imputation seeds=0,1
python -m tabvae_study.reproduce --record folds-imputation folds-acquisition
python -m tabvae_study.reproduce --check
"""

import argparse
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import papermill
from joblib import Parallel, delayed
from tqdm import tqdm

from .experiments.catalogue import RECORDS
from .harness.experiment import Key, Session
from .harness.records import book_folder, is_dirty, read_notes, record_path, recorded_keys, run_name
from .harness.runs import record, workers
from .harness.staleness import stamps, why_stale

DIRTY = "it came from uncommitted code"


def faults(name: str) -> Iterator[tuple[Key, str]]:
    """The runs of a record that are stale or that came from uncommitted code, each with the cause."""
    experiment, [example, *_] = RECORDS[name]
    keys, notes = recorded_keys(name, example), read_notes(name)
    for key, today in zip(keys, stamps(experiment, keys), strict=True):
        note = notes.get(run_name(key))
        if cause := why_stale(note, today) or (note and is_dirty(note) and DIRTY):
            yield key, cause


def waiting_for(name: str, key: Key) -> str | None:
    """Why a run is not redone yet, if `book/results/waiting.json` lists it."""
    path = book_folder() / "results" / "waiting.json"
    entries = json.loads(path.read_text()) if path.exists() else []
    return next((e["why"] for e in entries if e["record"] == name and e["runs"].items() <= key.items()), None)


def check_names(names: list[str]) -> None:
    if unknown := [name for name in names if name not in RECORDS]:
        raise SystemExit(f"Unknown record {unknown[0]!r}; choose from {', '.join(RECORDS)}.")


def by_fit(names: list[str]) -> list[list[tuple[str, Key]]]:
    """The records' runs, each with its record's name. Those of one model on one split share a list."""
    groups = defaultdict(list)
    for name in names:
        for key in RECORDS[name][1]:
            shared = tuple(value for column, value in key.items() if column not in ("strategy", "elbo"))
            groups[shared].append((name, key))
    return list(groups.values())


def record_each(runs: list[tuple[str, Key]]) -> None:
    for name, key in runs:
        record(name, RECORDS[name][0], [key], Session("full", n_jobs=1))


def make(names: list[str]) -> None:
    """Make the runs that these records lack, or that are stale. A fit is scored for all of them as soon as it ends."""
    check_names(names)
    groups = by_fit(names)
    with workers(-1):
        jobs = Parallel(return_as="generator_unordered", batch_size=1)(map(delayed(record_each), groups))
        list(tqdm(jobs, ", ".join(names), len(groups)))


def check(names: list[str]) -> int:
    """Print each record's faults, and return how many records are stale."""
    check_names(names)
    names, stale = [name for name in names or RECORDS if record_path(name).exists()], set()
    with workers(-1):
        for name in names:
            groups = defaultdict(list)
            for key, cause in faults(name):
                if why := waiting_for(name, key):
                    groups["Waiting", f"{cause}. {why}"].append(key)
                else:
                    groups["Note" if cause == DIRTY else "STALE", f"{cause}."].append(key)
            for (verdict, cause), keys in groups.items():
                print(f"{verdict}: {name}, {len(keys)} runs such as '{run_name(keys[0])}': {cause}", flush=True)
                stale |= {name} if verdict == "STALE" else set()
    print(f"{len(stale)} of {len(names)} records are stale." + " Redo them with: make reproduce" * bool(stale))
    return len(stale)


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


def command() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*", metavar="CHAPTER | NAME=VALUE")
    parser.add_argument("--check", nargs="*", metavar="RECORD", help="name the stale records, and exit 1 if any")
    parser.add_argument("--record", nargs="+", metavar="RECORD", help="make the runs that are missing or stale")
    arguments = parser.parse_args()
    if arguments.check is not None:
        sys.exit(bool(check(arguments.check)))
    if arguments.record:
        make(arguments.record)
    elif arguments.words:
        main(arguments.words)
    else:
        parser.error("name a chapter, or pass --record or --check")


if __name__ == "__main__":
    command()
