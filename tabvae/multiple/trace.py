"""The completed tables, with a record of how the chains came to them."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..checks import Table
from ..schema import Schema
from ..schema.columns import Numbers


class Tables(list):
    """A list of completed tables with a `trace`, and the `schema` that says how the columns were understood."""

    def __init__(self, tables: Iterable[Table], trace: pd.DataFrame, schema: Schema) -> None:
        super().__init__(tables)
        self.trace, self.schema = trace, schema


def trace_of(history: np.ndarray, observed: np.ndarray, schema: Schema) -> pd.DataFrame:
    """The fills' means and deviations. Numbers are in their own units, dates in seconds, and labels are codes."""
    rows, positions = [], np.nonzero(~observed)[1]
    for j in np.unique(positions):
        column, fills = schema.modelled[j], history[..., positions == j]
        values = column.unscale(fills) if isinstance(column, Numbers) else fills.astype(float)
        for sweep, table in np.ndindex(values.shape[:2]):
            rows.append((table, sweep + 1, column.name, values[sweep, table].mean(), values[sweep, table].std()))
    trace = pd.DataFrame(rows, columns=["table", "sweep", "column", "mean", "deviation"])
    return trace.sort_values(["table", "sweep"], kind="stable", ignore_index=True)
