"""Ask until the interval is narrow enough, with a guarantee."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from sklearn.exceptions import NotFittedError
from torch import Tensor

from . import storage
from .acquisition import STRATEGIES, Plan, Progress, Reward
from .checks import RandomState, Table, check_alpha, draw_seed
from .conformal.cqr import outcomes
from .conformal.quantiles import ModelQuantiles
from .conformal.scores import warn_if_too_few, widen
from .conformal.stopping import Calibration, Paths, calibrate
from .imputer import Imputer
from .models import Model
from .training import seeded


class Questionnaire:
    """Ask each row's most useful questions until the interval for `target` is about `width` wide, or `budget` is spent.

    `calibrate` runs this same policy on held-out rows. A third of them set the point at which it stops, and the rest
    correct the final interval, which then covers a new row's target with probability at least `1 - alpha`. The width
    is approximate. The guarantee needs new rows to be like the held-out ones, in their unanswerable questions too.

    Arguments:
        imputer: A fitted imputer.
        target: A column of numbers.
        width: The wanted width, in the target's units.
        alpha: The share of targets that may fall outside.
        budget: The most that a row may spend.
        costs: The cost of a column or group, 1 by default.
        groups: Columns that one question reveals together, by the question's name.
        unaskable: Columns that are never asked.
        strategy: As in :func:`~tabvae.acquire`.
        random_state: Seeds the split of the held-out rows, and the random strategy.
    """

    def __init__(
        self,
        imputer: Imputer,
        target: Hashable,
        width: float | None = None,
        alpha: float = 0.1,
        *,
        budget: float | None = None,
        costs: Mapping[Any, float] | None = None,
        groups: Mapping[Any, Sequence[Hashable]] | None = None,
        unaskable: Sequence[Hashable] = (),
        strategy: str | Reward = "variance",
        random_state: RandomState = 0,
    ) -> None:
        check_alpha(alpha)
        if width is None and budget is None:
            raise ValueError("Give a width, a budget or both, so that the questionnaire knows when to stop.")
        if width is not None and not width > 0:
            raise ValueError(f"width must be above zero, not {width}.")
        self.imputer, self.target, self.width, self.alpha = imputer, target, width, alpha
        self.quantiles = ModelQuantiles(imputer, target, alpha)
        self.options: dict[str, Any] = {
            "costs": None if costs is None else dict(costs),
            "groups": {name: list(columns) for name, columns in (groups or {}).items()},
            "unaskable": list(unaskable),
            "strategy": strategy,
            "budget": budget,
        }
        self.plan, self.seed = Plan.of(imputer.schema_, target, **self.options), draw_seed(random_state)

    def calibrate(self, held_out: Table) -> Self:
        """Calibrate on rows that the imputer was not fitted on. A gap stands for the answer "don't know"."""
        frame, _, present = self.imputer.encode(held_out)
        y, paths = outcomes(frame[self.target], len(frame)), self.paths(frame)
        order = np.random.default_rng(self.seed).permutation(len(y))
        self.calibration_ = calibrate(paths[order], y[order], self.width, self.alpha)
        self.has_gaps_ = (~present[order[-self.calibration_.rows :]]).any(0)
        warn_if_too_few(
            np.array([self.calibration_.rows]), self.alpha, "With a width, a third of the rows set the stop."
        )
        return self

    def paths(self, X: Table) -> Paths:
        """The model's own interval after each answer, for a policy that never stops early."""
        return self._follow(X, -math.inf, self.seed)[0]

    def _follow(self, X: Table, threshold: float, seed: int) -> tuple[Paths, Progress]:
        frame, x, answerable = self._encode(X)
        state = Progress.start(torch.zeros_like(answerable), torch.ones_like(answerable))
        intervals, choices = [np.zeros((len(x), 2))], []

        def look() -> None:
            intervals.append(self._look(x, state, intervals[-1], threshold))

        look()
        with seeded(seed):
            for choice in self.plan.answered_by(self.imputer, frame).ask(self.imputer.model_, x, state, answerable):
                choices.append(choice.numpy())
                look()
        return Paths(np.stack(intervals[1:], 1), np.array(choices, int).reshape(-1, len(x)).T), state

    def _look(self, x: Tensor, state: Progress, before: np.ndarray, threshold: float) -> np.ndarray:
        """The model's own intervals, renewed for the active rows. A row whose interval is narrow enough stops."""
        intervals = before.copy()
        intervals[state.active.numpy()] = self.quantiles.interval(x[state.active], state.observed[state.active])
        state.active = state.active & torch.tensor(np.diff(intervals)[:, 0] > threshold)
        return intervals

    def run(self, X: Table) -> pd.DataFrame:
        """Question every row, taking the answers from `X`, where a gap means "don't know". The target is not needed.

        The result has each row's `lower` and `upper`; the number of `questions` answered, which they were (`asked`) and
        their `cost`; why it `stopped` ("width", "budget" or "no questions left"); whether the interval `reached` the
        wanted width; and whether it is `guaranteed`, which it is not if the row could not answer a question that every
        calibration row could.
        """
        paths, state = self._follow(X, self._calibration.threshold, self.seed + 1)
        rows = zip(paths.intervals[:, -1], paths.choices, state.observed, state.untried, strict=True)
        results = [self._result(own, asked[asked >= 0], observed, untried) for own, asked, observed, untried in rows]
        return pd.DataFrame(map(vars, results), X.index if isinstance(X, pd.DataFrame) else None)

    def start(self) -> "Interview":
        """Begin a live case, to answer one question at a time."""
        return Interview(self)

    def save(self, path: storage.PathLike) -> None:
        """Write one file with the imputer and the calibration."""
        imputer, tensors = self.imputer._state()
        settings = {"target": self.target, "width": self.width, "alpha": self.alpha} | self.options
        if callable(strategy := settings["strategy"]):
            settings["strategy"] = f"function {getattr(strategy, '__name__', type(strategy).__name__)}"
        fitted = {"calibration": self._calibration, "has_gaps": self.has_gaps_.tolist(), "seed": self.seed}
        storage.write(path, "Questionnaire", {"imputer": imputer, "settings": settings} | fitted, tensors)

    @classmethod
    def load(
        cls,
        path: storage.PathLike,
        device: str = "auto",
        model: type[Model] | None = None,
        strategy: Reward | None = None,
    ) -> Self:
        """Read a file that `save` wrote. It holds no code, so pass a `model` or `strategy` of your own again."""
        with storage.read(path, "Questionnaire") as (state, tensors):
            settings = state["settings"]
            if settings["strategy"] not in STRATEGIES:
                if strategy is None:
                    raise storage.NeedsCode(f"The file's strategy is the {settings['strategy']}; pass it as strategy=.")
                settings["strategy"] = strategy
            self = cls(Imputer._from_state(state["imputer"], tensors, device, model), **settings)
            self.calibration_, self.seed = Calibration(**state["calibration"]), state["seed"]
            self.has_gaps_ = torch.tensor(state["has_gaps"])
            return self

    @property
    def _calibration(self) -> Calibration:
        if not hasattr(self, "calibration_"):
            raise NotFittedError("Call calibrate with held-out rows first.")
        return self.calibration_

    def _encode(self, X: Table) -> tuple[pd.DataFrame, Tensor, Tensor]:
        if isinstance(X, pd.DataFrame):
            X = X.copy()
            X[self.target] = np.nan
        return self.imputer.encode(X)

    def _result(
        self, own: np.ndarray, asked: np.ndarray, observed: Tensor, untried: Tensor, finished: bool = True
    ) -> "Result":
        [(lower, upper)] = widen(own[None], self._calibration.correction)
        left = self.plan.open_questions(untried).any()
        stopped = (
            "width" if own[1] - own[0] <= self._calibration.threshold else "budget" if left else "no questions left"
        )
        novel_gap = (~untried & ~observed & ~self.has_gaps_).any()
        return Result(
            float(lower),
            float(upper),
            len(asked),
            [self.plan.names[question] for question in asked],
            float(self.plan.costs[asked].sum()),
            stopped if finished else None,
            bool(self.width is None or upper - lower <= self.width),
            finished and not novel_gap,
        )


@dataclass(frozen=True)
class Result:
    """One row's interval, with the fields of :meth:`Questionnaire.run`. Before the stop it carries no guarantee."""

    lower: float
    upper: float
    questions: int
    asked: list[Hashable]
    cost: float
    stopped: str | None
    reached: bool
    guaranteed: bool


class Interview:
    """One live case: read `question`, call `answer`, and repeat until `question` is None. `result` is current."""

    def __init__(self, form: Questionnaire) -> None:
        schema = form.imputer.schema_
        self.form, self.asked, self.own = form, np.array([], int), np.zeros((1, 2))
        self.answers: dict[Hashable, Any] = dict.fromkeys(schema.names, np.nan)
        self.x = torch.zeros(1, len(schema.modelled))
        self.state = Progress.start(self.x.bool(), ~self.x.bool())
        self._advance()

    @property
    def question(self) -> Hashable | None:
        """The column or group to ask for next, or None at the stop."""
        return self.form.plan.names[self.choice] if self.choice >= 0 else None

    @property
    def result(self) -> Result:
        state = self.state
        return self.form._result(self.own[0], self.asked, state.observed[0], state.untried[0], finished=self.choice < 0)

    def answer(self, value: Any) -> None:
        """Answer with a value, a mapping from a group's columns to their values, or None for "don't know"."""
        if self.choice < 0:
            raise ValueError("The interview has stopped, so there is no question to answer.")
        positions = self.form.plan.questions[self.choice].nonzero()[:, 0].tolist()
        columns = [self.form.imputer.schema_.modelled[j] for j in positions]
        names = [column.name for column in columns]
        given = (
            {} if value is None else dict(value) if isinstance(value, Mapping | pd.Series) else {self.question: value}
        )
        if not set(given) <= set(names):
            raise ValueError(f"Answer {self.question!r} with a mapping whose keys are among {names}.")
        encoded = torch.tensor([c.encode(pd.Series([given.get(c.name)], name=c.name))[0] for c in columns]).float()
        answered = torch.zeros_like(self.state.observed)
        self.x[0, positions], answered[0, positions] = encoded.nan_to_num(), ~encoded.isnan()
        self.answers |= given
        self.form.plan.reveal(self.state, torch.tensor([self.choice]), answered)
        if answered.any():
            self.asked = np.append(self.asked, self.choice)
        self._advance()

    def _advance(self) -> None:
        """The query loop up to its next question, with every question open until the answer is "don't know"."""
        form = self.form
        self.own = form._look(self.x, self.state, self.own, form._calibration.threshold)
        plan = form.plan.answered_by(form.imputer, pd.DataFrame([self.answers]))
        with seeded(draw_seed(None)):  # a random order was calibrated as one for each row, so each case gets its own
            self.choice = int(plan.choose(form.imputer.model_, self.x, self.state, self.state.untried))
