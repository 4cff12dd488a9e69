"""A reader's file, and its rows of Lewis et al.'s Tables 1 and 2."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from tabvae import Imputer, read_table
from tabvae.files import Doubt

from ..harness import parameters
from ..harness.experiment import Session
from .baselines import BASELINES
from .comparison import compare, scorable
from .protocol import Task
from .questions import STRATEGIES

FEWEST_ROWS, MOST_ROWS = 50, 2000
"""A tenth of the rows are tested. Of a longer table, a random sample is taken."""


def read(path: Any, options: Any) -> pd.DataFrame:
    """The table as `tabvae fill` reads it, with text for its columns' names. It stops if there are two ways to."""
    with warnings.catch_warnings(record=True, action="error", category=Doubt) as notes:
        table = read_table(str(path), **parameters.mapping("options", options))
    for note in notes:
        print(f"Note: {note.message}")
    return table.rename(columns=str)


@dataclass(frozen=True)
class OwnFile:
    """The `table` holds the columns that can be scored. `left_out` names the others."""

    name: str
    table: pd.DataFrame
    left_out: list[str]
    targets: list[Any]

    @staticmethod
    def of(path: Any, options: Any = None, target: Any = None) -> "OwnFile":
        whole = read(path, options)
        targets = parameters.columns(target, whole)
        rows = whole.dropna(how="all").dropna(subset=targets)
        if len(rows) < FEWEST_ROWS:
            raise ValueError(f"The file has only {len(rows)} usable rows, and the study needs {FEWEST_ROWS}.")
        with warnings.catch_warnings(action="ignore"):  # `describe` names the columns that are left out
            table = scorable(rows.sample(min(len(rows), MOST_ROWS), random_state=0).sort_index())
        if unusable := [name for name in targets if name not in table]:
            raise ValueError(f"The target {unusable[0]!r} holds identifiers or free text, which cannot be predicted.")
        return OwnFile(Path(str(path)).name, table, list(whole.columns.drop(table.columns)), targets)

    def describe(self, seeds: Sequence[Any]) -> str:
        rows, columns = self.table.shape
        left_out = f" These cannot be scored, and are left out: {', '.join(self.left_out)}." if self.left_out else ""
        return (
            f"{self.name}: {rows:,} rows and {columns} columns, with {self.table.isna().mean(axis=None):.0%} of the "
            f"cells missing.{left_out} Splits: {len(seeds)}, each with a tenth of the rows to test."
        )

    def errors(self, session: Session, models: list[str], baselines: list[str], seeds: Sequence[Any]) -> pd.DataFrame:
        """A row for each model or baseline and split, with its `rmse`."""
        ours = self.compared(session, models, seeds)
        tasks = {seed: Task.of(self.table, seed) for seed in ours.seed.unique().tolist()}
        theirs = [
            {"dataset": self.name, "model": name, "seed": seed, "rmse": task.rmse(BASELINES[name](task, seed))}
            for seed, task in tasks.items()
            for name in baselines
        ]
        return pd.concat([ours, pd.DataFrame(theirs)], ignore_index=True)

    def areas(self, session: Session, models: list[str], seeds: Sequence[Any]) -> pd.DataFrame:
        """A row for each model, split and strategy, with its `auic` and its `curve`."""
        strategies = {name: name for name in STRATEGIES}
        rows = self.compared(session, models, seeds, targets={self.name: self.targets}, strategies=strategies)
        return rows.dropna(subset="auic")  # EDDI needs a latent, which not every model has

    def compared(self, session: Session, models: list[str], seeds: Sequence[Any], **asking: Any) -> pd.DataFrame:
        """As in the paper's protocol, fills are neither rounded nor mended by a relation."""
        options: dict[str, Any] = {"max_steps": session.steps, "relations": False, "whole_numbers": False}
        sizes = {"sizes": session.sizes} if session.sizes else None
        imputers = {model: Imputer(model, settings=sizes, device=session.device, **options) for model in models}
        with warnings.catch_warnings(action="ignore"):  # they are about the file's own gaps, which are not scored
            return compare(imputers, {self.name: self.table}, seeds, curves=True, n_jobs=session.n_jobs, **asking)
