"""Whom a calibration vouches for, where one person or thing may have several rows.

A model errs far less on a subject that it was fitted on, a familiar one, so neither kind can vouch for the other.
"""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..imputer import Imputer
from ..models.rows import RowAttention
from ..models.rows.twins import MANY_TWINS, find_twins
from .randomness import as_ordered

SOME_FAMILIAR = 0.1
"""A model recognises a few strangers by mistake. Beyond this share, the calibration rows are not of strangers."""

ADVICE = "Name the subject's column with Imputer(subject=...), or calibrate on one row each of subjects that are new."


class RepeatsWarning(UserWarning):
    """Rows share a subject, in a way that leaves some predictions without the guarantee."""


@dataclass(frozen=True)
class Subjects:
    """Whether the calibration's subjects were `familiar`; or else whether it had `repeats` of whom that is unknown."""

    familiar: bool = False
    repeats: bool = False

    @staticmethod
    def of_any_model(frame: pd.DataFrame) -> "Subjects":
        """What calibration rows vouch for, where nothing says whom the model was fitted on."""
        share = twins_among(frame).duplicated(keep=False).mean()
        if share >= MANY_TWINS:
            warn(
                f"{share:.0%} of the calibration rows seem to be repeats, or visits of one subject. If the model was "
                f"fitted on other rows of those subjects, the guarantee does not extend to new ones. {ADVICE}"
            )
        return Subjects(repeats=bool(share >= MANY_TWINS))

    @staticmethod
    def of(imputer: Imputer, frame: pd.DataFrame) -> "tuple[Subjects, np.ndarray]":
        """What these calibration rows vouch for, and which of them to use: of a new subject, only one."""
        everyone, known = np.arange(len(frame)), familiar_rows(imputer, frame)
        if known is None:
            return Subjects.of_any_model(frame), everyone
        if subject := imputer.schema_.subject:
            if known.mean() > 0.5:
                return Subjects(familiar=True), everyone[known]
            return Subjects(), one_each(frame[subject.name].iloc[~known], everyone[~known])
        if known.mean() > SOME_FAMILIAR:
            return Subjects(familiar=True), everyone
        twins = twins_among(frame)
        has_repeats = twins.duplicated(keep=False).mean() >= MANY_TWINS
        return Subjects(), one_each(twins, everyone) if has_repeats else everyone

    def others(self, imputer: Imputer, frame: pd.DataFrame) -> np.ndarray:
        """Which rows the calibration does not vouch for. They get a warning, unless it has given one."""
        subject = imputer.schema_.subject
        if not (subject or self.familiar):
            return np.full(len(frame), self.repeats)
        other = np.asarray(familiar_rows(imputer, frame) != self.familiar)
        if other.any() and subject:
            these, those = ("was not", "familiar") if self.familiar else ("was", "new")
            warn(
                f"Column {subject.name!r} has a subject that the imputer {these} fitted on in {other.sum()} row(s). "
                f"The calibration's subjects were {those}, so the guarantee does not extend to those rows. "
                f"Calibrate on {'new' if self.familiar else 'familiar'} subjects for them."
            )
        elif other.any():
            warn(
                f"{other.sum()} row(s) have no twin among the imputer's rows, while calibration rows had: they seem to "
                f"be repeats, or visits of one subject. The guarantee does not extend to new subjects. {ADVICE}"
            )
        return other


def familiar_rows(imputer: Imputer, frame: pd.DataFrame) -> np.ndarray | None:
    """Which rows are of a subject that the imputer was fitted on, if it can tell."""
    if subject := imputer.schema_.subject:
        return (subject.encode(frame) >= 0).numpy()
    if isinstance(model := imputer.model_, RowAttention) and model.has_twins:
        with warnings.catch_warnings(action="ignore"):  # reading these rows has already named their unseen labels
            return model.in_chunks(model.recognises, *imputer.encode(frame)[1:]).numpy()
    return None


def twins_among(frame: pd.DataFrame) -> pd.Series:
    """A subject for each row, as far as the values that they share can show."""
    ranks = frame.reset_index(drop=True).infer_objects().apply(as_ordered).rank().to_numpy(float, na_value=np.nan)
    return pd.Series(find_twins(ranks, ~np.isnan(ranks)) if len(frame) > 1 else [0])


def one_each(subjects: pd.Series, rows: np.ndarray) -> np.ndarray:
    """One of the `rows` of each subject, at random, since a first visit may be unlike the others."""
    order = np.random.default_rng(0).permutation(len(rows))
    shuffled = subjects.iloc[order]
    return np.sort(rows[order][(~shuffled.duplicated() | shuffled.isna()).to_numpy()])


def warn(message: str) -> None:
    warnings.warn(message, RepeatsWarning, stacklevel=5)
