"""Completed tables that an analysis can be run on."""

import warnings
from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import torch

from ..checks import RandomState, Table, check_count, draw_seed
from ..imputer import Imputer, Where
from ..models import Batch, subjects_of
from ..progress import progress
from ..schema.columns import Numbers, as_numbers
from ..schema.frames import as_frame, chosen_cells, like
from ..schema.possible import on_steps
from .chains import Chains
from .clusters import Clusters
from .mismatch import DRAWN_FOR
from .trace import Tables, trace_of
from .validity import broken_rows, redraw, refuse

if TYPE_CHECKING:
    from .analysis import Analysis

Rule = Callable[[Any], Any]

FEWEST_DONORS = 10

LIGHTER = {"rounds": 0, "stored_rows": 1000, "shortlist": 32, "bundle": 4}
"""On a long table the fit is lightened. Held-out guesses never ask its trees, and their cost grows with the rows."""

REACH, EXTRA_VALUES = 3, 2000
"""For a rule or an analysis, a number may take so many further values, up to `REACH` deviations beyond its range."""


def impute_many(
    X: Table,
    n: int = 20,
    *,
    where: Where = None,
    valid: Rule | None = None,
    analysis: str | None = None,
    family: str | None = None,
    event: Hashable = None,
    sweeps: int | None = None,
    random_state: RandomState = None,
    **options: Any,
) -> Tables:
    """`n` completed tables, whose differences carry the doubt about the gaps and about the model that fills them.

    Run one analysis on each, and combine the results with :func:`pool`. Keep the analysis's outcome in `X`.

    An :class:`Imputer` is fitted once. Each table then weights the rows at random, and redraws each column in turn,
    from rows that are alike by a regression on the other columns and on the imputer's held-out predictions. Columns
    that inform each other and are missing together are drawn as a block. That is valid for means and straight slopes.
    For an interaction, a power, a log or a Cox model, name the `analysis`, or else :func:`pool` refuses it.

    The result is a list. Its `trace` has the `mean` and `deviation` of the fills in each `table`, `sweep` and `column`,
    with labels counted from 0. If they still drift in the last sweeps, take more.

    Arguments:
        X: A table with gaps. Its index, columns and dtypes come back as given, and each gap gets a value that its
            column already holds, unless a relation between columns needs another.
        n: How many tables. They are spread evenly as a set, so pool them all.
        where: The gaps to fill, as column names or a boolean frame like `X`. The others stay empty.
        valid: Given a completed table, returns a boolean for each row: whether it is possible. Rows that fail are
            redrawn, if need be with numbers that their columns do not hold. An error names those that cannot pass.
        analysis: The formula that will be fitted, such as "y ~ a * b + I(c**2) + np.log(d) + C(e)". Its columns are
            then drawn to be compatible with it, and a measurement may fall a little beyond its observed range. It needs
            the extra `tabvae[analysis]`.
        family: "gaussian" for a linear model, "binomial" for a logistic one, or "cox", whose outcome is the time. By
            default it is "cox" if there is an `event`, "binomial" if the outcome has two values, and else "gaussian".
        event: For a Cox model, the column that is 1 where the event was seen, and 0 where the time is censored.
        sweeps: How often the columns are redrawn: by default from 1 to 10, by the share of gaps. With an `analysis` it
            is 20, and columns outside the formula take every second sweep.
        random_state: Makes the tables repeatable.
        options: Arguments of :class:`Imputer`, such as `categorical`, `subject` or `max_steps`.

    Example:
        >>> import pandas as pd
        >>> from tabvae import impute_many
        >>> table = pd.DataFrame({"start": range(40), "end": [3.0, None, 4.0, 6.0, *range(5, 41)]})
        >>> tables = impute_many(table, 3, valid=lambda t: t.end > t.start, max_steps=5, random_state=0)
        >>> [bool(t.end[1] > 1) for t in tables]
        [True, True, True]
    """
    check_count("n", n)
    if sweeps is not None:
        check_count("sweeps", sweeps)
    if not (valid is None or callable(valid)):
        raise TypeError(f"valid must be a function of a completed table, not {type(valid).__name__}.")
    if isinstance(X, pd.DataFrame):
        chosen_cells(X, where)  # a misspelt name should not have to wait for the fit
    planned = analysis_of(X, analysis, family, event)
    imputer = Imputer(random_state=random_state, **options)
    if np.ndim(X) == 2 and getattr(imputer.recipe_for(*np.shape(X)), "rounds", False):
        imputer.set_params(settings=LIGHTER | (imputer.settings or {}))
    return tables_from(imputer.fit(X), X, n, where, valid, planned, sweeps)


def analysis_of(X: Table, formula: str | None, family: str | None = None, event: Hashable = None) -> "Analysis | None":
    if formula is None:
        if family not in (None, "gaussian") or event is not None:
            raise ValueError("family and event describe an analysis, so give its formula too, as analysis=.")
        return None
    from .analysis import Analysis

    return Analysis(as_frame(X), formula, family, event)


def tables_from(
    imputer: Imputer,
    X: Table,
    n: int,
    where: Where = None,
    valid: Rule | None = None,
    analysis: "Analysis | None" = None,
    sweeps: int | None = None,
) -> Tables:
    """`impute_many`, for an imputer that has just been fitted on this very table."""
    frame, rows = imputer.read(X)
    observed = rows.observed.numpy()
    chosen, schema = chosen_cells(frame, where), imputer.schema_
    wanted = ~observed & chosen[:, frame.columns.get_indexer(schema.modelled_names)]
    for column, count, fills in zip(schema.modelled, observed.sum(0).tolist(), wanted.any(0), strict=True):
        if fills and count < FEWEST_DONORS:
            warnings.warn(
                f"Column {column.name!r} has only {count} observed value(s). Its draws can only repeat them, so "
                "intervals that involve it will be too narrow.",
                stacklevel=3,
            )
    extended = valid is not None or analysis is not None
    numbers = tuple(with_values(column, frame[column.name], extended) for column in schema.numbers)
    schema = replace(schema, numbers=numbers)
    drawn_for = {name: getattr(analysis, name, None) for name in ("formula", "family", "event")}

    def decode(table: np.ndarray) -> Table:
        filled = schema.fill(frame, torch.from_numpy(table), chosen)
        filled.attrs[DRAWN_FOR] = drawn_for
        return like(X, filled)

    def failing(table: np.ndarray) -> np.ndarray:
        return np.zeros(len(frame), bool) if valid is None else broken_rows(valid(decode(table)), frame.index)

    def guess(shown: np.ndarray, position: int) -> np.ndarray:
        return imputer.model_.cross_predict(rows.showing(torch.from_numpy(shown)), position).numpy()

    chains = start_chains(imputer, rows, n)
    if analysis is None:
        columns, steps = chains.plan(guess, verbose=imputer.verbose), []
    else:
        from .compatible import compatible_steps
        from .reader import Reader

        reader = Reader(analysis, schema, frame)
        columns = chains.plan(guess, first=reader.grids, verbose=imputer.verbose)
        steps = compatible_steps(reader, chains, columns)
    trace = trace_of(chains.run(columns, steps, sweeps, imputer.verbose), observed, schema)

    grids, has_gaps, tables = {j: column.encoded_values for j, column in enumerate(numbers)}, wanted.any(1), []
    for table, weights in zip(progress(chains.tables, "Checking", imputer.verbose), chains.weights, strict=True):
        table = redraw(table, weights, list(chains.matchers.values()), grids, failing, has_gaps)
        refuse(failing(table), has_gaps, frame.index)
        tables.append(decode(table))
    return Tables(tables, trace, imputer.schema_)


def start_chains(imputer: Imputer, rows: Batch, n: int) -> Chains:
    """Every table starts from the imputer's best guesses. Row attention also knows of subjects that have no name."""
    model, generator = imputer.model_, np.random.default_rng(draw_seed(imputer.random_state))
    start = rows.cells.where(rows.observed, model.point(rows))
    widths = [model.layout.width_of(j) for j in range(model.layout.columns)]
    _, subject = getattr(model, "subjects", subjects_of(rows, search=False)).unique(return_inverse=True)
    clusters = Clusters(subject.cpu().numpy(), named=rows.subject is not None)
    return Chains(start.numpy(), rows.observed.numpy(), widths, clusters, n, generator)


def with_values(column: Numbers, values: pd.Series, extended: bool) -> Numbers:
    """`column`, able to decode each of its observed values exactly; if `extended`, also others on the same steps."""
    numbers = as_numbers(values, column.kind)
    numbers = np.unique(numbers[~np.isnan(numbers)])
    if extended and len(numbers) > 1:
        low, high = numbers[[0, -1]] + REACH * numbers.std() * np.array([-1, 1])
        extra = on_steps(np.linspace(low, high, EXTRA_VALUES), numbers)
        if numbers[0] >= 0 and column.kind != "date":
            extra = extra[extra >= 0]
        if values.dtype.kind in "iu":
            limits = np.iinfo(getattr(values.dtype, "numpy_dtype", values.dtype))
            extra = extra[(limits.min <= extra) & (extra <= limits.max)]
        numbers = np.union1d(numbers, extra)
    return replace(column, low=float(numbers[0]), high=float(numbers[-1]), values=tuple(numbers.tolist()))
