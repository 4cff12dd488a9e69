"""The one training loop, and how the paper's models use it."""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import torch
from torch import Tensor, nn
from tqdm import tqdm

from .models.base import Model, mean_where
from .models.recipes import Recipe
from .models.rows import FOLDS, RowAttention
from .models.rows.network import FoldedLinear
from .muon import Muon

Curve = list[tuple[int, float]]


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Draw torch's random numbers from `seed`, and put the global state back afterwards."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def hide(present: Tensor, p_max: float, power: float = 1.0) -> Tensor:
    """The cells left observed when each row hides cells at its own rate, `p_max * uniform ** power`."""
    rate = p_max * torch.rand(len(present), 1, device=present.device) ** power
    return present & (torch.rand(present.shape, device=present.device) >= rate)


def optimisers(module: nn.Module, recipe: Recipe) -> list[torch.optim.Optimizer]:
    """AdamW, or Muon for the hidden matrices and AdamW for the rest."""
    layers = [layer for layer in module.modules() if isinstance(layer, nn.Linear | FoldedLinear)]
    matrices = {layer.weight: None for layer in layers if recipe.muon and min(layer.weight.shape[-2:]) >= 16}
    rest = [parameter for parameter in module.parameters() if parameter not in matrices]
    rate, decay = recipe.learning_rate, recipe.weight_decay
    adam = torch.optim.AdamW(rest, rate, betas=(0.9, 0.98), weight_decay=decay, fused=True)
    return [adam, Muon(list(matrices), rate, decay)] if matrices else [adam]


@torch.enable_grad()
def train(
    module: nn.Module,
    loss: Callable[[float], Tensor],
    validate: Callable[[], Tensor],
    recipe: Recipe,
    verbose: bool = False,
    checks: int = 10,
) -> Curve:
    """Minimise `loss(progress)` for `recipe.steps` steps, and keep the weights with the best of `checks` scores.

    Returns:
        The learning curve, as (step, validation score) pairs.
    """
    steppers, curve = optimisers(module, recipe), []
    best, best_state = math.inf, module.state_dict()
    module.train()
    bar = tqdm(range(1, recipe.steps + 1), desc="Training", disable=not verbose)
    for step in bar:
        progress = step / recipe.steps
        value = loss(progress)
        if not value.isfinite():
            raise FloatingPointError(f"The loss became {value.item()} at step {step}; try a lower learning_rate.")
        value.backward()
        for stepper in steppers:
            stepper.param_groups[0]["lr"] = recipe.learning_rate * min(progress / 0.05, (1.01 - progress) / 0.7, 1)
            stepper.step()
            stepper.zero_grad()
        if (recipe.steps - step) % math.ceil(recipe.steps / checks) == 0:
            module.eval()
            with torch.no_grad():
                score = float(validate())
            module.train()
            curve.append((step, score))
            bar.set_postfix(validation=score)
            if score < best:
                best, best_state = score, copy.deepcopy(module.state_dict())
    if not math.isfinite(best):
        raise FloatingPointError("The validation loss was never finite; try a lower learning_rate.")
    module.load_state_dict(best_state)
    module.eval()
    return curve


def validation_rows(rows: Tensor, columns: int) -> Tensor:
    """`rows`, repeated or cut to a number that gives a steady score quickly."""
    wanted = min(max(200_000 // columns, 64), 768, 32 * len(rows))
    return rows.repeat(math.ceil(wanted / len(rows)))[:wanted]


def fit_model(model: Model, x: Tensor, present: Tensor, verbose: bool = False) -> Curve:
    """Train on random patterns of hidden cells, and validate by squared error on a tenth of the rows, 1,000 at most."""
    if isinstance(model, RowAttention):
        return fit_row_attention(model, x, present, verbose)
    recipe, order = model.recipe, torch.randperm(len(x), device=x.device)
    held = min(math.ceil(len(x) / 10), 1000)
    check, rest = validation_rows(order[:held], x.shape[1]), order[held:]
    shown = hide(present[check], recipe.p_max)
    hidden = present[check] & ~shown

    def loss(progress: float) -> Tensor:
        rows = rest[torch.randint(len(rest), (recipe.batch,))]
        return model.loss(x[rows], present[rows], hide(present[rows], recipe.p_max), progress)

    def validate() -> Tensor:
        return mean_where(model.in_chunks(lambda x, seen: model(x, seen).squared_error(x), x[check], shown), hidden)

    return train(model, loss, validate, recipe, verbose)


def fit_row_attention(model: RowAttention, x: Tensor, present: Tensor, verbose: bool) -> Curve:
    """Train the network, then the attention and the gate. Every row validates, through its held-out prediction."""
    recipe, network, order = model.recipe, model.network, torch.randperm(len(x), device=x.device)
    x, present, place = x[order], present[order], torch.arange(len(x), device=x.device)
    check, pools = validation_rows(place, x.shape[1]), [place[place % FOLDS != fold] for fold in range(FOLDS)]
    shown = hide(present[check], 0.5)
    hidden = present[check] & ~shown

    def network_loss(progress: float) -> Tensor:
        rows = torch.cat([pool[torch.randint(len(pool), (recipe.batch,))] for pool in pools])
        observed = hide(present[rows], recipe.p_max, power=2)
        outputs = network(x[rows].unflatten(0, (FOLDS, -1)), observed.unflatten(0, (FOLDS, -1)))
        return model.cost(network.cells(outputs.flatten(0, 1)), x[rows], present[rows] & ~observed)

    def gate_loss(progress: float) -> Tensor:
        rows = torch.randint(len(x), (48,), device=x.device)
        observed = hide(present[rows], recipe.p_max, power=2)
        cost = model.cost(model(x[rows], observed, rows), x[rows], present[rows] & ~observed)
        return cost - model.log_prior() / present.sum()

    def network_error() -> Tensor:
        return mean_where(network.predict(x[check], shown, check % FOLDS).squared_error(x[check]), hidden)

    def gate_error() -> Tensor:
        errors = model.in_chunks(lambda x, seen, own: model(x, seen, own).squared_error(x), x[check], shown, check)
        return mean_where(errors, hidden)

    network.prepare(x, present, hide(present, 0.5), place % FOLDS)
    curve = train(network, network_loss, network_error, recipe, verbose)
    model.store(x, present)
    second = replace(recipe, steps=min(recipe.steps, 150), learning_rate=0.06, weight_decay=0.0, muon=False)
    [(steps, score)] = train(model.voting(), gate_loss, gate_error, second, verbose, checks=1)
    model.calibrate(x[check], shown, hidden, check)
    return [*curve, (recipe.steps + steps, score)]
