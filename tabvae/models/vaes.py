"""The encoders and decoders of Lewis et al.'s three PVAEs (their section 2.1 and Figure 3)."""

from torch import Tensor, nn

from ..recipe import Recipe
from .attention import PMA, Stack
from .base import Settings
from .cells import Layout
from .paper import AUTHORS, NARROW
from .pvae import PVAE

SMALL_LATENT: Settings = {"hidden": 16, "latent": 4, "embedding": 4, "kl_weight": 1.0}
LARGE_LATENT: Settings = {"hidden": 256, "latent": 64, "muon": True}
AUTHORS_MLPS = AUTHORS | {"hidden": 100, "latent": 10, "deviation": 0.02**0.5, "kl_weight": 1.0, "draws": 100}
JOINT: Settings = {"deviation": 0.2, "kl_weight": 2.0, "kl_start": 10.0, "kl_growth": 0.0, "draws": 64, "checks": 2}
"""A KL weight that starts high makes z learn what the columns share first. If it starts low, each column may get a
dimension of its own, and a Gaussian with independent dimensions then cannot keep their correlation."""


def inner_width(recipe: Recipe) -> int:
    """The width of the MLPs' layers next to z. The authors' narrow towards it, from 100 to 50."""
    return max(recipe.hidden // 2, 1) if recipe.as_published else recipe.hidden


def mlps(recipe: Recipe, inputs: int) -> tuple[nn.Sequential, nn.Sequential]:
    """The MLP from a set encoding of size `inputs` towards z, and the one from z towards the readout."""
    activation, inner = nn.ReLU if recipe.as_published else nn.SiLU, inner_width(recipe)

    def mlp(inputs: int, middle: int, outputs: int) -> nn.Sequential:
        layers = nn.Linear(inputs, middle), nn.Linear(middle, outputs)
        for layer in layers:  # the default start shrinks a signal at each layer, and a PVAE has six in a row
            nn.init.kaiming_normal_(layer.weight)
        return nn.Sequential(layers[0], activation(), layers[1], activation())

    return mlp(inputs, recipe.hidden, inner), mlp(recipe.latent, inner, recipe.hidden)


class PointNetPVAE(PVAE):
    """P-PVAE: a shared layer on each observed `(x, x·e, b)` token, a sum, and MLPs to z and back."""

    on_tables = {"width": 128}
    on_wide_tables = SMALL_LATENT | {"width": 32, "batch": 128}
    on_images = LARGE_LATENT | {"steps": 12000, "batch": 32, "width": 288, "embedding": 64}
    presets = {
        ("sizes", "authors"): AUTHORS_MLPS | {"width": 20, "learning_rate": 1.2e-2, "steps": 3000},
        ("elbo", "joint"): JOINT,
    }

    def __init__(self, layout: Layout, recipe: Recipe) -> None:
        super().__init__(layout, recipe, (recipe.latent,), inner_width(recipe), recipe.hidden)
        self.tokens = self.tokens_of("x,xe,b")
        self.encoder, self.decoder = mlps(recipe, recipe.width)

    def set_encoding(self, x: Tensor, observed: Tensor) -> Tensor:
        rows, columns = observed.nonzero().unbind(1)
        tokens = self.tokens(x[rows, columns], observed[rows, columns], columns).relu()
        return tokens.new_zeros(len(x), tokens.shape[1]).index_add(0, rows, tokens) / x.shape[1] ** 0.5

    def features(self, x: Tensor, observed: Tensor) -> Tensor:
        return self.encoder(self.set_encoding(x, observed))


class TransformerEncoderPVAE(PVAE):
    """TE-PVAE: attention among the observed `(x, e, b)` tokens, pooling by attention, and MLPs to z and back."""

    on_tables = {"blocks": 2}
    on_wide_tables = NARROW | SMALL_LATENT | {"seeds": 2}
    on_images = NARROW | LARGE_LATENT | {"steps": 8000, "batch": 48, "inducing": 16, "seeds": 100}
    presets = {
        ("sizes", "authors"): AUTHORS_MLPS | {"seeds": 4, "learning_rate": 6e-3, "steps": 1400},
        ("elbo", "joint"): JOINT,
    }

    def __init__(self, layout: Layout, recipe: Recipe) -> None:
        super().__init__(layout, recipe, (recipe.latent,), inner_width(recipe), recipe.hidden)
        self.tokens = self.tokens_of("x,e,b")
        self.blocks = Stack(recipe, recipe.blocks)
        self.pool = PMA(recipe.width, recipe.heads, recipe.seeds, recipe.as_published)
        self.encoder, self.decoder = mlps(recipe, recipe.seeds * recipe.width)

    def encode_tokens(self, tokens: Tensor, observed: Tensor) -> Tensor:
        """The set encoding of the `observed` tokens, which is zero if there are none."""
        empty = ~observed.any(1, keepdim=True)
        keys = observed | empty  # attention over no keys is undefined
        return self.pool(self.blocks(tokens, keys), keys).flatten(1).masked_fill(empty, 0)

    def set_encoding(self, x: Tensor, observed: Tensor) -> Tensor:
        return self.encode_tokens(*self.tokens.of_observed(x, observed))

    def features(self, x: Tensor, observed: Tensor) -> Tensor:
        return self.encoder(self.set_encoding(x, observed))


class TransformerPVAE(PVAE):
    """T-PVAE: attention among all `(x, e, m)` tokens, a latent vector for each, and a decoder that attends over z."""

    reads_tokens = True
    on_tables = {"latent": 4, "kl_weight": 0.1}
    on_wide_tables = NARROW | {"latent": 2, "embedding": 4, "batch": 16}
    on_images = NARROW | {"steps": 3500, "batch": 16, "inducing": 64, "latent": 2, "draws": 4, "kl_growth": 0}
    presets = {
        ("sizes", "authors"): AUTHORS
        | {"decoder_blocks": 4, "latent": 64, "kl_weight": 0.1, "learning_rate": 6e-3, "steps": 600},
        ("elbo", "joint"): JOINT,
    }

    def __init__(self, layout: Layout, recipe: Recipe) -> None:
        super().__init__(layout, recipe, (layout.columns, recipe.latent), recipe.width, recipe.width)
        self.tokens = self.tokens_of("x,e,m")
        self.blocks = Stack(recipe, recipe.blocks)
        self.decoder = nn.Sequential(nn.Linear(recipe.latent, recipe.width), Stack(recipe, recipe.decoder_blocks))

    def features(self, x: Tensor, observed: Tensor) -> Tensor:
        return self.blocks(self.tokens.of_all(x, observed))

    @property
    def floats_per_row(self) -> int:
        return super().floats_per_row * 4
