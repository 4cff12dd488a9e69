"""The built site, opened from disk in Chromium. Run `make book` first."""

import shutil
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

import pytest
from playwright.sync_api import sync_playwright

TOP = Path(__file__).parents[1]
PAGES = sorted(path.stem for path in (TOP / "book").iterdir() if path.suffix in (".md", ".ipynb"))

FAULTS = """() => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    return [
        ...all("article img").filter((e) => !e.naturalWidth).map((e) => "broken image " + e.src),
        ...all("article .math").filter((e) => !e.querySelector("mjx-container")).map((e) => "maths " + e.textContent),
        ...all("mjx-merror, .stderr, .traceback").map((e) => "error or warning " + e.textContent),
        ...all(".pasted-text").filter((e) => /^(nan)?$/.test(e.textContent.trim())).map(() => "blank number"),
        ...(document.documentElement.scrollWidth > innerWidth ? ["wider than the screen"] : []),
    ];
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.mark.parametrize("width", [1280, 390])
@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_whole_with_no_network(browser, name, width):
    page, requests = browser.new_page(viewport={"width": width, "height": 900}, offline=True), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((TOP / "_build" / "html" / f"{name}.html").as_uri())
    page.evaluate("async () => { await window.MathJax?.startup?.promise }")
    assert page.evaluate(FAULTS) == []
    assert [url for url in requests if not url.startswith(("file:", "data:"))] == []
    for link in map(urlparse, page.eval_on_selector_all("article a[href]", "links => links.map(a => a.href)")):
        if link.scheme == "file":
            target = Path(url2pathname(link.path)).read_text(encoding="utf-8")
            assert not link.fragment or f'id="{link.fragment}"' in target
    page.close()
