"""Each model's sizes and training settings."""

from dataclasses import dataclass, fields, replace
from typing import Any

WIDE = 64
"""Above this many columns, ISABs replace SABs."""


@dataclass(frozen=True)
class Recipe:
    """The settings that `Imputer(settings={...})` can override. A model ignores those that it has no use for.

    Arguments:
        steps: Optimiser steps.
        batch: Rows in each step.
        learning_rate: The peak of the schedule.
        weight_decay: Decoupled weight decay.
        muon: Whether hidden matrices are trained by Muon instead of AdamW.
        p_max: Training hides cells at a rate drawn for each row from Uniform(0, p_max).
        width: The size of a token.
        heads: Attention heads.
        blocks: Attention blocks in the encoder, or in Rupert.
        decoder_blocks: Attention blocks in T-PVAE's decoder.
        inducing: Inducing points of each ISAB; 0 means SABs.
        seeds: Seeds of TE-PVAE's pooling.
        embedding: The size of a column's embedding.
        hidden: The width of the MLPs.
        latent: The size of z; for T-PVAE, of each token's z.
        draws: Draws of z behind a prediction; an even number.
        deviation: The ELBO's fixed output deviation, in standard units.
        kl_weight: The weight of the KL term, reached after 30% of the steps.
        kl_growth: A row's KL weight is divided by its share of visible cells (0.1 at least) to this power, which makes
            the draws for a nearly empty row more varied.
        elbo: "all" scores visible and hidden cells (Lewis et al.), "visible" the visible ones (Ma et al.).
        squared_error: The weight of squared error beside the likelihood, in Rupert and row attention.
        stored_rows: The most training rows that row attention keeps.
    """

    steps: int = 2000
    batch: int = 64
    learning_rate: float = 5e-3
    weight_decay: float = 0.01
    muon: bool = False
    p_max: float = 0.99
    width: int = 32
    heads: int = 2
    blocks: int = 3
    decoder_blocks: int = 1
    inducing: int = 0
    seeds: int = 4
    embedding: int = 16
    hidden: int = 128
    latent: int = 16
    draws: int = 16
    deviation: float = 0.3
    kl_weight: float = 0.3
    kl_growth: float = 0.0
    elbo: str = "all"
    squared_error: float = 4.0
    stored_rows: int = 4096

    def __post_init__(self) -> None:
        may_be_zero = {"weight_decay", "muon", "inducing", "kl_weight", "kl_growth", "squared_error", "elbo"}
        for name, value in vars(self).items():
            if name not in may_be_zero and not value > 0:
                raise ValueError(f"The setting {name} must be above 0, not {value!r}.")
        if self.elbo not in ("all", "visible"):
            raise ValueError(f"The setting elbo must be 'all' or 'visible', not {self.elbo!r}.")
        if self.width % self.heads or self.draws % 2:
            raise ValueError(f"width must be a multiple of heads, and draws even, not so in {self}.")


_TABLE = {"muon": True, "batch": 128, "learning_rate": 1.2e-2}
TABLES: dict[str, dict[str, Any]] = {
    "p-pvae": _TABLE | {"width": 128},
    "te-pvae": _TABLE | {"blocks": 2},
    "t-pvae": _TABLE | {"latent": 4, "kl_weight": 0.1},
    "rupert": _TABLE | {"learning_rate": 8e-3, "squared_error": 10.0},
    "row-attention": {"muon": True, "hidden": 64, "learning_rate": 0.012},
}
_NARROW = {"width": 16, "heads": 1, "blocks": 1}
_WIDE = {
    "muon": False,
    "steps": 600,
    "batch": 32,
    "learning_rate": 0.02,
    "weight_decay": 0.5,
    "inducing": 8,
    "draws": 4,
    "p_max": 0.8,
}
_SMALL_LATENT = {"hidden": 16, "latent": 4, "embedding": 4, "kl_weight": 1.0}
WIDE_TABLES: dict[str, dict[str, Any]] = {
    "p-pvae": _WIDE | _SMALL_LATENT | {"width": 32, "batch": 128},
    "te-pvae": _WIDE | _NARROW | _SMALL_LATENT | {"seeds": 2},
    "t-pvae": _WIDE | _NARROW | {"latent": 2, "embedding": 4, "batch": 16},
    "rupert": _WIDE
    | _NARROW
    | {"embedding": 4, "batch": 16, "steps": 1000, "learning_rate": 0.007, "weight_decay": 0.3},
    "row-attention": {},
}
_PIXELS = {"muon": False, "p_max": 0.92, "learning_rate": 6e-3, "kl_weight": 0.03, "kl_growth": 2.0}
_MLPS = _PIXELS | {"muon": True, "hidden": 256, "latent": 64}
IMAGES: dict[str, dict[str, Any]] = {
    "p-pvae": _MLPS | {"steps": 12000, "batch": 32, "width": 288, "embedding": 64},
    "te-pvae": _MLPS | _NARROW | {"steps": 8000, "batch": 48, "inducing": 16, "seeds": 100},
    "t-pvae": _PIXELS | _NARROW | {"steps": 3500, "batch": 16, "inducing": 64, "latent": 2, "draws": 4, "kl_growth": 0},
    "rupert": _PIXELS
    | {
        "steps": 13000,
        "batch": 16,
        "blocks": 2,
        "inducing": 49,
        "embedding": 32,
        "squared_error": 30,
        "muon": True,
        "p_max": 0.8,
    },
    "row-attention": {},
}


def recipe_for(model: str, rows: int, columns: int, image: bool, overrides: dict[str, Any]) -> Recipe:
    """The default recipe for a table of this shape, with `overrides` applied."""
    if model not in TABLES:
        raise ValueError(f"Unknown model {model!r}; choose from {', '.join(TABLES)}.")
    names = [field.name for field in fields(Recipe)]
    if unknown := [name for name in overrides if name not in names]:
        raise ValueError(f"Unknown setting {unknown[0]!r}; choose from {', '.join(names)}.")
    shaped = (
        IMAGES[model] if image else WIDE_TABLES[model] if columns > WIDE else {"steps": min(max(2 * rows, 800), 4000)}
    )
    if model == "row-attention":
        steps, stored = min(max(rows // 2, 250), 1000), min(max(40_000 // columns, 256), 4096)
        shaped = {"steps": steps, "batch": 64 if rows < 2000 else min(rows // 16, 256), "stored_rows": stored}
    recipe = Recipe(**TABLES[model] | shaped | overrides)
    return replace(recipe, stored_rows=min(recipe.stored_rows, rows))
