"""Numbers as text, in both directions."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from ..messages import Options, brief, either
from ..schema.guess import stray_among_numbers
from ..schema.spelling import GAPS, GAPS_AMONG_NUMBERS, LIKE_A_NUMBER, SPACES, is_among, number_pattern
from .options import ColumnOptions, assume, doubt

PERCENT = f"[{SPACES}]?%"


def bare(text: pd.Series) -> pd.Series:
    """The cells without a percent sign."""
    return text.str.replace(f"{PERCENT}$", "", regex=True)


@dataclass(frozen=True)
class Marks:
    """A decimal mark, and a thousands separator if there is one. A space stands for the no-break spaces too."""

    decimal: str = "."
    thousands: str | None = None

    @staticmethod
    def of(options: dict[str, Any]) -> "Marks":
        return Marks(options.get("decimal", "."), options.get("thousands"))

    @property
    def options(self) -> Options:
        return Options({name: mark for name, mark in vars(self).items() if mark})

    @property
    def grouping(self) -> str:
        """A pattern for the thousands separator."""
        return f"[{SPACES}]" if self.thousands == " " else re.escape(self.thousands or "")

    def text(self, cells: pd.Series) -> pd.Series:
        """The cells, with a workbook's numbers and dates as text would spell them."""
        text = [str(cell).replace(".", self.decimal) if type(cell) is float else str(cell) for cell in cells.tolist()]
        return pd.Series(text, cells.index, "string")

    def match(self, text: pd.Series) -> pd.Series:
        """Which cells are numbers."""
        return bare(text).str.fullmatch(number_pattern(self.decimal, self.thousands))

    def plain(self, text: pd.Series) -> pd.Series:
        """The numbers as Python writes them."""
        text = bare(text).str.replace(self.grouping, "", regex=True) if self.thousands else bare(text)
        return text.str.replace(self.decimal, ".").str.replace("−", "-").str.removeprefix("+")

    def floats(self, text: pd.Series) -> pd.Series:
        """NaN where a cell is no number."""
        return self.plain(text[self.match(text)]).astype(float).reindex(text.index)

    def decimals(self, text: pd.Series) -> pd.Series:
        """How many digits each cell has after its decimal mark."""
        return self.plain(text).str.extract(r"\.(\d*)", expand=False).fillna("").str.len()

    def read(self, text: pd.Series) -> pd.Series:
        plain = self.plain(text)
        if plain.str.fullmatch(r"-?\d+").all():  # floats would merge long identifiers
            whole = pd.Series(list(map(int, plain)), plain.index).convert_dtypes()
            return whole if whole.dtype.kind in "iu" else text.astype("category")
        with np.errstate(invalid="ignore"):
            return plain.astype(float).convert_dtypes()  # pandas writes whole numbers with gaps as 2.0

    def spell(self, values: pd.Series, like: pd.Series) -> list[str]:
        """The values with the marks of the cells `like`, and with at least as many decimals as those always have."""
        sign, like = "".join(re.findall(f"{PERCENT}$", like.iloc[0])), bare(like)
        decimals, letters = self.decimals(like), like.str.extract("([eE])", expand=False).dropna()
        separators = like.str.extract(f"({self.grouping})", expand=False).dropna()
        minus = "−" if like.str.startswith("−").any() else "-"
        marks = str.maketrans({".": self.decimal, ",": next(iter(separators), ""), "-": minus})
        plus = "+" if like.str.startswith("+").any() and not like.str.match("[0.,]*[1-9]").any() else ""
        fewest, most = decimals.min(), decimals.max()

        def spelled(value: float) -> str:
            if 2 * len(letters) > len(like):
                return f"{value:{plus}.{most}{letters.iloc[0]}}"
            whole, _, fraction = f"{Decimal(str(value)):{plus},f}".partition(".")
            return f"{whole}.{fraction.rstrip('0').ljust(fewest, '0')}".rstrip(".")

        return [spelled(value).translate(marks) + sign for value in values]


USUAL_MARKS = [Marks(","), Marks(".", ","), Marks(",", "."), Marks(",", " "), Marks(".", " "), Marks(".", "'")]


def marks_that_fit(text: pd.Series) -> list[Marks]:
    """The other marks with which every cell is a number."""
    return [marks for marks in USUAL_MARKS if marks.match(text).all() and bare(text).str.contains(marks.grouping).any()]


def find_marks(cells: pd.DataFrame) -> Options:
    """The decimal mark and the thousands separator, if the columns that are mostly numbers allow only one reading."""
    plain, odd = [], []
    for _, column in cells.items():
        text = pd.Series([cell for cell in column.unique() if isinstance(cell, str)], dtype="string")
        numbers = text[bare(text).str.replace(f"[{SPACES}]", " ", regex=True).str.fullmatch(LIKE_A_NUMBER)]
        if 2 * len(numbers) <= (~is_among(text, [*GAPS, *GAPS_AMONG_NUMBERS])).sum():
            continue
        if Marks().match(numbers).all():
            plain.append(numbers)
        elif marks_that_fit(numbers):
            odd.append(numbers)
    if not odd or len(fitting := marks_that_fit(pd.concat(odd + plain))) != 1:
        return Options()
    assume(f"The file has numbers such as {brief(odd[0][~Marks().match(odd[0])].iloc[0])}", **fitting[0].options)
    return fitting[0].options


def read_numbers_or_labels(text: pd.Series, options: ColumnOptions) -> pd.Series:
    """Numbers, codes or labels. A column that is only nearly numbers is refused."""
    marks = Marks.of(options.given)
    percent = text.str.endswith("%")
    numbers = marks.match(text) & (percent == (percent.mean() > 0.5))  # 0.5 beside 47% may mean either
    has_zeros = text.str.match(r"0\d").any() and (numbers | text.str.fullmatch(r"[A-Z]?\d[\d.]*")).all()
    if has_zeros or text.str.fullmatch(r"\+\d+").all():
        return text.astype("category")  # codes, such as 01067, 038.9 beside V45.8, or +44
    if numbers.all():
        doubt_numbering(text, options)
        return marks.read(text)
    if stray_among_numbers(text.str.replace(f"[{SPACES}]", " ", regex=True).value_counts()) is None:
        return text
    strays = text[~numbers]
    cause = f"looks like numbers, but has {brief(strays.iloc[0])}."
    if percent.nunique() == 1 and (fitting := marks_that_fit(text)):
        raise options.refusal(f"{cause} Pass ", either(marks.options for marks in fitting))
    if len(words := strays[~strays.str.match(r"[^#]*\d")]):
        raise options.stray("numbers", words)
    raise options.refusal(f"{cause} Leave only the number in each such cell")


def doubt_numbering(text: pd.Series, options: ColumnOptions) -> None:
    """Sections and versions run 1.9, 1.10, 1.11, and never have a 1.05."""
    tenths = text[text.str.fullmatch(r"\d+\.[1-9]0")]
    if len(tenths) and text.str.fullmatch(r"\d+\.(0|[1-9]\d?)").all() and text.str.fullmatch(r"\d+\.\d").any():
        numbers, labels = (Options(dtype={options.name: kind}) for kind in ("float", "category"))
        cause = f"Column {brief(options.name)} has {brief(tenths.iloc[0])} beside shorter numbers, as sections do."
        doubt(f"{cause} If they are labels, pass ", labels, "; if they are numbers, ", numbers, ".")
