"""The networks of the authors' code (https://github.com/microsoft/project-azua), which `sizes="authors"` selects."""

from ..base import Overrides

OUR_OPTIMISER: Overrides = {"muon": True, "batch": 64, "weight_decay": 0.01, "checks": 40, "shared_validation": True}
"""The authors run Adam for up to millions of steps, and check after every pass over the rows."""

EVERY_MODEL: Overrides = OUR_OPTIMISER | {
    "scaling": "range",
    "width": 64,
    "embedding": 10,
    "sigmoid": True,
    "log_variance": True,
    "least_deviation": 0.01,  # ours: the authors have no floor, and need none at their learning rates
    "p_max": 0.99,
    "keep": "loss",
}
ATTENTION: Overrides = {"heads": 4, "blocks": 4, "mix_heads": True}
EVERY_PVAE: Overrides = EVERY_MODEL | {
    "kl_start": 1.0,
    "kl_growth": 0.0,
    "draws": 100,
    "checked_draws": 4,
    "reconstructions": 1000,
}
MLPS: Overrides = {
    "hidden": 100,
    "taper": 0.5,
    "activation": "relu",
    "latent": 10,
    "variance": "fixed",
    "deviation": 0.02**0.5,
    "kl_weight": 1.0,
}

P_PVAE = EVERY_PVAE | MLPS | {"width": 20, "scaled_sum": False, "learning_rate": 4e-3, "steps": 3000}
TE_PVAE = EVERY_PVAE | MLPS | ATTENTION | {"seeds": 4, "encoding": 20, "learning_rate": 3e-3, "steps": 1400}
T_PVAE = {
    **EVERY_PVAE,
    **ATTENTION,
    "decoder_blocks": 4,
    "latent": 64,
    "direct_latent": True,
    "shared_readout": True,
    "variance": "predicted",
    "kl_weight": 0.1,
    "learning_rate": 7e-4,  # at 6e-3, z fell out of use on one table
    "steps": 600,
}
RUPERT = {
    **EVERY_MODEL,
    **ATTENTION,
    "blocks": 6,
    "inducing": 16,
    "shared_readout": True,
    "p_max": 0.5,
    "squared_error": 0.0,
    "label_weight": 0.1,
    "learning_rate": 2e-3,
    "steps": 600,
}
