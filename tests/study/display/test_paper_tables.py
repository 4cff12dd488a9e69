import base64
import io
import json
import re

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.impute import KNNImputer

from tabvae_study import compare
from tabvae_study.display import downloads, figures, paper_tables
from tabvae_study.experiments.folds import MASKS
from tabvae_study.experiments.published import published

NAME = r"<b>my_$\own$ 100% & more"


@pytest.fixture
def shown(monkeypatch):
    """The HTML that is displayed."""
    pages = []
    for module in downloads, figures:
        monkeypatch.setattr(module, "display", lambda html: pages.append(html.data))
    return pages


def test_a_readers_rows_go_through_the_papers_tables_and_curves(shown, monkeypatch):
    rows = compare({NAME: KNNImputer()}, ["yacht"], [0, 1], strategies={"random": "random"}, curves=True, n_jobs=1)
    assert rows.curve.map(json.loads).map(sum).tolist() == pytest.approx(rows.auic.tolist(), abs=1e-3)

    paper_tables.table_1(rows)
    paper_tables.table_2(rows)
    assert f"{rows.rmse.mean():.3f}" in shown[0] and f"{rows.auic.mean():.2f}" in shown[2] and "<b>my" not in shown[0]
    csv = base64.b64decode(re.search('base64,(.*?)"', shown[1])[1]).decode()
    table = pd.read_csv(io.StringIO(csv), header=[0, 1], index_col=0)
    assert table.loc["yacht", ("here", NAME)] == pytest.approx(rows.rmse.mean(), abs=1e-6)

    monkeypatch.setattr(plt, "show", lambda: plt.savefig(io.BytesIO(), format="pdf"))
    paper_tables.curves(rows)
    assert [text.get_text() for text in plt.gcf().legends[0].texts] == [f"{NAME}: Random"]
    plt.close()


def test_table_2_refuses_to_average_over_strategies():
    with pytest.raises(ValueError, match="one strategy for each model"):
        paper_tables.table_2(published("table-2"))


def test_latex_escapes_a_readers_names():
    latex = downloads.as_latex(pd.DataFrame({"a_b": [0.12345, None]}, ["50% & up", "rupert"]))
    assert r"& a\_b \\" in latex and r"50\% \& up & 0.123 \\" in latex and r"Rupert & -- \\" in latex


@pytest.mark.parametrize(("by", "mark"), [(-0.011, "better"), (-0.009, "level"), (0.009, "level"), (0.011, "worse")])
def test_an_error_is_level_with_the_papers_within_a_hundredth(by, mark):
    assert paper_tables.papers_errors().count(published("table-1").eval(f"rmse = error + {by}"))[mark] == 24


@pytest.mark.parametrize(("times", "mark"), [(0.89, "better"), (0.91, "level"), (1.09, "level"), (1.11, "worse")])
def test_an_area_is_level_with_the_papers_within_a_tenth(times, mark):
    rows = published("table-2").query("strategy != 'random'").eval(f"auic = auic * {times}")
    assert paper_tables.papers_areas().count(rows)[mark] == 24


def test_the_folds_give_the_deviation_of_one_split_under_one_mask():
    random = np.random.default_rng(0)
    errors = random.normal(0, 0.3, (4000, 1)) + random.normal(0, 0.4, (4000, MASKS))
    folds = pd.DataFrame({"dataset": "wine", "model": "rupert", "rmse": errors.mean(1)})
    folds["mask_deviation"] = errors.std(1, ddof=1)
    assert paper_tables.papers_errors().deviations(folds).rupert["wine"] == pytest.approx(0.5, abs=0.01)


def test_the_page_and_both_downloads_have_our_figure_its_deviation_the_papers_and_a_mark(shown):
    rows = pd.DataFrame({"dataset": "boston", "model": "p-pvae", "rmse": [0.14, 0.15, 0.16]})
    paper_tables.table_1(rows[1:2], others=rows)
    csv, latex = (base64.b64decode(text).decode() for text in re.findall('base64,(.*?)"', shown[1]))
    assert "<b>0.150 ±\xa00.010</b><small>better than 0.17</small>" in shown[0]
    assert "boston,0.15,0.01,0.17,better" in csv and "boston & 0.150 ±\xa00.010 (0.17, better)" in latex
