"""What kind of column is this?"""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from ..messages import Message, Options, brief
from .columns import Labels, Numbers, as_numbers, time_kind
from .spelling import GAPS, GAPS_AMONG_NUMBERS, LIKE_A_NUMBER, is_among

MOST_LABELS = 256

FEWEST_OF_TWO_VALUES = 5
"""Fewer cells than this may hold only two values by chance."""

MANY_VALUES = 10
"""Text with more distinct numbers than this is a measurement, and no set of grades."""
CURRENCY = "[$€£]"
NUMBER_AS_TEXT = (
    rf"^[<>~]?\s*(?:[-+−]?{CURRENCY}\s*)?{LIKE_A_NUMBER}\s*(?!(?i:st|nd|rd|th)$)([^\W\d_]{{0,6}}(?:[%°]|{CURRENCY})?)$"
)
"""Its one group is the unit."""
FRACTION = r"[-+−]?\d*[.,]\d+"
SERIAL = r"0\d+|\d{5,}"
"""Codes such as postcodes, if all have one length."""
NUMBERED = r"\d+[ABab]?"
"""Codes that count, of which a few are split in two, such as families 136 and 136A."""
IDENTIFIER_NAME = re.compile(r"(^|[\W_])(?i:id)$|[a-z](Id|ID)$")
REMARKS_NAME = re.compile(r"(?i)(^|[\W_])(remarks?|comments?|notes?)($|[\W_])")
TICKS = ("x", "y", "yes", "✓", "✔", "checked")
FEWEST_TICKS, FEWEST_WORDS = 5, 3
"""A column of ticks has at least so many, and a remark so many words."""


def guess_column(values: pd.Series, categorical: bool, whole_numbers: bool = True) -> Numbers | Labels | None:
    """How to model a column; None, with a warning, if it can only be passed through.

    With `whole_numbers`, its values decide whether it takes only whole numbers. Otherwise its dtype does.
    """
    if not values.count():
        return pass_through(values, "has nothing observed")
    seen = values.dropna()
    if categorical:
        return labels_of(seen)
    if kind := time_kind(seen):
        return Numbers.of(seen, kind)
    inferred = infer_dtype(seen)
    if inferred not in ("integer", "floating", "mixed-integer-float", "decimal"):
        return guess_text(seen)
    numbers = as_numbers(seen, "number")
    if np.isin(numbers, (0, 1)).all():
        return Labels(values.name, (0, 1)) if numbers.min() < numbers.max() else Numbers.of(seen, "number", 1.0)
    step = step_of(numbers) if whole_numbers else float(inferred == "integer")
    if step == 1 and seen.is_unique and IDENTIFIER_NAME.search(str(values.name)):
        return pass_through(values, "looks like an identifier")
    return Numbers.of(seen, "number", step)


def step_of(numbers: np.ndarray) -> float:
    """How far apart fills must lie: as far as the only two values do, or 1 among whole numbers, or else 0."""
    if len(numbers) >= FEWEST_OF_TWO_VALUES and len(np.unique(numbers)) == 2:
        return float(np.ptp(numbers))
    return float((numbers % 1 == 0).all())


def column_to_fill(values: pd.Series, categorical: bool, whole_numbers: bool) -> Numbers | Labels | None:
    """`guess_column`, unless the column's blanks say "nothing" and are no gaps."""
    column = guess_column(values, categorical, whole_numbers)
    if column is None or categorical or values.notna().all() or isinstance(values.dtype, pd.CategoricalDtype):
        return column
    if holds_remarks(values):
        holds = "remarks"
    elif holds_ticks(values):
        holds = f"only {brief(column.labels[0]) if isinstance(column, Labels) else 1}"
    else:
        if is_text(values) and is_mostly_blank(values):
            cause = f'Column {values.name!r} is mostly blank, and each blank gets a label. If a blank means "none"'
            warnings.warn(Message(f"{cause}, leave the column alone with ", Options(where=...), "."), stacklevel=2)
        return column
    cause = f'Column {values.name!r} holds {holds}, so a blank is taken to mean "nothing", and is left alone.'
    warnings.warn(Message(f"{cause} To fill it, pass ", Options(categorical=[values.name]), "."), stacklevel=2)
    return None


def is_text(values: pd.Series) -> bool:
    return infer_dtype(values) == "string"


def is_mostly_blank(values: pd.Series) -> bool:
    return values.isna().mean() > 0.5


def holds_remarks(values: pd.Series) -> bool:
    """It takes two of three signs: the column's name, its many blanks, and its sentences."""
    if not is_text(values):
        return False
    is_named = bool(REMARKS_NAME.search(str(values.name)))
    words = values.dropna().str.count(r"\S+")
    has_sentences = values.value_counts().min() == 1 and words.median() >= FEWEST_WORDS
    return sum([is_named, is_mostly_blank(values), has_sentences]) >= 2


def holds_ticks(values: pd.Series) -> bool:
    """Whether there is only one value: a word for a tick, or in a mostly blank column any word or 1."""
    seen = values.dropna()
    if seen.nunique() > 1 or len(seen) < FEWEST_TICKS:
        return False
    return str(seen.iloc[0]).lower() in TICKS or (is_mostly_blank(values) and (is_text(values) or seen.iloc[0] == 1))


def guess_text(seen: pd.Series) -> Labels | None:
    if not all(map(pd.api.types.is_hashable, seen)):
        return pass_through(seen, "holds lists or other containers")
    counts = seen.astype(object).value_counts()
    if not isinstance(seen.dtype, pd.CategoricalDtype) and (stray := stray_among_numbers(counts)) is not None:
        cause = f"Column {seen.name!r} looks like numbers stored as text, such as {brief(stray)}."
        reading, labels = Options(decimal=..., thousands=..., na_values=...), Options(categorical=[seen.name])
        advice = "Convert it, or read the file with ", reading, "; or pass ", labels, " if these are labels."
        raise ValueError(Message(f"{cause} ", *advice))
    if len(counts) > max(20, len(seen) / 2) or len(counts) == len(seen) >= 5:
        return pass_through(seen, "looks like an identifier or free text")
    if seen.nunique() > MOST_LABELS:
        return pass_through(seen, f"has {seen.nunique()} labels, and the limit is {MOST_LABELS}")
    return labels_of(seen)


def stray_among_numbers(counts: pd.Series) -> str | None:
    """If a stray word, a unit or a decimal comma has turned a measurement into text, the value that shows it.

    A measurement has many values, or fractions, or a word for a gap. Bands, grades and codes have none of these, or no
    one unit. `counts` says how often each value occurs.
    """
    text = pd.Series([str(value).strip() for value in counts.index], dtype=object)
    if text.str.fullmatch(SERIAL).all() and text.str.len().nunique() == 1:
        return None
    if text.str.fullmatch(NUMBERED).all() and text.str.isdigit().nunique() == 2:
        return None
    units = text.str.extract(NUMBER_AS_TEXT, expand=False)
    numeric = units.isin(["", *units[units != ""].mode()[:1]]).to_numpy()
    strays = text[~numeric]
    mostly = counts[numeric].sum() >= 0.9 * counts.sum() or len(strays) < min(numeric.sum(), 4)
    has_gap_word = is_among(strays, GAPS + GAPS_AMONG_NUMBERS).any()
    measured = numeric.sum() > MANY_VALUES or text.str.fullmatch(FRACTION).any() or has_gap_word
    if not (mostly and measured and units[~numeric].nunique() <= 1):
        return None
    unreadable = text[pd.to_numeric(text, errors="coerce").isna()]
    return [*strays, *unreadable, *text][0]


def labels_of(seen: pd.Series) -> Labels:
    labels = sorted((label.item() if isinstance(label, np.generic) else label for label in seen.unique()), key=str)
    if len(labels) > MOST_LABELS:
        raise ValueError(
            f"Column {seen.name!r} has {len(labels)} labels, and the limit is {MOST_LABELS}. "
            "Group the rare ones, or drop the column."
        )
    return Labels(seen.name, tuple(labels))


def pass_through(values: pd.Series, reason: str) -> Labels | None:
    warnings.warn(f"Column {values.name!r} {reason}, so it is passed through unfilled.", stacklevel=2)
    return None
