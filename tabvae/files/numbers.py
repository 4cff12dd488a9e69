"""Numbers as text, in both directions."""

import re
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ..messages import Options

MOST_DECIMALS = 15
SPACES = " \xa0\u202f"


@dataclass(frozen=True)
class Marks:
    """A decimal mark, and a thousands separator if there is one. A space stands for the no-break spaces too."""

    decimal: str = "."
    thousands: str | None = None

    @property
    def grouping(self) -> str:
        """A pattern for the thousands separator."""
        return f"[{SPACES}]" if self.thousands == " " else re.escape(self.thousands or "")

    @property
    def options(self) -> Options:
        return Options({name: mark for name, mark in vars(self).items() if mark})

    def match(self, text: pd.Series) -> pd.Series:
        """Which cells are numbers."""
        point = re.escape(self.decimal)
        whole = rf"([0-9]+|[1-9][0-9]{{0,2}}({self.grouping}[0-9]{{2,3}})*{self.grouping}[0-9]{{3}})"
        number = rf"({whole if self.thousands else '[0-9]+'}({point}[0-9]*)?|{point}[0-9]+)([eE][-+]?[0-9]+)?"
        return text.str.fullmatch(rf"[-+]?({number}|(?i:inf|infinity))")

    def plain(self, text: pd.Series) -> pd.Series:
        """The numbers as Python writes them."""
        text = text.str.replace(self.grouping, "", regex=True) if self.thousands else text
        return text.str.replace(self.decimal, ".").str.removeprefix("+")

    def read(self, text: pd.Series) -> pd.Series:
        plain = self.plain(text)
        if plain.str.fullmatch(r"-?\d+").all():  # floats would merge long identifiers
            whole = pd.Series(list(map(int, plain)), plain.index).convert_dtypes()
            return whole if whole.dtype.kind in "iu" else text.astype("category")
        with np.errstate(invalid="ignore"):
            return plain.astype(float).convert_dtypes()  # pandas writes whole numbers with gaps as 2.0

    def spell(self, values: pd.Series, like: pd.Series) -> list[str]:
        """The values with the marks of the cells `like`, and with at least as many decimals as those always have."""
        decimals = self.plain(like).str.extract(r"\.(\d*)", expand=False).fillna("").str.len()
        letters = like.str.extract("([eE])", expand=False).dropna()
        if 2 * len(letters) > len(like):
            return [f"{value:.{decimals.max()}{letters.iloc[0]}}".replace(".", self.decimal) for value in values]
        separators = like.str.extract(f"({self.grouping})", expand=False).dropna()
        marks = str.maketrans({".": self.decimal, ",": next(iter(separators), "")})
        fewest, cells = decimals.min(), []
        for value in values:
            whole, _, fraction = f"{Decimal(str(value)):,f}".partition(".")
            cells.append(f"{whole}.{fraction.rstrip('0').ljust(fewest, '0')}".rstrip(".").translate(marks))
        return cells


USUAL_MARKS = [Marks(","), Marks(".", ","), Marks(",", "."), Marks(",", " "), Marks(".", " "), Marks(".", "'")]


def marks_that_fit(text: pd.Series) -> list[Marks]:
    """The other marks with which every cell is a number."""
    return [marks for marks in USUAL_MARKS if marks.match(text).all() and text.str.contains(marks.grouping).any()]


def rounded(fills: pd.Series, observed: pd.Series) -> pd.Series:
    """The fills with no more decimals than the observed values need."""
    if infer_dtype(observed) in ("floating", "decimal"):
        numbers = observed.to_numpy(float)
        noise = 4 * np.finfo(f"f{observed.dtype.itemsize}").eps  # 0.1 + 0.2 has one decimal
        for decimals in range(MOST_DECIMALS + 1):
            if np.allclose(numbers.round(decimals), numbers, rtol=noise, atol=0):
                return (fills.astype(float).round(decimals) + 0.0).astype(fills.dtype)  # the sum turns -0.0 into 0.0
    return fills
