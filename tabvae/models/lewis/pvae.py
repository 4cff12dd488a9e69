"""The partial variational autoencoder, and the bound by which the paper trains it."""

from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.distributions import Normal, kl_divergence

from ...training import History
from ..batch import Batch
from ..cells import Cells, Layout
from ..settings import PVAESettings
from .base import PaperModel

LOG_VARIANCE_RANGE = (-12, 8)
"""The encoder's log-variances are kept within these, where float32 can still take their exponentials and ratios."""
RECONSTRUCTED_ROWS = 50


class PaperPVAE(PaperModel):
    r"""An encoder :math:`q(z \mid x_O)` that reads any set of cells, and a decoder :math:`p(x \mid z)`.

    Training shows the encoder some of a row's cells, A, and hides the others, B. It maximises the bound of section 2.2:

    .. math:: \log p(x_A, x_B \mid z) - \beta \, \mathrm{KL}[q(z \mid x_A) \| p(z)], \quad z \sim q(z \mid x_A).

    A subclass defines `features`, and sets `decoder` to a module from z to the readout's input.

    Arguments:
        layout: The columns.
        recipe: The settings.
        latent: The shape of one row's z.
        encoded: The width of `features`.
        decoded: The width of the decoder's output.
    """

    has_latent = True

    recipe: PVAESettings
    decoder: nn.Module

    def __init__(
        self, layout: Layout, recipe: PVAESettings, latent: tuple[int, ...], encoded: int, decoded: int
    ) -> None:
        super().__init__(layout, recipe)
        self.to_posterior = nn.Linear(encoded, 2 * recipe.latent)
        self.readout = self.readout_of(decoded)
        # All rows share these mirrored draws of z, so that a prediction does not depend on its batch.
        half = torch.randn(recipe.draws // 2, 1, *latent)
        self.noise = nn.Buffer(torch.stack([half, -half], 1).flatten(0, 1))  # (draws, 1, *latent)
        self.holds_rows = recipe.reconstructions > 0
        kept = torch.zeros(recipe.reconstructions, layout.columns)
        self.reconstructions: Tensor = nn.Buffer(kept, persistent=self.holds_rows)

    def elbo(self, x: Tensor, A: Tensor, B: Tensor, beta: Tensor | float) -> Tensor:
        """The bound for each row, (rows,). `A` and `B` are booleans like `x`, (rows, columns)."""
        q = self.posterior(x, A)
        z = q.rsample()
        return self.log_likelihood(z, x, A, B) - beta * divergence(q, prior())

    def log_likelihood(self, z: Tensor, x: Tensor, A: Tensor, B: Tensor) -> Tensor:
        """log p(x_A, x_B | z), (rows,)."""
        return self.decode(z).log_prob(x).where(A | B, 0).sum(1)

    def beta(self, present: Tensor, observed: Tensor, progress: float) -> Tensor | float:
        return self.recipe.kl_weight

    def loss(self, x: Tensor, present: Tensor, observed: Tensor, progress: float = 1.0) -> Tensor:
        """Minus the bound, for each cell of the batch."""
        bound = self.elbo(x, observed, present & ~observed, self.beta(present, observed, progress))
        return -bound.sum() / x.numel()

    def features(self, x: Tensor, observed: Tensor) -> Tensor:
        """What the encoder knows of each row, (rows, ..., encoded). An unobserved cell of `x` holds 0."""
        raise NotImplementedError(f"{type(self).__name__} must define features(x, observed).")

    def encode(self, x: Tensor, observed: Tensor) -> Normal:
        """q(z | x_O), of shape (rows, *latent). It starts narrow, with a deviation near 1/e."""
        loc, log_variance = self.to_posterior(self.features(x.where(observed, 0), observed)).chunk(2, -1)
        return Normal(loc, (log_variance.clamp(*LOG_VARIANCE_RANGE) / 2 - 1).exp(), validate_args=False)

    def posterior(self, x: Tensor, observed: Tensor) -> Normal:
        """`encode`, for rows that may hold their hidden values: even an `encode` of your own is never shown those."""
        return self.encode(x.where(observed, 0), observed)

    def decode(self, z: Tensor) -> Cells:
        """p(x | z)."""
        cells = self.readout(self.decoder(z))
        return self.with_fixed_variance(cells) if self.recipe.variance == "fixed" else cells

    def with_fixed_variance(self, cells: Cells) -> Cells:
        return replace(cells, scale=torch.full_like(cells.scale, self.recipe.deviation))

    def report(self, z: Tensor, x: Tensor, observed: Tensor) -> Cells:
        """What the model reports for these rows, given their z."""
        return self.decode(z)

    def mixture(self, x: Tensor, observed: Tensor, draws: int) -> Cells:
        """The even mixture of the predictions for the first `draws` shared draws of z."""
        q, noise = self.posterior(x, observed), self.noise[:draws]
        z = (q.loc + q.scale * noise).flatten(0, 1)
        copies = len(noise)
        return self.report(z, x.repeat(copies, 1), observed.repeat(copies, 1)).pool(copies)

    def forward(self, x: Tensor, observed: Tensor) -> Cells:
        return self.mixture(x, observed, self.recipe.draws)

    def variance(self, rows: Batch, targets: Tensor) -> Tensor:
        """One mirrored pair of draws is enough, unless z has to carry all the doubt."""
        draws = self.recipe.draws if self.recipe.variance == "fixed" else 2
        return self.mixture(rows.x, rows.observed, draws).variance[:, targets].sum(1)

    def sample(self, rows: Batch) -> Tensor:
        """Complete each row with a joint draw, in one pass."""
        x, observed = rows.x, rows.observed
        z = self.posterior(x, observed).sample()
        return x.where(observed, self.report(z, x, observed).sample())

    def fit(self, rows: Batch, verbose: bool = False) -> History:
        history = super().fit(rows, verbose)
        if count := self.recipe.reconstructions:
            chosen = torch.randperm(len(rows))[:RECONSTRUCTED_ROWS]
            self.reconstructions = self.in_chunks(self.reconstruct, rows[chosen[torch.arange(count) % len(chosen)]])
        return history

    def reconstruct(self, rows: Batch) -> Tensor:
        return self.decode(self.posterior(rows.cells, rows.observed).sample()).point

    def checked_cells(self, rows: Batch) -> Cells:
        draws = self.recipe.checked_draws
        return self.mixture(rows.x, rows.observed, draws) if draws else self.predict(rows)

    def checked_terms(self, rows: Batch) -> dict[str, float]:
        kl = self.in_chunks(lambda part: divergence(self.posterior(part.cells, part.observed), prior()), rows)
        return {"kl": float(kl.mean())}


def prior() -> Normal:
    return Normal(0.0, 1.0)


def divergence(q: Normal, p: Normal) -> Tensor:
    """KL[q ‖ p] for each row."""
    return kl_divergence(q, p).flatten(1).sum(1)
