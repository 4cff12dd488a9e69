"""How the weight of the KL term moves."""

from torch import Tensor

from ...settings import PVAESettings

KL_WARM_UP = 0.3
"""The share of training over which the KL weight reaches its value. From 0, z is in use before it is charged for."""
LEAST_SHOWN = 0.1
"""Below this share of visible cells, `kl_growth` raises a row's KL weight no further."""


def kl_weights(recipe: PVAESettings, present: Tensor, observed: Tensor, progress: float) -> Tensor:
    """Each row's weight, (rows,), which moves as training starts, and grows as the row shows less."""
    arrived = min(progress / KL_WARM_UP, 1)
    warmth = arrived + recipe.kl_start * (1 - arrived)
    shown = observed.sum(1) / present.sum(1).clamp(min=1)
    return recipe.kl_weight * warmth / shown.clamp(min=LEAST_SHOWN) ** recipe.kl_growth
