import code
import doctest
import inspect
import json
import pkgutil
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

import tabvae
from tabvae_study.display.claims import headlines

TOP = Path(__file__).parents[1]
CHAPTERS = sorted((TOP / "book").glob("*.ipynb"))
README = (TOP / "README.md").read_text(encoding="utf-8")


def examples(page):
    return re.findall(r"```python\n(.*?)```", page, re.S)


class Console(code.InteractiveConsole):
    def showtraceback(self, *details, **options):
        raise

    showsyntaxerror = showtraceback


def pasted(text):
    """The names after a line-by-line paste into an interpreter, where a blank line ends a block."""
    console = Console({"__name__": "__main__"})
    assert not [console.push(line) for line in [*text.splitlines(), ""]][-1]
    return console.locals


def test_the_readmes_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = pasted("\n".join(examples(README)))
    assert names["holed"].isna().any().any() and names["filled"].notna().all().all()


def test_the_readmes_figures_agree_with_the_records():
    assert [figure for figure in headlines() if f"**{figure}**" not in README] == []


def test_importing_every_public_name_loads_no_plotting_or_jupyter():
    unwanted = "matplotlib", "IPython", "ipykernel", "tabvae_study"
    script = f"import sys, tabvae.cli; from tabvae import *; sys.exit(any(name in sys.modules for name in {unwanted}))"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


API = (TOP / "book" / "api.md").read_text(encoding="utf-8")


REFERENCE = "".join(path.read_text(encoding="utf-8") for path in sorted((TOP / "book").glob("*.md")))


@pytest.mark.parametrize("example", examples(REFERENCE), ids=lambda example: example.split()[-1])
def test_an_example_of_the_reference_can_be_pasted(example, people, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people.to_csv("my.csv", index=False)
    people[["height", "weight"]].to_stata("my.dta")
    assert pasted(example).keys() - {"__name__", "__builtins__"}


def test_every_entry_of_the_api_page_links_to_a_chapter():
    entries = API.split(".. auto")[1:]
    chapters = [re.search(r"Chapter: :doc:`(\w+)`", entry) for entry in entries]
    assert entries and all(found and (TOP / "book" / f"{found[1]}.ipynb").exists() for found in chapters)


@pytest.mark.parametrize("name", re.findall(r"auto(?:class|function):: ([\w.]+)$", API, re.M))
def test_an_entry_of_the_api_page_has_an_example_that_needs_nothing_before_it(name):
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(pkgutil.resolve_name(name)), {}, name, None, None)
    assert example.examples or re.search(rf"\nfrom tabvae.* import .*\b{name.rpartition('.')[2]}\b", API)
    assert doctest.DocTestRunner().run(example).failed == 0


def test_the_citation_has_the_packages_version():
    assert yaml.safe_load((TOP / "CITATION.cff").read_text(encoding="utf-8"))["version"] == tabvae.__version__


def test_each_deliberate_fault_still_finds_its_line():
    for _, file, old, _ in runpy.run_path(TOP / "tests" / "mutations.py")["FAULTS"].values():
        assert (TOP / "tabvae" / file).read_text(encoding="utf-8").count(old) == 1, file


def prose(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".md":
        return text
    return "\n".join("".join(cell["source"]) for cell in json.loads(text)["cells"] if cell["cell_type"] == "markdown")


PROSE = "\n".join(map(prose, [TOP / "README.md", *CHAPTERS, *(TOP / "book").glob("*.md")]))
COMMANDS = sorted({line for block in re.findall(r"```bash\n(.*?)```", PROSE, re.S) for line in block.splitlines()})


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_needs_no_activated_environment(command):
    program, *arguments = (word for word in shlex.split(command, comments=True) if not word.startswith("DASK_"))
    if program == "make":
        subprocess.run([program, "--dry-run", *arguments], cwd=TOP, check=True, capture_output=True)
    elif program not in ("python3", "conda"):
        assert (
            re.fullmatch(r"\.venv[\w-]*/bin/[\w-]+", program)
            and Path(sys.executable).with_name(Path(program).name).exists()
        )


def run_documented(command, folder):
    subprocess.run(command.replace(".venv/bin", str(Path(sys.executable).parent)), shell=True, cwd=folder, check=True)


@pytest.mark.parametrize("command", [command for command in COMMANDS if "/papermill " in command])
def test_the_papermill_commands_run(command, people, tmp_path, all_cores):
    shutil.copytree(TOP / "book", tmp_path / "book")
    table = people
    if "price" in command:
        table = pd.concat([people, people.assign(height=people.height + 1)]).eval("price = 3 * height")
    table.round(1).to_csv(tmp_path / "my.csv", index=False)
    is_study = "my.csv" in command and "your_table" not in command
    run_documented(command + " -p steps 20 -p seeds 0,1" * is_study, tmp_path)
    [notebook] = tmp_path.glob("*.ipynb")
    if is_study:
        outputs = str([cell.get("outputs") for cell in json.loads(notebook.read_text(encoding="utf-8"))["cells"]])
        assert "<table" in outputs and "Only the run that you asked for" in outputs
        assert not re.search("concrete|yacht|stderr", outputs, re.I)
    if "filled.csv" in command:
        assert pd.read_csv(tmp_path / "filled.csv").notna().all(axis=None)
        reported = (tmp_path / "filled.csv").rename(tmp_path / "reported.csv")
        for start in ".venv/bin/tabvae fill my.csv filled.csv", ".venv/bin/jupyter nbconvert":
            run_documented(next(other for other in COMMANDS if other.startswith(start)), tmp_path)
        assert (tmp_path / "filled.csv").read_bytes() == reported.read_bytes()
        page = (tmp_path / "report.html").read_text(encoding="utf-8")
        assert "<mark>" in page and page.count("<img") == 2 and "columns_named" not in page
