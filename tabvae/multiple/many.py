"""Completed tables that an analysis can be run on."""

import warnings
from collections.abc import Callable, Hashable
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import torch

from ..checks import RandomState, Table, draw_seed
from ..imputer import Imputer, Where
from ..models import Batch
from ..progress import progress
from ..schema.columns import Numbers, as_numbers
from ..schema.frames import as_frame, chosen_cells, like
from ..schema.possible import on_steps
from .chains import Chains
from .clusters import Clusters
from .trace import Tables, trace_of
from .validity import broken_rows, redraw, refuse

if TYPE_CHECKING:
    from .analysis import Analysis

Rule = Callable[[Any], Any]

FEWEST_DONORS = 10

MOST_STORED_ROWS = 4000
"""On a long table the fit is lightened. Held-out guesses never ask its trees, and their cost grows with these rows."""

REACH, EXTRA_VALUES = 3, 2000
"""For a rule or an analysis, a number may take so many further values, up to `REACH` deviations beyond its range."""


def impute_many(
    X: Table,
    n: int = 20,
    *,
    where: Where = None,
    valid: Rule | None = None,
    analysis: str | None = None,
    family: str = "gaussian",
    event: Hashable = None,
    sweeps: int | None = None,
    random_state: RandomState = None,
    **options: Any,
) -> Tables:
    """`n` completed tables, whose differences carry the doubt about the gaps and about the model that fills them.

    Run one analysis on each, and combine the results with :func:`pool`. Keep the analysis's outcome in `X`.

    An :class:`Imputer` is fitted once. Each table then weights the rows at random, and redraws each column in turn,
    from rows that are alike by a regression on the other columns and on the imputer's held-out predictions. That is
    valid for means and linear slopes. For an interaction, a power, or a logistic or Cox model, name the `analysis`.

    The result is a list. Its `trace` has the `mean` and `deviation` of the fills in each `table`, `sweep` and `column`,
    with labels counted from 0. If they still drift in the last sweeps, take more.

    Arguments:
        X: A table with gaps. Its index, columns and dtypes come back as given, and each gap gets a value that its
            column already holds.
        n: How many tables. They are spread evenly as a set, so pool them all.
        where: The gaps to fill, as column names or a boolean frame like `X`. The others stay empty.
        valid: Given a completed table, returns a boolean for each row: whether it is possible. Rows that fail are
            redrawn, if need be with numbers that their columns do not hold. An error names those that cannot pass.
        analysis: The formula that will be fitted, such as "y ~ a * b + I(c**2) + np.log(d) + C(e)". Its columns are
            then drawn to be compatible with it, and a measurement may fall a little beyond its observed range. It needs
            the extra `tabvae[analysis]`.
        family: "gaussian" for a linear model, "binomial" for a logistic one, or "cox", whose outcome is the time.
        event: For "cox", the column that is 1 where the event was seen, and 0 where the time is censored.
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
    for name, count in ("n", n), ("sweeps", 1 if sweeps is None else sweeps):
        if isinstance(count, bool) or not isinstance(count, Integral) or count < 1:
            raise ValueError(f"{name} must be a whole number of at least 1, not {count!r}.")
    if not (valid is None or callable(valid)):
        raise TypeError(f"valid must be a function of a completed table, not {type(valid).__name__}.")
    if isinstance(X, pd.DataFrame):
        chosen_cells(X, where)  # a misspelt name should not have to wait for the fit
    planned = analysis_of(X, analysis, family, event)
    imputer = Imputer(random_state=random_state, **options)
    if np.ndim(X) == 2 and getattr(recipe := imputer.recipe_for(*np.shape(X)), "rounds", 0):
        lighter = {"rounds": 0, "stored_rows": min(recipe.stored_rows, MOST_STORED_ROWS)}
        imputer.set_params(settings=lighter | (imputer.settings or {}))
    return tables_from(imputer.fit(X), X, n, where, valid, planned, sweeps)


def analysis_of(X: Table, formula: str | None, family: str = "gaussian", event: Hashable = None) -> "Analysis | None":
    if formula is None:
        if family != "gaussian" or event is not None:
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
    observed = rows.observed
    chosen, schema = chosen_cells(frame, where), imputer.schema_
    wanted = ~observed.numpy() & chosen[:, frame.columns.get_indexer(schema.modelled_names)]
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

    def decode(table: np.ndarray) -> Table:
        return like(X, schema.fill(frame, torch.from_numpy(table), chosen))

    chains, step = start_chains(imputer, rows, n), None
    if analysis is not None:
        from .compatible import Compatible
        from .reader import Reader

        step = Compatible(Reader(analysis, schema, frame), chains)
    chains.run(imputer.verbose, sweeps, step)
    trace = trace_of(chains.history, schema)
    if valid is None:
        return Tables(map(decode, chains.tables), trace, imputer.schema_)

    def failing(table: np.ndarray) -> np.ndarray:
        return broken_rows(valid(decode(table)), frame.index)

    grids, has_gaps, tables = {j: column.encoded_values for j, column in enumerate(numbers)}, wanted.any(1), []
    for number, table in enumerate(progress(chains.tables, "Checking", imputer.verbose)):
        table = redraw(table, chains.weights[number], chains.matchers, grids, failing, has_gaps)
        refuse(failing(table), has_gaps, frame.index)
        tables.append(decode(table))
    return Tables(tables, trace, imputer.schema_)


def start_chains(imputer: Imputer, rows: Batch, n: int) -> Chains:
    x, observed = rows.cells, rows.observed
    model, holed = imputer.model_, np.flatnonzero(~observed.numpy().all(0)).tolist()
    guesses = {j: model.cross_predict(rows, j).numpy() for j in progress(holed, "Guessing", imputer.verbose)}
    widths = [model.layout.width_of(j) for j in range(x.shape[1])]
    _, subject = getattr(model, "subjects", torch.arange(len(x))).unique(return_inverse=True)
    clusters = Clusters(subject.cpu().numpy(), named=imputer.subject is not None)
    generator = np.random.default_rng(draw_seed(imputer.random_state))
    return Chains(x.numpy(), observed.numpy(), guesses, widths, clusters, n, generator)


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
