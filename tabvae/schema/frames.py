"""The one door through which a user's table comes in, and the names by which a user picks its columns."""

from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_hashable, is_list_like

MOST_COLUMNS = 10_000


def as_frame(
    X: Any,
    names: Sequence[Hashable] | None = None,
    *,
    target: Hashable = None,
    titles: Sequence[str] = (),
    check: Callable[[Any], Any] | None = None,
) -> pd.DataFrame:
    """`X` as a frame that has exactly the columns `names`, in its own order.

    Arguments:
        X: A pandas, polars or Arrow table, whose columns are matched by name; or an array, by position.
        names: The columns that there were at fit. None takes those of `X`.
        target: One of `names` that `X` may lack, in which case it comes back empty.
        titles: What polars or Arrow called each of `names`, if the fit read such a table by position.
        check: Takes an array, and returns it once it has passed the caller's own rules.
    """
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
        if len(titles):
            X = X.rename(columns=dict(zip(titles, names or (), strict=True)))
        elif not all(isinstance(name, str) for name in names or ()):
            X = X.to_numpy()
    if not isinstance(X, pd.DataFrame):
        X = np.where(np.ma.getmaskarray(X), np.nan, X.data) if isinstance(X, np.ma.MaskedArray) else X
        X = by_position(X if check is None else check(X), names, target)
    check_shape(X, 1)
    if names is not None and target in names and target not in X.columns:
        X = X.reindex(columns=[*X.columns, target])
    check_columns(X, X.columns if names is None else names)
    return X


def by_position(X: Any, names: Sequence[Hashable] | None, target: Hashable) -> pd.DataFrame:
    if np.ndim(X) != 2:
        raise ValueError(f"X has shape {np.shape(X)}, and must have two axes.")
    if names is None:
        return pd.DataFrame(X)
    others = [name for name in names if name != target]
    if np.shape(X)[1] not in (len(names), len(others)):
        raise ValueError(f"X has shape {np.shape(X)}, and must have two axes and the {len(others)} columns of the fit.")
    return pd.DataFrame(X, columns=list(names) if np.shape(X)[1] == len(names) else others)


def check_shape(frame: pd.DataFrame, fewest_rows: int) -> None:
    if len(frame) < fewest_rows:
        raise ValueError(
            f"The table has {len(frame)} rows (n_samples={len(frame)}); at least {fewest_rows} are needed."
        )
    check_width(frame.shape[1])
    if frame.columns.has_duplicates:
        raise ValueError(f"Column {frame.columns[frame.columns.duplicated()][0]!r} is repeated; names must be unique.")


def check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise ValueError(f"The table has {columns} columns, and the limit is {MOST_COLUMNS}.")


def check_columns(frame: pd.DataFrame, names: Sequence[Hashable]) -> None:
    if lacking := [name for name in names if name not in frame.columns]:
        raise ValueError(f"Column {lacking[0]!r} was there at fit and is missing now; the columns must match.")
    if frame.shape[1] > len(names):
        extra = next(name for name in frame.columns if name not in names)
        raise ValueError(f"Column {extra!r} was not there at fit; the columns must match.")


def as_names(chosen: Any, columns: Collection[Hashable]) -> list[Hashable]:
    """A list of names, from one, several or None. A tuple is one name if it is among the `columns`."""
    if chosen is None:
        return []
    is_one = not is_list_like(chosen) or (isinstance(chosen, tuple) and is_hashable(chosen) and chosen in list(columns))
    return [chosen] if is_one else list(chosen)


def chosen_cells(frame: pd.DataFrame, where: Any) -> np.ndarray:
    """Which cells may be filled: all, those of some columns, or those that are true in a boolean frame or array."""
    if isinstance(where, np.ndarray) and where.ndim == 2:
        if where.shape != frame.shape:
            raise ValueError(f"where has shape {where.shape}, and must have the table's, {frame.shape}.")
        where = pd.DataFrame(where, frame.index, frame.columns)
    names = as_names(frame if where is None else where, frame.columns)
    if unknown := [name for name in names if name not in frame.columns]:
        raise ValueError(f"where names {unknown[0]!r}, which is not a column of the table.")
    if not isinstance(where, pd.DataFrame):
        return np.broadcast_to(frame.columns.isin(names), frame.shape)
    if not (where.index.equals(frame.index) and all(map(is_bool_dtype, where.dtypes))):
        raise ValueError("where must hold booleans, and have the table's own index.")
    return where.reindex(columns=frame.columns, fill_value=False).to_numpy(bool, na_value=False)


def like(given: Any, frame: pd.DataFrame) -> pd.DataFrame | np.ndarray:
    """A result goes back as a frame if a frame was `given`, and otherwise as an array."""
    return frame if isinstance(given, pd.DataFrame) else frame.to_numpy(copy=True)
