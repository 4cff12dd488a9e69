"""The `tabvae` command. The libraries are imported only after the arguments are read, so that `--help` is quick."""

import argparse
import json
import re
import shlex
import signal
import sys
import warnings
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import tabvae

from .messages import Options, brief, spelled

if TYPE_CHECKING:
    import pandas as pd

    from .files import TableFile
    from .schema import Schema

INTERRUPTED = 130


def literal(text: str) -> Any:
    """A number, a list of numbers, true, false or none."""
    return json.loads(text.lower().replace("none", "null"))


SEVERAL: dict[str, Any] = {"nargs": "+", "action": "extend"}
YES_OR_NO: dict[str, Any] = {"type": literal, "choices": [True, False]}
READING: dict[str, tuple[str, str, dict[str, Any]]] = {
    "sep": ("TEXT", r"the separator, such as ';' or '\t'", {"type": lambda text: text.replace(r"\t", "\t")}),
    "decimal": ("MARK", "the decimal mark, such as ,", {}),
    "thousands": ("MARK", "the thousands separator", {}),
    "encoding": ("NAME", "such as cp1252 (default: utf-8)", {}),
    "comment": ("MARK", "what a line of comment begins with", {}),
    "quoting": ("N", "3 takes every quote as an ordinary character", {"type": int}),
    "sheet_name": ("NAME", "the workbook's sheet", {}),
    "skiprows": ("N", "how many rows to skip at the top, or which, such as '[1]'", {"type": literal}),
    "skipfooter": ("N", "how many rows to skip at the end", {"type": int}),
    "header": ("N", "the header's row, counted from 0, or none", {"type": literal}),
    "names": ("NAME", "the columns' names, for a file with no header", SEVERAL),
    "index_col": ("N", "the column that names the rows, counted from 0, or false", {"type": literal}),
    "na_values": ("[COLUMN=]WORD", "more words for a gap", SEVERAL),
    "keep_default_na": ("false", "take none of NA, ?, - and the like for a gap", YES_OR_NO),
    "dtype": ("COLUMN=TYPE", "such as zip=category, to read a column as text", SEVERAL),
    "parse_dates": ("COLUMN", "columns of dates", SEVERAL),
    "date_format": ("[COLUMN=]FORMAT", "such as %%d/%%m/%%Y", SEVERAL),
    "dayfirst": ("true", "the day comes before the month", YES_OR_NO),
    "latest_year": ("YEAR", "a year of two digits is no later than this (default: 2068)", {"type": int}),
}
"""`read_table`'s options: what each takes, its help, and the rest of its definition."""

SURELY_MODELLED = 0.5
"""Of a file's columns, at least this share is taken to be modelled, so that a wide one is refused before it is read."""


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"tabvae: {message}; see {self.prog} --help.\n")


def parser() -> Parser:
    top = Parser(prog="tabvae", description="Fill the gaps in a table.")
    fill = top.add_subparsers(required=True, metavar="command").add_parser(
        "fill",
        prog="tabvae fill",
        usage="%(prog)s input output [options]",
        help="write a copy of a file with its gaps filled",
        description="Write a copy of a file with its gaps filled, and nothing else changed.",
    )
    fill.add_argument("input", type=Path, help="a CSV, TSV, Parquet, Excel or OpenDocument file")
    fill.add_argument("output", type=Path, help="the file to write; its suffix sets its format")
    option = fill.add_argument_group("filling").add_argument
    option("--leave", metavar="COLUMN", default=[], help="columns whose gaps stay as they are", **SEVERAL)
    option("--categorical", metavar="COLUMN", default=[], help="columns of numbers that are labels", **SEVERAL)
    option("--subject", metavar="COLUMN", help="the column that says which rows belong to one person or thing")
    option("--relations", metavar="false", default=True, help="let fills break relations", **YES_OR_NO)
    option("--seed", metavar="N", type=int, default=0, help="the random seed (default: 0)")
    option("--marks", metavar="FILE", type=Path, help="also write a table that is True where a cell was filled")
    option("--overwrite", action="store_true", help="replace an output or a marks file that exists")
    option("--imputations", metavar="N", type=int, help="write N completed tables, for R's mice::as.mids")
    option("--model", metavar="NAME", default="row-attention", help="the model (default: row-attention)")
    option("--max-steps", metavar="N", type=int, help="training steps (default: by the table's shape)")
    option("--device", metavar="NAME", default="auto", help="a torch device (default: auto)")
    option = fill.add_argument_group("reading, as in read_table").add_argument
    for name, (metavar, text, definition) in READING.items():
        option(flag_of(name), metavar=metavar, help=text, default=argparse.SUPPRESS, **definition)
    return top


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options for `read_table`. Words of the form COLUMN=VALUE become a mapping."""
    options = {name: value for name, value in vars(arguments).items() if name in READING}
    for name in {"na_values", "dtype", "date_format"} & set(options):
        by_column: dict[str, list[str]] = {}
        for column, _, value in (word.rpartition("=") for word in options[name]):
            by_column.setdefault(column, []).append(value)
        if "" in by_column and len(by_column) > 1:
            raise ValueError(f"Name a column for every value of {flag_of(name)}, or for none.")
        values = {column: words if name == "na_values" else words[-1] for column, words in by_column.items()}
        options[name] = values.get("", values)
    return options


def as_flags(options: Options) -> str:
    """Python's keyword arguments as the command takes them."""
    flags = []
    for name, value in options.items():
        given = [] if value is ... or name == "overwrite" else [str(value)] if name == "skiprows" else words_of(value)
        if any(re.match(r"-(?![\d.]*$)", word) for word in given):  # it would pass for an option
            flags += [f"{flag_of(name)}={quoted(word)}" for word in given]
        else:
            flags += [flag_of(name), *map(quoted, given)]
    return " ".join(flags)


def flag_of(name: str) -> str:
    return "--leave" if name == "where" else f"--{name.replace('_', '-')}"


def words_of(value: Any) -> list[str]:
    if isinstance(value, dict):
        return [f"{column}={word}" for column, item in value.items() for word in words_of(item)]
    if isinstance(value, list):
        return list(map(str, value))
    return [str(value).lower() if value is None or isinstance(value, bool) else str(value).replace("\t", r"\t")]


def quoted(word: str) -> str:
    return f"'{word}'" if word in (",", ".", "-") else shlex.quote(word)  # or it would pass for punctuation


def on_one_line(message: object) -> str:
    return " ".join(spelled(message, as_flags).splitlines())


def columns_named(names: Sequence[str], table: "pd.DataFrame") -> list[Hashable]:
    known = {str(name): name for name in table}
    if unknown := [name for name in names if name not in known]:
        listed = ", ".join(map(brief, list(known)[:30]))
        raise ValueError(f"There is no column {unknown[0]!r}; the columns are {listed}.")
    return [known[name] for name in names]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def summary(file: "TableFile", schema: "Schema", marks: "pd.DataFrame") -> Iterator[str]:
    """A line for each column: how it was understood, what its gaps looked like, and how many were filled."""
    for name, (kind, values) in schema.describe().iterrows():
        gaps, words = int(file.table[name].isna().sum()), file.gap_words.get(name)
        filled = f"filled {marks[name].sum():,} of {counted(gaps, 'gap')}" if gaps else "no gaps"
        taken = f"; took {', '.join(map(repr, words))} for a gap" if words else ""
        yield f"  {name}: {kind}{f' ({values})' if values else ''}; {filled}{taken}"
    yield from (f"Kept in every row: {relation}." for relation in schema.describe_relations())
    if empty := len(marks) - len(file.table):
        yield f"Left {counted(empty, 'empty row')} unfilled."


def fill(arguments: argparse.Namespace) -> list[str]:
    """Do the work, and return the lines of its report."""
    model = tabvae.models.model_class(arguments.model)

    def check_width(columns: int) -> None:
        tabvae.schema.frames.check_width(columns)
        try:
            model.check_size(tabvae.models.Layout(int(SURELY_MODELLED * columns)))
        except ValueError:
            model.check_size(tabvae.models.Layout(columns))

    file = tabvae.TableFile(arguments.input, check_width=check_width, **reading_options(arguments))
    table, output, many = file.table, arguments.output, arguments.imputations
    where = table.columns.drop(columns_named(arguments.leave, table)).tolist()
    settings = {name: getattr(arguments, name) for name in ("model", "relations", "max_steps", "device")}
    settings |= {"categorical": columns_named(arguments.categorical, table), "random_state": arguments.seed}
    settings["verbose"] = tabvae.progress.watched()
    [settings["subject"]] = columns_named([arguments.subject], table) if arguments.subject else [None]
    if many is not None and many < 2:
        raise ValueError(f"--imputations must be at least 2, not {many}.")
    file.check_output(output, many or 0, arguments.overwrite)
    if arguments.marks:
        if arguments.marks.resolve() == output.resolve():
            raise ValueError(f"--marks is the output, {output}; choose another name.")
        file.check_output(arguments.marks, overwrite=arguments.overwrite)

    if many:
        tables = tabvae.impute_many(table, many, where=where, **settings)
        filled, schema = tables[0], tables.schema
        file.write_many(tables, output)
    else:
        imputer = tabvae.Imputer(**settings).fit(table)
        filled, schema = imputer.transform(table, where), imputer.schema_
        file.write(filled, output)
    marks = file.marks(filled)
    if arguments.marks:
        tabvae.write_table(marks, arguments.marks)
    cells = counted(marks.sum().sum(), "cell")
    return [
        f"Read {counted(len(table), 'row')} from {arguments.input}. The columns were understood as:",
        *summary(file, schema, marks),
        f"Filled {cells}{f' in each of {many} tables' if many else ''}, and wrote {output}.",
    ]


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    from .files import Doubt

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        warnings.simplefilter("error", Doubt)
        usual = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that temporary files are removed
        try:
            lines = fill(arguments)
        except MemoryError:
            print(f"tabvae: There is not enough memory to fill {arguments.input}.", file=sys.stderr)
            return 1
        except Exception as error:  # the libraries that read files and name devices raise every kind
            print(f"tabvae: {on_one_line(error)}", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            return INTERRUPTED
        finally:
            signal.signal(signal.SIGTERM, usual)
    lines += dict.fromkeys(f"Warning: {on_one_line(warning.message)}" for warning in caught)
    encoding = sys.stdout.encoding or "utf-8"
    print("\n".join(lines).encode(encoding, "backslashreplace").decode(encoding))
    return 0
