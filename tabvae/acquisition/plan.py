"""Which questions there are, and the one loop that asks them."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor

from ..models import PVAE, Model
from ..schema import Schema
from .rewards import eddi_reward, variance_reward

EDDI: dict[str, Callable[..., Tensor]] = {"eddi": eddi_reward, "eddi-means": partial(eddi_reward, means=True)}
STRATEGIES = ("variance", *EDDI, "static", "random")
DRAWS = 10


def as_list(names: Hashable | Sequence[Hashable]) -> list[Hashable]:
    return list(names) if isinstance(names, list) else [names]


@dataclass
class Progress:
    """Which cells are `observed`, which are `untried`, and which rows are `active`. A caller may stop a row."""

    observed: Tensor
    untried: Tensor
    active: Tensor

    @staticmethod
    def start(observed: Tensor, untried: Tensor) -> "Progress":
        return Progress(observed, untried, torch.ones(len(observed), dtype=torch.bool))


@dataclass(frozen=True)
class Plan:
    """Questions about `targets`: their `names`, their `costs`, and which columns each reveals."""

    targets: Tensor
    names: list[Hashable]
    questions: Tensor
    costs: Tensor
    strategy: str
    draws: int
    budget: float

    @staticmethod
    def of(
        schema: Schema,
        target: Hashable | Sequence[Hashable],
        costs: Mapping[Any, float] | None = None,
        strategy: str = "variance",
        groups: Mapping[Any, Sequence[Hashable]] | None = None,
        unaskable: Sequence[Hashable] = (),
        draws: int = DRAWS,
        budget: float | None = None,
    ) -> "Plan":
        if strategy not in STRATEGIES:
            raise ValueError(f"Unknown strategy {strategy!r}; choose from {', '.join(STRATEGIES)}.")
        if draws < 1 or (budget is not None and not budget >= 0):
            raise ValueError(f"draws must be at least 1 and budget at least 0, not {draws} and {budget}.")
        targets = schema.positions(as_list(target), "target")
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
        return Plan(torch.tensor(targets), list(members), questions, price, strategy, draws, limit)

    def open_questions(self, answerable: Tensor) -> Tensor:
        return answerable.float() @ self.questions.T.float() > 0

    def columns_of(self, questions: Tensor) -> Tensor:
        return questions.float() @ self.questions.float() > 0

    def rewards(self, model: Model, x: Tensor, observed: Tensor, answerable: Tensor) -> Tensor:
        """Reward per cost, (rows, questions); minus infinity for a question that has no `answerable` cell."""
        if self.strategy in EDDI and not isinstance(model, PVAE):
            raise ValueError(f"EDDI needs a latent variable, and {type(model).__name__} has none; use 'variance'.")
        if self.strategy == "random":
            return torch.rand(len(x), len(self.names)).masked_fill(~self.open_questions(answerable), -math.inf)
        reward = EDDI.get(self.strategy, variance_reward)
        questions, targets = self.questions.to(model.device), self.targets.to(model.device)

        def score(x: Tensor, observed: Tensor, askable: Tensor) -> Tensor:
            scores = x.new_full(askable.shape, -math.inf)
            if len(pairs := askable.nonzero()):
                scores[askable] = reward(model, x, observed, questions, pairs, targets, self.draws)
            return scores

        if self.strategy == "static":
            nothing = torch.zeros_like(observed[:1])
            scores = model.in_chunks(score, x[:1], nothing, self.open_questions(~nothing))
            scores = scores.where(self.open_questions(answerable), -math.inf)
        else:
            scores = model.in_chunks(score, x, observed, self.open_questions(answerable))
        # An estimated reward can be negative, and dividing that by a higher cost would raise it.
        return torch.where(scores > 0, scores / self.costs, scores * self.costs)

    def rank(self, model: Model, x: Tensor, observed: Tensor) -> Tensor:
        """Each cell's share in `rewards`, (rows, columns), with NaN for what is observed or cannot be asked."""
        observed = observed.index_fill(1, self.targets, False)
        rewards = self.rewards(model, x, observed, ~observed)[:, self.questions.byte().argmax(0)]
        return rewards.where(~observed & self.questions.any(0), math.nan)

    def choices(self, model: Model, x: Tensor, observed: Tensor, untried: Tensor, spent: Tensor) -> Tensor:
        """`rewards` of the questions that each row has not tried and can afford."""
        affordable = spent[:, None] + self.costs <= self.budget + 1e-9
        return self.rewards(model, x, observed, untried & self.columns_of(affordable))

    def ask(self, model: Model, x: Tensor, state: Progress, answerable: Tensor) -> Iterator[Tensor]:
        """Give each active row its best answer, until none is left. Each step updates `state` and yields the choices.

        A better question that has no `answerable` cell counts as tried, at no cost. A row that is done has choice -1.
        """
        spent, can_answer = torch.zeros(len(x), dtype=torch.float64), self.open_questions(answerable)
        while state.active.any():
            rewards = self.choices(model, x, state.observed, state.untried & state.active[:, None], spent)
            best, choice = rewards.where(can_answer, -math.inf).max(1)
            state.active = best > -math.inf
            asked = self.questions[choice] & state.active[:, None]
            state.untried = state.untried & ~asked & ~self.columns_of(rewards > best[:, None])
            state.observed = state.observed | (asked & answerable)
            spent += self.costs[choice] * state.active
            if state.active.any():
                yield choice.where(state.active, -1)
