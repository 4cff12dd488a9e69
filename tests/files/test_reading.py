import csv
import datetime
import decimal
import io
import re
import warnings
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabvae import TableFile, read_table, write_table
from tabvae.files import Assumption, Doubt
from tabvae.messages import spelled

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::pandas.errors.ParserWarning")

CLEAN = "town,children,height,born\nAyr,2,1.75,2001-03-04\nNone,,1.6,1999-12-31\nZürich,0,,\n"
TABLE = pd.DataFrame(
    {
        "town": pd.array(["Ayr", "None", "Zürich"], "string"),
        "children": pd.array([2, None, 0], "Int64"),
        "height": pd.array([1.75, 1.6, None], "Float64"),
        "born": pd.to_datetime(["2001-03-04", "1999-12-31", None]),
    }
)
HEADER, BODY = CLEAN.split("\n", 1)


def save(tmp_path, content, name="table.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / name


def read(tmp_path, content, name="table.csv", **options):
    return read_table(save(tmp_path, content, name), **options)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def dated(first, second):
    return CLEAN.replace("2001-03-04", first).replace("1999-12-31", second)


def advice(path, **options):
    """The first options that reading the file asks for."""
    with pytest.raises((ValueError, Doubt)) as caught:
        read_table(path, **options)
    named = []
    spelled(caught.value, lambda options: named.append(options) or "")
    return named[0]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("Ayr", "Ayr "),
        CLEAN.replace(",2,", ",2.0,"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\r\n"),
        CLEAN.replace("\n", "\n\r"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("None,,", "None,N/A ,"),
        CLEAN.replace("0,,", "0,-,?"),
        CLEAN.replace("0,,", "0"),
        CLEAN.replace("-", "/"),
        "\n,,,\n" + CLEAN,
        "\ufeff" + CLEAN,
        CLEAN + "\x1a",
        CLEAN.strip() + "\x1a\x1a",
    ],
)
def test_harmless_differences_are_read_alike_and_written_back(tmp_path, content):
    file = TableFile(save(tmp_path, content, "TABLE.CSV"))
    pd.testing.assert_frame_equal(file.table, TABLE)
    file.write(file.table, tmp_path / "copy.csv")
    assert (tmp_path / "copy.csv").read_bytes() == content.encode()


def assumed(path, **options):
    """The table, and the options that its notices name."""
    with pytest.warns(Assumption) as caught:
        table = read_table(path, **options)
    notices = [warning.message for warning in caught if warning.category is Assumption]
    return table, {name: value for notice in notices for name, value in notice.args[0].parts[1].items()}


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace("0,,", "0,#DIV/0!,"),
        CLEAN.replace("0,,", "0,.,").replace("None,,", "None,.,"),
        "Survey\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Survey,,,\nExported,2024-01-05,,\n\n" + CLEAN,
        "\nSurvey;;;\n" + CLEAN.replace(",", ";").replace(".", ",") + "Total;2;3,35;\n",
        CLEAN + "Total,2,3.35,\n",
        CLEAN + "Total,2,3.35,\n\nSource: the town halls\n\n",
        dated("04/03/2001", "31/12/1999"),
        dated("03-04-2001", "12-31-1999"),
        dated("4.3.01", "31.12.99"),
        dated("4 Mar 2001", "31 Dec 1999"),
        dated('"March 4, 2001"', '"December 31, 1999"'),
        dated("3/4/2001 12:00 AM", "12/31/1999 12:00 AM"),
    ],
)
def test_one_reading_is_taken_and_named_and_written_back(tmp_path, content):
    table, options = assumed(path := save(tmp_path, content))
    pd.testing.assert_frame_equal(table, TABLE)
    pd.testing.assert_frame_equal(read_table(path, **options), TABLE)
    with pytest.warns(Assumption):
        TableFile(path).write(table.fillna({"children": 77}), tmp_path / "out.csv")
    assert re.sub(r"77", "." if ",.," in content else "", (tmp_path / "out.csv").read_text("utf-8")) == content


def test_the_marks_hold_for_the_whole_file(tmp_path):
    table, _ = assumed(save(tmp_path, "kg;euros\n1,25;1.200\n2,5;950\n"))
    assert table.to_numpy().tolist() == [[1.25, 1200], [2.5, 950]]


@pytest.mark.parametrize("title", ["", "Survey\n\n"])
@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("cp1252"),
        CLEAN.replace("0,,", "0,unknown,"),
        CLEAN.replace("0,,", "0,,0000-00-00"),
        f"{HEADER}\nWhere do you live?,How many?,How tall?,When?\n{BODY}",
        f"{HEADER}\n,,m,\n{BODY}",
        f"{HEADER}\n-,-,-,-\n{BODY}",
        f"{HEADER}\n,1,m,\n{BODY}",
        HEADER + "\n" + BODY.replace("\n", ",\n"),
        CLEAN + "Source: the town halls\n",
    ],
)
def test_following_the_advice_gives_the_right_table(tmp_path, title, content):
    path = save(tmp_path, (title.encode() if isinstance(content, bytes) else title) + content)
    with warnings.catch_warnings(action="ignore", category=Assumption):
        pd.testing.assert_frame_equal(read_table(path, **advice(path)), TABLE)


def test_spaces_between_cells_are_named(tmp_path):
    path = save(tmp_path, CLEAN.replace(",,", ",?,").replace(",\n", ",?\n").replace(",", " "))
    pd.testing.assert_frame_equal(read_table(path, **advice(path)), TABLE)


def test_the_advice_on_dates_adds_up_over_columns(tmp_path):
    path = save(tmp_path, "a,b\n07-11-2019,1/3/20\n12-11-2019,2/3/20\n")
    table = read_table(path, **advice(path, **advice(path)))
    assert table.astype(str).to_numpy().tolist() == [["2019-11-07", "2020-03-01"], ["2019-11-12", "2020-03-02"]]


def test_ditto_marks_swallow_no_rows(tmp_path):
    path = save(tmp_path, 'n,note\n1,dry\n2,"\n3,wet\n4,"\n5,dry\n')
    assert read_table(path, **advice(path)).note.tolist() == ["dry", '"', "wet", '"', "dry"]


def test_sections_are_not_taken_for_numbers(tmp_path):
    path = save(tmp_path, "part,n\n1.1,1\n1.9,2\n1.10,3\n")
    assert read_table(path, **advice(path)).part.tolist() == ["1.1", "1.9", "1.10"]


def test_namibia_survives_in_a_file_that_writes_na_for_a_gap(tmp_path):
    path = save(tmp_path, "country,rain\nZA,1.5\nNA,NA\nZ4,2.5\n")
    options = advice(path)
    assert read_table(path, **options | advice(path, **options)).loc[1].tolist() == ["NA", pd.NA]


def test_a_very_long_cell_is_read(tmp_path):
    assert read(tmp_path, f'n,text\n1,"{"a," * 80_000}"\n2,b\n').text.str.len().tolist() == [160_000, 1]


def test_where_there_are_two_readings_both_are_named(tmp_path):
    with pytest.raises(ValueError, match="'%d-%m-%Y' or else date_format='%m-%d-%Y'"):
        read(tmp_path, "day,n\n07-11-2019,1\n08-11-2019,2\n")
    with pytest.raises(ValueError, match="decimal=',' or else decimal='.', thousands=','"):
        read(tmp_path, "price;n\n1,234;1\n5,678;2\n")


def test_two_rows_below_the_header_of_a_survey_of_labels(tmp_path):
    answers = "yes,often\nno,never\n" * 6
    path = save(tmp_path, "Q1,Q2\nDo you drive?,How often?\n{QID1},{QID2}\n" + answers)
    assert read_table(path, **advice(path)).to_csv(index=False, header=False, lineterminator="\n") == answers


@pytest.mark.parametrize("body", ["40,0.5\n41,0.7\n42,0.9\n", "1,,,\n2,3,4,5\n1,1,1,1\n", "y,y\nn,y\n" * 5, BODY])
def test_a_file_with_no_header_loses_no_row(tmp_path, body):
    path = save(tmp_path, body)
    assert len(read_table(path, **advice(path))) == body.count("\n")


def test_years_may_be_a_header(tmp_path):
    with pytest.warns(Doubt, match="header=None.*header=0"):
        assert list(read(tmp_path, "town,2019,2020\nAyr,1,2\nBath,3,4\n")) == ["town", "2019", "2020"]
    assert len(read_table(tmp_path / "table.csv", header=0)) == 2


def test_a_minus_beside_a_plus_is_a_label(tmp_path):
    assert read(tmp_path, "rh,x\n+,1\n-,-\n,3\n").to_numpy().tolist() == [["+", 1], ["-", pd.NA], [pd.NA, 3]]


@pytest.mark.parametrize("word", ["NA", "-"])
def test_a_gap_word_that_may_be_a_label(tmp_path, word):
    path = save(tmp_path, f"region,x\nEU,1\n{word},\nAPAC,3\n")
    with pytest.warns(Doubt, match="'region'"):
        assert read_table(path).region.isna().sum() == 1
    assert read_table(path, **advice(path)).to_numpy().tolist() == [["EU", 1], [word, pd.NA], ["APAC", 3]]
    assert read_table(path, na_values=[word]).region.isna().sum() == 1


def test_own_gap_words_add_to_the_usual_ones(tmp_path):
    content = "a,b\n1,0\n-99.0,?\n0,2\n"
    assert read(tmp_path, content, na_values=-99).isna().sum().tolist() == [1, 1]
    assert read(tmp_path, content, na_values={"b": [0]}).isna().sum().tolist() == [0, 2]
    with pytest.raises(ValueError, match=r"'b'.*'\?'"):
        read(tmp_path, content, keep_default_na=False)


def test_codes_keep_their_zeros(tmp_path):
    rows = [["zip", "icd", "net", "n"], ["01067", "038.9", "4G", 0], ["98765", "250.0", "5G", 10]]
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)
    for path in save(tmp_path, text), workbook(tmp_path / "a.xlsx", Data=rows):
        assert read_table(path, dtype={"net": "category"}).to_numpy().tolist() == rows[1:]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.tsv", "name, first\tcity, state\nDoe, J\tX, Y\nRoe, K\tZ, W\n", {}),
        ("a.csv", "height, m;weight, kg\n1,8;70,5\n1,7;60,2\n", {"decimal": ","}),
        ("a.csv", 'height,weight\n"1,8","70,5"\n"1,7",60\n', {"decimal": ","}),
        ("a.tsv", "height,weight\n1.8,70.5\n1.7,60\n", {}),
    ],
)
def test_the_suffix_and_the_options_decide_the_separator(tmp_path, name, content, options):
    assert read(tmp_path, content, name, **options).shape == (2, 2)


def test_pandas_options_are_obeyed(tmp_path):
    options = {"usecols": ["town", "children", "height"], "index_col": "town", "nrows": 2, "dtype": {"children": float}}
    table = read(tmp_path, "# note\n" + CLEAN, comment="#", converters={"height": len}, **options)
    expected = pd.DataFrame({"children": [2, np.nan], "height": [4, 3]}, pd.Index(TABLE.town[:2]))
    pd.testing.assert_frame_equal(table, expected)
    assert read(
        tmp_path, "a\nP1,ja\nP2,nein\n", index_col=0, true_values=["ja"], false_values=["nein"]
    ).a.to_dict() == {
        "P1": True,
        "P2": False,
    }


def test_labels_that_differ_only_in_case_get_a_notice(tmp_path):
    with pytest.warns(UserWarning, match="'town' has both 'Leeds' and 'LEEDS'"):
        assert read(tmp_path, "town,n\nLeeds,1\nYork,2\nLEEDS,3\n").town.nunique() == 3


@pytest.mark.parametrize("suffix", [".xlsx", ".ods"])
def test_a_sheet_of_notes_is_not_taken_for_the_table(tmp_path, suffix):
    with pd.ExcelWriter(str(path := tmp_path / f"a{suffix}")) as writer:
        pd.DataFrame({"Read me": ["Collected in 2020."]}).to_excel(writer, sheet_name="Notes", index=False)
        TABLE.to_excel(writer, sheet_name="Data", index=False, startrow=1, startcol=1)
    pd.testing.assert_frame_equal(assumed(path)[0], TABLE)


def test_an_old_excel_file_is_read_and_written_in_the_new_format(tmp_path):
    file = TableFile(Path(__file__).with_name("towns.xls"))
    pd.testing.assert_frame_equal(file.table, TABLE)
    file.write(file.table.fillna({"height": 1.6789}), tmp_path / "a.xlsx")
    pd.testing.assert_frame_equal(read_table(tmp_path / "a.xlsx"), TABLE.fillna({"height": 1.68}))


def test_a_header_alone_is_a_table_with_no_rows(tmp_path):
    assert read(tmp_path, HEADER).shape == (0, 4)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "not one table"),
        ("a,b\n1,2\n3,4,5\n", "a.csv", "not one table.*line 3"),
        ("a,a\n1,2\n", "a.csv", "'a' seems to be repeated"),
        (CLEAN.replace("\n", "\u2028"), "a.csv", "Row 1 .* usual line ends"),
        (CLEAN.replace("None,", "No\rne,"), "a.csv", "Row 3 .* carriage return"),
        (CLEAN, "a.doc", "must end in"),
        (CLEAN, "a.dta", "read_stata.*to_parquet"),
        (CLEAN, "a.xlsx", "cannot be read as a workbook"),
        (CLEAN, "a.parquet", "cannot be read as Parquet"),
    ],
)
def test_refusals(tmp_path, content, name, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content, name)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".ods", ".parquet"])
def test_what_is_written_reads_back_with_its_index_and_every_digit(tmp_path, suffix):
    ids = pd.array([1234567890123456789, 1234567890123456790, None], "Int64")
    frame = TABLE.replace("Ayr", "=A1").assign(id=ids, height=TABLE.height + 0.1)
    write_table(frame.set_index("born"), tmp_path / f"copy{suffix}")
    table = read_table(tmp_path / f"copy{suffix}")
    pd.testing.assert_frame_equal(table.reset_index(drop="born" in table), frame, check_exact=True, check_like=True)


def test_text_never_becomes_a_formula(tmp_path):
    write_table(pd.DataFrame({"=B1": ["=A1"]}), tmp_path / "a.xlsx")
    assert [cell.data_type for cell in openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]] == ["s", "s"]


def refilled(tmp_path, content, fills, name="out.csv", **options):
    file = TableFile(save(tmp_path, content), **options)
    file.write(file.table.fillna(fills), tmp_path / name)
    return (tmp_path / name).read_bytes()


DAY = pd.Timestamp("2020-03-04 05:06:07")


@pytest.mark.parametrize(
    ("cells", "fill", "written_as", "options"),
    [
        ("50|61.5", 55.04, "55", {}),
        ("50|61,5", 55.26, "55,3", {"decimal": ","}),
        ("50.0|61.25", 55.001, "55.0", {}),
        ("1.50|-2.25", -0.001, "0.00", {}),
        ("1.0|4.0", 3, "3.0", {}),
        ("0.1|0.30000000000000004", 0.234, "0.2", {}),
        ("1.200,50|7,25", 12345.678, "12.345,68", {"decimal": ",", "thousands": "."}),
        ("1.25E-30|4.00E-29", 2.2222e-29, "2.22E-29", {}),
        ("TRUE|FALSE", True, "TRUE", {}),
        ("08:30|17:05", pd.Timedelta("9h7min"), "09:07", {}),
        ("0:59:30|26:05:00", pd.Timedelta("1h2s"), "1:00:02", {}),
        ("8:30 AM|12:05 PM", pd.Timedelta("13h7min"), "1:07 PM", {}),
        ("+44|+1", "+44", "+44", {}),
        ("007|120", "007", "007", {}),
        ("2020-01-02|2021-01-02", DAY.normalize(), "2020-03-04", {}),
        ("2020-01-02T10:00:00.250Z|2021-01-02T11:00:00.000Z", DAY.tz_localize("UTC"), "2020-03-04T05:06:07.000Z", {}),
        ("2020-01-02 10:00+01:00|2020-07-02 11:00+02:00", DAY.tz_localize("UTC"), "2020-03-04 06:06+01:00", {}),
        ("1/31/20 9:05|12/1/20 10:00", DAY, "3/4/20 5:06", {"date_format": "%m/%d/%y %H:%M"}),
        ("02-Jan-2020|31-Dec-2020", DAY, "04-Mar-2020", {"parse_dates": ["x"]}),
        ("JAN-2020|DEC-2020", DAY, "MAR-2020", {"date_format": {"x": "%b-%Y"}}),
    ],
)
def test_a_fill_is_spelled_like_its_column(tmp_path, cells, fill, written_as, options):
    content = "n;x\n1;{}\n2;{}\n3;{}\n".format
    written = refilled(tmp_path, content(*cells.split("|"), "NA"), {"x": fill}, **options)
    assert written.decode() == content(*cells.split("|"), written_as)


def test_all_that_is_not_a_gap_is_copied(tmp_path):
    layout = 'Étude\r\n\r\n"a"; b ;c\r\n"x";+1,50;u\r\n;;\r\n{};  {};"v;\nw"\n"y";2,25{}\r\nTotal;3,75;'.format
    options = {"skiprows": 2, "skipfooter": 1, "decimal": ",", "encoding": "cp1252"}
    written = refilled(tmp_path, layout("NA", "?", "").encode("cp1252"), {"a": "x", "b": 2, "c": "v;\nw"}, **options)
    assert written.decode("cp1252") == layout('"x"', "2,00", ';"v;\nw"')


@given(
    rows=st.lists(st.lists(st.text('ab ,;"\n\té', max_size=4), min_size=2, max_size=2), min_size=1, max_size=5),
    sep=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_text_changes_only_in_its_gaps(tmp_path_factory, rows, sep, quoting):
    fill = 'é,;\t"\nb'

    def written(rows):
        numbered = [["n", "p", "q"], [0, fill, fill], *([n, *row] for n, row in enumerate(rows))]
        csv.writer(text := io.StringIO(), delimiter=sep, quoting=quoting).writerows(numbered)
        return text.getvalue()

    rows = [[cell and f"a{cell}b" for cell in row] for row in rows]
    with warnings.catch_warnings(action="ignore"):
        copy = refilled(tmp_path_factory.mktemp("any"), written(rows), {"p": fill, "q": fill}, sep=sep, header=0)
    assert copy.decode() == written([[cell or fill for cell in row] for row in rows])


def test_a_header_that_equals_a_row_is_not_filled(tmp_path):
    assert refilled(tmp_path, "1,NA\n1,NA\n2,5\n", {"NA": 7}, header=0) == b"1,NA\n1,7\n2,5\n"


def test_a_long_file_is_spelled_for_r(tmp_path):
    file = TableFile(save(tmp_path, "zip;x;ok\n007;1.200,5;True\n;?;\n;;\n"), decimal=",", thousands=".")
    draws = [file.table.fillna({"zip": "007", "x": x, "ok": False}) for x in (1.04, 2.26)]
    file.write_many(draws, tmp_path / "long.csv")
    first, others = "1,007,1200.5,TRUE", ["2,NA,NA,NA", "2,007,1.0,FALSE", "2,007,2.3,FALSE"]
    rows = [f"{n},{row}" for n, other in enumerate(others) for row in (first, other)]
    assert (tmp_path / "long.csv").read_text().splitlines() == [".imp,.id,zip,x,ok", *rows]


def test_another_separator_keeps_the_cells_text(tmp_path):
    written = refilled(tmp_path, ";x\n007;1,50\n008;\n", {"x": 1.5}, "out.tsv", decimal=",")
    assert written.decode().splitlines() == ["\tx", "007\t1,50", "008\t1,50"]


def test_another_format_keeps_each_cells_meaning(tmp_path):
    cells = "+44,1.10,2023-03-01T00:30:00+02:00,08:30"
    file = TableFile(save(tmp_path, f"dial,price,at,clock\n{cells}\n+1,,2023-07-01T00:30:00+03:00,\n"))
    filled = file.table.fillna({"price": 2.5, "clock": pd.Timedelta("9h")})
    file.write_many([filled], tmp_path / "long.csv")
    assert (tmp_path / "long.csv").read_text().splitlines()[3] == f"1,1,{cells}"
    file.write(filled, tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [cell.value for cell in sheet[2]] == ["+44", 1.1, *cells.split(",")[2:]]
    assert (sheet["B2"].number_format, sheet["D3"].value) == ("0.00", "09:00")


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".ods", ".parquet"])
def test_the_input_is_read_once(tmp_path, suffix):
    write_table(TABLE, path := tmp_path / f"in{suffix}")
    file = TableFile(path)
    write_table(TABLE[::-1].reset_index(drop=True), path)
    file.write(file.table.fillna({"children": 7}), tmp_path / f"out{suffix}")
    pd.testing.assert_frame_equal(read_table(tmp_path / f"out{suffix}"), TABLE.fillna({"children": 7}))


def test_what_a_sheet_cannot_hold_is_refused_at_once(tmp_path):
    with pytest.raises(ValueError, match="would have 1,200,003 rows"):
        TableFile(save(tmp_path, CLEAN)).check_output(tmp_path / "long.xlsx", many=400_000)
    with pytest.raises(ValueError, match="'town' has a cell of over 32,767"):
        TableFile(save(tmp_path, CLEAN.replace("Ayr", "a" * 40_000))).check_output(tmp_path / "out.xlsx")


def parts_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_in_a_workbook_only_the_filled_cells_change(tmp_path):
    rows = [["x", "twice", "at"], [1.5, "=A2*2", datetime.time(8, 30)], [None, "=A3*2", None], [2.5, "=A4*2", None]]
    parts = parts_of(workbook(tmp_path / "plain.xlsx", Data=rows, Sums=[["=SUM(Data!A:A)"]]))
    sheet, extension = "xl/worksheets/sheet1.xml", b'<extLst><ext uri="lists"/></extLst></worksheet>'
    parts[sheet] = re.sub(rb"<v ?/>|<v></v>", b"<v>3</v>", parts[sheet]).replace(b"</worksheet>", extension)
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    file = TableFile(tmp_path / "a.xlsx")
    file.write(file.table.fillna({"x": 2.0, "at": datetime.time(9, 15)}), tmp_path / "b.xlsx")
    after = parts_of(tmp_path / "b.xlsx")
    assert {name for name in parts if parts[name] != after[name]} == {sheet, "xl/workbook.xml"}
    assert after[sheet].endswith(extension) and after[sheet].count(b"<v>3</v>") == 3
    with pytest.warns(UserWarning, match="extension"):
        book = openpyxl.load_workbook(tmp_path / "b.xlsx")
    assert [cell.value for cell in book["Data"][3]] == [2, "=A3*2", datetime.time(9, 15)]
    assert book.calculation.fullCalcOnLoad


def test_an_opendocument_file_keeps_its_other_sheets_and_its_runs_of_equal_cells(tmp_path):
    frame = pd.DataFrame({"a": [1.5, 2.5, 2.5, 3.5], "b": [1, None, None, 2], "c": [True, None, None, False]})
    with pd.ExcelWriter(str(tmp_path / "plain.ods")) as writer:
        frame.to_excel(writer, sheet_name="Data", index=False)
        pd.DataFrame({"note": ["Kept"]}).to_excel(writer, sheet_name="Notes", index=False)
    parts = parts_of(tmp_path / "plain.ods")
    run = (
        b'<table:table-row table:number-rows-repeated="2"><table:table-cell office:value="2.5" office:value-type='
        b'"float"/><table:table-cell table:number-columns-repeated="9"/></table:table-row>'
    )
    second, third = re.findall(rb"<table:table-row>.*?</table:table-row>", parts["content.xml"])[2:4]
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content.replace(second + third, run))
    file = TableFile(tmp_path / "a.ods")
    filled = file.table.fillna({"b": pd.Series({1: 7, 2: 8}), "c": True})
    file.write(filled, tmp_path / "b.ods")
    sheets = pd.read_excel(tmp_path / "b.ods", None, engine="odf")
    assert sheets["Data"].to_numpy().tolist() == filled.to_numpy().tolist() and sheets["Notes"].note[0] == "Kept"


def test_numbered_categories_in_parquet_are_labels(tmp_path):
    pd.DataFrame({"depot": pd.Categorical([10, None, 70])}).to_parquet(tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet").depot.cat.categories.tolist() == [10, 70]


def test_a_workbook_keeps_its_cells_types_styles_and_other_sheets(tmp_path):
    day = datetime.datetime(2020, 1, 2)
    rows = [["Title", None, None, None], ["zip", "x", "day", "grade"], ["01067", 1.5, day, 1], ["98765", 2, day, "=x"]]
    path = workbook(tmp_path / "a.xlsx", Data=[*rows, ["01067", "n/a"]], Notes=[["=1+1"]])
    book = openpyxl.load_workbook(path)
    book["Data"]["C3"].number_format, book["Data"]["D4"].data_type = "dd/mm/yy", "s"
    book.save(path)
    file = TableFile(path, skiprows=1)
    file.write(file.table.fillna({"x": 1.7777, "day": DAY, "grade": "=x"}), tmp_path / "b.xlsx")
    book = openpyxl.load_workbook(tmp_path / "b.xlsx")
    assert list(map(list, book["Data"].values)) == [*rows, ["01067", 1.8, DAY, "=x"]]
    assert (book["Data"]["C5"].number_format, book["Data"]["D5"].data_type) == ("dd/mm/yy", "s")
    assert book["Notes"]["A1"].value == "=1+1"


def test_merged_cells_are_not_filled(tmp_path):
    book = openpyxl.load_workbook(path := workbook(tmp_path / "a.xlsx", Data=[["a", "b"], ["x", 1], [None, 2]]))
    book.active.merge_cells("A2:A3")
    book.save(path)
    with pytest.raises(ValueError, match="A2:A3.*merged"):
        TableFile(path).check_output(tmp_path / "b.xlsx")


def test_parquet_keeps_its_arrow_types(tmp_path):
    cents, day = decimal.Decimal("1.25"), datetime.date(2020, 1, 2)

    def table(*last):
        return pa.table(
            {
                "id": pa.array([2**62 + 1, None], pa.int64()),
                "lists": pa.array([[1, None], None]),
                "n": pa.array([1, last[0]], pa.int8()),
                "x": pa.array([0.1, last[1]], pa.float32()),
                "price": pa.array([cents, last[2]], pa.decimal128(6, 2)),
                "day": pa.array([day, last[3]]),
                "town": pa.array(["Ayr", last[4]]).dictionary_encode(),
            }
        )

    pq.write_table(table(*[None] * 5), tmp_path / "a.parquet")
    file = TableFile(tmp_path / "a.parquet")
    assert file.table.id[0] == 2**62 + 1
    file.write(
        file.table.fillna({"n": 3, "x": 0.27, "price": 1.2549, "day": day, "town": "Ayr"}), tmp_path / "b.parquet"
    )
    written, expected = pq.read_table(tmp_path / "b.parquet"), table(3, 0.3, cents, day, "Ayr")
    assert written.schema == expected.schema and written.to_pylist() == expected.to_pylist()


def test_only_the_files_own_table_can_be_written(tmp_path):
    file = TableFile(save(tmp_path, CLEAN))
    with pytest.raises(ValueError, match="rows and columns that were read"):
        file.write(file.table[::-1], tmp_path / "out.csv")
