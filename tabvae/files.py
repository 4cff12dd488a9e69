"""Tables in files, through pandas."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from pandas.api.types import infer_dtype

from .schema.guess import refuse_numbers_as_text
from .storage import PathLike, atomic

TEXT, EXCEL = (".csv", ".tsv", ".txt"), (".xlsx", ".xlsm", ".xls", ".ods")
WRITABLE = (*TEXT, ".xlsx", ".parquet")
SEPARATORS = ",;\t|"
GAPS = ["", "NA", "N/A", "n/a", "na", "N/a", "NaN", "nan", "NAN", "NULL", "null", "#N/A", "<NA>", "?", "-", "–", "—"]
"""What a gap may look like. pandas would add "None", which is a label in many tables."""

MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = rf"(\d\d?[-/.]\d\d?[-/.]\d\d+|\d\d?[- ]{MONTH}[- ]\d\d+|{MONTH} \d\d?,? \d\d+)([ T].*)?"
WITH_OFFSET = r".*:.*(Z|[+-]\d\d:?\d\d)"
ISO_DATE = r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}([ T].*)?"


def read_table(path: PathLike, **options: Any) -> pd.DataFrame:
    """Read a CSV, TSV, Parquet or Excel file; `options` go to pandas' reader.

    Whole numbers with gaps stay whole, year-first dates become dates, codes keep their leading zeros, and empty rows
    are dropped. Where a file is ambiguous, the error names the option that settles it.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        return pd.read_parquet(path, **options)
    if suffix not in TEXT + EXCEL:
        raise ValueError(f"Cannot read {path.name}: the name must end in one of {', '.join(TEXT + EXCEL)} or .parquet.")
    defaults = {"dtype_backend": "numpy_nullable", "na_values": GAPS, "keep_default_na": False}
    if isinstance(options.get("na_values"), str | list):
        options["na_values"] = [*GAPS, *pd.Series(options["na_values"])]
    try:
        if suffix in TEXT:
            frame = read_text(path, defaults | options)
        else:
            frame = read_checked(pd.read_excel, path, defaults | options)
    except UnicodeError as error:
        raise ValueError(
            f"{path.name} is not UTF-8; pass its encoding, such as encoding='cp1252' or 'utf-16'."
        ) from error
    except (pd.errors.ParserError, pd.errors.EmptyDataError, csv.Error) as error:
        advice = "If a title stands above the header, pass skiprows=; for another separator, sep=."
        raise ValueError(f"{path.name} is not one table ({str(error).strip()}). {advice}") from error
    frame = frame.dropna(how="all", ignore_index=isinstance(frame.index, pd.RangeIndex))
    frame = frame.drop(columns=[name for name in frame if is_unnamed(name) and frame[name].isna().all()])
    return (
        frame
        if "dtype" in options and not isinstance(options["dtype"], dict)
        else tidy(frame, options.get("dtype", {}))
    )


def read_text(path: Path, options: dict[str, Any]) -> pd.DataFrame:
    if not {"sep", "delimiter"} & set(options):
        with path.open(encoding=options.get("encoding", "utf-8-sig")) as file:
            lines = file.readlines(20_000)
        options["sep"] = max(SEPARATORS, key=lambda sep: evenness(lines, sep))
    options = (
        {"skipinitialspace": True}
        | ({"engine": "python"} if "skipfooter" in options else {"low_memory": False})
        | options
    )
    frame = read_checked(pd.read_csv, path, options)
    if whole := [name for name in frame.select_dtypes("integer") if "dtype" not in options]:
        text = pd.read_csv(path, **options | {"dtype": dict.fromkeys(whole, "string")})
        for name in (name for name in whole if text[name].str.match(r"0\d").any()):
            frame[name] = text[name].astype("category")  # a code such as 007, whose zeros would be lost
    return frame


def evenness(lines: list[str], separator: str) -> tuple[int, int]:
    """How many lines split into the commonest number of fields, above one, and that number."""
    counts = Counter(len(row) for row in csv.reader(lines, delimiter=separator) if len(row) > 1)
    return max(((rows, fields) for fields, rows in counts.items()), default=(0, 0))


def read_checked(reader: Callable[..., pd.DataFrame], path: Path, options: dict[str, Any]) -> pd.DataFrame:
    """Read, and refuse a first row that is no header."""
    frame = reader(path, **options)
    if {"header", "names", "index_col", "usecols"} & set(options):
        return frame
    unnamed = [name for name in frame if is_unnamed(name) and frame[name].notna().any()]
    took_an_index = not frame.index.equals(pd.RangeIndex(len(frame)))  # pandas does, if the first row is the shortest
    if took_an_index or len(unnamed) > max(frame.shape[1] / 2 - 1, 1):
        raise ValueError(
            f"The first row of {path.name}, which begins {frame.columns[0]!r}, does not name every column. If a title "
            "stands above the header, pass skiprows=; if each line ends with a separator, index_col=False."
        )
    if len(frame) and re.fullmatch(r"(?i)(grand )?totals?:?", str(frame.iloc[-1, 0])) and "skipfooter" not in options:
        raise ValueError(
            f"The last row of {path.name} looks like a total; pass skipfooter=1, or skipfooter=0 to keep it."
        )
    if repeated := [n for n in frame if (copy := re.fullmatch(r"(.*\D)\.1", str(n))) and copy[1] in frame.columns]:
        raise ValueError(
            f"Column {repeated[0][:-2]!r} seems to be repeated in {path.name}; rename it, or pass header=0."
        )
    return frame


def is_unnamed(name: object) -> bool:
    return str(name).startswith("Unnamed: ")


def tidy(frame: pd.DataFrame, chosen: dict[str, Any]) -> pd.DataFrame:
    """Settle the types of the columns, except those whose dtype the user has `chosen`."""
    for name, values in frame.items():
        if name not in chosen and values.dtype == "Float64":
            frame[name] = values.astype(float).convert_dtypes()  # pandas writes whole numbers with gaps as 2.0
        if name in chosen or infer_dtype(values) not in ("string", "mixed", "mixed-integer") or values.isna().all():
            continue
        text, as_labels = values.dropna().astype(str).str.strip(), f"dtype={{{name!r}: 'category'}}"
        if text.str.fullmatch(ISO_DATE).all():
            frame[name] = pd.to_datetime(values, format="mixed", utc=text.str.fullmatch(WITH_OFFSET).any())
        elif text.str.fullmatch(DATE).mean() > 0.9:
            raise ValueError(
                f"Column {name!r} has dates such as {text.iloc[0]!r}. Say how to read them, for example "
                f"parse_dates=[{name!r}], date_format='%d/%m/%Y'; or keep them as text with {as_labels}."
            )
        else:
            refuse_numbers_as_text(text.value_counts(), name, as_labels)
            frame[name] = text.astype("string").reindex(values.index) if values.index.is_unique else values
    return frame.rename(columns=lambda name: name.strip() if isinstance(name, str) else name)


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """Write a CSV, TSV, Parquet or Excel file, atomically. Text never becomes an Excel formula."""
    suffix = Path(path).suffix.lower()
    with atomic(path) as temporary:
        if suffix in TEXT:
            frame.to_csv(temporary, sep="\t" if suffix == ".tsv" else ",", index=False)
        elif suffix == ".parquet":
            frame.to_parquet(temporary)
        elif suffix == ".xlsx":
            with temporary.open("wb") as file, pd.ExcelWriter(file, engine="openpyxl") as writer:
                frame.to_excel(writer, index=False)
                for cell in (cell for row in writer.book.active for cell in row if cell.data_type in "fe"):
                    cell.data_type = "s"
        else:
            raise ValueError(f"Cannot write {Path(path).name}: the name must end in one of {', '.join(WRITABLE)}.")
