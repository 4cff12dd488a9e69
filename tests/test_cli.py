import ast
import re
import shlex
import signal
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tabvae
from tabvae import Imputer, impute_many, read_table
from tabvae.cli import main

QUICK = ["--max-steps", "5"]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch, people):
    monkeypatch.chdir(tmp_path)
    people.dropna(how="all").round(1).to_csv("in.csv", index=False)


def fill(*arguments):
    return main(["fill", *arguments, *QUICK])


def test_the_same_file_comes_back_with_only_its_gaps_changed(capsys):
    generator = np.random.default_rng(0)
    rows = [
        f"0{1000 + n % 3};{'+-'[n % 2]};{50 + n / 2:g};{generator.integers(9)}".replace(".", ",") for n in range(30)
    ]
    template = "\r\n".join(["\ufeffzip;rh;kg;n", *rows, "{};+;{};3", "01001;{};{};{}", ""])
    Path("in.csv").write_bytes(template.format("", "n/a", "", "", "?").encode())
    assert fill("in.csv", "out.csv", "--decimal", ",", "--leave", "n", "--marks", "marks.csv") == 0

    number = r"[56]\d(,[1-9])?"
    expected = template.replace("+", r"\+").format("0100[012]", number, "[+-]", number, r"\?")
    assert re.fullmatch(expected, Path("out.csv").read_bytes().decode())
    assert np.argwhere(pd.read_csv("marks.csv")).tolist() == [[30, 0], [30, 2], [31, 1], [31, 2]]
    printed = capsys.readouterr()
    assert "kg: number (50 to 64.5); filled 2 of 2 gaps; took 'n/a' for a gap" in printed.out
    assert "rh: label (+, -)" in printed.out and "filled 0 of 1 gap;" in printed.out and "Filled 4 cells" in printed.out
    assert printed.err == ""  # nobody is watching, so there is no bar


def test_a_lack_of_memory_is_named(capsys, monkeypatch):
    monkeypatch.setattr(Path, "read_bytes", lambda path: bytes(2**62))
    assert fill("in.csv", "out.csv") == 1
    assert capsys.readouterr().err == "tabvae: There is not enough memory to fill in.csv.\n"


def test_a_terminal_gets_a_bar(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert fill("in.csv", "out.csv") == 0 and "100%" in capsys.readouterr().err


@pytest.mark.parametrize("kept", ["out.csv", "marks.csv"])
def test_a_file_that_exists_is_replaced_only_on_request(kept, capsys, monkeypatch):
    Path(kept).write_text("mine")
    with monkeypatch.context() as untrained:
        untrained.delattr(Imputer, "fit")
        assert fill("in.csv", "out.csv", "--marks", "marks.csv") == 1
    assert f"{kept} exists. Choose another name, or pass --overwrite." in capsys.readouterr().err
    assert Path(kept).read_text() == "mine"
    assert fill("--overwrite", "in.csv", "out.csv", "--marks", "marks.csv") == 0 and Path(kept).read_text() != "mine"


def test_a_terminated_write_leaves_nothing(monkeypatch):
    def terminated(self, path, *arguments):
        path.write_text("half")
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr("tabvae.files.text.TextFile.copy", terminated)
    usual = signal.getsignal(signal.SIGTERM)
    assert fill("in.csv", "out.csv") == 130
    assert list(Path().iterdir()) == [Path("in.csv")] and signal.getsignal(signal.SIGTERM) == usual


def test_the_fills_are_the_imputers_for_that_seed_in_any_format():
    expected = Imputer("p-pvae", max_steps=5, random_state=3).fit_transform(read_table("in.csv")).round(1)
    for name in "out.tsv", "out.xlsx", "out.parquet":
        assert fill("in.csv", name, "--seed", "3", "--model", "p-pvae") == 0
        pd.testing.assert_frame_equal(read_table(name), expected)


def test_a_long_file_holds_the_table_and_then_those_of_impute_many(capsys):
    read_table("in.csv").assign(who=lambda table: table.index // 2).to_csv("in.csv", index=False)
    assert fill("in.csv", "long.csv", "--imputations", "2", "--subject", "who", "--leave", "town", "--seed", "3") == 0
    assert "who: subject (30 of them)" in capsys.readouterr().out
    table, long = read_table("in.csv"), read_table("long.csv")
    drawn = impute_many(table, 2, where=list(table.columns.drop("town")), subject="who", max_steps=5, random_state=3)
    for (_, part), expected in zip(long.groupby(".imp"), [table, *drawn], strict=True):
        pd.testing.assert_frame_equal(part.set_index(part[".id"].to_numpy(int) - 1).iloc[:, 2:], expected)


def test_a_wide_file_is_refused_before_its_columns_are_read(capsys, monkeypatch):
    monkeypatch.delattr("tabvae.files.grid.read_columns")
    pd.DataFrame(np.ones((9, 700))).add_prefix("gene").to_csv("in.csv", index=False)
    assert fill("in.csv", "out.csv") == 1
    assert re.search("700 columns.*limit is 300.*use --model te-pvae", capsys.readouterr().err)


def test_a_total_is_still_the_sum_after_rounding(capsys):
    parts = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (60, 3)).round(1), columns=list("abc"))
    table = parts.assign(total=parts.sum(axis=1).round(1))
    table.mask(np.random.default_rng(1).random(table.shape) < 0.2).to_csv("in.csv", index=False)
    assert fill("in.csv", "out.csv") == 0 and "total = a +b +c" in capsys.readouterr().out
    assert pd.read_csv("out.csv").eval("a + b + c - total").abs().max() < 1e-9


def test_warnings_name_the_commands_options(capsys):
    car = np.arange(120) % 2
    pd.DataFrame({"car": car, "km": np.where(car, np.arange(120), np.nan)}).to_csv("in.csv", index=False)
    assert fill("in.csv", "out.csv") == 0
    [warning] = [line for line in capsys.readouterr().out.splitlines() if line.startswith("Warning: ")]
    assert "'km' is missing in all 60 rows" in warning and "--leave" in warning


ROWS = "".join(f"{['EU', 'US'][n % 2]},{n}.5\n" for n in range(8))


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        (ROWS + "EU,\n", 9),
        (f"region,x\n{ROWS}NA,1.5\nEU,\n", 10),
        (f"region,x\n{ROWS}EU,not known\n", 9),
        (f"region,x\n{ROWS}EU,-none-\n", 9),
        (f"region,x\nWhere?,How much?\n{ROWS}EU,\n", 9),
        (f"region,x\n{ROWS}EU,\n".replace(",", ";").replace(".5", ",500").replace("0,", "9,"), 9),
        ("the day [d],x\n" + "".join(f"{n}/11/2019,{n}\n" for n in range(1, 9)) + ",3\n", 9),
    ],
)
def test_it_stops_at_a_doubt_and_its_advice_works(content, rows, capsys):
    Path("in.csv").write_text(content)
    assert fill("in.csv", "out.csv") == 1 and not Path("out.csv").exists()
    [line] = capsys.readouterr().err.splitlines()
    assert (
        fill("in.csv", "out.csv", *shlex.split(re.search(r"[Pp]ass (--.*?)(;| or else)", line)[1]), "--model", "p-pvae")
        == 0
    )
    printed = capsys.readouterr().out
    assert f"Read {rows} rows" in printed and "Filled 1 cell," in printed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.csv out.csv", "absent.csv"),
        ("subject=12/in.csv out.csv", "'subject=12/in.csv'"),
        ("in.csv subject=12/out.csv", " subject=12/out.csv"),
        ("in.csv in.csv", "is the input"),
        ("in.csv in.csv --overwrite", "is the input"),
        ("in.csv link.csv", "is the input"),
        ("in.csv out.csv --marks in.csv", "is the input"),
        ("in.csv out.csv --marks out.csv", "is the output"),
        ("in.csv absent/out.csv", "does not exist"),
        ("in.csv folder.csv", "is a folder"),
        ("in.csv out.xls", "must end in"),
        ("in.csv out.csv --marks marks.doc", "must end in"),
        ("in.csv out.csv --leave heigth", "'heigth'"),
        ("in.csv out.csv --subject who", "'who'"),
        ("in.csv out.csv --na-values heigth=0", "'heigth'"),
        ("in.csv out.csv --dtype height=tall", "tall"),
        ("in.csv out.csv --encoding klingon", "--encoding"),
        ("in.csv out.csv --imputations 1", "at least 2"),
        ("in.csv out.csv --model best", "'best'"),
        ("in.csv out.csv --skipfooter 58", "rows"),
    ],
)
def test_bad_input_gets_one_line_before_any_training(arguments, cause, capsys):
    Path("link.csv").hardlink_to("in.csv")
    Path("folder.csv").mkdir()
    before = Path("in.csv").read_bytes()
    assert fill(*arguments.split()) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line and Path("in.csv").read_bytes() == before
    assert sorted(path.name for path in Path().iterdir()) == ["folder.csv", "in.csv", "link.csv"]


@pytest.mark.parametrize("arguments", ["", "fill in.csv", "fill in.csv out.csv --seed x", "fill a b --dayfirst 3"])
def test_bad_arguments_get_one_line(arguments, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments.split())
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_help_loads_no_large_library():
    code = "import sys; sys.modules.update(numpy=None, torch=None); from tabvae.cli import main; main()"
    command = [sys.executable, "-c", code, "fill", "--help"]
    assert "--imputations" in subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_the_lazy_names_are_those_that_a_type_checker_sees():
    imports = [
        node for node in ast.walk(ast.parse(Path(tabvae.__file__).read_text())) if isinstance(node, ast.ImportFrom)
    ]
    homes = {
        name.name: f"tabvae.{node.module}" for node in imports if node.level and node.module for name in node.names
    }
    assert sorted(homes) == sorted(tabvae.__all__)
    assert all(getattr(tabvae, name) is getattr(import_module(home), name) for name, home in homes.items())
    assert tabvae.__getattr__("files") is import_module("tabvae.files") and not hasattr(tabvae, "absent")
