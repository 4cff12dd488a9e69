"""Rupert: a transformer that predicts each gap directly."""

from torch import Tensor

from ..recipe import Recipe
from .attention import Stack
from .cells import Cells, Layout
from .paper import AUTHORS, NARROW, PaperModel
from .tokens import Readout


class Rupert(PaperModel):
    r"""Attention blocks between `(x, e, m)` tokens and a readout, with no latent variable (Lewis et al., section 2.1).

    The loss is :math:`-\sum_{i \in U} \log p(x_i \mid x_O)` over the hidden cells, plus `squared_error` times the
    squared error of their means.
    """

    on_tables = {"learning_rate": 8e-3, "squared_error": 10.0}
    on_wide_tables = NARROW | {"embedding": 4, "batch": 16, "steps": 1000, "learning_rate": 0.007, "weight_decay": 0.3}
    on_images = {
        "steps": 13000,
        "batch": 16,
        "blocks": 2,
        "inducing": 49,
        "embedding": 32,
        "squared_error": 30,
        "muon": True,
        "p_max": 0.8,
    }
    presets = {
        ("sizes", "authors"): AUTHORS | {"blocks": 6, "inducing": 16, "p_max": 0.5, "learning_rate": 6e-3, "steps": 600}
    }

    def __init__(self, layout: Layout, recipe: Recipe) -> None:
        super().__init__(layout, recipe)
        self.tokens = self.tokens_of("x,e,m")
        self.blocks = Stack(recipe, recipe.blocks)
        self.readout = Readout(layout, recipe.width, shared=recipe.as_published)

    def forward(self, x: Tensor, observed: Tensor) -> Cells:
        return self.readout(self.blocks(self.tokens.of_all(x, observed)))
