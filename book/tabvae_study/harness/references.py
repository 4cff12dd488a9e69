"""Regression checks on a chapter's quick runs."""

import os

import numpy as np
import pandas as pd

from .experiment import Session
from .records import matching, read_records, record_path


def check_against_reference(
    name: str, rows: pd.DataFrame, column: str, tolerance: float | pd.Series, session: Session
) -> None:
    """Fail if a quick run strays from the committed value of the same run, by more than the share `tolerance`.

    Trained numbers drift between CPUs, hence the tolerance, which may have a value for each row. Other parameters than
    the defaults give runs with no reference. That is no error, but the line printed here then says so, and nbval fails
    on it. `TABVAE_NEW_REFERENCE=1` writes the reference instead.
    """
    if session.full or session.changed:
        return
    if os.environ.get("TABVAE_NEW_REFERENCE"):
        rounded = rows.assign(**{column: rows[column].map("{:.4g}".format)})
        rounded.to_csv(record_path(f"quick/{name}"), index=False)
    references, keys = read_records(f"quick/{name}"), rows.drop(columns=column).to_dict("records")
    expected = np.array([references[column][matching(references, key)].mean() for key in keys], float)
    compared = ~np.isnan(expected)
    strays = compared & ~np.isclose(rows[column], expected, rtol=np.asarray(tolerance), atol=0)
    if strays.any():
        raise AssertionError(f"These runs are too far from their reference:\n{rows.assign(reference=expected)[strays]}")
    if compared.sum() == len(rows) == len(references):
        print(f"All {len(rows)} results are near their reference values.")
    else:
        print(f"Not fully checked: {compared.sum()} of {len(rows)} results are among the {len(references)} references.")
