"""How gaps and numbers are written as text, and with how many decimals."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

DASHES = ["-", "–", "—"]
GAPS = ["", "NA", "N/A", "n/a", "na", "N/a", "NaN", "nan", "NAN", "NULL", "null", "#N/A", "<NA>", "?", *DASHES]
"""What a gap may look like. pandas would add "None", which is a label in many tables."""
SPREADSHEET_ERRORS = ["#CALC!", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#SPILL!", "#VALUE!"]
GAPS_AMONG_NUMBERS = [".", "..", "--", *SPREADSHEET_ERRORS]
"""What marks a gap only in a column of numbers. The dots are Stata's and SAS's."""

SPACES = " \xa0\u202f"
LIKE_A_NUMBER = r"[-+−]?[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)?"
"""A number with any decimal mark and any thousands separator."""

MOST_DECIMALS = 15
FLOAT32_ERROR = 2e-7


def is_among(text: pd.Series, words: Iterable[str]) -> pd.Series:
    """Which cells are one of the `words`, in any letter case."""
    return text.str.casefold().isin([word.casefold() for word in words])


def number_pattern(decimal: str = ".", thousands: str | None = None) -> str:
    """A number with just these marks. A space as the thousands separator stands for the no-break spaces too."""
    point, whole = re.escape(decimal), "[0-9]+"
    if thousands:
        separator = f"[{SPACES}]" if thousands == " " else re.escape(thousands)
        whole = rf"(?:{whole}|[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{2,3}})*{separator}[0-9]{{3}})"
    finite = rf"(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?"
    return rf"[-+−]?(?:{finite}|(?i:inf|infinity))"


def decimals_of(numbers: np.ndarray) -> int | None:
    """The fewest decimals that write all the `numbers`, or None if they use all the digits of a float.

    The error of arithmetic does not count, so 0.1 + 0.2 has one decimal. Nor does that of storage as float32.
    """
    for decimals in range(MOST_DECIMALS + 1):
        if (abs(numbers) >= 2**52 / 10**decimals).any():
            break
        written = numbers.round(decimals)
        allowed = np.minimum(FLOAT32_ERROR * abs(numbers), 0.01 / 10**decimals)
        if ((abs(written - numbers) <= allowed) | (written.astype(np.float32) == numbers)).all():
            return decimals
    return None


def rounded(fills: pd.Series, observed: pd.Series) -> pd.Series:
    """The fills with no more decimals than the observed values need."""
    decimals = decimals_of(observed.to_numpy(float)) if infer_dtype(observed) in ("floating", "decimal") else None
    if decimals is None:
        return fills
    return (fills.astype(float).round(decimals) + 0.0).astype(fills.dtype)  # the sum turns -0.0 into 0.0
