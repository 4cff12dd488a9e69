"""Boosted trees, one model for each column. They find the sharp detail that a long table has the rows to show."""

import json
import sys
import zlib
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...progress import progress
from ...training import hide
from ..batch import Batch
from ..cells import Layout
from .gates import Guess

SETTINGS = {
    "learning_rate": 0.2,
    "num_leaves": 31,
    "feature_fraction": 0.8,
    "lambda_l2": 5.0,
    "cat_smooth": 20,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
PATIENCE = 6
"""Boosting stops after this many rounds with no gain on the held-out rows."""
FULL_LABELS = 8
"""A round grows one tree for each label, so a column with more labels than this gets fewer rounds."""
MOST_WORK = 2 * 10**8
"""The most rows times columns squared, which is what the cost grows with."""
FEWEST_ROWS = 100
USUAL_GAPS = 0.15
"""A table with a smaller share of gaps is given more, since trees learn to read only the gaps that they meet."""


class Trees(nn.Module):
    def __init__(self, layout: Layout, rounds: int) -> None:
        super().__init__()
        self.layout, self.rounds = layout, rounds
        self.boosters: dict[int, Any] = {}

    def fit(self, rows: Batch, held_out: int, verbose: bool) -> None:
        """The first `held_out` rows only say when to stop."""
        lacking_gaps = max(USUAL_GAPS - 1 + float(rows.observed.float().mean()), 0)
        inputs = with_nan(rows.showing(hide(rows.observed, 3 * lacking_gaps, power=2)))
        truth, seed, columns = with_nan(rows), int(torch.randint(2**31, ())), self.layout.columns
        for j in progress(range(columns), "Growing trees", verbose):
            known = np.flatnonzero(~np.isnan(truth[:, j]))
            check, rest = known[known < held_out], known[known >= held_out][: MOST_WORK // columns**2]
            if columns > 1 and len(check) and len(rest) >= FEWEST_ROWS and np.ptp(truth[rest, j]) > 0:
                self.boosters[j] = self.grow(j, np.delete(inputs, j, axis=1), truth[:, j], rest, check, seed)

    def grow(self, j: int, X: np.ndarray, y: np.ndarray, rest: np.ndarray, check: np.ndarray, seed: int) -> Any:
        """A booster that predicts column `j`, which is `y`, from the others."""
        lightgbm, levels = library(), self.layout.width_of(j)
        tasks = {1: {"objective": "regression"}, 2: {"objective": "binary"}}
        task = tasks.get(levels, {"objective": "multiclass", "num_class": levels})
        numbers = self.layout.numbers - (j < self.layout.numbers)
        data = lightgbm.Dataset(X[rest], y[rest], categorical_feature=list(range(numbers, X.shape[1])))
        return lightgbm.train(
            SETTINGS | task | {"seed": seed, "num_threads": threads()},
            data,
            max(self.rounds * FULL_LABELS // max(levels, FULL_LABELS), 1),
            valid_sets=[data.create_valid(X[check], y[check])],
            callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)],
        )

    def forward(self, rows: Batch, columns: slice) -> Guess:
        """A guess for each gap whose column has trees."""
        inputs, wanted = with_nan(rows), range(self.layout.columns)[columns]
        values = np.zeros((len(rows), len(wanted), self.layout.most_levels), np.float32)
        counts = np.zeros(values.shape[:2], np.float32)
        for place, j in enumerate(wanted):
            if j in self.boosters and (holed := np.isnan(inputs[:, j])).any():
                guess = self.boosters[j].predict(np.delete(inputs[holed], j, 1), num_threads=threads())
                levels = self.layout.width_of(j)
                values[holed, place, :levels] = np.column_stack([1 - guess, guess] if levels == 2 else [guess])
                counts[holed, place] = 1
        return Guess(torch.from_numpy(values).to(rows.device), torch.from_numpy(counts).to(rows.device))

    def get_extra_state(self) -> Tensor:
        """The trees in LightGBM's text format, compressed, as bytes that a model file can hold."""
        text = json.dumps({j: booster.model_to_string() for j, booster in self.boosters.items()})
        return torch.frombuffer(bytearray(zlib.compress(text.encode(), 1)), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        texts = json.loads(zlib.decompress(state.numpy().tobytes()))
        self.boosters = {int(j): library().Booster(model_str=text) for j, text in texts.items()}


def threads() -> int:
    """On a Mac, LightGBM and torch each bring an OpenMP, and crash if both run threads (LightGBM's issue 6595)."""
    return 1 if sys.platform == "darwin" else torch.get_num_threads()


def library() -> ModuleType:
    """LightGBM, which is slow to import. Reading, writing and copying trees take no number of threads but this one."""
    import lightgbm

    if sys.platform == "darwin":
        lightgbm.basic._LIB.LGBM_SetMaxThreads(1)
    return lightgbm


def with_nan(rows: Batch) -> np.ndarray:
    return rows.cells.where(rows.observed, torch.nan).cpu().numpy()
