"""Hiding cells in a user's table so that twins, which are repeated rows or visits of one person, flatter no imputer."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from tabvae import models
from tabvae.imputer import Imputer, batch_of
from tabvae.schema import Schema

from .report import cells_to_hide, errors_by_column, plain

Fit = Callable[[pd.DataFrame], Imputer]

NEW_SHARE, ROUNDS = 0.2, 5
"""This share of the subjects is held out, and their rows are tested this often, with other cells hidden each time."""


def subjects_of(table: pd.DataFrame, schema: Schema) -> np.ndarray:
    """A number for each row, equal among twins: those that the subject column names, or else those that are found."""
    return models.subjects_of(batch_of(table, schema)).numpy()


def hide_with_copies(table: pd.DataFrame, schema: Schema, subjects: np.ndarray) -> np.ndarray:
    """Cells to hide, which are the same in twins that differ only in their gaps."""
    values = plain(table, schema)
    values = values.fillna(values.groupby(subjects).transform("first"))
    copies, _ = pd.MultiIndex.from_arrays([subjects, pd.util.hash_pandas_object(values, index=False)]).factorize()
    return cells_to_hide(table.groupby(copies).first(), schema)[copies] & table.notna().to_numpy()


def errors_on_own_gaps(table: pd.DataFrame, schema: Schema, subjects: np.ndarray, fit: Fit) -> pd.DataFrame:
    """`errors_by_column` when cells are hidden before the fit. A person's other visits may help, but no copy can."""
    hidden = hide_with_copies(table, schema, subjects)
    shown = table.mask(hidden)
    return errors_by_column(table, hidden, fit(shown).transform(shown), schema)


def errors_on_new_subjects(table: pd.DataFrame, schema: Schema, subjects: np.ndarray, fit: Fit) -> pd.DataFrame:
    """`errors_by_column` in the rows of subjects that neither the fit nor the baselines have seen."""
    everyone = np.random.default_rng(0).permutation(np.unique(subjects))
    new = np.isin(subjects, everyone[: max(round(NEW_SHARE * len(everyone)), 1)])
    train, test = table[~new], pd.concat([table[new]] * ROUNDS)
    hidden = cells_to_hide(test, schema)
    return errors_by_column(test, hidden, fit(train).transform(test.mask(hidden)), schema, train)
