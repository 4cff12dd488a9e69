"""Where a file's one header and one table are. These read rows of text, numbered from 0 as `skiprows` counts."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np
import pandas as pd

from ..messages import Message, Options, brief
from ..schema.spelling import DASHES, GAPS, LIKE_A_NUMBER
from .dates import CLOCK, DATE
from .numbers import PERCENT, Marks
from .options import assume, doubt

TOP_ROWS = 200
"""How much of a file is looked at to find its separator, its sheet and its header."""
FEWEST_REPEATS = 4
"""A column of labels has each of them this often, on average."""
MOSTLY = 0.9

VALUE = re.compile(f"{LIKE_A_NUMBER}({PERCENT})?|{CLOCK}|{DATE}")
SUMMARY = re.compile(r"(?i)((grand )?totals?|sums?|mean|average):?")
ROUNDING = 0.002
"""By this share, a total may differ from the sum of the rounded numbers above it."""

Row = list[str]


def belonging(row: Row, below: list[Row], gaps: Collection[str] = GAPS) -> tuple[list[bool], list[bool]]:
    """Whether each of the row's cells could be one of those below it: in the columns of numbers, and of labels."""
    numbers, labels, gaps = [], [], {word.casefold() for word in gaps}
    for j, cell in enumerate(row):
        if cell.casefold() in gaps:
            continue
        column = [other[j] for other in below if j < len(other) and other[j].casefold() not in gaps]
        if sum(bool(VALUE.fullmatch(other)) for other in column) > MOSTLY * len(column):
            numbers.append(bool(VALUE.fullmatch(cell)) or cell in column)
        elif column and len(set(column)) * FEWEST_REPEATS <= len(column):
            labels.append(cell in column)
    return numbers, labels


def is_heading(rows: list[Row], i: int, gaps: Collection[str]) -> bool:
    """Whether a row belongs in none of the columns. The first three rows of a longer file may all be headings."""
    numbers, labels = belonging(rows[i], rows[max(i + 1, min(3, len(rows) - 2)) :], gaps)
    return not any(numbers + labels) and (len(numbers) > 0 or len(labels) > 1)


def is_like_data(rows: list[Row], i: int, gaps: Collection[str]) -> bool:
    numbers, labels = belonging(rows[i], rows[i + 1 :], gaps)
    return all(numbers) if numbers else 2 * sum(labels) > len(labels)


def is_second_header(rows: list[Row], gaps: Collection[str]) -> bool:
    """Whether the row under the header holds headings, a rule of dashes, or units; the unit of a pure number is 1."""
    if len(rows) < 2:
        return False
    words = ["" if cell == "1" else cell for cell in rows[1]]
    is_rule = any(rows[1]) and not "".join(rows[1]).strip("".join(DASHES) + "=_")
    return is_rule or is_heading([rows[0], words, *rows[2:]], 1, gaps) and not any(map(VALUE.fullmatch, words))


def where(number: int, row: Row, file: str) -> str:
    return f"Row {number + 1} of {file}, which begins {brief(next(filter(None, row)))},"


def find_header(top: dict[int, Row], file: str, gaps: Collection[str]) -> int:
    """The header's number: past a title, if the first full row can only be a header. Other layouts name an option."""
    lines, rows = list(top), list(top.values())
    cells = [sum(map(bool, row)) for row in rows]
    comments = next((i for i, row in enumerate(rows) if not row[0].startswith("#")), 0)
    if comments and cells[comments - 1] >= cells[comments] and is_like_data(rows, comments, gaps):
        comments -= 1  # the header begins with # too
    if comments:
        line = find_header(dict(list(top.items())[comments:]), file, gaps)
        assume(f"{where(lines[0], rows[0], file)} is a comment above the header", skiprows=line)
        return line
    counts = Counter(j for row in rows for j, cell in enumerate(row) if cell)
    width = sum(count > max(1, len(rows) / 20) for count in counts.values())  # stray cells do not widen the table
    start = next((i for i, filled in enumerate(cells) if width - filled <= max(width / 2 - 1, 1)), 0)
    if not start and len(rows) > 1 and cells[0] < cells[1] and is_heading(rows, 1, gaps):
        start = 1
    first = where(lines[0], rows[0], file)
    if start and (is_heading(rows, start, gaps) or max(cells[:start]) == 1 and not is_like_data(rows, start, gaps)):
        check_header(dict(list(top.items())[start:]), file, gaps)
        assume(f"{first} is a title above the header", skiprows=lines[start])
        return lines[start]
    above = {"skiprows": lines[0]} if lines[0] else {}
    advice = "If it is no header, pass ", Options(above, header=None), "; if it is one, ", Options(above, header=0)
    if is_like_data(rows, 0, gaps):
        doubt(f"{first} looks like data. ", *advice, ".")
    elif start:
        title = "; if it is a title above the header, ", Options(skiprows=lines[start])
        raise ValueError(Message(f"{first} does not name every column. ", *advice, *title, "."))
    else:
        check_header(top, file, gaps)
    return lines[0]


def check_header(top: dict[int, Row], file: str, gaps: Collection[str]) -> None:
    """Refuse a second header, a header that is too short, and a repeated name."""
    lines, rows = list(top), list(top.values())
    title = {"skiprows": lines[0]} if lines[0] else {}
    as_it_is = Options(title, header=0)
    if is_second_header(rows, gaps):
        last = lines[2 if len(rows) > 3 and is_heading(rows, 2, gaps) else 1]
        skipping = Options(skiprows=[n for n in range(last + 1) if n != lines[0]])
        cause = f"{where(lines[1], rows[1], file)} looks like units or a second header."
        raise ValueError(Message(f"{cause} To skip it, pass ", skipping, "; if it is data, ", as_it_is, "."))
    if len(rows) > 1 and len(rows[1]) > len(rows[0]):
        cause = f"{where(lines[0], rows[0], file)} has fewer cells than the next."
        mend = "If each row begins with its name, pass " if rows[1][-1] else "Pass "
        index = Options(title, index_col=0 if rows[1][-1] else False)
        raise ValueError(Message(f"{cause} {mend}", index, "; or for another separator, ", Options(sep=...), "."))
    if repeated := [name for name, count in Counter(rows[0]).items() if name and count > 1]:
        cause = f"Column {brief(repeated[0])} seems to be repeated in {file}"
        raise ValueError(Message(f"{cause}; rename it, or pass ", as_it_is, "."))


def find_footer(cells: pd.DataFrame, marks: Marks, end: int, file: str) -> int:
    """Where the table ends: before a total and the notes under it, or at the file's `end`. Notes alone are doubted."""
    last, start = cells[-TOP_ROWS:].astype(str), end
    for line in last.index[:0:-1].tolist():
        first, *others = filter(None, row := last.loc[line].tolist())
        is_new = not (VALUE.fullmatch(first) or (last.loc[: line - 1] == first).any(axis=None))
        is_summary = is_new and bool(SUMMARY.fullmatch(first))
        if is_summary and not others or is_total(cells.loc[:line], marks, is_summary):  # its formulas may be blank
            assume(f"{where(line, row, file)} is a total below the table", skipfooter=end - line)
            return line
        if not (is_summary or is_new and re.search(r" |^\W{3}", first) and len(row) > 1 and not others):
            break
        start, place = line, where(line, row, file)
    if start < end:
        advice = Options(skipfooter=end - start), ", or ", Options(skipfooter=0)
        doubt(f"{place} looks like a note below the table; pass ", *advice, " to keep it.")
    return end


def is_total(cells: pd.DataFrame, marks: Marks, named: bool) -> bool:
    """Whether most of the last row's numbers are sums of those above.

    If the row is `named` a total, one sum will do. So will sums that are only near, since gaps may have been filled.
    """
    columns = cells.loc[:, marks.match(marks.text(cells.iloc[-1])).to_numpy(bool)]
    numbers = np.reshape([marks.floats(marks.text(column)) for _, column in columns.items()], (-1, len(cells)))
    above = np.nan_to_num(numbers[:, :-1], posinf=0, neginf=0)
    addends = (above != 0).sum(1)
    judged, last, sums = addends > 0, numbers[:, -1], above.sum(1)
    is_sum, is_near = (judged & np.isclose(last, sums, rtol=share, atol=0) for share in (ROUNDING, 0.5))
    if named:
        return is_sum.any() or 2 * is_near.sum() > judged.sum()
    return 2 * is_sum.sum() > judged.sum() and addends[is_sum].sum() > max(2, is_sum.sum())


def find_sheet(tops: dict[str, list[list]], file: str) -> str:
    """The first sheet, unless it is both far smaller than another and without numbers. One such sign is a doubt."""
    sheets = {name: [list(map(str, row)) for row in rows] for name, rows in tops.items()}
    sizes = {name: sum(bool(cell) for row in rows for cell in row) for name, rows in sheets.items()}
    first, largest = next(iter(sheets)), max(sizes, key=sizes.__getitem__)
    rows = [row for row in sheets[first] if any(row)]
    signs = 2 * sizes[first] < sizes[largest], not (rows and belonging(rows[-1], rows[1:-1])[0])
    rivals = [name for name in sheets if 2 * sizes[name] >= sizes[largest]]
    if all(signs) and rivals == [largest]:
        assume(f"Only one sheet of {file} holds a table", sheet_name=largest)
        return largest
    if first != largest and any(signs):
        cause = f"The first sheet of {file} is smaller than another, and may hold only notes."
        advice = Options(sheet_name=largest), ", or ", Options(sheet_name=first)
        doubt(f"{cause} Pass ", *advice, " if the table is there.")
    return first
