"""The settings that Lewis et al.'s four models have in common."""

from typing import ClassVar

from .base import Model, Settings
from .tokens import Form, Tokens

WIDE = 64
"""Above this many columns, ISABs replace SABs."""
RANGE_SPREAD = 0.25
"""The typical deviation of a column that is scaled to run from 0 to 1."""

ON_TABLES: Settings = {"muon": True, "batch": 128, "learning_rate": 1.2e-2}
ON_WIDE_TABLES: Settings = {
    "muon": False,
    "steps": 600,
    "batch": 32,
    "learning_rate": 0.02,
    "weight_decay": 0.5,
    "inducing": 8,
    "draws": 4,
    "p_max": 0.8,
}
ON_IMAGES: Settings = {"muon": False, "p_max": 0.92, "learning_rate": 6e-3, "kl_weight": 0.03, "kl_growth": 2.0}
NARROW: Settings = {"width": 16, "heads": 1, "blocks": 1}

AUTHORS: Settings = {
    "scaling": "range",
    "width": 64,
    "heads": 4,
    "blocks": 4,
    "embedding": 10,
    "p_max": 0.99,
    "kl_growth": 0.0,
    "squared_error": 0.0,
    # The optimiser is ours. Each model adds its rate, and as many steps as take about 40 CPU seconds.
    "muon": True,
    "batch": 64,
    "checks": 4,
    "weight_decay": 0.01,
}


class PaperModel(Model):
    """A subclass states how it departs from the common settings on a table, on a `WIDE` one, and on images."""

    on_tables: ClassVar[Settings]
    on_wide_tables: ClassVar[Settings]
    on_images: ClassVar[Settings]

    @classmethod
    def defaults(cls, rows: int, columns: int, image: bool) -> Settings:
        settings = super().defaults(rows, columns, image) | ON_TABLES | cls.on_tables
        if image:
            return settings | ON_IMAGES | cls.on_images
        return settings | ON_WIDE_TABLES | cls.on_wide_tables if columns > WIDE else settings

    def tokens_of(self, form: Form) -> Tokens:
        spread = RANGE_SPREAD if self.recipe.scaling == "range" else 1.0
        return Tokens(self.layout, self.recipe.embedding, self.recipe.width, form, spread)

    @property
    def floats_per_row(self) -> int:
        return self.layout.columns * max(2 * self.recipe.width, self.layout.most_levels)
