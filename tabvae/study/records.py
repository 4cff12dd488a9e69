"""The committed results of full-budget runs: a CSV of rows, and a JSON of where they came from."""

import json
import os
import platform
import subprocess
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from ..storage import atomic
from .cache import PACKAGE


def book_folder() -> Path:
    """The book's folder: `TABVAE_BOOK`, or else the one around the working directory or beside the package."""
    if chosen := os.environ.get("TABVAE_BOOK"):
        return Path(chosen)
    for top in (Path.cwd(), *Path.cwd().parents, PACKAGE.parent):
        if (top / "book" / "results").is_dir():
            return top / "book"
    raise FileNotFoundError(
        "Cannot find book/results: run from a clone of tabvae, or set TABVAE_BOOK to its book folder."
    )


def record_path(name: str) -> Path:
    return book_folder() / "results" / f"{name}.csv"


def read_records(name: str) -> pd.DataFrame:
    return pd.read_csv(record_path(name), dtype={"pattern": str})


def provenance() -> dict[str, Any]:
    try:
        command = ["git", "-C", str(PACKAGE), "describe", "--always", "--dirty"]
        commit = subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        commit = None
    versions = {name: version(name) for name in ("torch", "numpy", "pandas", "scikit-learn")}
    hardware = {"system": platform.system(), "machine": platform.machine(), "cores": os.cpu_count()}
    return {"commit": commit, "versions": versions | {"python": platform.python_version()}, "hardware": hardware}


def matching(frame: pd.DataFrame, key: dict[str, Any]) -> pd.Series:
    """Which rows belong to the run `key`."""
    return (frame.reindex(columns=list(key)) == pd.Series(key, dtype=object)).all(axis=1)


def write_run(name: str, key: dict[str, Any], rows: pd.DataFrame, settings: dict[str, Any]) -> None:
    """Add one run's rows, in place of any that it had, and note its settings, commit, versions and hardware."""
    path, notes = record_path(name), record_path(name).with_suffix(".json")
    old = read_records(name) if path.exists() else rows[:0]
    table = pd.concat([old[~matching(old, key)], rows]).sort_values(list(key), kind="stable")
    run, origin = " ".join(map(str, key.values())), provenance() | {"settings": settings}
    batches = json.loads(notes.read_text()) if notes.exists() else []
    batches = [batch | {"runs": [other for other in batch["runs"] if other != run]} for batch in batches]
    same = next((batch for batch in batches if batch == origin | {"runs": batch["runs"]}), None)
    batches = [batch for batch in batches if batch["runs"] and batch is not same]
    batches.append(origin | {"runs": sorted([run, *(same["runs"] if same else [])])})
    with atomic(notes) as temporary:
        temporary.write_text("[\n" + ",\n".join(map(json.dumps, batches)) + "\n]\n")
    with atomic(path) as temporary:
        table.to_csv(temporary, index=False, float_format="%.6g")
