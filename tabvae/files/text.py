"""Separated values. pandas reads the cells, and each row is also kept as it is written, so that it can be copied."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from io import StringIO
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..messages import Message, Options, either
from .layout import TOP_ROWS, VALUE, Row
from .options import doubt, for_pandas

SEPARATORS = ",;\t|"
OTHER_LINE_ENDS = "\x0b\x0c\x1e\x85\u2028\u2029"
BOM, CTRL_Z = "\ufeff", "\x1a"
"""The marks that some programs put before and after the text."""
NOTHING = "\0"
"""It stands for a quote, an escape or a comment that the file does not use, since no text that is read holds it."""
TOP_CHARACTERS = 200_000
DIALECT = ("delimiter", "doublequote", "escapechar", "skipinitialspace", "quotechar", "quoting")
AS_WRITTEN = {"dtype": object, "na_filter": False, "skip_blank_lines": False}

Record = list[str]
"""A row as it is written: a field, a separator, a field, and so on to the line's end with any comment."""


class TextFile:
    """`options` are those of `pd.read_csv`. With the separator that was found, they read a copy of the file alike."""

    def __init__(self, path: Path, content: bytes, options: dict[str, Any]) -> None:
        self.path, self.encoding = path, options.get("encoding", "utf-8")
        self.options = options
        options.setdefault("skipinitialspace", True)
        if dialect := options.pop("dialect", None):
            dialect = csv.get_dialect(dialect) if isinstance(dialect, str) else dialect
            options |= {name: getattr(dialect, name) for name in DIALECT}
        try:
            text = content.decode(self.encoding, options.get("encoding_errors", "strict"))
            if NOTHING in text:
                raise UnicodeError("it holds a NUL character, as UTF-16 does")
        except (UnicodeError, LookupError) as error:
            advice = either([Options(encoding="cp1252"), Options(encoding="utf-16")], ", or ")
            cause = f"{path.name} is not {self.encoding.upper()}"
            raise ValueError(Message(f"{cause}; pass ", advice, f", or whichever it has ({error}).")) from error
        self.text = text.removeprefix(BOM).rstrip(CTRL_Z)
        self.before, self.after = BOM * text.startswith(BOM), text[len(text.rstrip(CTRL_Z)) :]
        self.quote = NOTHING if options.get("quoting") == csv.QUOTE_NONE else options.get("quotechar", '"')
        self.escape = options.get("escapechar") or NOTHING
        spaces = " *" if options["skipinitialspace"] else ""
        self.padding = r"[ \t]*" if options.get("sep") == r"\s+" else spaces  # a pattern for what precedes a cell
        self.sep = options["sep"] = options.pop("delimiter", None) or options.get("sep") or self.find_sep()
        if len(self.sep) > 1 and self.sep != r"\s+":  # a pattern, which pandas matches within quotes too
            self.quote, options["engine"] = NOTHING, options.get("engine", "python")

    def split(self, text: str, sep: str) -> Iterator[Record]:
        options, quote, escape = self.options, re.escape(self.quote), re.escape(self.escape)
        sep = re.escape(sep) if len(sep) == 1 else sep.replace(r"\s", r"[ \t]")
        end = re.escape(options.get("lineterminator", "")) or r"\r\n|\n|\r"
        comment = re.escape(options.get("comment", NOTHING))
        times = "*" if options.get("doublequote", True) else "?"
        field = rf"{self.padding}(?:{quote}(?:[^{quote}{escape}]++|{escape}.)*{quote}){times}(?:{escape}.|.)*?"
        record: Record = []
        pattern = rf"(?s)({field})((?:{comment}.*?)?(?:{end}|\Z)|({sep}))"
        for written, ending, separator, *_ in re.findall(pattern, text):
            record += written, ending
            if not separator:
                if any(record):
                    yield record
                record = []

    def top(self, sep: str) -> list[Record]:
        return list(islice(self.split(self.text[:TOP_CHARACTERS], sep), TOP_ROWS))

    def find_sep(self) -> str:
        """Excel's `sep=` line, a .tsv file's tab, or else the separator that splits the most lines alike."""
        if stated := re.match(r'"?sep=(.)"?[\r\n]', self.text):
            return stated[1]
        lines = len(self.top(","))
        scores = {sep: self.even_lines(sep) / (2 if sep == self.options.get("decimal") else 1) for sep in SEPARATORS}
        if self.path.suffix.lower() == ".tsv" and (scores["\t"] or max(scores.values()) < lines):
            return "\t"
        *others, best = [sep for sep in SEPARATORS if scores[sep] == max(scores.values())]
        if others and scores[best]:
            advice = either((Options(sep=sep) for sep in (best, *others)), " or ")
            doubt(f"The lines of {self.path.name} split evenly in two ways; pass ", advice, ".")
        elif not scores[best] and self.even_lines(" ") == lines and any(map(VALUE.fullmatch, self.text[-200:].split())):
            advice = Message(Options(sep=" "), ", or ", Options(sep=","))
            doubt(f"{self.path.name} seems to have spaces between its cells; pass ", advice, " for one column.")
        return best if scores[best] else ","

    def even_lines(self, sep: str) -> int:
        """How many of the top lines split into the commonest number of fields, above one."""
        top = self.top(sep)
        below_comments = list(dropwhile(lambda record: record[0].startswith("#"), top))
        widths = Counter(len(record) // 2 for record in below_comments or top)
        return max((lines for width, lines in widths.items() if width > 1), default=0)

    @cached_property
    def records(self) -> list[Record]:
        return list(self.split(self.text, self.sep))

    def check_lines(self) -> None:
        """Name the row in which stray quotes or odd line ends make one row of several, or several of one."""
        [(separators, _)] = Counter(len(record) // 2 - 1 for record in self.records).most_common(1)
        [(usual_end, _)] = Counter(record[-1] for record in self.records).most_common(1)
        for number, record in enumerate(self.records, 1):
            place, lines = f"Row {number} of {self.path.name}", "".join(record[:-1]).splitlines()
            if len(lines) > 1 and len(counts := {line.count(self.sep) for line in lines}) == 1 and counts != {0}:
                if odd := set(OTHER_LINE_ENDS).intersection("".join(record)):
                    raise ValueError(f"{place} has {odd.pop()!r} between its lines; save it with usual line ends.")
                if counts == {separators}:
                    advice = Options(quoting=csv.QUOTE_NONE), "; if they enclose one cell, ", Options(quoting=0)
                    doubt(f"{place} has quotes around {len(lines)} rows. If they are ditto marks, pass ", *advice, ".")
            elif record[-1] == "\r" != usual_end and any(record[:-1]) and len(record) // 2 <= separators:
                raise ValueError(f"{place} is cut short by a lone carriage return; remove it, or quote its cell.")

    def first_rows(self) -> list[Row]:
        return list(map(self.row_of, self.top(self.sep)))

    @cached_property
    def rows(self) -> list[Row]:
        if self.records and not {"quoting", "lineterminator"} & set(self.options):
            self.check_lines()
        return list(map(self.row_of, self.records))

    def row_of(self, record: Record) -> Row:
        """The fields without outer quotes, which is near enough to find the table by. A blank line has none."""
        if len(record) == 2 and not record[0].strip():
            is_comment = record[1].startswith(self.options.get("comment", NOTHING))
            return [] if is_comment or self.options.get("skip_blank_lines", True) else [""]
        return [field.strip().strip(self.quote) for field in record[::2]]

    def cells(self, lines: list[int], width: int) -> pd.DataFrame:
        """The cells of these rows. pandas gets them with one kind of line end, since it splits a mixture otherwise."""
        end, skipped = self.options.get("lineterminator", "\n"), set(range(max(lines, default=0))) - set(lines)
        rows = ["" if n in skipped else "".join(self.records[n][:-1]) for n in range(max(lines, default=-1) + 1)]
        source, options = StringIO(end.join([*rows, ""])), for_pandas(self.options) | AS_WRITTEN
        try:
            cells = pd.read_csv(source, skiprows=skipped, names=range(width), **options)
        except (pd.errors.ParserError, csv.Error) as error:
            cause = f"{self.path.name} is not one table ({str(error).strip()})."
            advice = "Quote any cell that holds the separator; or for another separator, pass ", Options(sep=...)
            raise ValueError(Message(f"{cause} ", *advice, ".")) from error
        if len(cells) < len(lines):  # as `on_bad_lines` asked
            lines = [n for n in lines if len(self.records[n]) <= 2 * width]
        return pd.DataFrame(np.frompyfunc(str.strip, 1, 1)(cells.to_numpy(na_value="")), lines, dtype=object)

    def copies_to(self, suffix: str) -> bool:
        """Whether a file with this suffix may have the same separator."""
        return suffix in (self.path.suffix.lower(), ".txt", {",": ".csv", ";": ".csv", "\t": ".tsv"}.get(self.sep))

    def copy(self, path: Path, fills: dict[int, pd.Series], observed: dict[int, pd.Index]) -> None:
        """Write the text with each column's `fills`. They are quoted if they must be, or if all its `observed` are."""
        records = self.records.copy()
        special = {self.quote, self.sep[0], self.options.get("comment"), "\r", "\n"}
        before_quote = self.quote if self.options.get("doublequote", True) else self.escape.strip(NOTHING)
        for j, cells in fills.items():
            quoted = all(records[n][2 * j].lstrip().startswith(self.quote) for n in observed[j])
            for n, cell in cells.astype(str).str.replace(self.escape, 2 * self.escape).items():
                record = records[n] = records[n].copy()
                record[-1:-1] = [self.sep.replace(r"\s+", " "), ""] * (j + 1 - len(record) // 2)  # a short row
                if quoted or special.intersection(cell):
                    cell = self.quote + cell.replace(self.quote, before_quote + self.quote) + self.quote
                record[2 * j] = re.findall(f"^{self.padding}", record[2 * j])[0] + cell
        path.write_bytes((self.before + "".join(map("".join, records)) + self.after).encode(self.encoding))
