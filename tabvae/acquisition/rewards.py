"""What a question is worth.

A reward function scores (row, question) pairs: `x`, `observed` and `answerable` are (rows, columns), `questions` marks
each question's columns, and `pairs` is (pairs, 2). Its draws are the same for every row and call, so a row's rewards
depend on nothing but its observed cells.
"""

import os
import torch
from torch import Tensor
from torch.distributions import Normal, kl_divergence

from ..models import PVAE, Model


def stratified_levels(variables: int, draws: int) -> Tensor:
    """A fixed Latin hypercube, (variables, draws): each variable meets each of `draws` equal slices once."""
    ranks = torch.rand(variables, draws, generator=torch.Generator().manual_seed(0)).argsort(1)
    return (ranks + 0.5) / draws


def variance_reward(
    model: Model, x: Tensor, observed: Tensor, answerable: Tensor, questions: Tensor, pairs: Tensor, targets: Tensor, draws: int
) -> Tensor:
    r"""Lewis et al.'s Algorithm 1: :math:`\mathrm{Var}(x_t \mid x_O) - \mathbb{E}\,\mathrm{Var}(x_t \mid x_O, x_i)`.

    A lone label's answers are enumerated. Others are drawn, a group's one after another.
    """
    (row, question), cells = pairs.unbind(1), model(x, observed)
    levels = stratified_levels(int(questions.sum(1).max()), draws).to(x.device)
    asked = questions[question] & answerable[row]
    first, width = asked.byte().argmax(1), max(draws, model.layout.most_levels)
    slot = torch.arange(width, device=x.device)
    enumerated = ((first >= model.layout.numbers) & (asked.sum(1) == 1))[:, None]
    values = slot.where(enumerated, cells.quantile(levels[0])[row, first][:, slot % draws])
    weights = cells.label_probs(width)[row, first].where(enumerated, (slot < draws) / draws)

    def variance_after(pair: Tensor, draw: Tensor) -> Tensor:
        answered, seen, column = x[row[pair]], observed[row[pair]], first[pair, None]
        answered.scatter_(1, column, values[pair, draw, None])
        seen.scatter_(1, column, True)
        for level in levels[1:]:
            waiting = asked[pair] & ~seen
            following = waiting & (waiting.cumsum(1) == 1)
            drawn = model(answered, seen).quantile(level[draw % draws, None, None])[..., 0]
            answered, seen = drawn.where(following, answered), seen | following
        return model.variance(answered, seen)[:, targets].sum(1)

    possible = weights.nonzero(as_tuple=True)
    after = torch.zeros_like(weights).index_put(possible, model.in_chunks(variance_after, *possible))
    return model.variance(x, observed)[:, targets].sum(1)[row] - (weights * after).sum(1)


def eddi_reward(
    model: PVAE, x: Tensor, observed: Tensor, answerable: Tensor, questions: Tensor, pairs: Tensor, targets: Tensor, draws: int
) -> Tensor:
    r"""Ma et al.'s reward: the mean over draws of :math:`x_i` and :math:`x_t` of

    :math:`\mathrm{KL}[q(z|O,i) \| q(z|O)] - \mathrm{KL}[q(z|O,i,t) \| q(z|O,t)]`.
    """
    q = model.encode(x, observed)
    noise = torch.special.ndtri(stratified_levels(q.loc[0].numel(), draws)).T.to(x.device)
    levels = stratified_levels(x.shape[1] + 1, draws)
    with_targets = observed.index_fill(1, targets, True)
    mode = os.environ.get("EDDI", "mean")
    reward = x.new_zeros(len(pairs))
    for k, e in enumerate(noise):
        cells = model.decode(q.loc + q.scale * e.view_as(q.loc[0]))
        if mode == "mean":
            drawn = x.where(observed, cells.point)
        elif mode == "noise":
            drawn = x.where(observed, cells.quantile(levels[1:, k, None])[..., 0])
        else:
            drawn = x.where(observed, cells.quantile(levels[1:, k, None])[..., 0])
            seen = observed
            for t in targets:
                seen = seen.index_fill(1, t, True)
                q2 = model.encode(drawn, seen)
                drawn = drawn.where(seen, model.decode(q2.loc + q2.scale * e.view_as(q.loc[0])).quantile(levels[1:, k, None])[..., 0])
        q_targets = model.encode(drawn, with_targets)

        def gain(row: Tensor, question: Tensor) -> Tensor:
            asked = questions[question] & answerable[row]
            about_all = divergence(model.encode(drawn[row], observed[row] | asked), q, row)
            return about_all - divergence(model.encode(drawn[row], with_targets[row] | asked), q_targets, row)

        reward += model.in_chunks(gain, *pairs.unbind(1)) / draws
    return reward


def divergence(after: Normal, before: Normal, row: Tensor) -> Tensor:
    return kl_divergence(after, Normal(before.loc[row], before.scale[row], validate_args=False)).flatten(1).sum(1)
