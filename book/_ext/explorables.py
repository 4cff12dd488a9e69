"""Puts a figure with controls wherever a page has `<div class="explorable" data-name="...">`.

Every state of a figure is computed here, when the book builds. In the browser, `explorable.js` only picks one.
"""

import json
import re
import shutil
from importlib.resources import files
from pathlib import Path

from explorable_figures import FIGURES
from plotly.utils import PlotlyJSONEncoder
from sphinx.application import Sphinx

from tabvae_study.harness.cache import one_thread


def add_to_page(app: Sphinx, page: str, template: str, context: dict, doctree: object) -> None:
    for name in re.findall(r'class="explorable" data-name="(\w+)"', context.get("body", "")):
        folder = Path(app.outdir, "_static", "explore")
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(str(files("plotly") / "package_data" / "plotly.min.js"), folder / "plotly.min.js")
        with one_thread():
            figure = json.dumps(FIGURES[name](), cls=PlotlyJSONEncoder, separators=(",", ":"))
        # A script, since a page that is opened from disk may not fetch JSON.
        (folder / f"{name}.js").write_text(f"explore({json.dumps(name)}, {figure});", encoding="utf-8")
        for script in ("plotly.min", name):
            app.add_js_file(f"explore/{script}.js", loading_method="defer")


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("html-page-context", add_to_page)
    return {"parallel_read_safe": True}
