"""Writing a table as a new workbook. pandas does it, and the cells that it would change are mended."""

import datetime
import re
from decimal import Decimal
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import infer_dtype

from ..messages import brief
from .cells import as_text, check_table
from .sheets import escaped
from .workbook import Workbook, typed

MOST_DIGITS, MOST_CHARACTERS = 15, 32_767


def fits(cell: Any) -> bool:
    """Whether a sheet has a type that holds this value exactly. Its times count milliseconds from 1900, in no zone."""
    if isinstance(cell, datetime.datetime):
        return cell.tzinfo is None and cell.year >= 1900 and cell == pd.Timestamp(cell).floor("ms")
    if isinstance(cell, datetime.timedelta):
        return cell == pd.Timedelta(cell).floor("ms")
    if isinstance(cell, int | Decimal):
        return len(Decimal(cell).as_tuple().digits) <= MOST_DIGITS
    return isinstance(cell, str | float)


def storable(values: pd.Series) -> pd.Series:
    """A column as a sheet can hold it: as text, unless every cell fits."""
    cells = [typed(cell) if type(cell) is datetime.date else cell for cell in values.dropna().tolist()]
    if any(isinstance(cell, str) and len(cell) > MOST_CHARACTERS for cell in cells):
        cause = f"Column {brief(values.name)} has a cell of over {MOST_CHARACTERS:,} characters, which no sheet holds"
        raise ValueError(f"{cause}; write CSV or Parquet.")
    if not all(map(fits, cells)):
        return as_text(values)
    cells = [float(cell) if isinstance(cell, Decimal) else cell for cell in cells]
    return pd.Series(cells, values.dropna().index, object, values.name).reindex(values.index)


def write_sheet(frame: pd.DataFrame, path: Path, header: bool, formats: dict[Any, str]) -> None:
    frame = pd.concat([storable(values) for _, values in frame.items()], axis=1)
    if path.suffix.lower() == ".ods":
        spoiled = frame.map(lambda cell: isinstance(cell, datetime.timedelta) or bool(re.search("[\t\r]", str(cell))))
        frame.mask(spoiled, "?").to_excel(path, index=False, header=header, engine="odf")
        if spoiled.any(axis=None):  # odfpy writes a duration as a plain number, and mangles those characters
            again = frame.where(spoiled).set_axis(frame.index + header)
            cells = {j: values.dropna() for j, (_, values) in enumerate(again.items())}
            Workbook(path, path.read_bytes(), {}).copy(path, cells, dict.fromkeys(cells, []))
    else:
        with pd.ExcelWriter(path, engine="openpyxl") as writer:
            frame.map(escaped).rename(columns=escaped).to_excel(writer, index=False, header=header)
            for (name, values), cells in zip(frame.items(), writer.book.active.columns, strict=False):
                number_format = "[h]:mm:ss" if infer_dtype(values) == "timedelta" else formats.get(name)
                for cell in cells:
                    keep_as_given(cell, number_format)
    check_table(frame, Workbook(path, path.read_bytes(), {}).rows, header)


def keep_as_given(cell: Any, number_format: str | None) -> None:
    """Text stays text. openpyxl writes a number's first 16 digits unless it gets them as text; a float can need 17."""
    if cell.data_type in "fe":
        cell.data_type = "s"
    elif cell.data_type == "n" and cell.value is not None and not cell.is_date:
        cell.value, cell.data_type = str(cell.value), "n"
        cell.number_format = number_format or cell.number_format
