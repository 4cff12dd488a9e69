"""Separated values, as rows of text that can be written again character for character."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

import pandas as pd

from ..messages import Message, Options, either
from .cells import as_text, check_table
from .doubt import doubt
from .layout import TOP_ROWS, VALUE, Row

SEPARATORS = ",;\t|"
OTHER_LINE_ENDS = "\x0b\x0c\x1e\x85\u2028\u2029"
BOM = "\ufeff"
TOP_CHARACTERS = 200_000


class TextFile:
    """Separated values. `options` are those of `pd.read_csv`."""

    def __init__(self, path: Path, content: bytes, options: dict[str, Any]) -> None:
        self.path, self.options, self.encoding = path, options, options.get("encoding") or "utf-8"
        self.quote = "\0" if options.get("quoting") == csv.QUOTE_NONE else options.get("quotechar", '"')
        self.escape = options.get("escapechar") or "\0"
        try:
            text = content.decode(self.encoding, options.get("encoding_errors", "strict"))
            if "\0" in text:
                raise UnicodeError("it holds a NUL character, as UTF-16 does")
        except (UnicodeError, LookupError) as error:
            advice = either([Options(encoding="cp1252"), Options(encoding="utf-16")], ", or ")
            cause = f"{path.name} is not {self.encoding.upper()}"
            raise ValueError(Message(f"{cause}; pass ", advice, f", or whichever it has ({error}).")) from error
        self.bom, self.text = BOM if text.startswith(BOM) else "", text.removeprefix(BOM)
        self.sep = options.get("delimiter") or options.get("sep") or self.find_sep()
        self.settled = {"sep": self.sep, "quoting": options.get("quoting", 0)}

    def split(self, text: str, sep: str) -> Iterator[list[str]]:
        """Each row as it is written: a field, a separator, a field, and so on to the line's end with any comment."""
        quote, escape = re.escape(self.quote), re.escape(self.escape)
        sep = re.escape(sep) if len(sep) == 1 else sep.replace(r"\s", r"[ \t]")
        end = re.escape(self.options.get("lineterminator") or "") or r"\r\n|\n|\r"
        comment = re.escape(self.options.get("comment") or "\0")
        field = rf" *(?:{quote}(?:[^{quote}{escape}]++|{escape}.)*{quote})*(?:{escape}.|.)*?"
        record: list[str] = []
        for match in re.finditer(rf"(?s)({field})((?:{comment}.*?)?(?:{end}|\Z)|({sep}))", text):
            record += match.group(1, 2)
            if match[3] is None:
                if any(record):
                    yield record
                record = []

    def top(self, sep: str) -> list[list[str]]:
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
    def records(self) -> list[list[str]]:
        records = list(self.split(self.text, self.sep))
        if records and not {"quoting", "lineterminator"} & set(self.options):
            self.check_lines(records)
        return records

    def check_lines(self, records: list[list[str]]) -> None:
        """Name the row in which stray quotes or odd line ends make one row of several, or several of one."""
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

    def first_rows(self) -> list[Row]:
        return list(map(self.cells_of, self.top(self.sep)))

    @cached_property
    def rows(self) -> list[Row]:
        return list(map(self.cells_of, self.records))

    def cells_of(self, record: list[str]) -> Row:
        """The cells without their quotes and outer spaces. A blank line has none."""
        if len(record) == 2 and not record[0].strip():
            return []
        return [self.unquoted(f) if self.quote in f or self.escape in f else f.strip() for f in record[::2]]

    def unquoted(self, field: str) -> str:
        quote, escape = re.escape(self.quote), re.escape(self.escape)
        if quoted := re.fullmatch(rf"(?s) *{quote}((?:{escape}.|[^{quote}]|{quote}{quote})*){quote}(.*)", field):
            field = quoted[1].replace(2 * self.quote, self.quote) + quoted[2]
        return re.sub(f"(?s){escape}(.)", r"\1", field).strip()

    def copies_to(self, suffix: str) -> bool:
        """Whether a file with this suffix may have the same separator."""
        return suffix in (self.path.suffix.lower(), ".txt", {",": ".csv", ";": ".csv", "\t": ".tsv"}.get(self.sep))

    def copy(self, path: Path, fills: dict[int, pd.Series], observed: dict[int, list[int]]) -> None:
        """Write the text with each column's `fills`. They are quoted if they must be, or if all its `observed` are."""
        records = [record.copy() for record in self.records]
        special = {self.quote, self.sep[0], self.options.get("comment"), "\r", "\n"}
        for j, cells in fills.items():
            quoted = all(records[n][2 * j].lstrip().startswith(self.quote) for n in observed[j])
            for n, cell in cells.astype(str).str.replace(self.escape, 2 * self.escape).items():
                record = records[n]
                record[-1:-1] = [self.sep.replace(r"\s+", " "), ""] * (j + 1 - len(record) // 2)  # a short row
                if quoted or special.intersection(cell):
                    cell = self.quote + cell.replace(self.quote, 2 * self.quote) + self.quote
                record[2 * j] = " " * (len(record[2 * j]) - len(record[2 * j].lstrip(" "))) + cell
        path.write_bytes((self.bom + "".join(map("".join, records))).encode(self.encoding))


def write_text(frame: pd.DataFrame, path: Path, header: bool, gap: str) -> None:
    text, sep = frame.apply(as_text), "\t" if path.suffix.lower() == ".tsv" else ","
    text.to_csv(path, sep=sep, na_rep=gap, header=header, index=False)
    check_table(text, TextFile(path, path.read_bytes(), {"sep": sep, "quoting": 0}).rows, header)
