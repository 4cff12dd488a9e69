import base64
import io
import json
import re

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from sklearn.impute import KNNImputer

from tabvae_study import compare
from tabvae_study.display import downloads, figures, paper_tables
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


@pytest.mark.parametrize(("worse_by", "count"), [(0.009, 24), (0.011, 0)])
def test_an_error_is_near_the_papers_within_a_hundredth(worse_by, count):
    assert paper_tables.papers_errors().count_near(published("table-1").eval(f"rmse = error + {worse_by}")) == count


@pytest.mark.parametrize(("times", "count"), [(1.09, 24), (1.11, 0)])
def test_an_area_is_near_the_papers_within_a_tenth_and_the_others_are_missed(times, count):
    rows = published("table-2").query("strategy != 'random'").eval(f"auic = auic * {times}")
    paper = paper_tables.papers_areas()
    assert paper.count_near(rows) == count == 24 - paper.missed(rows).drop("iris").to_numpy().sum()
