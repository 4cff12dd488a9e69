"""Which questions there are, and the one loop that asks them."""

import copy
import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from ..checks import check_count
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


class Progress:
    """Which cells are `observed`, which `untried`, what each row has `spent`, and which rows are still `active`."""

    def __init__(self, observed: Tensor, untried: Tensor) -> None:
        self.observed, self.untried = observed, untried
        self.spent = torch.zeros(len(observed), dtype=torch.float64)
        self.active = torch.ones(len(observed), dtype=torch.bool)


class Plan:
    """Questions about `targets`: their `names`, their `costs`, and which columns each reveals."""

    def __init__(
        self,
        schema: Schema,
        target: Hashable | Sequence[Hashable],
        costs: Mapping[Any, float] | None = None,
        strategy: str | Reward = "variance",
        groups: Mapping[Any, Sequence[Hashable]] | None = None,
        unaskable: Sequence[Hashable] = (),
        draws: int = DRAWS,
        budget: float | None = None,
    ) -> None:
        check_strategy(strategy)
        check_count("draws", draws)
        if budget is not None and not budget >= 0:
            raise ValueError(f"budget must be at least 0, not {budget}.")
        targets = schema.positions(target, "target")
        members = members_of(schema, targets, groups or {}, unaskable)
        self.targets, self.names = torch.tensor(targets), list(members)
        self.questions = torch.zeros(len(members), len(schema.modelled), dtype=torch.bool)
        for question, columns in zip(self.questions, members.values(), strict=True):
            question[columns] = True
        self.costs = costs_of(self.names, {} if costs is None else costs)
        self.strategy = OwnReward(strategy, schema, target) if callable(strategy) else strategy
        self.draws, self.budget = draws, math.inf if budget is None else budget

    def answered_by(self, imputer: Any, answers: pd.DataFrame) -> "Plan":
        """This plan for these rows. A user's function reads the imputer and the table, where ours read a batch."""
        plan = copy.copy(self)
        if isinstance(self.strategy, OwnReward):
            plan.strategy = replace(self.strategy, imputer=imputer, answers=answers)
        return plan

    def open_questions(self, answerable: Tensor) -> Tensor:
        return answerable.float() @ self.questions.T.float() > 0

    def columns_of(self, questions: Tensor) -> Tensor:
        return questions.float() @ self.questions.float() > 0

    def rewards(self, model: Model, rows: Batch, answerable: Tensor) -> Tensor:
        """Reward per cost, (rows, questions); minus infinity for a question that has no `answerable` cell."""
        askable = self.open_questions(answerable)
        if self.strategy == "random":
            return torch.rand(askable.shape).where(askable, -math.inf)
        if isinstance(self.strategy, OwnReward):
            scores = self.strategy(rows.observed, answerable, self.questions)
        else:
            scores = self.model_rewards(self.strategy, model, rows, askable)
        scores = scores.where(askable, -math.inf)
        # An estimated reward can be negative, and dividing that by a higher cost would raise it.
        return torch.where(scores > 0, scores / self.costs, scores * self.costs)

    def model_rewards(self, strategy: str, model: Model, rows: Batch, askable: Tensor) -> Tensor:
        """One of the `REWARDS`, for the `askable` pairs of row and question. Rows that are alike share the work."""
        if strategy in EDDI and not model.has_latent:
            raise ValueError(f"EDDI needs a latent variable, and {type(model).__name__} has none; use 'variance'.")
        questions, targets = self.questions.to(model.device), self.targets.to(model.device)

        def score(part: Batch, askable: Tensor) -> Tensor:
            scores = torch.zeros(askable.shape, device=askable.device)
            if (asking := askable.any(1)).any():
                pairs = askable[asking].nonzero()
                scores[askable] = REWARDS[strategy](model, part[asking], questions, pairs, targets, self.draws)
            return scores

        if strategy == "static":
            rows = Batch(rows.cells, torch.zeros_like(rows.observed))
        distinct, place = rows.distinct()
        wanted = askable.new_zeros(len(distinct), len(questions)).index_add(0, place, askable)
        return model.in_chunks(score, distinct, wanted, size=math.ceil(model.chunk_rows * DRAWS / self.draws))[place]

    def rank(self, model: Model, rows: Batch) -> Tensor:
        """Each cell's share in `rewards`, (rows, columns), with NaN for what is observed or cannot be asked."""
        observed = rows.observed.index_fill(1, self.targets, False)
        question_of_column = self.questions.byte().argmax(0)
        rewards = self.rewards(model, rows.showing(observed), ~observed)[:, question_of_column]
        return rewards.where(~observed & self.questions.any(0), math.nan)

    def choose(self, model: Model, rows: Batch, state: Progress, answerable: Tensor) -> Tensor:
        """Each active row's best question among those that it has not tried, can afford and can answer.

        A better question that has no `answerable` cell counts as tried, at no cost. A row with none left has choice
        -1, and is active no more.
        """
        affordable = self.columns_of(state.spent[:, None] + self.costs <= self.budget + 1e-9)
        rewards = self.rewards(model, rows.showing(state.observed), state.untried & affordable & state.active[:, None])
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

    def ask(self, model: Model, rows: Batch, state: Progress, answerable: Tensor) -> Iterator[Tensor]:
        """The loop of Algorithm 1, for all rows at once.

        Each step updates `state`, and yields the rows' questions. The caller may then stop some rows.
        """
        for _ in progress(count(), "Asking"):
            i = self.choose(model, rows, state, answerable)  # argmax of the rewards r_i, over I without O
            if not state.active.any():  # O = I, or another rule has stopped every row
                return
            self.reveal(state, i, answerable)  # O gains i
            yield i


def members_of(
    schema: Schema, targets: list[int], groups: Mapping[Any, Sequence[Hashable]], unaskable: Sequence[Hashable]
) -> dict[Hashable, list[int]]:
    """The columns that each question reveals: first the groups, then every other column that may be asked."""
    grouped = {name: schema.positions(columns) for name, columns in groups.items()}
    taken = targets + schema.positions(unaskable) + [j for columns in grouped.values() for j in columns]
    if repeated := [schema.modelled[j].name for j in taken if taken.count(j) > 1]:
        raise ValueError(f"Column {repeated[0]!r} is named twice among the targets, groups and unaskable columns.")
    alone = {column.name: [j] for j, column in enumerate(schema.modelled) if j not in taken}
    if clashes := [name for name in grouped if name in alone]:
        raise ValueError(f"The group {clashes[0]!r} has the name of a column outside it.")
    if not (targets and (grouped or alone)):
        raise ValueError("There must be at least one target, and one other column to ask for.")
    return grouped | alone


def costs_of(names: list[Hashable], costs: Mapping[Any, float]) -> Tensor:
    for name, cost in costs.items():
        if name not in names:
            raise ValueError(f"costs names {name!r}, which is not a question; choose from {names[:30]}.")
        if not 0 < cost < math.inf:
            raise ValueError(f"The cost of {name!r} must be finite and above zero, not {cost}.")
    return torch.tensor([costs.get(name, 1.0) for name in names], dtype=torch.float64)
