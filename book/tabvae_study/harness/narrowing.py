"""A chapter that is asked for one thing does only that."""

import nbformat
from IPython import get_ipython

from .records import book_folder


class Skip:
    """Empties these cells on their way to the kernel. A cell that the reader adds or edits is not among them."""

    def __init__(self, sources: set[str]) -> None:
        self.sources = sources

    def __call__(self, lines: list[str]) -> list[str]:
        return [] if "".join(lines).strip() in self.sources else lines


def run_only(chapter: str, tag: str, narrowed: bool) -> None:
    """If `narrowed`, pass over the chapter's code after its set-up, except for the cells that have this `tag`."""
    transformers = get_ipython().input_transformers_cleanup
    transformers[:] = [each for each in transformers if not isinstance(each, Skip)]
    if narrowed:
        notebook = nbformat.read(book_folder() / f"{chapter}.ipynb", as_version=4)
        _parameters, _set_up, *cells = (cell for cell in notebook.cells if cell.cell_type == "code")
        transformers.insert(
            0, Skip({cell.source.strip() for cell in cells if tag not in cell.metadata.get("tags", [])})
        )
        print("Only the run that you asked for is made. The demonstrations and the recorded results are left out.")
