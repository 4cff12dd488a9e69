"""Which new rows a calibration's guarantee extends to: those with values like its own, and subjects like its own.

One person or thing may have several rows. A model errs far less on a subject that it was fitted on, a familiar one,
than on a new one, so neither kind can calibrate the other.
"""

import warnings
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from ...checks import Table
from ...imputer import Imputer
from ...models.subjects import MANY_TWINS, find_twins
from ...schema import Schema
from ...schema.columns import as_numbers
from ...schema.notices import FAR, Limits, far_values, widened
from ..predictor import Predictor
from .models import ImputerTarget
from .overlap import refuse_training_rows
from .randomness import as_ordered

SOME_FAMILIAR = 0.1
"""A model takes a few new subjects for familiar ones. Beyond this share, the calibration's subjects are not new."""

ADVICE = "Name the subject's column with Imputer(subject=...), or calibrate on one row each of subjects that are new."


class RepeatsWarning(UserWarning):
    """Rows share a subject, in a way that leaves some predictions without the guarantee."""


@dataclass(frozen=True)
class Scope:
    """What the calibration rows of a `predictor` were like.

    Beyond its column's `limits`, a number is unlike theirs. Their subjects were `familiar` or new; or else they had
    `repeats` of subjects, and nothing tells which kind those were.
    """

    predictor: Predictor
    limits: Limits = field(default_factory=dict)
    familiar: bool = False
    repeats: bool = False

    @staticmethod
    def of(predictor: Predictor, X: Table, y: np.ndarray) -> "tuple[Scope, np.ndarray]":
        """The scope of these calibration rows, and the places of those to use: of a new subject, only one."""
        refuse_training_rows(predictor.fitted_on, predictor.hashes(X, y))
        frame, every_row = predictor.frame_of(X), np.arange(len(X))
        if not isinstance(predictor, ImputerTarget):
            return Scope(predictor, repeats=warn_of_repeats(pd.DataFrame(predictor.encode(frame)))), every_row
        limits, familiar = limits_of(predictor.schema, frame), familiar_rows(predictor.imputer, frame)
        if familiar is None:
            return Scope(predictor, limits, repeats=warn_of_repeats(frame)), every_row
        if subject := predictor.schema.subject:
            if familiar.mean() > 0.5:
                return Scope(predictor, limits, familiar=True), every_row[familiar]
            return Scope(predictor, limits), one_each(frame[subject.name].iloc[~familiar], every_row[~familiar])
        if familiar.mean() > SOME_FAMILIAR:
            return Scope(predictor, limits, familiar=True), every_row
        twins = twins_among(frame)
        if share_repeated(twins) >= MANY_TWINS:
            return Scope(predictor, limits), one_each(twins, every_row)
        return Scope(predictor, limits), every_row

    def far_rows(self, frame: pd.DataFrame) -> np.ndarray:
        """Which rows have a number beyond the `limits`. They get a warning."""
        if not isinstance(self.predictor, ImputerTarget):
            return np.zeros(len(frame), bool)
        effect = "The guarantee does not extend to their rows."
        return far_values(frame, self.predictor.schema, self.limits, "those of the calibration rows", effect)

    def other_subjects(self, frame: pd.DataFrame) -> np.ndarray:
        """Which rows are of the other kind of subject. They get a warning, unless the calibration has given one."""
        if not (isinstance(self.predictor, ImputerTarget) and (self.predictor.schema.subject or self.familiar)):
            return np.full(len(frame), self.repeats)
        other = np.asarray(familiar_rows(self.predictor.imputer, frame) != self.familiar)
        if other.any() and (subject := self.predictor.schema.subject):
            fitted, theirs, wanted = ("was not", "familiar", "new") if self.familiar else ("was", "new", "familiar")
            warn(
                f"Column {subject.name!r} has a subject that the imputer {fitted} fitted on in {other.sum()} row(s). "
                f"The calibration's subjects were {theirs}, so the guarantee does not extend to those rows. "
                f"Calibrate on {wanted} subjects for them."
            )
        elif other.any():
            warn(
                f"{other.sum()} row(s) have no twin among the imputer's rows, while calibration rows had: they seem to "
                f"be repeats, or visits of one subject. The guarantee does not extend to new subjects. {ADVICE}"
            )
        return other


def limits_of(schema: Schema, calibration: pd.DataFrame) -> Limits:
    """A value is far if it is a whole range beyond the calibration rows, or `FAR` beyond the training rows too."""
    limits = dict.fromkeys((column.name for column in schema.numbers), (np.inf, -np.inf))
    for column in schema.numbers:
        if len(values := as_numbers(calibration[column.name].dropna(), column.kind)):
            near = widened(values.min(), values.max(), 1)
            seen = widened(min(values.min(), column.low), max(values.max(), column.high), FAR)
            limits[column.name] = max(near[0], seen[0]), min(near[1], seen[1])
    return limits


def familiar_rows(imputer: Imputer, frame: pd.DataFrame) -> np.ndarray | None:
    """Which rows are of a subject that the imputer was fitted on, if it can tell."""
    with warnings.catch_warnings(action="ignore"):  # reading these rows has already named their unseen labels
        familiar = imputer.model_.recognises(imputer.read(frame)[1])
    return None if familiar is None else familiar.numpy()


def warn_of_repeats(frame: pd.DataFrame) -> bool:
    """Whether many rows share a subject, with a warning if they do."""
    if (share := share_repeated(twins_among(frame))) >= MANY_TWINS:
        warn(
            f"{share:.0%} of the calibration rows seem to be repeats, or visits of one subject. If the model was "
            f"fitted on other rows of those subjects, the guarantee does not extend to new ones. {ADVICE}"
        )
    return share >= MANY_TWINS


def twins_among(frame: pd.DataFrame) -> pd.Series:
    """A subject for each row, as far as the values that they share can show."""
    ranks = frame.reset_index(drop=True).infer_objects().apply(as_ordered).rank().to_numpy(float, na_value=np.nan)
    return pd.Series(find_twins(ranks, ~np.isnan(ranks)) if len(frame) > 1 else [0])


def share_repeated(subjects: pd.Series) -> float:
    return float(subjects.duplicated(keep=False).mean())


def one_each(subjects: pd.Series, rows: np.ndarray) -> np.ndarray:
    """One of the `rows` of each subject, at random, since a first visit may be unlike the others."""
    order = np.random.default_rng(0).permutation(len(rows))
    shuffled = subjects.iloc[order]
    return np.sort(rows[order][(~shuffled.duplicated() | shuffled.isna()).to_numpy()])


def warn(message: str) -> None:
    warnings.warn(message, RepeatsWarning, stacklevel=5)
