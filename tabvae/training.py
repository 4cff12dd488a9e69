"""The one training loop."""

import copy
import math
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from statistics import fmean

import torch
from torch import Tensor, nn

from .adamw import AdamW
from .muon import Muon, StackedLinear
from .progress import progress
from .settings import Training

WARM_UP, COOL_DOWN = 0.05, 0.7
"""The shares of the steps over which the learning rate rises at the start, and falls at the end."""

SMALLEST_MUON_SIDE = 16

GENERATOR_LOCK = threading.RLock()


class Curve(list):
    """A training's (step, validation error) pairs. Its `history` has all that was noted at each of those checks."""

    def __init__(self, history: Iterable[dict[str, float]] = ()) -> None:
        self.history = list(history)
        super().__init__((check["step"], check["validation"]) for check in self.history)


@contextmanager
def in_float32() -> Iterator[None]:
    """The models work in float32, whatever a program has made torch's default."""
    with GENERATOR_LOCK if torch.get_default_dtype() != torch.float32 else nullcontext():
        before = torch.get_default_dtype()
        torch.set_default_dtype(torch.float32)
        try:
            yield
        finally:
            torch.set_default_dtype(before)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Draw torch's random numbers from `seed`, and put the global state back afterwards.

    All threads share that state, so they take turns.
    """
    with GENERATOR_LOCK, in_float32(), torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


def hide(present: Tensor, p_max: float, power: float = 1.0) -> Tensor:
    """The cells left observed when each row hides cells at its own rate, `p_max * uniform ** power`."""
    rate = p_max * torch.rand(len(present), 1, device=present.device) ** power
    return present & (torch.rand(present.shape, device=present.device) >= rate)


def optimisers(module: nn.Module, recipe: Training) -> list[AdamW | Muon]:
    """AdamW, or Muon for the hidden matrices and AdamW for the rest."""
    weights = [layer.weight for layer in module.modules() if isinstance(layer, nn.Linear | StackedLinear)]
    matrices = {weight: None for weight in weights if recipe.muon and min(weight.shape[-2:]) >= SMALLEST_MUON_SIDE}
    rest = [parameter for parameter in module.parameters() if parameter not in matrices]
    rate, decay = recipe.learning_rate, recipe.weight_decay
    return [AdamW(rest, rate, decay), Muon(list(matrices), rate, decay)]


@torch.enable_grad()
def train(
    module: nn.Module,
    loss: Callable[[float], Tensor],
    validate: Callable[[], Tensor],
    recipe: Training,
    verbose: bool = False,
    measure: Callable[[], dict[str, float]] = dict,
    keep: str = "error",
) -> Curve:
    """Minimise `loss(progress)` for `recipe.steps` steps, and keep the weights of the best check.

    A check notes the mean loss since the last one, the error from `validate`, and whatever `measure` adds. The best
    has the lowest "error", has the lowest validation "loss", which `measure` must then give, or is the "last".
    """
    steps, checks = recipe.steps, recipe.checks
    steppers, history, losses = optimisers(module, recipe), [], []
    best, best_state = math.inf, module.state_dict()
    module.train()
    bar = progress(range(1, steps + 1), "Training", verbose)
    for step in bar:
        done = step / steps
        value = loss(done)
        if not value.isfinite():
            raise FloatingPointError(f"The loss became {value.item()} at step {step}; try a lower learning_rate.")
        losses.append(value.item())
        value.backward()
        rate = recipe.learning_rate * min(done / WARM_UP, (1.01 - done) / COOL_DOWN, 1)
        for stepper in steppers:
            stepper.lr = rate
            stepper.step()
        module.zero_grad()
        if (steps - step) % math.ceil(steps / checks) == 0:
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
    if not math.isfinite(best):
        raise FloatingPointError("The validation loss was never finite; try a lower learning_rate.")
    module.load_state_dict(best_state)
    module.eval()
    return Curve(history)


def validation_rows(rows: Tensor, columns: int) -> Tensor:
    """`rows`, repeated or cut to a number that gives a steady score quickly."""
    wanted = min(max(200_000 // columns, 64), 768, 32 * len(rows))
    return rows.repeat(math.ceil(wanted / len(rows)))[:wanted]
