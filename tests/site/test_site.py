from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname, urlopen

import pandas as pd
import pytest

TOP = Path(__file__).parents[2]
PAGES = sorted(path.stem for path in (TOP / "book").iterdir() if path.suffix in (".md", ".ipynb"))

FAULTS = """() => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    const clipped = (e) => e.scrollWidth > e.clientWidth + 1;
    const tables = all(".table-scroll, .pst-scrollable-table-container");
    return [
        ...all("article img").filter((e) => !e.naturalWidth).map((e) => "broken image " + e.src),
        ...all("article img").filter((e) => e.closest("a")?.href !== e.src).map((e) => "cannot be opened " + e.src),
        ...all("article .math").filter((e) => !e.querySelector("mjx-container")).map((e) => "maths " + e.textContent),
        ...all("div.math, div.math mjx-container").filter(clipped).map((e) => "cut equation " + e.textContent),
        ...tables.filter(clipped).map((e) => "clipped table " + e.textContent.replace(/\\s+/g, " ").slice(0, 80)),
        ...all("article pre").filter(clipped).map((e) => "a line does not wrap " + e.textContent),
        ...all(".verdict svg").filter((e) => /nan/.test(e.innerHTML)).map((e) => "broken plot " + e.innerHTML),
        ...all(".caption-number").map((e) => "could be taken for a paper's figure " + e.textContent),
        ...all("mjx-merror, .stderr, .traceback").map((e) => "error or warning " + e.textContent),
        ...all(".cell_output p").filter((e) => /\\bnan\\b/.test(e.textContent)).map((e) => "nan in " + e.textContent),
        ...(document.documentElement.scrollWidth > innerWidth ? ["wider than the screen"] : []),
    ];
}"""

FAINT = """() => {
    const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
    const linear = (c) => (c / 255 <= 0.04045 ? c / 255 / 12.92 : ((c / 255 + 0.055) / 1.055) ** 2.4);
    const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
    const behind = (e) => {
        const colour = channels(getComputedStyle(e).backgroundColor);
        return (colour[3] ?? 1) > 0.5 ? colour : behind(e.parentElement);
    };
    const speaks = (e) => [...e.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim());
    const contrast = (e) => light(channels(getComputedStyle(e).color)) / light(behind(e));
    const texts = [...document.querySelectorAll("article :not(svg *, .headerlink, mjx-container *)")];
    const faint = texts.filter((e) => speaks(e) && e.checkVisibility() && Math.max(contrast(e), 1 / contrast(e)) < 4.5);
    return [...new Set(faint.map((e) => `${e.tagName}.${e.className}: ${getComputedStyle(e).color}`))];
}"""
"""The texts whose contrast with their background is below the 4.5 that WCAG asks for."""


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark")])
@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_whole_and_legible_with_no_network(visit, name, width, scheme):
    page = visit(name, width, color_scheme=scheme)
    assert page.evaluate(FAULTS) == []
    assert page.evaluate(FAINT) == []
    for link in map(urlparse, set(page.eval_on_selector_all("article a[href]", "links => links.map(a => a.href)"))):
        if link.scheme == "file":
            target = Path(url2pathname(link.path)).read_bytes()
            assert not link.fragment or f'id="{link.fragment}"'.encode() in target


def test_the_contents_list_shows_on_a_desktop_and_opens_on_a_phone(visit):
    assert visit("masking").locator(".bd-sidebar-secondary a", has_text="Nested masking").is_visible()
    phone = visit("masking", 390)
    phone.locator(".bd-header-article .secondary-toggle").click()
    heading = phone.locator(".bd-sidebar-secondary a", has_text="Nested masking")
    heading.click(timeout=5000)
    heading.wait_for(state="hidden", timeout=5000)


def test_table_1_fits_a_phone(visit):
    table = visit("imputation", 390).locator(".table-scroll", has_text="kin8nm").first
    assert table.evaluate("frame => !frame.querySelector('.stacked')")


def test_a_table_that_is_too_wide_names_the_row_and_the_column_of_each_cell(visit):
    table = (
        visit("acquisition", 280)
        .locator("table.stacked", has_text="the authors' sizes")
        .filter(has_text="Rupert")
        .first
    )
    row = table.locator("tbody tr").nth(1)  # its first label is merged with the row above
    assert row.get_attribute("data-name") == "the authors' sizes, TE-PVAE"
    assert row.locator("td").nth(1).get_attribute("data-name") == "EDDI"


def test_a_table_that_is_too_wide_keeps_the_heading_of_its_rows(visit):
    tables = visit("conclusions", 390).locator("table.stacked", has_text="mice, cart")
    assert [table.get_attribute("data-name") for table in tables.all()] == ["gaps singly", "gaps in blocks"]


@pytest.mark.parametrize("name", ["models", "imputation", "acquisition", "inpainting", "oracle", "theorems", "masking"])
def test_each_figure_of_the_two_works_has_its_pdf(visit, name):
    page = visit(name)
    links = page.eval_on_selector_all("figcaption a[download]", "links => links.map(a => a.href)")
    assert len(set(links)) == page.locator("article figure").count() > 0
    assert all(urlopen(link).read().startswith(b"%PDF") for link in links)


def test_a_tables_download_holds_the_numbers_on_the_page(visit):
    cell = visit("imputation").locator(".cell_output", has_text="level means").first
    link = cell.get_by_role("link", name="CSV").get_attribute("href")
    saved = pd.read_csv(urlopen(link), header=[0, 1], index_col=0)
    shown = cell.locator("tbody tr", has_text="yacht").locator("td").all_inner_texts()
    assert [float(text.split()[0]) for text in shown] == pytest.approx(list(saved.here.loc["yacht"]), abs=5e-4)


@pytest.mark.parametrize(
    ("words", "first"),
    [
        ("AUIC", "Glossary"),
        ("impute_many", "tabvae.impute_many"),
        ("install", "How to reproduce"),
        ("MNAR", "Glossary"),
        ("converged", "From filled tables"),
    ],
)
def test_search_leads_to_the_page_that_explains_a_word(visit, words, first):
    page = visit("search")
    page.locator("article input[name=q], main input[name=q]").first.fill(words)
    page.keyboard.press("Enter")
    page.get_by_text("Search finished").wait_for()
    assert page.locator("ul.search li").first.inner_text().startswith(first)
