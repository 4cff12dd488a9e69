"""The answers that a model imagines, before a question is asked.

They are the same in every call, so a row's rewards depend on nothing but its observed cells.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..models import Batch, Model
from ..models.cells import only


def stratified_levels(variables: int, draws: int) -> Tensor:
    """A fixed Latin hypercube, (variables, draws): each variable meets each of `draws` equal slices once."""
    ranks = torch.rand(variables, draws, generator=torch.Generator().manual_seed(0)).argsort(1)
    return (ranks + 0.5) / draws


class Answers:
    r"""Answers :math:`x_i^k` from :math:`p(x_i \mid x_O)`, for `pairs` of a row and one of the `questions`.

    A number has `draws` of them, at even quantiles. A lone label has each of its values. `weights` holds their
    probabilities, (pairs, answers), and is 0 where a pair has no more.
    """

    def __init__(self, model: Model, rows: Batch, questions: Tensor, pairs: Tensor, draws: int) -> None:
        self.model, self.rows, self.draws = model, rows, draws
        self.row, question = pairs.unbind(1)
        self.asked = questions[question] & ~rows.observed[self.row]  # (pairs, columns)
        self.first = self.asked.byte().argmax(1)
        self.levels = stratified_levels(int(questions.sum(1).max()), draws).to(pairs.device)

        now, layout = model.predict(rows), model.layout
        k = torch.arange(max(draws, layout.most_levels), device=pairs.device)
        lone_label = ((self.first >= layout.numbers) & (self.asked.sum(1) == 1))[:, None]
        quantiles = now.quantile(self.levels[0])[self.row, self.first]
        self.values = torch.where(lone_label, k, quantiles[:, k % draws])
        chances = pad(now.log_probs.exp(), (0, len(k) - layout.most_levels, layout.numbers, 0))  # (rows, columns, k)
        self.weights = torch.where(lone_label, chances[self.row, self.first], (k < draws) / draws)

    def given(self, pair: Tensor, k: Tensor) -> Batch:
        """Each pair's row, once it has its k-th answer. A group's further columns are drawn one after another."""
        rows, column = self.rows[self.row[pair]], self.first[pair, None]
        rows.cells.scatter_(1, column, self.values[pair, k, None])
        rows.observed.scatter_(1, column, True)
        for levels in self.levels[1:]:
            waiting = self.asked[pair] & ~rows.observed
            following = waiting & (waiting.cumsum(1) == 1)
            for j in following.any(0).nonzero()[:, 0].tolist():
                these = following[:, j]
                cell = self.model.predict(rows[these], only(j))
                rows.cells[these, j] = cell.quantile(levels[k[these] % self.draws, None, None])[:, 0, 0]
            rows.observed.logical_or_(following)
        return rows
