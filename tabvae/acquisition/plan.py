"""Which questions there are, and the one loop that asks them."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from ..models import Batch, Model
from ..progress import progress
from ..schema import Schema
from .eddi import eddi_reward
from .own import OwnReward, Reward
from .variance import variance_reward

EDDI: dict[str, Callable[..., Tensor]] = {"eddi": eddi_reward, "eddi-means": partial(eddi_reward, means=True)}
REWARDS: dict[str, Callable[..., Tensor]] = {"variance": variance_reward, **EDDI, "static": variance_reward}
STRATEGIES = (*REWARDS, "random")
DRAWS = 10


def check_strategy(strategy: str | Reward) -> None:
    if not callable(strategy) and strategy not in STRATEGIES:
        raise ValueError(f"Unknown strategy {strategy!r}; choose from {', '.join(STRATEGIES)}, or pass a function.")


@dataclass
class Progress:
    """Which cells are `observed`, which `untried`, what each row has `spent`, and which rows are still `active`."""

    observed: Tensor
    untried: Tensor
    spent: Tensor
    active: Tensor

    @staticmethod
    def start(observed: Tensor, untried: Tensor) -> "Progress":
        rows = len(observed)
        return Progress(observed, untried, torch.zeros(rows, dtype=torch.float64), torch.ones(rows, dtype=torch.bool))


@dataclass(frozen=True)
class Plan:
    """Questions about `targets`: their `names`, their `costs`, and which columns each reveals.

    For a model that reads subjects, `subject` holds those of the rows that are being asked.
    """

    targets: Tensor
    names: list[Hashable]
    questions: Tensor
    costs: Tensor
    strategy: str | OwnReward
    draws: int
    budget: float
    subject: Tensor | None = None

    @staticmethod
    def of(
        schema: Schema,
        target: Hashable | Sequence[Hashable],
        costs: Mapping[Any, float] | None = None,
        strategy: str | Reward = "variance",
        groups: Mapping[Any, Sequence[Hashable]] | None = None,
        unaskable: Sequence[Hashable] = (),
        draws: int = DRAWS,
        budget: float | None = None,
    ) -> "Plan":
        check_strategy(strategy)
        if draws < 1 or (budget is not None and not budget >= 0):
            raise ValueError(f"draws must be at least 1 and budget at least 0, not {draws} and {budget}.")
        targets = schema.positions(target, "target")
        members = {name: schema.positions(columns) for name, columns in (groups or {}).items()}
        taken = targets + schema.positions(unaskable) + [j for columns in members.values() for j in columns]
        if repeated := [schema.modelled[j].name for j in taken if taken.count(j) > 1]:
            raise ValueError(f"Column {repeated[0]!r} is named twice among the targets, groups and unaskable columns.")
        alone = {column.name: [j] for j, column in enumerate(schema.modelled) if j not in taken}
        if clashes := [name for name in members if name in alone]:
            raise ValueError(f"The group {clashes[0]!r} has the name of a column outside it.")
        members |= alone
        if not (members and targets):
            raise ValueError("There must be at least one target, and one other column to ask for.")
        prices = dict.fromkeys(members, 1.0)
        for name, cost in ({} if costs is None else costs).items():
            if name not in members:
                raise ValueError(f"costs names {name!r}, which is not a question; choose from {list(members)[:30]}.")
            if not 0 < cost < math.inf:
                raise ValueError(f"The cost of {name!r} must be finite and above zero, not {cost}.")
            prices[name] = cost
        questions = torch.zeros(len(members), len(schema.modelled), dtype=torch.bool)
        for question, columns in zip(questions, members.values(), strict=True):
            question[columns] = True
        price = torch.tensor(list(prices.values()), dtype=torch.float64)
        limit = math.inf if budget is None else budget
        chosen = OwnReward(strategy, schema, target) if callable(strategy) else strategy
        return Plan(torch.tensor(targets), list(members), questions, price, chosen, draws, limit)

    def answered_by(self, imputer: Any, answers: pd.DataFrame, rows: Batch | None = None) -> "Plan":
        """This plan for these rows. A user's function reads the imputer and the table, where ours read tensors."""
        if isinstance(self.strategy, str):
            return replace(self, subject=rows.subject if rows else None)
        return replace(self, strategy=replace(self.strategy, imputer=imputer, answers=answers))

    def open_questions(self, answerable: Tensor) -> Tensor:
        return answerable.float() @ self.questions.T.float() > 0

    def columns_of(self, questions: Tensor) -> Tensor:
        return questions.float() @ self.questions.float() > 0

    def rewards(self, model: Model, x: Tensor, observed: Tensor, answerable: Tensor) -> Tensor:
        """Reward per cost, (rows, questions); minus infinity for a question that has no `answerable` cell."""
        askable = self.open_questions(answerable)
        if self.strategy == "random":
            return torch.rand(askable.shape).where(askable, -math.inf)
        if isinstance(self.strategy, OwnReward):
            scores = self.strategy(observed, answerable, self.questions)
        elif self.strategy == "static":
            nothing = torch.zeros_like(observed[:1])
            scores = self.model_rewards(self.strategy, model, Batch(x[:1], nothing), self.open_questions(~nothing))
        else:
            scores = self.model_rewards(self.strategy, model, Batch(x, observed, self.subject), askable)
        scores = scores.where(askable, -math.inf)
        # An estimated reward can be negative, and dividing that by a higher cost would raise it.
        return torch.where(scores > 0, scores / self.costs, scores * self.costs)

    def model_rewards(self, strategy: str, model: Model, rows: Batch, askable: Tensor) -> Tensor:
        """One of the `REWARDS`, for the `askable` pairs of row and question alone."""
        if strategy in EDDI and not model.has_latent:
            raise ValueError(f"EDDI needs a latent variable, and {type(model).__name__} has none; use 'variance'.")
        rows, questions, targets = rows.to(model.device), self.questions.to(model.device), self.targets.to(model.device)

        def score(these: Tensor, askable: Tensor) -> Tensor:
            scores = torch.zeros(askable.shape, device=askable.device)
            if len(pairs := askable.nonzero()):
                scores[askable] = REWARDS[strategy](model, rows[these], questions, pairs, targets, self.draws)
            return scores

        one_subject = rows.subject is None or len(rows.subject.unique()) == 1
        all_alike = one_subject and not rows.observed.any() and (askable == askable[0]).all()
        scored = 1 if all_alike else len(rows)  # at the start, one row may stand for all
        size = math.ceil(model.chunk_rows * DRAWS / self.draws)
        return model.in_chunks(score, torch.arange(scored), askable[:scored], size=size).expand(askable.shape)

    def rank(self, model: Model, x: Tensor, observed: Tensor) -> Tensor:
        """Each cell's share in `rewards`, (rows, columns), with NaN for what is observed or cannot be asked."""
        observed = observed.index_fill(1, self.targets, False)
        rewards = self.rewards(model, x, observed, ~observed)[:, self.questions.byte().argmax(0)]
        return rewards.where(~observed & self.questions.any(0), math.nan)

    def choose(self, model: Model, x: Tensor, state: Progress, answerable: Tensor) -> Tensor:
        """Each active row's best question among those that it has not tried, can afford and can answer.

        A better question that has no `answerable` cell counts as tried, at no cost. A row with none left has choice
        -1, and is active no more.
        """
        affordable = self.columns_of(state.spent[:, None] + self.costs <= self.budget + 1e-9)
        rewards = self.rewards(model, x, state.observed, state.untried & affordable & state.active[:, None])
        best, choice = rewards.where(self.open_questions(answerable), -math.inf).max(1)
        state.active = best > -math.inf
        state.untried = state.untried & ~self.columns_of(rewards > best[:, None])
        return choice.where(state.active, -1)

    def reveal(self, state: Progress, choice: Tensor, answerable: Tensor) -> None:
        """Observe the `answerable` cells of each row's chosen question, which is paid for if there are any."""
        asked = self.questions[choice] & (choice >= 0)[:, None]
        state.untried = state.untried & ~asked
        state.observed = state.observed | (asked & answerable)
        state.spent = state.spent + self.costs[choice] * (asked & answerable).any(1)

    def ask(self, model: Model, x: Tensor, state: Progress, answerable: Tensor) -> Iterator[Tensor]:
        """The loop of Algorithm 1, for all rows at once.

        Each step updates `state`, and yields the rows' questions. The caller may then stop some rows.
        """
        for _ in progress(count(), "Asking"):
            i = self.choose(model, x, state, answerable)  # argmax of the rewards r_i, over I without O
            if not state.active.any():  # O = I, or another rule has stopped every row
                return
            self.reveal(state, i, answerable)  # O gains i
            yield i
