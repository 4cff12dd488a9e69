"""The three partial variational autoencoders of Lewis et al."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.distributions import Normal, kl_divergence

from .attention import PMA, Stack
from .base import Model
from .cells import Cells, Layout
from .recipes import WIDE, Recipe
from .tokens import SMALLEST_SCALE, ColumnLinear, Readout, Tokens


def mlp(inputs: int, hidden: int) -> nn.Sequential:
    layers = nn.Linear(inputs, hidden), nn.Linear(hidden, hidden)
    for layer in layers:  # the default start shrinks a signal at each layer, and a PVAE has six in a row
        nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(layers[0], nn.SiLU(), layers[1], nn.SiLU())


class PVAE(Model):
    r"""An encoder :math:`q(z \mid x_O)` that reads any set of cells, and a decoder :math:`p(x \mid z)`.

    With visible cells A and hidden cells B, training maximises
    :math:`\log p(x_A, x_B \mid z) - \beta \, \mathrm{KL}[q(z \mid x_A) \| p(z)]`, where numbers have a fixed
    deviation. `elbo="visible"` drops :math:`x_B`, as Ma et al. do. The deviations that the model reports are fitted to
    its errors on hidden cells, by layers that take no part in the ELBO.
    """

    noise: Tensor
    decoder: nn.Module

    def __init__(self, layout: Layout, recipe: Recipe, latent: tuple[int, ...], features: int) -> None:
        super().__init__(layout, recipe)
        self.to_posterior = nn.Linear(features, 2 * recipe.latent)
        self.readout = Readout(layout, features, detach_scale=True)
        # All rows share these mirrored draws of z, so that a prediction does not depend on its batch.
        half = torch.randn(recipe.draws // 2, 1, *latent)
        self.register_buffer("noise", torch.stack([half, -half], 1).flatten(0, 1))
        with torch.random.fork_rng(devices=[]):  # the ELBO's part trains alike with and without this one
            layers = nn.Linear(2 * layout.columns, 32), nn.SiLU(), ColumnLinear(32, layout.numbers, 1)
        self.doubt = nn.Sequential(*layers) if layout.columns <= WIDE else None

    def features(self, x: Tensor, observed: Tensor) -> Tensor:
        """What the encoder knows of a row, before it is read as a mean and a log-variance."""
        raise NotImplementedError

    def encode(self, x: Tensor, observed: Tensor) -> Normal:
        loc, log_variance = self.to_posterior(self.features(x, observed)).chunk(2, -1)
        return Normal(loc, (log_variance.clamp(-12, 8) / 2 - 1).exp(), validate_args=False)

    def decode(self, z: Tensor) -> Cells:
        return self.readout(self.decoder(z))

    def predict(self, z: Tensor, x: Tensor, observed: Tensor) -> Cells:
        """`decode`, with deviations that also reflect the observed cells: z says little about how much was seen."""
        cells = self.decode(z)
        if self.doubt is None:
            return cells
        doubt = self.doubt(torch.cat([x.where(observed, 0).clamp(-4, 4), observed], 1))
        return replace(cells, scale=cells.scale * 2 * doubt.sigmoid() + SMALLEST_SCALE)

    def decode_draws(self, x: Tensor, observed: Tensor, draws: int) -> Cells:
        """The decoder's output for the first `draws` shared draws of z, stacked one batch after another."""
        q = self.encode(x, observed)
        z = (q.loc + q.scale * self.noise[:draws]).flatten(0, 1)
        return self.predict(z, x.repeat(draws, 1), observed.repeat(draws, 1))

    def forward(self, x: Tensor, observed: Tensor) -> Cells:
        return self.decode_draws(x, observed, len(self.noise)).pool(len(self.noise))

    def variance(self, x: Tensor, observed: Tensor) -> Tensor:
        """The predictive variance from one mirrored pair of draws."""
        return self.decode_draws(x, observed, 2).pool(2).variance

    def sample(self, x: Tensor, observed: Tensor) -> Tensor:
        """Complete each row with a joint draw, in one pass."""
        return x.where(observed, self.predict(self.encode(x, observed).sample(), x, observed).sample())

    def loss(self, x: Tensor, present: Tensor, observed: Tensor, progress: float = 1.0) -> Tensor:
        q = self.encode(x, observed)
        cells = self.predict(q.rsample(), x, observed)
        fixed = replace(cells, scale=torch.full_like(cells.scale, self.recipe.deviation))
        likelihood = fixed.log_prob(x).where(present if self.recipe.elbo == "all" else observed, 0).sum()
        shown = (observed.sum(1) / present.sum(1).clamp(min=1)).clamp(min=0.1)
        kl = (kl_divergence(q, Normal(0.0, 1.0)).flatten(1).sum(1) / shown**self.recipe.kl_growth).sum()
        elbo = likelihood - self.recipe.kl_weight * min(progress / 0.3, 1) * kl
        errors = replace(cells, loc=cells.loc.detach(), log_probs=cells.log_probs.detach()).log_prob(x)
        return -(elbo + errors.where(present & ~observed, 0).sum()) / x.numel()


class PointNetPVAE(PVAE):
    """P-PVAE: a shared layer on each observed `(x, x·e, b)` token, a sum, and MLPs to z and back."""

    def __init__(self, layout: Layout, recipe: Recipe) -> None:
        super().__init__(layout, recipe, (recipe.latent,), recipe.hidden)
        self.tokens = Tokens(layout, recipe.embedding, recipe.width, "x,xe,b")
        self.encoder, self.decoder = mlp(recipe.width, recipe.hidden), mlp(recipe.latent, recipe.hidden)

    def set_encoding(self, x: Tensor, observed: Tensor) -> Tensor:
        rows, columns = observed.nonzero().unbind(1)
        tokens = self.tokens(x[rows, columns], observed[rows, columns], columns).relu()
        return tokens.new_zeros(len(x), tokens.shape[1]).index_add(0, rows, tokens) / x.shape[1] ** 0.5

    def features(self, x: Tensor, observed: Tensor) -> Tensor:
        return self.encoder(self.set_encoding(x, observed))


class TransformerEncoderPVAE(PVAE):
    """TE-PVAE: attention among the observed `(x, e, b)` tokens, pooling by attention, and MLPs to z and back."""

    def __init__(self, layout: Layout, recipe: Recipe) -> None:
        super().__init__(layout, recipe, (recipe.latent,), recipe.hidden)
        self.tokens = Tokens(layout, recipe.embedding, recipe.width, "x,e,b")
        self.blocks = Stack(recipe.width, recipe.heads, recipe.blocks, recipe.inducing)
        self.pool = PMA(recipe.width, recipe.heads, recipe.seeds)
        self.encoder, self.decoder = mlp(recipe.seeds * recipe.width, recipe.hidden), mlp(recipe.latent, recipe.hidden)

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

    def __init__(self, layout: Layout, recipe: Recipe) -> None:
        super().__init__(layout, recipe, (layout.columns, recipe.latent), recipe.width)
        self.tokens = Tokens(layout, recipe.embedding, recipe.width, "x,e,m")
        self.blocks = Stack(recipe.width, recipe.heads, recipe.blocks, recipe.inducing)
        self.decoder = nn.Sequential(
            nn.Linear(recipe.latent, recipe.width),
            Stack(recipe.width, recipe.heads, recipe.decoder_blocks, recipe.inducing),
        )

    def features(self, x: Tensor, observed: Tensor) -> Tensor:
        return self.blocks(self.tokens.of_all(x, observed))

    @property
    def floats_per_row(self) -> int:
        return super().floats_per_row * 4
