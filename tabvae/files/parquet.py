"""Parquet files, whose columns have types of their own."""

from collections.abc import Hashable
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


def read_parquet(name: str, content: bytes, options: dict[str, Any]) -> pd.DataFrame:
    """pandas' own types, except that whole numbers with gaps do not become floats, nor numbered categories numbers."""
    import pyarrow.parquet as pq

    try:
        frame = pd.read_parquet(BytesIO(content), **options)
        exact = pd.read_parquet(BytesIO(content), **{"dtype_backend": "numpy_nullable"} | options)
    except ValueError as error:
        raise ValueError(f"{name} cannot be read as Parquet ({error}).") from error
    for column in frame.select_dtypes(np.floating).columns.intersection(exact.select_dtypes("integer").columns):
        frame[column] = exact[column]
    described = (pq.read_schema(BytesIO(content)).pandas_metadata or {}).get("columns", [])
    categories = [column["name"] for column in described if column["pandas_type"] == "categorical"]
    return frame.astype(dict.fromkeys(frame.columns.intersection(categories), "category"))


def copy_parquet(content: bytes, path: Path, fills: dict[Hashable, pd.Series]) -> None:
    """Copy a Parquet file with `fills`, each indexed by its rows' positions. Every column keeps its Arrow type."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pq.read_table(BytesIO(content))
    for name, values in fills.items():
        j, order = table.schema.get_field_index(str(name)), np.arange(len(table))
        order[values.index] = range(len(table), len(table) + len(values))
        new = pa.table({"new": values})[0].cast(table.field(j).type, safe=False)
        table = table.set_column(j, table.field(j), pa.chunked_array([*table[j].chunks, *new.chunks]).take(order))
    pq.write_table(table, path)
