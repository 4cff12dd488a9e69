"""No observed cell changes, and what cannot be written is refused."""

import datetime
import io
import tracemalloc
import warnings
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tabvae import Imputer, TableFile, read_table, write_table

SUFFIXES = [".csv", ".tsv", ".xlsx", ".ods", ".parquet"]
LABELS = ["Ayr", "=A1", "a,b;c", 'say "so"', "two\nlines", "tab\tstop", "Zürich 東京", "<b>&amp;", "_x0041_", "#REF!"]


def random_table(seed, rows=24):
    generator = np.random.default_rng(seed)
    days = pd.to_timedelta(generator.integers(0, 60_000, rows), "D")
    table = pd.DataFrame(
        {
            "real": generator.normal(size=rows) * 10.0 ** generator.integers(-9, 9),
            "rounded": generator.normal(size=rows).round(2),
            "whole": generator.integers(-99, 10 ** generator.integers(1, 19), rows),
            "label": generator.choice(LABELS, rows),
            "code": generator.choice(["007", "010", "120"], rows),
            "yes": generator.random(rows) < 0.5,
            "day": pd.Timestamp(generator.choice([1800, 1900]), 1, 1) + days,
            "moment": pd.Timestamp("2020-01-01") + pd.to_timedelta(generator.integers(0, 10**10, rows), "ms"),
        }
    )
    return table.convert_dtypes().mask(generator.random(table.shape) < 0.15)


@pytest.mark.parametrize(("seed", "suffix"), list(enumerate(SUFFIXES)))
def test_a_random_table_is_filled_in_every_format_with_its_observed_cells_as_they_were(tmp_path, seed, suffix):
    table = random_table(seed)
    write_table(table, tmp_path / f"in{suffix}")
    file = TableFile(tmp_path / f"in{suffix}")
    with warnings.catch_warnings(action="ignore"):
        filled = Imputer("p-pvae", max_steps=2, random_state=seed).fit_transform(file.table)
    for other in SUFFIXES:
        file.write(filled, tmp_path / f"out{other}")
        written = read_table(tmp_path / f"out{other}")
        assert written.notna().all(axis=None)
        for name, values in table.items():
            assert written[name][values.notna()].tolist() == values.dropna().tolist(), (other, name)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_copy_that_changes_a_cell_is_not_kept(tmp_path, suffix, monkeypatch):
    write_table(pd.DataFrame({"a": [5, 2, 4], "b": [1.5, None, 2.5]}), tmp_path / f"in{suffix}")
    file = TableFile(tmp_path / f"in{suffix}")
    monkeypatch.setattr(file, "_fills", lambda filled: {"a": pd.Series([9], file._rows[-1:])})
    with pytest.raises(
        ValueError, match="row [34] of column 'a', .*4.* would be read back as .*9.*nothing was written"
    ):
        file.write(file.table, tmp_path / f"out{suffix}")
    assert [path.name for path in tmp_path.iterdir()] == [f"in{suffix}"]


def test_what_a_format_would_change_is_refused_at_once(tmp_path):
    (tmp_path / "in.csv").write_text("n,label\n5,a\x07b\n2,\n")
    with pytest.raises(ValueError, match=r"row 2 of column 'label', 'a\\x07b'"):
        TableFile(tmp_path / "in.csv").check_output(tmp_path / "out.ods")
    assert len(list(tmp_path.iterdir())) == 1


def test_a_character_that_xml_lacks_is_escaped(tmp_path):
    write_table(pd.DataFrame({"label": ["a\uffffb"]}), tmp_path / "out.xlsx")
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"].value == "a_xFFFF_b"


@pytest.mark.parametrize(("name", "label"), [("x", "a\rb"), ("x\ry", "a")])
def test_a_lone_carriage_return_stays_in_its_cell(tmp_path, name, label):
    write_table(table := pd.DataFrame({name: [label, "c"], "n": [1, 2]}), tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv").equals(table)


def test_an_array_in_a_cell_keeps_all_its_digits_as_text(tmp_path):
    vector = np.arange(1200) / 7
    write_table(pd.DataFrame({"vector": [vector]}), tmp_path / "out.csv")
    assert list(map(float, pd.read_csv(tmp_path / "out.csv").vector[0].strip("[]").split())) == vector.tolist()


def test_the_input_is_known_under_any_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other").mkdir()
    (tmp_path / "in.csv").write_text("a,b\n5,1\n2,\n")
    file = TableFile("in.csv")
    monkeypatch.chdir("other")
    file.write(file.table, "in.csv")
    file.write(file.table, "in.csv")
    with pytest.raises(ValueError, match="is the input"):
        file.write(file.table, tmp_path / "in.csv")
    with pytest.raises(ValueError, match="is the input"):
        file.write(file.table, (tmp_path / "in.csv").rename("moved.csv"))


def test_an_int96_date_stays_in_its_year(tmp_path):
    ends = [datetime.datetime(1, 1, 1), datetime.datetime(9999, 12, 31)]
    table = pa.table({"x": [1.5, None, 3.5], "end": [*ends, None]})
    pq.write_table(table, tmp_path / "in.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    file = TableFile(tmp_path / "in.parquet")
    file.write(file.table.ffill(), tmp_path / "out.parquet")
    written = pq.ParquetFile(tmp_path / "out.parquet", coerce_int96_timestamp_unit="us")
    assert written.read()["end"].to_pylist() == [*ends, ends[-1]] and written.schema[1].physical_type == "INT96"


def test_an_int96_time_keeps_its_nanoseconds(tmp_path):
    table = pa.table({"at": pa.array([10**18 + 1, None], pa.timestamp("ns"))})
    pq.write_table(table, tmp_path / "in.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert read_table(tmp_path / "in.parquet")["at"][0].nanosecond == 1


def test_a_string_view_is_filled_and_keeps_its_type(tmp_path):
    pq.write_table(pa.table({"town": pa.array(["a", None, "b"], pa.string_view())}), tmp_path / "in.parquet")
    file = TableFile(tmp_path / "in.parquet")
    file.write(file.table.ffill(), tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet") == pa.table({"town": pa.array(["a", "a", "b"], pa.string_view())})


def edited(path, cells, *replacements):
    """A workbook with these cells beside a column of numbers, and then with text replaced in its parts and names."""
    write_table(pd.DataFrame({"n": np.arange(len(cells)) + 0.5, "x": pd.Series(cells, dtype=object)}), path)
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as source, zipfile.ZipFile(path, "w") as archive:
        for name in source.namelist():
            content = source.read(name).decode()
            for old, new in replacements:
                name, content = name.replace(old, new), content.replace(old, new)
            archive.writestr(name, content)
    return path


def filled_down(path, suffix=None):
    file, output = TableFile(path), path.with_name(f"out{suffix or path.suffix}")
    file.write(file.table.ffill(), output)
    return read_table(output).x.tolist()


@pytest.mark.parametrize("label", ["a\x0bb", "a_x0020_b", "_x005F_"])
def test_a_label_that_needs_escapes_is_written_and_filled(tmp_path, label):
    assert filled_down(edited(tmp_path / "in.xlsx", ["c", label, None])) == ["c", label, label]


@pytest.mark.parametrize("suffix", [".xlsx", ".ods", ".csv"])
def test_a_date_before_1900_that_libreoffice_stored_as_a_number_survives(tmp_path, suffix):
    days = [datetime.datetime(2000, 1, 1), None, datetime.datetime(1950, 1, 1)]
    path = edited(tmp_path / "in.xlsx", days, ("<v>36526</v>", "<v>-18201</v>"))
    assert filled_down(path, suffix) == pd.to_datetime(["1850-03-01", "1850-03-01", "1950-01-01"]).tolist()


def test_parts_are_found_by_their_links(tmp_path):
    assert filled_down(edited(tmp_path / "in.xlsx", [3, None], ("workbook.xml", "main.xml"))) == [3, 3]


def test_an_xlsx_file_gets_no_macros(tmp_path):
    kinds = "openxmlformats-officedocument.spreadsheetml.sheet.main", "ms-excel.sheet.macroEnabled.main"
    path = edited(tmp_path / "in.xlsx", [3, None], kinds).rename(tmp_path / "in.xlsm")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("xl/vbaProject.bin", "code")
    for suffix, has_macros in (".xlsm", True), (".xlsx", False):
        assert filled_down(path, suffix) == [3, 3]
        with zipfile.ZipFile(tmp_path / f"out{suffix}") as archive:
            assert ("xl/vbaProject.bin" in archive.namelist()) == has_macros
            assert kinds[has_macros] in archive.read("[Content_Types].xml").decode()


@pytest.mark.parametrize("error", ["#DIV/0!", "#SPILL!", "#WERT!", "Err:502"])
def test_an_error_that_is_stored_as_zero_is_a_gap(tmp_path, error):
    stored = ('office:value="77"', 'office:value="0" table:formula="of:=1/0"'), (">77<", f">{error}<")
    assert read_table(edited(tmp_path / "in.ods", [0, 77, 3], *stored)).x.tolist() == [0, pd.NA, 3]


def test_an_error_of_a_newer_excel_is_a_gap(tmp_path):
    path = edited(tmp_path / "in.xlsx", [0, 77, 3], ('t="n"><v>77</v>', 't="e"><v>#SPILL!</v>'))
    assert read_table(path).x.tolist() == [0, pd.NA, 3]


@pytest.mark.parametrize("suffix", [".xlsx", ".ods"])
def test_durations_of_a_day_or_more_stay_durations(tmp_path, suffix):
    spans = pd.to_timedelta(["1h30min", "126h5min1.5s", None, "-3h"])
    assert filled_down(edited(tmp_path / f"in{suffix}", spans)) == pd.Series(spans).ffill().tolist()


@pytest.mark.parametrize("suffix", [".ods", ".csv"])
def test_merged_cells_are_refused_for_any_output(tmp_path, suffix):
    path = edited(
        tmp_path / "in.ods", [77, None], ('office:value="77"', 'office:value="7" table:number-rows-spanned="2"')
    )
    with pytest.raises(ValueError, match="B2:B3 .* merged"):
        filled_down(path, suffix)


def test_a_large_part_is_copied_in_pieces_and_a_larger_one_refused(tmp_path, monkeypatch):
    path = edited(tmp_path / "in.xlsx", [3, None])
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/media/image1.bmp", bytes(30_000_000))
    tracemalloc.start()
    assert filled_down(path) == [3, 3]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 15_000_000
    monkeypatch.setattr("tabvae.files.sheets.MOST_MEGABYTES", 20)
    with pytest.raises(ValueError, match="unpacks to 30 MB, and the limit is 20"):
        read_table(path)


def test_a_sheet_that_spans_too_many_cells_is_refused(tmp_path):
    book = openpyxl.load_workbook(path := edited(tmp_path / "in.xlsx", [3, None]))
    book.active["XFD1048576"].number_format = "0.0"
    book.save(path)
    assert read_table(path).shape == (2, 2)
    book.active["XFD1048576"] = 1
    book.save(path)
    with pytest.raises(ValueError, match="spans 1,048,576 rows and 16,384 columns, and the limit is 20,000,000 cells"):
        read_table(path)
    rows = "<table:table-row>", '<table:table-row table:number-rows-repeated="5000">'
    columns = "<table:table-cell ", '<table:table-cell table:number-columns-repeated="5000" '
    with pytest.raises(ValueError, match="the limit is 20,000,000 cells"):
        read_table(edited(tmp_path / "in.ods", [3, 4], rows, columns))
