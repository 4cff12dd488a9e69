"""The reward of Lewis et al.'s Algorithm 1. Its loop is `Plan.ask`."""

import torch
from torch import Tensor

from ..models import Batch, Model
from .answers import Answers


def variance_reward(model: Model, rows: Batch, questions: Tensor, pairs: Tensor, t: Tensor, draws: int) -> Tensor:
    r""":math:`r_i = \mathrm{Var}(x_t \mid x_O) - \mathrm{mean}_k \mathrm{Var}(x_t \mid x_O, x_i^k)`, (pairs,).

    The paper leaves out the first term, which is the same for all of a row's questions. With it, a reward can be
    divided by a cost.

    Arguments:
        model: Gives the distributions.
        rows: What is known so far.
        questions: The columns that each question reveals, (questions, columns).
        pairs: The row and the question i to score, (pairs, 2).
        t: The targets' columns.
        draws: How many answers to imagine.
    """
    answers = Answers(model, rows, questions, pairs, draws)
    possible = answers.weights.nonzero(as_tuple=True)
    after = torch.zeros_like(answers.weights)  # (pairs, answers)
    after[possible] = model.in_chunks(lambda pair, k: model.variance(answers.given(pair, k), t), *possible)
    return model.variance(rows, t)[answers.row] - (answers.weights * after).sum(1)
