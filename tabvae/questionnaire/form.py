"""The questionnaire: its settings, its calibration and its file."""

import copy
import zlib
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from .. import storage
from ..acquisition import STRATEGIES, Reward
from ..checks import RandomState, Table, check_alpha, check_count, draw_seed
from ..conformal.ours.outcomes import outcome_codes, outcome_series
from ..conformal.ours.scope import Scope
from ..conformal.ours.sets import Cutoffs
from ..imputer import Imputer
from ..models import Model
from ..schema.frames import as_names
from ..schema.notices import usual_limits
from .interview import Interview
from .policy import Policy
from .results import results
from .ruling_out import LabelPaths
from .stopping import Calibration, Paths


@dataclass(eq=False)
class Questionnaire:
    """Ask each row's most useful questions until its `target` is known well enough, or its `budget` is spent.

    For a number, that is an interval about `width` wide. For a label, it is a set of at most `size` labels. `calibrate`
    asks held-out rows in the same way, and the final interval or set then holds a new row's target with probability
    at least `1 - alpha`. That needs new rows to be like the held-out ones, in their unanswerable questions too.

    Arguments:
        imputer: A fitted imputer. `calibrate` takes a copy, which a later refit leaves alone.
        target: A column of numbers or of labels.
        width: For a number, the wanted width in its units. It is met only approximately.
        alpha: The share of targets that may fall outside.
        size: For a label, the most labels that a set may hold when the questions stop early.
        per_class: For a label, whether the guarantee holds for each true label apart. Without that, a rare label may be
            ruled out for every row before the first question.
        known: Columns that are on file from the start, at no cost. They are never asked. The imputer's `subject`, if it
            has one, is always among them.
        budget: The most that a row may spend.
        costs: The cost of a column or group, 1 by default.
        groups: Columns that one question reveals together, by the question's name.
        unaskable: Columns that are never asked.
        strategy: As in :func:`~tabvae.acquire`.
        draws: Simulated answers to each question.
        random_state: Seeds the split of the held-out rows, and the random strategy.
    """

    imputer: Imputer
    target: Hashable
    width: float | None = None
    alpha: float = 0.1
    _: KW_ONLY
    size: int | None = None
    per_class: bool = True
    known: Sequence[Hashable] = ()
    budget: float | None = None
    costs: Mapping[Any, float] | None = None
    groups: Mapping[Any, Sequence[Hashable]] | None = None
    unaskable: Sequence[Hashable] = ()
    strategy: str | Reward = "variance"
    draws: int = 5
    random_state: RandomState = 0

    def __post_init__(self) -> None:
        self.policy, self.seed = self._new_policy(), draw_seed(self.random_state)

    @property
    def calibration_(self) -> Calibration | Cutoffs:
        """For a number, the threshold and the correction. For a label, the cut-offs."""
        return self._calibrated().calibration

    def calibrate(self, held_out: Table) -> Self:
        """Calibrate on rows that the imputer was not fitted on. A gap stands for the answer "don't know"."""
        policy = self._new_policy()
        frame = policy.imputer.frame_of(held_out, self.target)
        if frame[self.target].isna().all():
            raise ValueError(f"The held-out rows need the target's column; {self.target!r} is missing in them all.")
        policy.calibrate(frame, outcome_codes(outcome_series(frame[self.target], len(frame)), policy.labels), self.seed)
        self.policy = policy
        return self

    def paths(self, X: Table) -> Paths | LabelPaths:
        """The model's own interval or probabilities after each answer, for a policy that never stops early."""
        return self.policy.paths(self.policy.follow(*self.policy.read(X), self.seed, stopping=False))

    def run(self, X: Table) -> pd.DataFrame:
        """Question every row, taking the answers from `X`, where a gap means "don't know". The target is not needed.

        For a number, the result has each row's `lower` and `upper`, and the model's point `prediction`. For a label, it
        has the list of `labels`, likeliest first, that one as the `prediction`, and a dict of the model's own
        `probabilities`.

        Both have the number of `questions` answered, which they were (`asked`) and their `cost`; why the row `stopped`
        ("width" or "size", "budget" or "no questions left"); whether it `reached` the wanted width or size; and whether
        it is `guaranteed`. It is not if the row lacks an answer that every calibration row had, or gives one far
        outside theirs; nor if its subject is new to the imputer while theirs were familiar, or the reverse; nor if
        they had repeats of one subject, and the imputer cannot tell whether it knows that subject.
        """
        policy = self._calibrated()
        answers, rows = policy.read(X)
        # Each row was calibrated with a random order of its own, so calls with other rows must not share a seed.
        seed = zlib.crc32(rows.cells.numpy().tobytes() + repr(answers.index[0]).encode(), self.seed)
        cases, scope = policy.follow(answers, rows, seed, stopping=True), policy.scope
        unlike = scope.far_rows(policy.schema.only(answers, cases.state.observed)) | scope.other_subjects(answers)
        return pd.DataFrame(map(vars, results(policy, cases, unlike)), answers.index)

    def start(self, facts: Mapping[Any, Any] | pd.Series | None = None) -> Interview:
        """Begin a live case, from the `facts` of the known columns. One that is left out counts as "don't know"."""
        return Interview(self._calibrated(), facts)

    def save(self, path: storage.PathLike, with_rows: bool = False) -> None:
        """Write one file with the imputer and the calibration. `with_rows` is as in :meth:`tabvae.Imputer.save`.

        Of the calibration rows, the file reveals each number's range, which columns had gaps, the count of each of
        the target's labels, and a numeric target's values that occur twice or more.
        """
        policy = self._calibrated()
        scope, settings = policy.scope, dict(policy.settings)
        imputer, tensors = policy.imputer.state(with_rows)
        if callable(strategy := settings["strategy"]):
            settings["strategy"] = f"function {getattr(strategy, '__name__', type(strategy).__name__)}"
        state = {"imputer": imputer, "settings": settings, "seed": self.seed, "calibration": self.calibration_}
        state |= {"limits": scope.limits, "familiar": scope.familiar, "repeats": scope.repeats}
        storage.write(path, "Questionnaire", state | {"has_gaps": policy.has_gaps}, tensors)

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
            self = cls(Imputer.from_state(state["imputer"], tensors, model), **settings)
            policy, self.seed = self.policy, state["seed"]
            policy.calibration = (Cutoffs if policy.labels else Calibration)(**state["calibration"])
            limits = usual_limits(policy.schema) | state["limits"]
            policy.scope = Scope(policy, limits, state["familiar"], state["repeats"])
            policy.has_gaps = np.array(state["has_gaps"])
        self.imputer.move_to(device)
        policy.imputer.move_to(device)
        return self

    def _new_policy(self) -> Policy:
        """A policy with copies of the imputer and of the settings, as they are now."""
        check_alpha(self.alpha)
        if self.width is not None and not self.width > 0:
            raise ValueError(f"width must be above zero, not {self.width}.")
        if self.size is not None:
            check_count("size", self.size)
        check_is_fitted(self.imputer)
        columns = self.imputer.schema_.names
        self.known, self.unaskable = as_names(self.known, columns), as_names(self.unaskable, columns)
        self.groups = {name: as_names(members, columns) for name, members in (self.groups or {}).items()}
        self.costs = None if self.costs is None else dict(self.costs)
        if self.target in self.known:
            raise ValueError(f"The target {self.target!r} cannot be among the known columns.")
        names = [field.name for field in fields(self) if field.name not in ("imputer", "strategy", "random_state")]
        settings = copy.deepcopy({name: getattr(self, name) for name in names})
        policy = Policy(self.imputer, settings | {"strategy": self.strategy})
        if policy.labels and self.width is not None:
            raise ValueError(f"A width needs a column of numbers. {self.target!r} holds labels, so give a size.")
        if self.width is None and self.size is None and self.budget is None:
            goal = "size" if policy.labels else "width"
            raise ValueError(f"Give a {goal}, a budget or both, so that the questionnaire knows when to stop.")
        return policy

    def _calibrated(self) -> Policy:
        if not hasattr(self.policy, "calibration"):
            raise NotFittedError("Call calibrate with held-out rows first.")
        return self.policy
