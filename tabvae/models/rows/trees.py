"""Boosted trees, one model for each column. They find the sharp detail that a long table has the rows to show."""

import json
import zlib
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...progress import progress
from ...training import hide
from ..cells import Layout

SETTINGS = {
    "learning_rate": 0.12,
    "num_leaves": 31,
    "feature_fraction": 0.8,
    "lambda_l2": 5.0,
    "cat_smooth": 20,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}
PATIENCE = 10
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

    def fit(self, x: Tensor, present: Tensor, held_out: Tensor, verbose: bool) -> None:
        import lightgbm

        shown = hide(present, 3 * max(USUAL_GAPS - 1 + float(present.float().mean()), 0), power=2)
        inputs, truth, known, checked = (t.cpu().numpy() for t in (x.where(shown, torch.nan), x, present, held_out))
        seed, columns = int(torch.randint(2**31, ())), self.layout.columns
        for j in progress(range(columns), "Growing trees", verbose):
            levels = self.layout.width_of(j)
            rows = np.flatnonzero(known[:, j] & ~checked)[: MOST_WORK // columns**2]
            check, others = known[:, j] & checked, np.delete(inputs, j, axis=1)
            if columns == 1 or len(rows) < FEWEST_ROWS or not check.any() or np.ptp(truth[rows, j]) == 0:
                continue
            task = {"objective": "multiclass", "num_class": levels} if levels > 2 else {"objective": "binary"}
            task = task if levels > 1 else {"objective": "regression"}
            labels = list(range(self.layout.numbers - (j < self.layout.numbers), columns - 1))
            data = lightgbm.Dataset(others[rows], truth[rows, j], categorical_feature=labels)
            self.boosters[j] = lightgbm.train(
                SETTINGS | task | {"seed": seed, "num_threads": torch.get_num_threads()},
                data,
                max(self.rounds * FULL_LABELS // max(levels, FULL_LABELS), 1),
                valid_sets=[data.create_valid(others[check], truth[check, j])],
                callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)],
            )

    def forward(self, x: Tensor, observed: Tensor, columns: slice) -> tuple[Tensor, Tensor]:
        """Each gap's mean or probabilities, (rows, columns, most levels), and 1 where there is such a prediction."""
        inputs, missing = x.where(observed, torch.nan).cpu().numpy(), (~observed).cpu().numpy()
        wanted = range(self.layout.columns)[columns]
        advice = np.zeros((len(x), len(wanted), self.layout.most_levels), np.float32)
        given = np.zeros(advice.shape[:2], np.float32)
        for place, j in enumerate(wanted):
            if j in self.boosters and (rows := missing[:, j]).any():
                guess = self.boosters[j].predict(np.delete(inputs[rows], j, 1), num_threads=torch.get_num_threads())
                guess = np.stack([1 - guess, guess], 1) if self.layout.width_of(j) == 2 else guess
                advice[rows, place, : self.layout.width_of(j)], given[rows, place] = guess.reshape(rows.sum(), -1), 1
        return torch.from_numpy(advice).to(x.device), torch.from_numpy(given).to(x.device)

    def get_extra_state(self) -> Tensor:
        """The trees in LightGBM's text format, compressed, as bytes that a model file can hold."""
        text = json.dumps({j: booster.model_to_string() for j, booster in self.boosters.items()})
        return torch.frombuffer(bytearray(zlib.compress(text.encode(), 1)), dtype=torch.uint8)

    def set_extra_state(self, state: Tensor) -> None:
        import lightgbm

        texts = json.loads(zlib.decompress(state.numpy().tobytes()))
        self.boosters = {int(j): lightgbm.Booster(model_str=text) for j, text in texts.items()}
