import openpyxl
import pandas as pd
import pytest

from tabvae import read_table, write_table

CLEAN = "town,children,height,born\nAyr,2,1.75,2001-03-04\nNone,,1.6,1999-12-31\nZürich,0,,\n"


def read(tmp_path, content, name="table.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_table(tmp_path / name, **options)


def test_a_clean_file(tmp_path):
    frame = read(tmp_path, CLEAN)
    assert frame.children.tolist() == [2, pd.NA, 0] and frame.children.dtype == "Int64"
    assert frame.town.tolist() == ["Ayr", "None", "Zürich"]
    assert frame.born[0] == pd.Timestamp(2001, 3, 4)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("Ayr", "Ayr "),
        CLEAN.replace(",2,", ",2.0,"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("None,,", "None,N/A,"),
        CLEAN.replace("-", "/"),
        "\ufeff" + CLEAN,
    ],
)
def test_harmless_differences(tmp_path, content):
    pd.testing.assert_frame_equal(read(tmp_path, content, "TABLE.CSV"), read(tmp_path, CLEAN))


@pytest.mark.parametrize(
    ("content", "message", "options"),
    [
        (CLEAN.replace(",", ";").replace(".", ","), "'height'.*'1,75'.*decimal=", {"decimal": ","}),
        ("Survey\n" + CLEAN, "skiprows=", {"skiprows": 1}),
        (CLEAN + "Total,2,3.35,\n", "skipfooter=1", {"skipfooter": 1}),
        ("Survey,,,\n" + CLEAN, "skiprows=", {"skiprows": 1}),
        (CLEAN.encode("cp1252"), "encoding=", {"encoding": "cp1252"}),
        (CLEAN.replace("0,,", "0,unknown,"), "'height'.*'unknown'.*na_values=", {"na_values": ["unknown"]}),
        (
            CLEAN.replace("2001-03-04", "04/03/2001").replace("1999-12-31", "31/12/1999"),
            "'born'.*date_format=",
            {"parse_dates": ["born"], "date_format": "%d/%m/%Y"},
        ),
    ],
)
def test_the_message_names_an_option_that_mends_the_file(tmp_path, content, message, options):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)
    pd.testing.assert_frame_equal(read(tmp_path, content, **options), read(tmp_path, CLEAN))


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "not one table"),
        ("a,a\n1,2\n", "a.csv", "'a' seems to be repeated"),
        (CLEAN, "a.doc", "must end in"),
    ],
)
def test_refusals(tmp_path, content, name, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content, name)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
def test_what_is_written_reads_back(tmp_path, suffix):
    frame = read(tmp_path, CLEAN.replace("Ayr", "=A1"))
    write_table(frame, tmp_path / f"copy{suffix}")
    pd.testing.assert_frame_equal(read_table(tmp_path / f"copy{suffix}"), frame)


def test_text_never_becomes_a_formula(tmp_path):
    write_table(pd.DataFrame({"=B1": ["=A1"]}), tmp_path / "a.xlsx")
    assert [cell.data_type for cell in openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]] == ["s", "s"]


def test_codes_keep_their_leading_zeros(tmp_path):
    assert read(tmp_path, "zip,n\n01234,0\n98765,10\n").to_numpy().tolist() == [["01234", 0], ["98765", 10]]
