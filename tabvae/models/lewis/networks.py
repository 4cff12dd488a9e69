"""The paper's four networks: its section 2.1 and Figure 3."""

import torch
from torch import Tensor, nn

from ..base import mean_where
from ..cells import Cells, Layout
from ..settings import MLPSettings, PointNetSettings, RupertSettings, TransformerEncoderSettings, TransformerSettings
from .additions import PVAE
from .attention import PMA, Stack
from .base import PaperModel


class PointNetPVAE(PVAE):
    """P-PVAE: a shared layer on each observed `(x, x·e, b)` token, a sum, and MLPs to z and back."""

    name, Settings = "p-pvae", PointNetSettings
    recipe: PointNetSettings

    def __init__(self, layout: Layout, recipe: PointNetSettings) -> None:
        super().__init__(layout, recipe, (recipe.latent,), inner_width(recipe), recipe.hidden)
        self.tokens = self.tokens_of(recipe.token)
        self.encoder, self.decoder = mlps(recipe, recipe.width)

    def set_encoding(self, x: Tensor, observed: Tensor) -> Tensor:
        """One vector for each row's observed cells, (rows, width). An unobserved cell of `x` holds 0."""
        rows, columns = observed.nonzero().unbind(1)
        tokens = self.tokens(x[rows, columns], observed[rows, columns], columns).relu()  # (observed cells, width)
        total = tokens.new_zeros(len(x), tokens.shape[1]).index_add(0, rows, tokens)
        return total / x.shape[1] ** 0.5 if self.recipe.scaled_sum else total

    def features(self, x: Tensor, observed: Tensor) -> Tensor:
        return self.encoder(self.set_encoding(x, observed))


class TransformerEncoderPVAE(PVAE):
    """TE-PVAE: SABs on the observed `(x, e, b)` tokens, a PMA, a linear layer, and MLPs to z and back."""

    name, Settings = "te-pvae", TransformerEncoderSettings

    def __init__(self, layout: Layout, recipe: TransformerEncoderSettings) -> None:
        super().__init__(layout, recipe, (recipe.latent,), inner_width(recipe), recipe.hidden)
        pooled = recipe.seeds * recipe.width
        self.tokens = self.tokens_of("x,e,b")
        self.blocks = Stack(recipe, recipe.blocks)
        self.pool = PMA(recipe.width, recipe.heads, recipe.seeds, recipe.mix_heads)
        self.to_encoding = nn.Linear(pooled, recipe.encoding) if recipe.encoding else nn.Identity()
        self.encoder, self.decoder = mlps(recipe, recipe.encoding or pooled)

    def encode_tokens(self, tokens: Tensor, observed: Tensor) -> Tensor:
        """The set encoding of the `observed` ones of (rows, tokens, width), which is zero if there are none."""
        empty = ~observed.any(1, keepdim=True)
        keys = observed | empty  # attention over no keys is undefined
        pooled = self.pool(self.blocks(tokens, keys), keys)  # (rows, seeds, width)
        return self.to_encoding(pooled.flatten(1)).masked_fill(empty, 0)

    def set_encoding(self, x: Tensor, observed: Tensor) -> Tensor:
        return self.encode_tokens(*self.tokens.of_observed(x, observed))

    def features(self, x: Tensor, observed: Tensor) -> Tensor:
        return self.encoder(self.set_encoding(x, observed))


class TransformerPVAE(PVAE):
    """T-PVAE: SABs on all the `(x, e, m)` tokens, a z for each token, and SABs that decode those."""

    name, Settings = "t-pvae", TransformerSettings
    recipe: TransformerSettings

    def __init__(self, layout: Layout, recipe: TransformerSettings) -> None:
        super().__init__(layout, recipe, (layout.columns, recipe.latent), recipe.width, recipe.width)
        self.tokens = self.tokens_of("x,e,m")
        self.blocks = Stack(recipe, recipe.blocks)
        direct = recipe.direct_latent and recipe.latent == recipe.width
        entry = nn.Identity() if direct else nn.Linear(recipe.latent, recipe.width)
        self.decoder = nn.Sequential(entry, Stack(recipe, recipe.decoder_blocks))

    def features(self, x: Tensor, observed: Tensor) -> Tensor:
        return self.blocks(self.tokens.of_all(x, observed))  # (rows, columns, width)

    @property
    def floats_per_row(self) -> int:
        return super().floats_per_row * max(self.recipe.draws // 4, 4)  # the decoder's tokens, for every draw of z


class Rupert(PaperModel):
    r"""Rupert: attention blocks between `(x, e, m)` tokens and a readout, with no latent variable.

    Its loss is :math:`-\sum_{i \in U} \log p(x_i \mid x_O)` over the hidden cells U (section 2.2), plus
    `squared_error` times the squared error of their means.
    """

    name, Settings = "rupert", RupertSettings
    recipe: RupertSettings

    def __init__(self, layout: Layout, recipe: RupertSettings) -> None:
        super().__init__(layout, recipe)
        self.tokens = self.tokens_of("x,e,m")
        self.blocks = Stack(recipe, recipe.blocks)
        self.readout = self.readout_of(recipe.width)

    def forward(self, x: Tensor, observed: Tensor) -> Cells:
        return self.readout(self.blocks(self.tokens.of_all(x, observed)))

    def loss(self, x: Tensor, present: Tensor, observed: Tensor, progress: float = 1.0) -> Tensor:
        weights = torch.where(self.tokens.levels > 2, self.recipe.label_weight, 1.0)  # (columns,)
        costs = self(x, observed).cost(x, self.recipe.squared_error)
        return mean_where(weights * costs, present & ~observed)


def inner_width(recipe: MLPSettings) -> int:
    """The width of the MLPs' layers next to z."""
    return max(int(recipe.hidden * recipe.taper), 1)


def mlps(recipe: MLPSettings, inputs: int) -> tuple[nn.Sequential, nn.Sequential]:
    """The MLP from a set encoding of size `inputs` towards z, and the one from z towards the readout."""
    activation, inner = {"relu": nn.ReLU, "silu": nn.SiLU}[recipe.activation], inner_width(recipe)

    def mlp(inputs: int, middle: int, outputs: int) -> nn.Sequential:
        layers = nn.Linear(inputs, middle), nn.Linear(middle, outputs)
        for layer in layers:  # the default start shrinks a signal at each layer, and a PVAE has six in a row
            nn.init.kaiming_normal_(layer.weight)
        return nn.Sequential(layers[0], activation(), layers[1], activation())

    return mlp(inputs, recipe.hidden, inner), mlp(recipe.latent, inner, recipe.hidden)
