"""Rupert: a transformer that predicts each gap directly."""

from torch import Tensor

from .attention import Stack
from .base import Model
from .cells import Cells, Layout
from .recipes import Recipe
from .tokens import Readout, Tokens


class Rupert(Model):
    r"""Attention blocks between `(x, e, m)` tokens and a readout, with no latent variable (Lewis et al., section 2.1).

    The loss is :math:`-\sum_{i \in U} \log p(x_i \mid x_O)` over the hidden cells, plus `squared_error` times the
    squared error of their means.
    """

    def __init__(self, layout: Layout, recipe: Recipe) -> None:
        super().__init__(layout, recipe)
        self.tokens = Tokens(layout, recipe.embedding, recipe.width, "x,e,m")
        self.blocks = Stack(recipe.width, recipe.heads, recipe.blocks, recipe.inducing)
        self.readout = Readout(layout, recipe.width, detach_scale=False)

    def forward(self, x: Tensor, observed: Tensor) -> Cells:
        return self.readout(self.blocks(self.tokens.of_all(x, observed)))

    def loss(self, x: Tensor, present: Tensor, observed: Tensor, progress: float = 1.0) -> Tensor:
        return self.cost(self(x, observed), x, present & ~observed)
