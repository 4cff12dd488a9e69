"""The training loop, and the rows and cells that it learns from."""

import copy
import math
from collections.abc import Callable, Iterator
from statistics import fmean

import torch
from torch import Tensor, nn

from ..progress import progress
from ..settings import Training
from .adamw import AdamW
from .muon import Muon, StackedLinear

History = list[dict[str, float]]
"""What was noted at each check of a training."""

WARM_UP, COOL_DOWN = 0.05, 0.7
"""The shares of the steps over which the learning rate rises at the start, and falls at the end."""

SMALLEST_MUON_SIDE = 16

LEAST_GAIN = 1e-3
"""Patience starts anew when the validation score has fallen by this share."""


def optimisers(module: nn.Module, recipe: Training, plain: bool) -> list[AdamW | Muon]:
    """AdamW, or Muon for the hidden matrices and AdamW for the rest."""
    weights = [layer.weight for layer in module.modules() if isinstance(layer, nn.Linear | StackedLinear)]
    matrices = {weight: None for weight in weights if recipe.muon and min(weight.shape[-2:]) >= SMALLEST_MUON_SIDE}
    rest = [parameter for parameter in module.parameters() if parameter not in matrices]
    adam = AdamW(rest, recipe.weight_decay, (recipe.momentum, 0.999 if plain else 0.98))
    return [adam, Muon(list(matrices), recipe.weight_decay, (1 + recipe.momentum) / 2)]


@torch.enable_grad()
def train(
    module: nn.Module,
    loss: Callable[[float], Tensor],
    validate: Callable[[], Tensor],
    recipe: Training,
    verbose: bool = False,
    measure: Callable[[], dict[str, float]] = dict,
    keep: str = "error",
    patience: int = 0,
    plain: bool = False,
) -> History:
    """Minimise `loss(progress)` for `recipe.steps` steps, and keep the weights of the best check.

    A check notes the mean loss since the last one, the error from `validate`, and whatever `measure` adds. The best
    has the lowest "error", has the lowest validation "loss", which `measure` must then give, or is the "last".
    Training stops early after `patience` checks with no gain. A `plain` one has Adam's usual betas, and no schedule.
    """
    steps, steps_between_checks = recipe.steps, math.ceil(recipe.steps / recipe.checks)
    steppers, history, losses = optimisers(module, recipe, plain), [], []
    best, best_state = math.inf, module.state_dict()
    last_gain, waited = math.inf, 0
    module.train()
    bar = progress(range(1, steps + 1), "Training", verbose)
    for step in bar:
        done = step / steps
        value = loss(done)
        if not value.isfinite():
            raise FloatingPointError(f"The loss became {value.item()} at step {step}; try a lower learning_rate.")
        losses.append(value.item())
        value.backward()
        schedule = 1 if plain else min(done / WARM_UP, (1.01 - done) / COOL_DOWN, 1)
        for stepper in steppers:
            stepper.step(recipe.learning_rate * schedule)
        module.zero_grad()
        if (steps - step) % steps_between_checks == 0:
            module.eval()
            with torch.no_grad():
                check = {"step": step, "loss": fmean(losses), "validation": float(validate()), **measure()}
            module.train()
            history.append(check)
            losses.clear()
            bar.set_postfix(validation=check["validation"], refresh=False)
            score = -step if keep == "last" else check["validation_loss" if keep == "loss" else "validation"]
            if score < best:
                best, best_state = score, copy.deepcopy(module.state_dict())
            if score + LEAST_GAIN * abs(score) < last_gain:
                last_gain, waited = score, 0
            elif (waited := waited + 1) == patience:
                break
    if not math.isfinite(best):
        raise FloatingPointError("The validation loss was never finite; try a lower learning_rate.")
    module.load_state_dict(best_state)
    module.eval()
    return history


def batches(rows: Tensor, size: int, in_passes: bool) -> Iterator[Tensor]:
    """Endless batches of these rows: drawn at random, or else in shuffled passes over them all."""
    while True:
        if in_passes:
            yield from rows[torch.randperm(len(rows))].split(size)
        else:
            yield rows[torch.randint(len(rows), (size,))]


def hide(present: Tensor, p_max: float, power: float = 1.0) -> Tensor:
    """The cells left observed when each row hides cells at its own rate, `p_max * uniform ** power`."""
    rate = p_max * torch.rand(len(present), 1, device=present.device) ** power
    return present & (torch.rand(present.shape, device=present.device) >= rate)


def validation_split(order: Tensor, most: float = math.inf) -> tuple[Tensor, ...]:
    """The first tenth of the rows in this `order`, or the first `most` of them, and then the rest."""
    return order.tensor_split([int(min(math.ceil(len(order) / 10), most))])


def validation_rows(rows: Tensor, columns: int) -> Tensor:
    """`rows`, repeated or cut to a number that gives a steady score quickly."""
    wanted = min(max(200_000 // columns, 64), 768, 32 * len(rows))
    return rows.repeat(math.ceil(wanted / len(rows)))[:wanted]
