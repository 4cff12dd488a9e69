"""One live case."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch

from ..checks import draw_seed
from ..models import Batch
from ..schema.columns import Labels, Numbers
from ..training import seeded
from .answers import Range, as_label, expected, understood
from .policy import Policy
from .results import Diagnosis, Result, results


class Interview:
    """One live case: read `question`, call `answer`, and repeat until `question` is None. `result` is current."""

    def __init__(self, policy: Policy, facts: Mapping[Any, Any] | pd.Series | None = None) -> None:
        self.policy, self.unlike = policy, False
        known, given = policy.settings["known"], dict({} if facts is None else facts)
        self.answers: dict[Hashable, Any] = dict.fromkeys(policy.schema.names, np.nan)
        if subject := policy.schema.subject:
            self.answers[subject.name] = as_label(given.pop(subject.name, None), subject.ids)
        if others := [name for name in given if name not in known]:
            raise ValueError(
                f"The questionnaire was calibrated with known={known}, so it cannot start from {others[0]!r}. "
                "Name that column in known=, and calibrate again."
            )
        rows = self._take(given)
        self.case = policy.begin(pd.DataFrame([self.answers]), rows)
        self._advance()

    @property
    def question(self) -> Hashable | None:
        """The column or group to ask for next, or None at the stop."""
        return self.policy.plan.names[self.choice] if self.choice >= 0 else None

    @property
    def expects(self) -> list[Any] | Range | dict[Hashable, list[Any] | Range] | None:
        """The question's labels as a list, or its range as `(low, high)`. A group has a dict of those, by column."""
        if self.choice < 0:
            return None
        columns = {column.name: expected(column) for column in self._columns()}
        return columns if self.question in self.policy.settings["groups"] else columns[self.question]

    @property
    def result(self) -> Result | Diagnosis:
        """Where the case stands, with the fields of :meth:`~tabvae.Questionnaire.run`."""
        return next(results(self.policy, self.case, np.array([self.unlike]), finished=self.choice < 0))

    def answer(self, value: Any) -> None:
        """Answer with a value, a mapping from a group's columns to their values, or None for "don't know".

        A value may be typed text, such as "58", "yes" or "2019-11-07", and blank text means "don't know". After a
        ValueError the question is still open.
        """
        if self.choice < 0:
            raise ValueError("The interview has stopped, so there is no question to answer.")
        names = [column.name for column in self._columns()]
        if value is None or (isinstance(value, str) and not value.strip()):
            value = {}
        given = dict(value) if isinstance(value, Mapping | pd.Series) else {self.question: value}
        if not set(given) <= set(names):
            raise ValueError(f"Answer {self.question!r} with a mapping whose keys are among {names}.")
        new, choice, case = self._take(given), torch.tensor([self.choice]), self.case
        case.answers, answered = pd.DataFrame([self.answers]), new.observed
        case.encoded.cells[answered] = new.cells[answered]
        self.policy.plan.reveal(case.state, choice, answered)
        if answered.any():
            self.policy.record(case, choice)
        self._advance()

    def _columns(self) -> list[Numbers | Labels]:
        asked = self.policy.plan.questions[self.choice] & ~self.policy.known
        return [self.policy.schema.modelled[j] for j in asked.nonzero()[:, 0].tolist()]

    def _take(self, given: dict[Hashable, Any]) -> Batch:
        """Keep some answers, if all of them are sound, and return them as an encoded row."""
        columns = self.policy.schema.modelled
        values = {column.name: understood(given[column.name], column) for column in columns if column.name in given}
        others = dict.fromkeys((column.name for column in columns), np.nan)
        row, encoded = self.policy.imputer.read(pd.DataFrame([self.answers | others | values]))
        self.unlike |= bool(self.policy.scope.far_rows(row)[0])
        self.answers |= values
        return encoded

    def _advance(self) -> None:
        """The query loop up to its next question, with every question open until the answer is "don't know"."""
        case, imputer = self.case, self.policy.imputer
        self.policy.stop_if_met(case)
        plan = self.policy.plan.answered_by(imputer, case.answers)
        with seeded(draw_seed(None)):  # a random order was calibrated as one for each row, so each case gets its own
            self.choice = int(plan.choose(imputer.model_, case.encoded, case.state, case.state.untried))
        if self.choice < 0:  # a subject with no name is known by its answers
            self.unlike |= bool(self.policy.scope.other_subjects(case.answers)[0])
