"""EDDI's reward (Ma et al., https://arxiv.org/abs/1809.11142): what an answer tells z about the targets."""

import torch
from torch import Tensor
from torch.distributions import Normal

from ..models import PVAE, Batch
from ..models.lewis.pvae import divergence
from .answers import stratified_levels


def eddi_reward(
    model: PVAE, rows: Batch, questions: Tensor, pairs: Tensor, t: Tensor, draws: int, means: bool = False
) -> Tensor:
    """The `information`, over completions that all of a row's questions share. The arguments are the variance's.

    With `means` the completions are the authors': the decoder's means, and for an empty row the model's
    `reconstructions` of training rows.
    """
    drawn = simulate(model, rows.cells, rows.observed, t, draws, means)
    rewards = information(model, drawn, rows.observed, questions, pairs, t)
    is_empty = ~rows.observed.any(1)[pairs[:, 0]]
    if not (means and len(model.reconstructions) and is_empty.any()):
        return rewards
    empty_row, every_question = torch.zeros_like(rows.observed[:1]), torch.arange(len(questions), device=pairs.device)
    its_pairs = torch.stack([torch.zeros_like(every_question), every_question], 1)
    first = information(model, model.reconstructions, empty_row, questions, its_pairs, t)
    return torch.where(is_empty, first[pairs[:, 1]], rewards)


def information(model: PVAE, drawn: Tensor, observed: Tensor, questions: Tensor, pairs: Tensor, t: Tensor) -> Tensor:
    r""":math:`\mathrm{KL}[q(z|O,i) \| q(z|O)] - \mathrm{KL}[q(z|O,i,t) \| q(z|O,t)]`, for question i and targets t.

    It is averaged over the completions in `drawn`, (draws × rows, columns).
    """
    rows, draws = len(observed), len(drawn) // len(observed)
    with_targets = observed.index_fill(1, t, True)
    q, q_targets = model.posterior(drawn[:rows], observed), model.posterior(drawn, with_targets.repeat(draws, 1))

    def gain(row: Tensor, question: Tensor, draw: Tensor) -> Tensor:
        asked, copy = questions[question], draw * rows + row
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
        cells = model.report(q.loc + q.scale * noise, x.where(seen, 0), seen)
        if means:
            return x.where(seen, cells.point)
        x = x.where(seen, cells.quantile(levels)[..., 0])
    return x


def of_rows(q: Normal, rows: Tensor) -> Normal:
    return Normal(q.loc[rows], q.scale[rows], validate_args=False)
