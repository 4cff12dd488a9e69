"""A network for two quantiles."""

from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import Tensor, nn

from ..checks import RandomState, check_alpha, draw_seed
from ..schema.possible import without_wild
from ..settings import Training
from ..training import in_float32, seeded, train, validation_split


def pinball_loss(quantiles: Tensor, y: Tensor, levels: Tensor) -> Tensor:
    """The loss whose minimiser is the quantile of each level; `quantiles` is (rows, levels)."""
    error = y[:, None] - quantiles
    return torch.maximum(levels * error, (levels - 1) * error).mean()


class QuantileNetwork(BaseEstimator):
    """Zaffran et al.'s network: two hidden ReLU layers of 64, and two sorted outputs trained by the pinball loss.

    Arguments:
        alpha: The outputs are the quantiles of levels `alpha / 2` and `1 - alpha / 2`.
        max_steps: Training steps; by default chosen from the number of rows.
        dropout: The dropout rate after each hidden layer.
        random_state: Makes `fit` repeatable.
    """

    def __init__(
        self, alpha: float = 0.1, max_steps: int | None = None, dropout: float = 0.1, random_state: RandomState = None
    ) -> None:
        self.alpha = alpha
        self.max_steps = max_steps
        self.dropout = dropout
        self.random_state = random_state

    def steps_for(self, rows: int) -> int:
        return min(max(rows // 8, 300), 1500) if self.max_steps is None else self.max_steps

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        check_alpha(self.alpha)
        features, outcomes = validate_data(self, X, y, y_numeric=True, ensure_min_samples=2)
        outcomes = outcomes.clip(*without_wild(outcomes)[[0, -1]])  # one typing error would set the scale for all
        self.scaler_ = StandardScaler().fit(features)
        self.centre_, self.scale_ = float(outcomes.mean()), float(outcomes.std()) or 1.0
        x = torch.tensor(self.scaler_.transform(features), dtype=torch.float32)
        z = torch.tensor((outcomes - self.centre_) / self.scale_, dtype=torch.float32)
        levels = torch.tensor([self.alpha / 2, 1 - self.alpha / 2], dtype=torch.float32)
        recipe = Training(steps=self.steps_for(len(x)), batch=96, learning_rate=0.005, weight_decay=0.3, checks=4)

        def loss(rows: Tensor) -> Tensor:
            return pinball_loss(self.layers_(x[rows]), z[rows], levels)

        with seeded(draw_seed(self.random_state)):
            hidden = [[nn.Linear(size, 64), nn.ReLU(), nn.Dropout(self.dropout)] for size in (x.shape[1], 64)]
            self.layers_ = nn.Sequential(*hidden[0], *hidden[1], nn.Linear(64, 2))
            check, rest = validation_split(torch.randperm(len(x)))
            train(
                self.layers_,
                lambda _: loss(rest[torch.randint(len(rest), (recipe.batch,))]),
                lambda: loss(check),
                recipe,
            )
        return self

    @torch.no_grad()
    @in_float32()
    def predict(self, X: ArrayLike) -> np.ndarray:
        """The two quantiles of each row, lower first, (n, 2)."""
        check_is_fitted(self)
        x = torch.tensor(self.scaler_.transform(validate_data(self, X, reset=False)), dtype=torch.float32)
        quantiles = torch.cat([self.layers_(part) for part in x.split(2048)])
        return self.centre_ + self.scale_ * torch.stack(quantiles.aminmax(dim=1), 1).double().numpy()
