"""Small corrections to the site that the configuration file cannot express."""

import os

import matplotlib.font_manager  # noqa: F401  A slow first build of its cache writes to stderr, which fails a chapter.
from sphinx.application import Sphinx
from sphinx.config import Config


def link_repository(app: Sphinx, config: Config) -> None:
    if address := os.environ.get("TABVAE_REPOSITORY"):
        config.html_theme_options |= {"repository_url": address, "use_repository_button": True}


def drop_thebe(app: Sphinx, page: str, template: str, context: dict, doctree: object) -> None:
    """The book runs no live kernel. Jupyter Book adds that script all the same, and twice, which is an error."""
    scripts = context["script_files"]
    scripts[:] = [js for js in scripts if "thebe" not in f"{js.filename} {js.attributes.get('body')}".lower()]


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", link_repository)
    app.connect("html-page-context", drop_thebe, priority=900)
    return {"parallel_read_safe": True}
