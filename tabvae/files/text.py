"""Separated values, as rows of text that can be written again character for character."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from ..messages import Message, Options, either
from .doubt import doubt
from .layout import TOP_ROWS, VALUE, Row

SEPARATORS = ",;\t|"
LINE_ENDS = ("\r\n", "\n", "\r", "")
OTHER_LINE_ENDS = "\x0b\x0c\x1e\x85\u2028\u2029"
BOM = "\ufeff"


class TextFile:
    """Separated values. `options` are those of `pd.read_csv`."""

    def __init__(self, path: Path, content: bytes, options: dict[str, Any]) -> None:
        self.path, self.encoding = path, options.get("encoding") or "utf-8"
        self.quote = "\0" if options.get("quoting") == csv.QUOTE_NONE else options.get("quotechar", '"')
        try:
            text = content.decode(self.encoding, options.get("encoding_errors", "strict"))
        except (UnicodeError, LookupError) as error:
            advice = either([Options(encoding="cp1252"), Options(encoding="utf-16")], ", or ")
            cause = f"{path.name} is not {self.encoding.upper()}"
            raise ValueError(Message(f"{cause}; pass ", advice, ", or whichever it has.")) from error
        self.bom, self.text = BOM if text.startswith(BOM) else "", text.removeprefix(BOM)
        self.sep = options.pop("delimiter", None) or options.pop("sep", None) or self.find_sep(options.get("decimal"))
        if not {"quoting", "lineterminator"} & set(options):
            self.check_lines()

    def find_sep(self, decimal: str | None) -> str:
        """Excel's `sep=` line, a .tsv file's tab, or else the separator that splits the most lines alike."""
        if stated := re.match(r'"?sep=(.)"?[\r\n]', self.text):
            return stated[1]
        lines = len(list(islice(self.records(","), TOP_ROWS)))
        scores = {sep: self.even_lines(sep) / (2 if sep == decimal else 1) for sep in SEPARATORS}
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
        widths = Counter(len(record) // 2 for record in islice(self.records(sep), TOP_ROWS))
        return max((lines for width, lines in widths.items() if width > 1), default=0)

    def check_lines(self) -> None:
        """Name the row in which stray quotes or odd line ends make one row of several, or several of one."""
        records = list(self.records())
        if not records:
            return
        [(separators, _)] = Counter(len(record) // 2 - 1 for record in records).most_common(1)
        [(usual_end, _)] = Counter(record[-1] for record in records).most_common(1)
        for number, record in enumerate(records, 1):
            place, lines = f"Row {number} of {self.path.name}", "".join(record[:-1]).splitlines()
            counts = {line.count(self.sep) for line in lines}
            if len(lines) > 1 and len(counts) == 1 and counts != {0}:
                if odd := set(OTHER_LINE_ENDS).intersection("".join(record)):
                    raise ValueError(f"{place} has {odd.pop()!r} between its lines; save it with usual line ends.")
                if counts == {separators}:
                    advice = Options(quoting=csv.QUOTE_NONE), "; if they enclose one cell, ", Options(quoting=0)
                    doubt(f"{place} has quotes around {len(lines)} rows. If they are ditto marks, pass ", *advice, ".")
            elif record[-1] == "\r" != usual_end and any(record[:-1]) and len(record) // 2 <= separators:
                raise ValueError(f"{place} is cut short by a lone carriage return; remove it, or quote its cell.")

    def cells(self, options: dict[str, Any]) -> pd.DataFrame:
        """pandas is given these very rows, since it splits some mixtures of line ends otherwise."""
        text = "".join("".join(record[:-1]) + "\n" for record in self.records())
        engine = "python" if options.get("skipfooter") or len(self.sep) > 1 else "c"
        options = {"skipinitialspace": True, "engine": engine} | options | {"sep": self.sep}
        source = StringIO(self.text if options.get("lineterminator") else text)
        try:
            return pd.read_csv(source, dtype="string", keep_default_na=False, na_values="", **options).fillna("")
        except (pd.errors.ParserError, pd.errors.EmptyDataError, csv.Error) as error:
            cause = f"{self.path.name} is not one table ({str(error).strip()})."
            advice = "Quote any cell that holds the separator; or for another separator, pass ", Options(sep=...)
            raise ValueError(Message(f"{cause} ", *advice, ".")) from error

    def records(self, sep: str | None = None) -> Iterator[list[str]]:
        """Each row as it is written: a field, a separator, a field, and so on to the line's end."""
        quote, sep = re.escape(self.quote), sep or self.sep
        sep = re.escape(sep) if len(sep) == 1 else sep.replace(r"\s", r"[ \t]")
        record: list[str] = []
        for match in re.finditer(rf"( *(?:{quote}[^{quote}]*{quote})*[^\r\n]*?)(\r\n|\n|\r|\Z|{sep})", self.text):
            record += match.group(1, 2)
            if match[2] in LINE_ENDS:
                if any(record):
                    yield record
                record = []

    def rows(self, limit: int | None = None) -> Iterator[Row]:
        for record in islice(self.records(), limit):
            yield [self.unquoted(field) if self.quote in field else field.strip() for field in record[::2]]

    def unquoted(self, field: str) -> str:
        quote = re.escape(self.quote)
        quoted = re.fullmatch(rf"(?s) *{quote}((?:[^{quote}]|{quote}{quote})*){quote}(.*)", field)
        return (quoted[1].replace(2 * self.quote, self.quote) + quoted[2] if quoted else field).strip()

    def copies_to(self, suffix: str) -> bool:
        """Whether a file with this suffix may have the same separator."""
        return suffix in (self.path.suffix.lower(), ".txt", {",": ".csv", ";": ".csv", "\t": ".tsv"}.get(self.sep))

    def copy(self, path: Path, fills: dict[int, pd.Series], observed: dict[int, list[int]]) -> None:
        """Write the text with each column's `fills`. They are quoted if they must be, or if all its `observed` are."""
        records, special = list(self.records()), {self.quote, self.sep[0], "\r", "\n"}
        for j, cells in fills.items():
            quoted = all(records[n][2 * j].lstrip().startswith(self.quote) for n in observed[j])
            for n, cell in cells.astype(str).items():
                record = records[n]
                record[-1:-1] = [self.sep.replace(r"\s+", " "), ""] * (j + 1 - len(record) // 2)  # a short row
                if quoted or special.intersection(cell):
                    cell = self.quote + cell.replace(self.quote, 2 * self.quote) + self.quote
                record[2 * j] = " " * (len(record[2 * j]) - len(record[2 * j].lstrip(" "))) + cell
        path.write_bytes((self.bom + "".join(map("".join, records))).encode(self.encoding))
