"""What a question is worth.

A reward function scores (row, question) pairs: `x` and `observed` are (rows, columns), `questions` marks
each question's columns, and `pairs` is (pairs, 2). Its draws are the same for every row and call, so a row's rewards
depend on nothing but its observed cells.
"""

import torch
from torch import Tensor
from torch.distributions import Normal

from ..models import PVAE, Model
from ..models.cells import only
from ..models.lewis.pvae import divergence


def stratified_levels(variables: int, draws: int) -> Tensor:
    """A fixed Latin hypercube, (variables, draws): each variable meets each of `draws` equal slices once."""
    ranks = torch.rand(variables, draws, generator=torch.Generator().manual_seed(0)).argsort(1)
    return (ranks + 0.5) / draws


def variance_reward(
    model: Model, x: Tensor, observed: Tensor, questions: Tensor, pairs: Tensor, targets: Tensor, draws: int
) -> Tensor:
    r"""Lewis et al.'s Algorithm 1: :math:`\mathrm{Var}(x_t \mid x_O) - \mathbb{E}\,\mathrm{Var}(x_t \mid x_O, x_i)`.

    A lone label's answers are enumerated. Others are drawn, a group's one after another.
    """
    (row, question), cells = pairs.unbind(1), model(x, observed)
    levels = stratified_levels(int(questions.sum(1).max()), draws).to(x.device)
    asked = questions[question] & ~observed[row]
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
            for j in following.any(0).nonzero()[:, 0].tolist():
                these = following[:, j]
                cell = model.of_columns(answered[these], seen[these], only(j))
                answered[these, j] = cell.quantile(level[draw[these] % draws, None, None])[:, 0, 0]
            seen = seen | following
        return model.variance_of(answered, seen, targets)

    possible = weights.nonzero(as_tuple=True)
    after = torch.zeros_like(weights).index_put(possible, model.in_chunks(variance_after, *possible))
    return model.variance_of(x, observed, targets)[row] - (weights * after).sum(1)


def eddi_reward(
    model: PVAE,
    x: Tensor,
    observed: Tensor,
    questions: Tensor,
    pairs: Tensor,
    targets: Tensor,
    draws: int,
    means: bool = False,
) -> Tensor:
    """Ma et al.'s reward, over completions of the rows that all questions share.

    With `means` they are the authors': the decoder's means, and for an empty row the model's `reconstructions`.
    """
    rewards = information(
        model, simulate(model, x, observed, targets, draws, means), observed, questions, pairs, targets
    )
    empty = ~observed.any(1)[pairs[:, 0]]
    if not (means and len(model.reconstructions) and empty.any()):
        return rewards
    every = torch.arange(len(questions), device=x.device)
    of_one_row = torch.stack([0 * every, every], 1)
    first = information(model, model.reconstructions, torch.zeros_like(observed[:1]), questions, of_one_row, targets)
    return first[pairs[:, 1]].where(empty, rewards)


def information(
    model: PVAE, drawn: Tensor, observed: Tensor, questions: Tensor, pairs: Tensor, targets: Tensor
) -> Tensor:
    r""":math:`\mathrm{KL}[q(z|O,i) \| q(z|O)] - \mathrm{KL}[q(z|O,i,t) \| q(z|O,t)]`, for question i and targets t.

    It is averaged over the completions in `drawn`, (draws × rows, columns).
    """
    rows, draws = len(observed), len(drawn) // len(observed)
    with_targets = observed.index_fill(1, targets, True)
    q, q_targets = model.posterior(drawn[:rows], observed), model.posterior(drawn, with_targets.repeat(draws, 1))

    def gain(row: Tensor, question: Tensor, draw: Tensor) -> Tensor:
        asked, copy = questions[question] & ~observed[row], draw * rows + row
        about_all = divergence(model.posterior(drawn[copy], observed[row] | asked), of_rows(q, row))
        beyond_targets = divergence(model.posterior(drawn[copy], with_targets[row] | asked), of_rows(q_targets, copy))
        return about_all - beyond_targets

    draw = torch.arange(draws, device=drawn.device).repeat_interleave(len(pairs))
    return model.in_chunks(gain, *pairs.repeat(draws, 1).unbind(1), draw).view(draws, -1).mean(0)


def simulate(model: PVAE, x: Tensor, observed: Tensor, targets: Tensor, draws: int, means: bool) -> Tensor:
    """Completions of the rows, (draws × rows, columns): the targets first, and then the rest given them.

    With `means`, they are the decoder's means for one z each, as in the authors' code. A z trained to predict hidden
    cells hardly varies, so those are nearly all the same answer.
    """
    latent = model.noise.shape[2:]
    noise = torch.special.ndtri(stratified_levels(latent.numel(), draws)).T.reshape(draws, *latent)
    levels = stratified_levels(x.shape[1], draws).T[..., None]
    noise, levels = (tensor.to(x.device).repeat_interleave(len(x), 0) for tensor in (noise, levels))
    x, observed = x.repeat(draws, 1), observed.repeat(draws, 1)
    for step in range(len(targets) + 1):
        seen = observed.index_fill(1, targets[:step], True)
        q = model.posterior(x, seen)
        cells = model.predict(q.loc + q.scale * noise, x, seen)
        if means:
            return x.where(seen, cells.point)
        x = x.where(seen, cells.quantile(levels)[..., 0])
    return x


def of_rows(q: Normal, rows: Tensor) -> Normal:
    return Normal(q.loc[rows], q.scale[rows], validate_args=False)
