"""What we add to the paper's PVAE. Each addition is a setting, which the authors' sizes switch off."""

from dataclasses import replace
from typing import ClassVar

import torch
from torch import Tensor, nn

from ..cells import Cells, Layout
from ..readout import SMALLEST_SCALE, ColumnLinear
from ..settings import PVAESettings, TransformerEncoderSettings
from .pvae import PaperPVAE, divergence, prior
from .sizes import WIDE

KL_WARM_UP = 0.3
"""The share of training over which the KL weight reaches its value. From 0, z is in use before it is charged for."""
LEAST_SHOWN = 0.1
"""Below this share of visible cells, `kl_growth` raises a row's KL weight no further."""
ANCHOR_WEIGHT = 0.01
"""The joint bound has no fixed prior. A KL term of this weight keeps z near a standard normal all the same."""


class PVAE(PaperPVAE):
    """A partial VAE, with a choice of bound, a schedule for the KL weight, and fitted deviations.

    A subclass calls `__init__(layout, recipe, latent, encoded, decoded)` with the shape of one row's z and the widths
    before z and after the decoder. It defines `features`, and sets `decoder` to a module that reads z. It starts with
    TE-PVAE's settings.
    """

    Settings: ClassVar[type[PVAESettings]] = TransformerEncoderSettings
    name = "te-pvae"

    def __init__(
        self, layout: Layout, recipe: PVAESettings, latent: tuple[int, ...], encoded: int, decoded: int
    ) -> None:
        super().__init__(layout, recipe, latent, encoded, decoded)
        fitted = recipe.variance == "fitted"
        self.readout.detach_scale = fitted
        self.doubt = Doubt(layout) if fitted and layout.columns <= WIDE else None

    def elbo(self, x: Tensor, A: Tensor, B: Tensor, beta: Tensor | float) -> Tensor:
        """The paper's bound, or the joint one of Ivanov et al. (https://arxiv.org/abs/1806.02382).

        There z comes from q(z | x_A, x_B), and q(z | x_A) takes the prior's place. It must then spread over all that
        B could be, which makes the gaps of one draw agree.
        """
        if self.recipe.elbo != "joint":
            return super().elbo(x, A, B, beta)
        visible = self.posterior(x, A)
        anchor = ANCHOR_WEIGHT * divergence(visible, prior())
        whole = self.posterior(x, A | B)
        kl = divergence(whole, visible) + anchor
        return self.log_likelihood(whole.rsample(), x, A, B) - beta * kl

    def log_likelihood(self, z: Tensor, x: Tensor, A: Tensor, B: Tensor) -> Tensor:
        """Ma et al.'s bound (https://arxiv.org/abs/1809.11142) leaves B out.

        A fixed deviation gives meaningless intervals. Fitted ones learn from B, in a term that moves nothing else.
        """
        scored = torch.zeros_like(B) if self.recipe.elbo == "visible" else B
        if self.recipe.variance != "fitted":
            return super().log_likelihood(z, x, A, scored)
        cells = self.report(z, x, A)
        in_bound = self.with_fixed_variance(cells).log_prob(x).where(A | scored, 0).sum(1)
        deviations_alone = replace(cells, loc=cells.loc.detach(), log_probs=cells.log_probs.detach())
        return in_bound + deviations_alone.log_prob(x).where(B, 0).sum(1)

    def beta(self, present: Tensor, observed: Tensor, progress: float) -> Tensor:
        """Each row's KL weight, (rows,), which moves as training starts, and grows as the row shows less."""
        arrived = min(progress / KL_WARM_UP, 1)
        multiple = arrived + self.recipe.kl_start * (1 - arrived)
        shown = observed.sum(1) / present.sum(1).clamp(min=1)
        return self.recipe.kl_weight * multiple / shown.clamp(min=LEAST_SHOWN) ** self.recipe.kl_growth

    def report(self, z: Tensor, x: Tensor, observed: Tensor) -> Cells:
        cells = super().report(z, x, observed)
        return cells if self.doubt is None else self.doubt.applied_to(cells, x, observed)


class Doubt(nn.Sequential):
    """Scales each deviation by a factor from 0 to 2. It reads the row, since z says little about how much was seen."""

    def __init__(self, layout: Layout, width: int = 32) -> None:
        with torch.random.fork_rng(devices=[]):  # the rest of the model starts alike with and without this part
            super().__init__(nn.Linear(2 * layout.columns, width), nn.SiLU(), ColumnLinear(width, layout.numbers, 1))

    def applied_to(self, cells: Cells, x: Tensor, observed: Tensor) -> Cells:
        values = x.where(observed, 0).clamp(-4, 4)  # in standard units
        output = self(torch.cat([values, observed], 1))
        return replace(cells, scale=cells.scale * 2 * output.sigmoid() + SMALLEST_SCALE)
