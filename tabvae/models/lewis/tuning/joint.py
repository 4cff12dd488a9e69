"""The joint bound (Ivanov et al., https://arxiv.org/abs/1806.02382), which makes the gaps of one draw agree."""

from torch import Tensor

from ...base import Overrides
from ..pvae import PaperPVAE, divergence, prior

JOINT: Overrides = {
    "variance": "fixed",
    "deviation": 0.2,
    "kl_weight": 2.0,
    "kl_start": 10.0,
    "kl_growth": 0.0,
    "draws": 64,
    "checks": 2,
}
"""A KL weight that starts high makes z learn what the columns share first. If it starts low, each column may get a
dimension of its own, and a Gaussian with independent dimensions then cannot keep their correlation."""

ANCHOR_WEIGHT = 0.01
"""This bound has no fixed prior. A KL term of this weight keeps z near a standard normal all the same."""


def joint_elbo(model: PaperPVAE, x: Tensor, A: Tensor, B: Tensor, beta: Tensor | float) -> Tensor:
    """z comes from q(z | x_A, x_B), and q(z | x_A) takes the prior's place: it must spread over all that B could be."""
    visible = model.posterior(x, A)
    anchor = ANCHOR_WEIGHT * divergence(visible, prior())
    whole = model.posterior(x, A | B)
    kl = divergence(whole, visible) + anchor
    return model.log_likelihood(whole.rsample(), x, A, B) - beta * kl
