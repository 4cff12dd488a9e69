"""Our sizes: each model's settings on a table, and what changes on a wide table and on images."""

from ...base import Overrides

WIDE = 64
"""A table is wide if it has more columns than this. ISABs then replace SABs."""

ON_TABLES: Overrides = {"muon": True, "batch": 128, "learning_rate": 1.2e-2}
ON_WIDE_TABLES: Overrides = {
    "muon": False,
    "steps": 600,
    "batch": 32,
    "learning_rate": 0.02,
    "weight_decay": 0.5,
    "p_max": 0.8,
}
ON_IMAGES: Overrides = {"muon": False, "p_max": 0.92, "learning_rate": 6e-3}

NARROW: Overrides = {"width": 16, "heads": 1, "blocks": 1, "inducing": 8}
SMALL_LATENT: Overrides = {"hidden": 16, "latent": 4, "embedding": 4, "kl_weight": 1.0, "draws": 4}
LARGE_LATENT: Overrides = {"hidden": 256, "latent": 64, "muon": True, "kl_weight": 0.03, "kl_growth": 2.0}

P_PVAE: tuple[Overrides, Overrides, Overrides] = (
    {"width": 128},
    SMALL_LATENT | {"width": 32, "batch": 128},
    LARGE_LATENT | {"steps": 12000, "batch": 32, "width": 288, "embedding": 64},
)
TE_PVAE: tuple[Overrides, Overrides, Overrides] = (
    {"blocks": 2},
    NARROW | SMALL_LATENT | {"seeds": 2},
    NARROW | LARGE_LATENT | {"steps": 8000, "batch": 48, "inducing": 16, "seeds": 100},
)
T_PVAE: tuple[Overrides, Overrides, Overrides] = (
    {"latent": 4, "kl_weight": 0.1},
    NARROW | {"latent": 2, "embedding": 4, "batch": 16, "draws": 4},
    NARROW | {"steps": 3500, "batch": 16, "inducing": 64, "latent": 2, "draws": 4, "kl_weight": 0.03},
)
RUPERT: tuple[Overrides, Overrides, Overrides] = (
    {"learning_rate": 8e-3, "squared_error": 10.0},
    NARROW | {"embedding": 4, "batch": 16, "steps": 1000, "learning_rate": 0.007, "weight_decay": 0.3},
    {"steps": 13000, "batch": 16, "blocks": 2, "inducing": 49, "embedding": 32}
    | {"squared_error": 30, "muon": True, "p_max": 0.8},
)
