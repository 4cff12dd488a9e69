"""The committed results of full-budget runs: a CSV of rows, and a JSON of where they came from."""

import json
import os
import platform
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from tabvae.storage import atomic

from .cache import LIBRARIES
from .identity import PACKAGES


def book_folder() -> Path:
    """The book's folder: `TABVAE_BOOK`, or else the one around the working directory or beside the package."""
    if chosen := os.environ.get("TABVAE_BOOK"):
        return Path(chosen)
    for top in (Path.cwd(), *Path.cwd().parents, PACKAGES[1].parents[1]):
        if (top / "book" / "results").is_dir():
            return top / "book"
    raise FileNotFoundError(
        "Cannot find book/results: run from a clone of tabvae, or set TABVAE_BOOK to its book folder."
    )


def record_path(name: str) -> Path:
    return book_folder() / "results" / f"{name}.csv"


def read_records(name: str) -> pd.DataFrame:
    return pd.read_csv(record_path(name), dtype={"pattern": str})


def read_notes(name: str) -> dict[str, dict[str, Any]]:
    """Where each of a record's runs came from, by the run's name."""
    path = record_path(name).with_suffix(".json")
    batches = json.loads(path.read_text()) if path.exists() else []
    return {run: {k: v for k, v in batch.items() if k != "runs"} for batch in batches for run in batch["runs"]}


def write_notes(name: str, notes: dict[str, dict[str, Any]]) -> None:
    """One line for all the runs that share a note."""
    batches: dict[str, dict[str, Any]] = {}
    for run, note in sorted(notes.items()):
        batches.setdefault(json.dumps(note), note | {"runs": []})["runs"].append(run)
    with atomic(record_path(name).with_suffix(".json")) as temporary:
        temporary.write_text("[\n" + ",\n".join(map(json.dumps, batches.values())) + "\n]\n")


def git(folder: Path, *arguments: str) -> str:
    return subprocess.run(["git", "-C", folder, *arguments], capture_output=True, text=True, check=True).stdout.strip()


def provenance() -> dict[str, Any]:
    """The commit ends in "-dirty" if either package has uncommitted changes. Records being written do not count."""
    try:
        changes = [git(folder, "status", "--porcelain", ".") for folder in PACKAGES]
        commit = git(PACKAGES[0], "rev-parse", "--short", "HEAD") + ("-dirty" if any(changes) else "")
    except (OSError, subprocess.CalledProcessError):
        commit = None
    versions = {name: version(name) for name in LIBRARIES}
    hardware = {"system": platform.system(), "machine": platform.machine(), "cores": os.cpu_count()}
    return {"commit": commit, "versions": versions | {"python": platform.python_version()}, "hardware": hardware}


def is_dirty(note: dict[str, Any]) -> bool:
    return str(note["commit"]).endswith("-dirty")


def spelled(value: Any) -> str:
    """A key's value as text that is the same before and after a trip through a CSV file."""
    if value is None or value != value:
        return ""
    return f"{value + 0:.12g}" if isinstance(value, float) else str(value)


def run_name(key: dict[str, Any]) -> str:
    return " ".join(map(spelled, key.values()))


def recorded_keys(name: str, example: dict[str, Any]) -> list[dict[str, Any]]:
    """The keys of a record's runs, which have the columns of `example`."""
    return read_records(name)[list(example)].drop_duplicates().to_dict("records")


def matching(frame: pd.DataFrame, key: dict[str, Any]) -> pd.Series:
    """Which rows belong to the run `key`."""
    found = pd.Series(True, frame.index)
    for column, values in frame.reindex(columns=list(key)).items():
        found &= values.isin([value for value in values.unique() if spelled(value) == spelled(key[column])])
    return found


def write_run(name: str, key: dict[str, Any], rows: pd.DataFrame, note: dict[str, Any]) -> None:
    """Put one run's rows and its note in place of any that it had. Other processes wait their turn."""
    path = record_path(name)
    with FileLock(path.with_suffix(".lock")):
        old = read_records(name) if path.exists() else rows[:0]
        table = pd.concat([old[~matching(old, key)], rows]).sort_values(list(key), kind="stable")
        with atomic(path) as temporary:
            exact = table.assign(**{column: table[column].map(str, na_action="ignore") for column in key})  # all digits
            exact.to_csv(temporary, index=False, float_format="%.6g")
        write_notes(name, read_notes(name) | {run_name(key): note})  # last, so a crash leaves the run to be redone
