"""The paper's PVAE with our additions, each of which wraps one of its methods."""

import torch
from torch import Tensor

from ...cells import Cells, Layout
from ...settings import Recipe
from ..pvae import PaperPVAE
from .defaults import WIDE
from .deviations import Doubt, deviations_fit
from .joint import JOINT, joint_elbo
from .schedules import kl_weights


class PVAE(PaperPVAE):
    """A partial VAE, with a choice of bound, a schedule for the KL weight, and fitted deviations.

    A subclass calls `__init__(layout, recipe, latent, encoded, decoded)` with the shape of one row's z and the widths
    before z and after the decoder. It defines `features`, and sets `decoder` to a module that reads z.
    """

    presets = {("elbo", "joint"): JOINT}

    def __init__(self, layout: Layout, recipe: Recipe, latent: tuple[int, ...], encoded: int, decoded: int) -> None:
        super().__init__(layout, recipe, latent, encoded, decoded)
        fitted = recipe.variance == "fitted"
        self.readout.detach_scale = fitted
        self.doubt = Doubt(layout) if fitted and layout.columns <= WIDE else None

    def elbo(self, x: Tensor, A: Tensor, B: Tensor, beta: Tensor | float) -> Tensor:
        return joint_elbo(self, x, A, B, beta) if self.recipe.elbo == "joint" else super().elbo(x, A, B, beta)

    def log_likelihood(self, z: Tensor, x: Tensor, A: Tensor, B: Tensor) -> Tensor:
        """Ma et al.'s bound (https://arxiv.org/abs/1809.11142) leaves B out. Fitted deviations add their own term."""
        scored = torch.zeros_like(B) if self.recipe.elbo == "visible" else B
        if self.recipe.variance != "fitted":
            return super().log_likelihood(z, x, A, scored)
        cells = self.predict(z, x, A)
        in_bound = self.with_fixed_variance(cells).log_prob(x).where(A | scored, 0).sum(1)
        return in_bound + deviations_fit(cells, x, B)

    def beta(self, present: Tensor, observed: Tensor, progress: float) -> Tensor:
        return kl_weights(self.recipe, present, observed, progress)

    def predict(self, z: Tensor, x: Tensor, observed: Tensor) -> Cells:
        cells = super().predict(z, x, observed)
        return cells if self.doubt is None else self.doubt.applied_to(cells, x, observed)
