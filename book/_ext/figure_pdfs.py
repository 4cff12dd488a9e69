"""Gives each figure's caption a link to its PDF. The chapters draw that form too while the site is being built."""

import os
import shutil
from pathlib import Path

from docutils import nodes
from sphinx.application import Sphinx


def link_pdfs(app: Sphinx, doctree: nodes.document) -> None:
    folder = Path(app.outdir, "pdf")
    folder.mkdir(parents=True, exist_ok=True)
    for number, figure in enumerate(doctree.findall(nodes.figure), 1):
        for image in figure.findall(lambda node: isinstance(node, nodes.image) and node["uri"].endswith(".pdf")):
            name = f"{app.env.docname}-{number}.pdf"
            shutil.copyfile(app.env.relfn2path(image["uri"])[1], folder / name)
            link = f' <a download href="pdf/{name}">Download as PDF.</a>'
            figure.next_node(nodes.caption).append(nodes.raw("", link, format="html"))


def setup(app: Sphinx) -> dict[str, bool]:
    os.environ["TABVAE_PDF"] = "1"
    app.connect("doctree-read", link_pdfs, priority=400)  # before Sphinx rewrites the images' paths
    return {"parallel_read_safe": True}
