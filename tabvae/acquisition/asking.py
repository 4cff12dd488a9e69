"""Run the query loop on a table whose cells hold the answers."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import torch

from ..checks import RandomState, Table, check_count, draw_seed
from ..training import seeded
from .own import Reward
from .plan import DRAWS, Plan, Progress


@dataclass(frozen=True)
class Acquisition:
    """What :func:`~tabvae.acquire` did.

    Attributes:
        order: The question asked of each row at steps 1, 2, …, and None once the row has stopped.
        predictions: The targets' point estimates after 0, 1, 2, … steps, one frame each.
        spent: What each row's questions cost.
    """

    order: pd.DataFrame
    predictions: list[pd.DataFrame]
    spent: pd.Series


def acquire(
    imputer: Any,
    X: Table,
    target: Hashable | Sequence[Hashable],
    *,
    strategy: str | Reward = "variance",
    groups: Mapping[Any, Sequence[Hashable]] | None = None,
    known: Sequence[Hashable] = (),
    unaskable: Sequence[Hashable] = (),
    costs: Mapping[Any, float] | None = None,
    max_questions: int | None = None,
    budget: float | None = None,
    draws: int = DRAWS,
    random_state: RandomState = None,
) -> Acquisition:
    """Ask for each row's values one at a time, best first, and predict `target` after each answer.

    Arguments:
        imputer: A fitted :class:`~tabvae.Imputer`.
        X: The answers. A gap cannot be asked, and the target's own value is never looked at.
        target: A column, or a list of them.
        strategy: "variance" (the fall in the targets' variance), "eddi" (information, for the three VAEs),
            "eddi-means" (the same, with the authors' way to simulate answers), "static" (one order for all rows: the
            variance rewards of an empty row) or "random". Or a function `reward(imputer, rows, target)`, where NaN in
            `rows` is a value not yet known, that returns a frame like `rows` with what each gap is worth. A group is
            worth the mean of its gaps.
        groups: Columns that one question reveals together, by the question's name.
        known: Columns that are observed from the start, at no cost.
        unaskable: Columns that are never asked.
        costs: The cost of a column or group, 1 by default. Questions are ranked by reward per cost.
        max_questions: The most questions for a row.
        budget: The most that a row may spend.
        draws: Simulated answers to each question.
        random_state: Seeds the random strategy; the others use no chance.
    """
    if max_questions is not None:
        check_count("max_questions", max_questions, least=0)
    frame, rows = imputer.read(X)
    schema, model, present = imputer.schema_, imputer.model_, rows.observed
    plan = Plan(schema, target, costs, strategy, groups, unaskable, draws, budget).answered_by(imputer, frame)
    start = torch.zeros_like(present)
    start[:, schema.positions(known)] = True
    start = (start & present).index_fill(1, plan.targets, False)

    def predict(observed: torch.Tensor) -> pd.DataFrame:
        span = slice(int(plan.targets.min()), int(plan.targets.max()) + 1)
        points = model.point(rows.showing(observed), span)[:, plan.targets - span.start].T.numpy()
        columns = [schema.modelled[j] for j in plan.targets.tolist()]
        decoded = {c.name: c.decode(z, frame[c.name]).array for c, z in zip(columns, points, strict=True)}
        return pd.DataFrame(decoded, index=frame.index)

    state, choices, predictions = Progress(start, present & ~start), [], [predict(start)]
    with seeded(draw_seed(random_state)):
        for choice in islice(plan.ask(model, rows, state, present), max_questions):
            choices.append(choice.numpy())
            predictions.append(predict(state.observed))
    chosen = np.array(choices, dtype=int).reshape(-1, len(rows)).T
    names = pd.Series([*plan.names, None], dtype=object).to_numpy()
    order = pd.DataFrame(names[chosen], frame.index, range(1, len(choices) + 1), dtype=object)
    return Acquisition(order, predictions, pd.Series(state.spent.numpy(), frame.index))
