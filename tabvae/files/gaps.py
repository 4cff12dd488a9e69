"""Which cells are gaps, and what is said where a word may be a gap or a label."""

import warnings

import pandas as pd

from ..messages import Message, Options, brief
from ..schema.spelling import DASHES, GAPS, GAPS_AMONG_NUMBERS, is_among
from .doubt import doubt
from .numbers import Marks
from .options import ColumnOptions, listed


def find_gaps(text: pd.Series, options: ColumnOptions) -> pd.Series:
    """An empty cell is always a gap, and a minus sign beside plus signs is a label."""
    usual = {None: GAPS, True: [*GAPS, "None"], False: []}[options["keep_default_na"]]
    if text.isin(["+", "++", "+++"]).any():
        usual = [word for word in usual if word not in DASHES]
    others = text[~is_among(text, [*GAPS, *GAPS_AMONG_NUMBERS])]
    if usual and len(others) and others.str.match(r"[-+]?[.,]?\d").all():
        usual = usual + GAPS_AMONG_NUMBERS
    own = listed(options["na_values"])
    missing = is_among(text, ["", *usual, *map(str, own)])
    if codes := pd.to_numeric(pd.Series(own, dtype=object), errors="coerce").dropna().tolist():  # -99 is -99.0 too
        missing |= Marks.of(options.given).floats(text).isin(codes)
    return missing & (options["na_filter"] is not False)


def are_codes(labels: pd.Series, longest: int) -> bool:
    """Whether most labels are a few capitals, such as EU."""
    return labels.str.fullmatch(f"[A-Z][A-Z0-9]{{1,{longest - 1}}}").astype(float).mean() > 0.5


def doubt_gaps(labels: pd.Series, gap_words: list[str], sure_gaps: set[str], options: ColumnOptions) -> None:
    """Speak of a gap word that may be one of the `labels`, such as NA beside EU, and of a label that may be a gap.

    It is a doubt, unless the file also has that word among its numbers: the `sure_gaps`. Among codes of two letters,
    NA is always one.
    """
    name, keep = options.name, Options(keep_default_na=False)
    suspects = [*DASHES, "NA"] if are_codes(labels, longest=5) else DASHES
    if labels.str.fullmatch("[A-Z][a-z]?").astype(float).mean() > 0.5:
        suspects = [*suspects, "Na"]  # beside K and Mg
    for word in sorted(set(gap_words) & set(suspects) - set(listed(options["na_values"]))):
        cause = f"In column {brief(name)}, {word!r} may be a label, but by default it marks a gap."
        message = Message(f"{cause} To keep it, pass ", keep, "; if it is a gap, ", options.as_gaps([word]), ".")
        if word in sure_gaps and not (word == "NA" and are_codes(labels, longest=2)):
            warnings.warn(message, stacklevel=2)
        else:
            doubt(message)
    if options["keep_default_na"] is not False and labels.isin(["."]).any():
        cause = f"Column {brief(name)} has '.' among its labels."
        doubt(f"{cause} If that is a gap, pass ", options.as_gaps(["."]), "; if it is a label, ", keep, ".")
