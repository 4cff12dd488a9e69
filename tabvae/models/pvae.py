"""The partial variational autoencoder, and its three objectives."""

from dataclasses import replace
from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.distributions import Normal, kl_divergence

from ..recipe import Recipe
from .cells import Cells, Layout
from .paper import WIDE, PaperModel
from .tokens import SMALLEST_SCALE, ColumnLinear, Readout

LOG_VARIANCE_RANGE = (-12, 8)
"""The encoder's log-variances are kept within these, where float32 can still take their exponentials and ratios."""
KL_WARM_UP = 0.3
"""The share of training over which the KL weight reaches its value. From 0, z is in use before it is charged for."""
LEAST_SHOWN = 0.1
"""Below this share of visible cells, `kl_growth` raises a row's KL weight no further."""
ANCHOR_WEIGHT = 0.01
"""The joint ELBO has no fixed prior. A KL term of this weight keeps z near a standard normal all the same."""
DOUBT_WIDTH, DOUBT_RANGE = 32, 4
"""The width of the layer that fits the reported deviations, and the largest value that it reads."""


class PVAE(PaperModel):
    r"""An encoder :math:`q(z \mid x_O)` that reads any set of cells, and a decoder :math:`p(x \mid z)`.

    With visible cells A and hidden cells B, training maximises one of three bounds, chosen by the setting `elbo`:

    - "all" (Lewis et al. 2021, section 2.2):
      :math:`\mathbb{E}_{q(z \mid x_A)} \log p(x_A, x_B \mid z) - \beta \, \mathrm{KL}[q(z \mid x_A) \| p(z)]`.
    - "visible" (Ma et al., https://arxiv.org/abs/1809.11142): the same without :math:`x_B`.
    - "joint" (Ivanov et al., https://arxiv.org/abs/1806.02382): z comes from :math:`q(z \mid x_A, x_B)`, and
      :math:`q(z \mid x_A)` takes the prior's place, so that it must spread over all that the hidden cells could be.

    Numbers have a fixed deviation in the bound. At our sizes, under the first two, the deviations that the model
    reports are fitted to its errors on hidden cells, by layers that take no part in the bound.
    """

    has_latent = True
    reads_tokens: ClassVar[bool] = False
    """Whether the decoder returns a token for each column. As published, such a model predicts its own deviations."""

    noise: Tensor
    decoder: nn.Module

    def __init__(self, layout: Layout, recipe: Recipe, latent: tuple[int, ...], encoded: int, decoded: int) -> None:
        """`latent` is the shape of a row's z; `encoded` and `decoded` are the widths before z and the readout."""
        super().__init__(layout, recipe)
        self.predicts_deviation = recipe.as_published and self.reads_tokens
        self.fits_deviation = not recipe.as_published and recipe.elbo != "joint"
        self.to_posterior = nn.Linear(encoded, 2 * recipe.latent)
        self.readout = Readout(layout, decoded, detach_scale=self.fits_deviation, shared=self.predicts_deviation)
        # All rows share these mirrored draws of z, so that a prediction does not depend on its batch.
        half = torch.randn(recipe.draws // 2, 1, *latent)
        self.register_buffer("noise", torch.stack([half, -half], 1).flatten(0, 1))
        with torch.random.fork_rng(devices=[]):  # the ELBO's part trains alike with and without this one
            layers = nn.Linear(2 * layout.columns, DOUBT_WIDTH), nn.SiLU(), ColumnLinear(DOUBT_WIDTH, layout.numbers, 1)
        self.doubt = nn.Sequential(*layers) if self.fits_deviation and layout.columns <= WIDE else None

    def features(self, x: Tensor, observed: Tensor) -> Tensor:
        """What the encoder knows of a row, before it is read as a mean and a log-variance."""
        raise NotImplementedError

    def encode(self, x: Tensor, observed: Tensor) -> Normal:
        """q(z | the observed cells), of shape (rows, *latent). It starts narrow, with a deviation near 1/e."""
        loc, log_variance = self.to_posterior(self.features(x, observed)).chunk(2, -1)
        return Normal(loc, (log_variance.clamp(*LOG_VARIANCE_RANGE) / 2 - 1).exp(), validate_args=False)

    def decode(self, z: Tensor) -> Cells:
        """p(x | z)."""
        cells = self.readout(self.decoder(z))
        return cells if self.fits_deviation else self.as_in_elbo(cells)

    def as_in_elbo(self, cells: Cells) -> Cells:
        if self.predicts_deviation:
            return cells
        return replace(cells, scale=torch.full_like(cells.scale, self.recipe.deviation))

    def predict(self, z: Tensor, x: Tensor, observed: Tensor) -> Cells:
        """`decode`, with deviations that also reflect the observed cells: z says little about how much was seen."""
        cells = self.decode(z)
        if self.doubt is None:
            return cells
        doubt = self.doubt(torch.cat([x.where(observed, 0).clamp(-DOUBT_RANGE, DOUBT_RANGE), observed], 1))
        return replace(cells, scale=cells.scale * 2 * doubt.sigmoid() + SMALLEST_SCALE)

    def mixture(self, x: Tensor, observed: Tensor, draws: int) -> Cells:
        """The even mixture of the decoder's outputs for the first `draws` shared draws of z."""
        q = self.encode(x, observed)
        z = (q.loc + q.scale * self.noise[:draws]).flatten(0, 1)
        return self.predict(z, x.repeat(draws, 1), observed.repeat(draws, 1)).pool(draws)

    def forward(self, x: Tensor, observed: Tensor) -> Cells:
        return self.mixture(x, observed, len(self.noise))

    def variance(self, x: Tensor, observed: Tensor) -> Tensor:
        """The predictive variance. One mirrored pair of draws is enough, unless z has to carry all the doubt."""
        fixed = not (self.fits_deviation or self.predicts_deviation)
        return self.mixture(x, observed, len(self.noise) if fixed else 2).variance

    def sample(self, x: Tensor, observed: Tensor) -> Tensor:
        """Complete each row with a joint draw, in one pass."""
        return x.where(observed, self.predict(self.encode(x, observed).sample(), x, observed).sample())

    def loss(self, x: Tensor, present: Tensor, observed: Tensor, progress: float = 1.0) -> Tensor:
        """Minus the ELBO for each cell, plus the loss of the layers that fit the reported deviations."""
        q, kl = self.posterior_and_kl(x, present, observed)
        cells = self.predict(q.rsample(), x, observed)
        scored = observed if self.recipe.elbo == "visible" else present
        likelihood = self.as_in_elbo(cells).log_prob(x).where(scored, 0).sum()
        elbo = likelihood - self.weighted(kl, present, observed, progress)
        return -(elbo + self.deviations_fit(cells, x, present & ~observed)) / x.numel()

    def posterior_and_kl(self, x: Tensor, present: Tensor, observed: Tensor) -> tuple[Normal, Tensor]:
        """The distribution that training draws z from, and each row's KL term, (rows,)."""
        visible = self.encode(x, observed)
        to_prior = divergence(visible, Normal(0.0, 1.0))
        if self.recipe.elbo != "joint":
            return visible, to_prior
        whole = self.encode(x, present)
        return whole, divergence(whole, visible) + ANCHOR_WEIGHT * to_prior

    def weighted(self, kl: Tensor, present: Tensor, observed: Tensor, progress: float) -> Tensor:
        """The rows' KL terms times their weight, which moves as training starts, and grows as a row shows less."""
        arrived = min(progress / KL_WARM_UP, 1)
        warmth = arrived + self.recipe.kl_start * (1 - arrived)
        shown = (observed.sum(1) / present.sum(1).clamp(min=1)).clamp(min=LEAST_SHOWN)
        return self.recipe.kl_weight * warmth * (kl / shown**self.recipe.kl_growth).sum()

    def deviations_fit(self, cells: Cells, x: Tensor, hidden: Tensor) -> Tensor | float:
        """The log-likelihood of the hidden cells, with a gradient for the reported deviations alone."""
        if not self.fits_deviation:
            return 0.0
        frozen = replace(cells, loc=cells.loc.detach(), log_probs=cells.log_probs.detach())
        return frozen.log_prob(x).where(hidden, 0).sum()


def divergence(q: Normal, p: Normal) -> Tensor:
    """KL[q ‖ p] for each row."""
    return kl_divergence(q, p).flatten(1).sum(1)
