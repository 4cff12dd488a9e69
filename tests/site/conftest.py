"""The built site, opened from disk in Chromium. Run `make book` first."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

SITE = Path(__file__).parents[2] / "_build" / "html"


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture
def visit(browser):
    """Opens a page with no network. A script error, or a request to any host, fails the test."""
    faults, pages = [], []

    def open_page(name, width=1280, **options):
        pages.append(page := browser.new_page(viewport={"width": width, "height": 900}, offline=True, **options))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda sent: sent.url.startswith(("file:", "data:", "blob:")) or faults.append(sent.url))
        page.goto((SITE / f"{name}.html").as_uri())
        page.evaluate("async () => { await window.MathJax?.startup?.promise }")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []
