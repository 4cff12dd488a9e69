"""Parquet files, whose columns have types of their own."""

from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..messages import brief
from .cells import Fills, check_unchanged, with_index

WITHOUT_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
"""pyarrow cannot take rows from a view."""


class Parquet:
    """The `table` has pandas' own types, but whole numbers with gaps are no floats, and categories stay categories.

    As in a `Grid`, `values` has the index too, and `rows` numbers them. No `columns` are text that needs reading.
    """

    has_names = True
    columns: dict = {}

    def __init__(self, path: Path, content: bytes, options: dict[str, Any]) -> None:
        self.content, self.is_whole = content, not options
        try:
            file = pq.ParquetFile(BytesIO(content))
            self.int96 = [column.path for column in file.schema if column.physical_type == "INT96"]
            self.unit = {"coerce_int96_timestamp_unit": self.int96_unit()}
            table = pd.read_parquet(BytesIO(content), **self.unit, **options)
            exact = pd.read_parquet(BytesIO(content), **self.unit, **{"dtype_backend": "numpy_nullable"} | options)
        except ValueError as error:
            raise ValueError(f"{path.name} cannot be read as Parquet ({error}).") from error
        for column in table.select_dtypes(np.floating).columns.intersection(exact.select_dtypes("integer").columns):
            table[column] = exact[column]
        described = (file.schema_arrow.pandas_metadata or {}).get("columns", [])
        categories = [column["name"] for column in described if column["pandas_type"] == "categorical"]
        self.table = table.astype(dict.fromkeys(table.columns.intersection(categories), "category"))
        self.values, self.rows = with_index(self.table), pd.RangeIndex(len(table))

    def int96_unit(self) -> str:
        """Spark's and Hive's times count nanoseconds in any year. pyarrow's wrap around, outside 1677 to 2262."""
        files = (pq.ParquetFile(BytesIO(self.content), coerce_int96_timestamp_unit=unit) for unit in ("ns", "us"))
        fine, wide = (file.read(self.int96).flatten() for file in files)
        try:
            wide.cast(fine.schema)
        except pa.ArrowInvalid:
            for name in wide.column_names:
                if not wide[name].cast(fine[name].type, safe=False).equals(fine[name]):
                    raise ValueError(f"{brief(name)} has nanoseconds, beside dates too far off to hold them") from None
            return "us"
        return "ns"

    def copies_to(self, suffix: str) -> bool:
        return suffix == ".parquet" and self.is_whole

    def copy(self, path: Path, fills: Fills) -> None:
        """Write the file with `fills`, each indexed by its rows' positions. Every column keeps its Arrow type."""
        table = pq.read_table(BytesIO(self.content), **self.unit)
        for name, values in fills.items():
            j, order = table.schema.get_field_index(str(name)), np.arange(len(table))
            order[values.index] = range(len(table), len(table) + len(values))
            kind = WITHOUT_VIEWS.get(table[j].type, table[j].type)
            parts = [*table[j].cast(kind).chunks, *pa.table({"new": values})[0].cast(kind, safe=False).chunks]
            table = table.set_column(j, table.field(j), pa.chunked_array(parts).take(order).cast(table[j].type))
        pq.write_table(table, path, use_deprecated_int96_timestamps=bool(self.int96))
        for name, found in Parquet(path, path.read_bytes(), {}).values.items():
            check_unchanged(name, self.values[name], found)
