"""Tables as people type them: percentages, capitals, totals, comments, short years and stray cells."""

import csv
import warnings

import openpyxl
import pandas as pd
import pytest

from tabvae import TableFile, read_table, write_table
from tabvae.files import Assumption, Doubt

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

HEADER, ROWS = "town,beds,cost\n", "Ayr,12,1.5\nBath,30,2.25\nCork,,4\nDerby,7,0.5\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "in.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / "in.csv", **options)

    return read


@pytest.mark.parametrize(
    ("cells", "values", "fill", "written"),
    [
        ("47.3%|5.0%", [47.3, 5], 12.04, "12.0%"),
        ("47%|-5%", [47, -5], 12, "12%"),
        ("+4.7%|-5.0%", [4.7, -5], 1.2, "+1.2%"),
        ("4.7%|−5.0%", [4.7, -5], -1.2, "−1.2%"),
        ("47,3 %|5,5 %", [47.3, 5.5], 12.26, "12,3 %"),
        ("47,3\xa0%|5,5\xa0%", [47.3, 5.5], 12.26, "12,3\xa0%"),
        ("1 MARCH 2001|25 JUNE 2002", ["2001-03-01", "2002-06-25"], "2001-04-02", "2 APRIL 2001"),
        ("1-MAR-2001|25-JUN-2002", ["2001-03-01", "2002-06-25"], "2001-04-02", "2-APR-2001"),
        ("01-Sept-2001|25-Jun-2002", ["2001-09-01", "2002-06-25"], "2001-04-02", "02-Apr-2001"),
        ("01MAY2001|25JUN2002", ["2001-05-01", "2002-06-25"], "2001-04-02", "02APR2001"),
        ("01May01|25Jun02", ["2001-05-01", "2002-06-25"], "2001-04-02", "02Apr01"),
        ("may 1, 2001|june 25, 2002", ["2001-05-01", "2002-06-25"], "2001-04-02", "april 2, 2001"),
        ("tRUE|False", [True, False], False, "False"),
    ],
)
def test_a_cell_is_read_and_its_fill_is_spelled_alike(tmp_path, cells, values, fill, written):
    content = "n;x\n5;{}\n2;{}\n4;{}\n".format
    (tmp_path / "in.csv").write_bytes(content(*cells.split("|"), "").encode())
    with warnings.catch_warnings(action="ignore", category=Assumption):
        file = TableFile(tmp_path / "in.csv")
    kind = pd.Timestamp if isinstance(fill, str) else lambda value: value
    assert file.table.x.dropna().tolist() == list(map(kind, values))
    file.write(file.table.fillna({"x": kind(fill)}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes().decode() == content(*cells.split("|"), written)


def test_a_percentage_keeps_its_sign_in_a_workbook_and_is_a_number_for_r(tmp_path, read):
    read("n,x\n5,47.5%\n2,\n")
    file = TableFile(tmp_path / "in.csv")
    file.write(file.table.fillna(1.5), tmp_path / "out.xlsx")
    assert [cell.value for cell in openpyxl.load_workbook(tmp_path / "out.xlsx").active["B"]] == ["x", "47.5%", "1.5%"]
    file.write_many([file.table.fillna(1.5)], tmp_path / "long.csv")
    assert pd.read_csv(tmp_path / "long.csv").x.dropna().tolist() == [47.5, 47.5, 1.5]


def test_a_fraction_among_percentages_is_refused(read):
    with pytest.raises(ValueError, match="looks like numbers, but has '0.5'"):
        read("n,x\n5,47.5%\n2,0.5\n4,3.5%\n")


@pytest.mark.parametrize("word", ["Null", "nULL", "N/a", "Nan", "#n/a"])
def test_a_gap_word_may_have_any_case(read, word):
    assert read(f"town,x\nLeeds,1.5\n{word},{word}\nYork,2\n").isna().sum().tolist() == [1, 1]


def test_sodium_is_not_lost_in_silence(read):
    with pytest.warns(Doubt, match="'Na' may be a label"):
        read("ion,x\nK,1.5\nNa,7\nMg,2\n")


@pytest.mark.parametrize(
    "total", ["Sum,49,8.25", "SUMME,49,8.25", ",49,8.25", "合計,49,8.25", "Total,49,2.06", "Total,,"]
)
def test_a_total_is_known_by_its_sums(read, total):
    clean = read(HEADER + ROWS)
    with pytest.warns(Assumption, match="Row 6 .* total .* skipfooter=2"):
        pd.testing.assert_frame_equal(read(f"{HEADER}{ROWS}{total}\nSource: the wards\n"), clean)


def test_a_total_is_still_one_after_the_gaps_above_it_are_filled(read):
    with pytest.warns(Assumption, match="total"):
        assert len(read(HEADER + ROWS.replace("Cork,,", "Cork,20,1") + "Total,49,14.25\n")) == 4


def test_a_rule_below_the_table_is_not_filled_in_silence(read):
    with pytest.warns(Doubt, match="skipfooter=1"):
        read(HEADER + ROWS + "-----\n")


def test_a_label_that_r_would_lose_is_refused(tmp_path, read):
    read("region,x\nEU,1\nNA,\n", keep_default_na=False)
    with pytest.raises(ValueError, match="'region' has the label 'NA'"):
        TableFile(tmp_path / "in.csv", keep_default_na=False).check_output(tmp_path / "long.csv", many=2)


def test_a_last_row_that_is_no_sum_stays(read):
    assert len(read(HEADER + ROWS + "Ely,49,3\n")) == 5
    assert len(read("n,x\n1,\n2,\n3,\n")) == 3
    with pytest.warns(Doubt, match="skipfooter=0"):
        assert read(HEADER + ROWS + "Total,20,3\n").town.tolist()[-1] == "Total"


@pytest.mark.parametrize("comments", ["# a note\n", "# by A, B, and C\n#\n# a,b,c,d,e\n", "#x,y,z\n", "#a,b\n" * 9])
@pytest.mark.parametrize("sep", ",;")
def test_comments_above_the_header_are_skipped(read, comments, sep):
    clean = read(HEADER + ROWS)
    with pytest.warns(Assumption, match=f"skiprows={comments.count(chr(10))}"):
        pd.testing.assert_frame_equal(read(comments + (HEADER + ROWS).replace(",", sep)), clean)


def test_a_comment_is_no_header_of_a_table_of_names(read):
    with pytest.warns(Assumption):
        assert list(read("# made by, me\nname,town\nAnn,Ayr\nBob,\n")) == ["name", "town"]


def test_a_header_may_begin_like_a_comment(read):
    assert list(read("# " + HEADER + ROWS)) == ["# town", "beds", "cost"]
    with pytest.warns(Assumption):
        assert read("# a note\n#,beds,cost\n" + ROWS).shape == (4, 3)


@pytest.mark.parametrize("options", [{}, {"date_format": "%m/%d/%y"}])
def test_the_century_is_stated_with_the_option_for_the_other(read, options):
    content = "born,n\n03/14/67,5\n12/31/99,2\n02/28/04,4\n"
    with pytest.warns(Assumption) as caught:
        assert read(content, **options).born.dt.year.tolist() == [2067, 1999, 2004]
    notice = caught[-1].message.args[0]
    assert "'03/14/67' in 2067; for the century before" in notice
    assert read(content, date_format="%m/%d/%y", **notice.parts[3]).born.dt.year.tolist() == [1967, 1999, 2004]


@pytest.mark.parametrize("places", [["E3"], ["E2", "F2", "G9"], ["XFD2"]])
def test_a_stray_cell_is_left_alone(tmp_path, read, places):
    clean = read(HEADER + ROWS)
    clean.to_excel(tmp_path / "in.xlsx", index=False)
    book = openpyxl.load_workbook(tmp_path / "in.xlsx")
    for place in places:
        book.active[place] = 1234.5
    book.save(tmp_path / "in.xlsx")
    file = TableFile(tmp_path / "in.xlsx")
    pd.testing.assert_frame_equal(file.table, clean)
    file.write(file.table.ffill(), tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [cell.coordinate for row in sheet for cell in row if cell.value == 1234.5] == places


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_with_no_mark_is_refused_like_any_other_encoding(read, encoding):
    with pytest.raises(ValueError, match="is not UTF-8; pass encoding="):
        read((HEADER + ROWS).encode(encoding))
    assert read((HEADER + ROWS).encode(encoding), encoding=encoding).shape == (4, 3)


@pytest.mark.parametrize(
    "content",
    [
        "n,x\n" + "".join(f"{n},{n}.5\n" for n in range(20)) + "7,{}\n",
        "n,x\n" + "".join(f"{n},2020-01-{n + 1}\n" for n in range(20)) + "7,{}\n",
        "n,x\n5,{0}\n2,{0}.\n",
        "{0},{0}\n1,2\n",
        HEADER + ROWS + "{}\n",
    ],
    ids=["number", "date", "label", "name", "note"],
)
def test_a_message_quotes_only_the_start_of_a_long_cell(read, content):
    with pytest.raises((ValueError, UserWarning), match="'lorem ipsum") as caught:
        read(content.format("lorem ipsum " * 999 + "end"))
    assert len(str(caught.value)) < 400


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("a,b\n1,x\\,y\n2,z\\\\\n", {"escapechar": "\\"}),
        ("a,b~1,x~2,y~", {"lineterminator": "~"}),
        ("% note\na,b\n1,x% why\n2,y\n", {"comment": "%"}),
        ("a,b\n1,'x,y'\n2,z\n", {"quotechar": "'"}),
        ("a,b\n1,x\n5,6,7\n2,y\n", {"on_bad_lines": "skip"}),
        ("a,b\n1,x\n5,6,7\n2,y\n4,z\n", {"on_bad_lines": "skip", "nrows": 2}),
        ("a  b\n1 x\n2\ty\n", {"sep": r"\s+"}),
        ("t,u\na,b\n1,x\n2,y\n", {"header": 1}),
        ("t,u\na,b\n1,x\n2,y\n", {"header": [0, 1]}),
        ("t,u\n1,x\n2,y\n", {"header": 0, "names": ["a", "b"]}),
        ("1,x\n2,y\n", {"header": None, "usecols": [1]}),
        ("a,a\n1,x\n2,y\n", {"header": "infer", "names": None, "low_memory": False}),
        ("a\tb\n1\tx,y\n2\tz,y\n", {"dialect": "excel-tab"}),
        ("a;b\nx;y\nz;y\n", {"dialect": csv.excel}),
        ('a,b\n1,"x""y"\n2,z\n', {"doublequote": False}),
        ('a,b,c\n1, "x,y"\n2,z,w\n', {"skipinitialspace": False, "usecols": ["a", "c"]}),
        ("a b\n1  x\n2   y\n", {"sep": " ", "skipinitialspace": True}),
        ("t\n\na,b\n1,x\n2,y\n", {"skip_blank_lines": False, "header": 2}),
        ("a,b\n1,x\n5,y,7\n2,y\n", {"engine": "python", "on_bad_lines": lambda row: row[:2]}),
        ('a::b\n1::"x"\n2::y\n', {"sep": "::", "engine": "python"}),
        ("a,b\n1,x\n5,z\n2,y\n", {"skiprows": lambda n: n == 2, "usecols": lambda name: name == "b"}),
    ],
)
def test_the_options_mean_what_they_do_in_pandas(tmp_path, read, content, options):
    table, expected = read(content, **options), pd.read_csv(tmp_path / "in.csv", **options)
    assert list(table) == list(expected) and table.to_numpy().tolist() == expected.to_numpy().tolist()


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(("name", "value"), [("skiprow", 1), ("engine", "steam"), ("chunksize", 2), ("header", 9)])
def test_an_option_that_cannot_work_is_refused_by_name(tmp_path, read, suffix, name, value):
    write_table(read(HEADER + ROWS), tmp_path / f"clean{suffix}")
    with pytest.raises((TypeError, ValueError), match=name):
        read_table(tmp_path / f"clean{suffix}", **{name: value})


def test_a_workbook_is_read_alike_by_another_engine(tmp_path, read):
    write_table(clean := read(HEADER + ROWS), tmp_path / "in.xlsx")
    pd.testing.assert_frame_equal(read_table(tmp_path / "in.xlsx", engine="openpyxl"), clean)


@pytest.mark.parametrize(
    ("content", "gap", "fill", "options"),
    [
        ('n,x\n5,"a,\\"b"\n2,{}\n4,c\n', "", '"a,\\"b"', {"doublequote": False, "escapechar": "\\"}),
        ('n,x\n5,"a,b"\n2,{}\n4,c\n', " ", '"a,b"', {"skipinitialspace": False}),
        ("n x\n\t5 a\n\t2 {}\n", "?", "a", {"sep": r"\s+"}),
    ],
)
def test_a_fill_is_written_in_the_files_dialect(tmp_path, content, gap, fill, options):
    (tmp_path / "in.csv").write_bytes(content.format(gap).encode())
    file = TableFile(tmp_path / "in.csv", **options)
    file.write(file.table.ffill(), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == content.format(fill)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".ods"])
@pytest.mark.parametrize("chosen", [["town", "beds"], ["beds", "cost"]])
def test_a_column_that_was_left_out_is_not_handed_on(tmp_path, read, suffix, chosen):
    write_table(clean := read(HEADER + ROWS), tmp_path / f"all{suffix}")
    file = TableFile(tmp_path / f"all{suffix}", usecols=chosen)
    with pytest.warns(UserWarning, match="holds the table alone"):
        file.write(file.table.ffill(), tmp_path / f"out{suffix}")
    pd.testing.assert_frame_equal(read_table(tmp_path / f"out{suffix}"), clean[chosen].ffill())


def test_the_rows_after_nrows_are_copied_as_a_footer_is(tmp_path, read):
    read(HEADER + ROWS + "Ely,,3\n")
    file = TableFile(tmp_path / "in.csv", nrows=4)
    file.write(file.table.ffill(), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == HEADER + ROWS.replace(",,", ",30,") + "Ely,,3\n"
