from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest

TOP = Path(__file__).parents[2]
PAGES = sorted(path.stem for path in (TOP / "book").iterdir() if path.suffix in (".md", ".ipynb"))

FAULTS = """() => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    const clipped = (e) => e.scrollWidth > e.clientWidth + 1;
    const tables = innerWidth > 1000 ? all(".table-scroll, .pst-scrollable-table-container") : [];
    return [
        ...all("article img").filter((e) => !e.naturalWidth).map((e) => "broken image " + e.src),
        ...all("article img").filter((e) => e.closest("a")?.href !== e.src).map((e) => "cannot be opened " + e.src),
        ...all("article .math").filter((e) => !e.querySelector("mjx-container")).map((e) => "maths " + e.textContent),
        ...all("div.math, div.math mjx-container").filter(clipped).map((e) => "cut equation " + e.textContent),
        ...tables.filter(clipped).map((e) => "clipped table " + e.textContent.replace(/\\s+/g, " ").slice(0, 80)),
        ...all("mjx-merror, .stderr, .traceback").map((e) => "error or warning " + e.textContent),
        ...all(".cell_output p").filter((e) => /\\bnan\\b/.test(e.textContent)).map((e) => "nan in " + e.textContent),
        ...(document.documentElement.scrollWidth > innerWidth ? ["wider than the screen"] : []),
    ];
}"""


@pytest.mark.parametrize("width", [1280, 390])
@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_whole_with_no_network(visit, name, width):
    page = visit(name, width)
    assert page.evaluate(FAULTS) == []
    for link in map(urlparse, set(page.eval_on_selector_all("article a[href]", "links => links.map(a => a.href)"))):
        if link.scheme == "file":
            target = Path(url2pathname(link.path)).read_bytes()
            assert not link.fragment or f'id="{link.fragment}"'.encode() in target


def test_the_contents_list_shows_on_a_desktop_and_opens_on_a_phone(visit):
    assert visit("masking").locator(".bd-sidebar-secondary a", has_text="Nested masking").is_visible()
    phone = visit("masking", 390)
    phone.locator(".bd-header-article .secondary-toggle").click()
    phone.locator(".bd-sidebar-secondary a", has_text="Nested masking").wait_for(timeout=5000)


def test_a_rows_label_stays_in_view_on_a_phone(visit):
    table = visit("imputation", 390).locator(".table-scroll", has_text="±").first
    label = table.locator("tbody th").first
    before = label.bounding_box()["x"]
    assert table.evaluate("table => (table.scrollLeft = 60, table.scrollLeft)") > 0
    assert label.bounding_box()["x"] == pytest.approx(before, abs=2)
