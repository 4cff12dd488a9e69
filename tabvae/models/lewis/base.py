"""What the paper's four models have in common: their tokens, their readout, and how they find their sizes."""

import math
from typing import Any, ClassVar

import torch

from ...training import validation_split
from ..base import MOST_VALIDATION_ROWS, Model, Overrides
from ..readout import Readout
from ..settings import LewisSettings
from .sizes import CHOICES, WIDE, sizes_of
from .tokens import Form, Tokens

RANGE_SPREAD = 0.25
"""The typical deviation of a column that is scaled to run from 0 to 1."""


class PaperModel(Model):
    name: ClassVar[str]
    """Its column in the table of sizes."""

    recipe: LewisSettings

    @classmethod
    def defaults(cls, rows: int, columns: int, image: bool) -> Overrides:
        settings = super().defaults(rows, columns, image) | sizes_of(cls.name, "table")
        if image or columns > WIDE:
            settings |= sizes_of(cls.name, "image" if image else "wide")
        return settings

    @classmethod
    def recipe_for(cls, rows: int, columns: int, image: bool, chosen: Overrides) -> Any:
        """Some choices bring defaults of their own. The authors count their training in epochs, with a check each."""
        settings: Overrides = {}
        for case, (name, value) in CHOICES.items():
            if chosen.get(name) == value:
                settings |= sizes_of(cls.name, case)
        settings |= chosen
        if settings.get("training") == "authors" and "steps" not in chosen:
            _, rest = validation_split(torch.arange(rows), MOST_VALIDATION_ROWS)
            settings["steps"] = settings["checks"] * math.ceil(len(rest) / settings["batch"])
        return super().recipe_for(rows, columns, image, settings)

    def tokens_of(self, form: Form) -> Tokens:
        spread = RANGE_SPREAD if self.recipe.scaling == "range" else 1.0
        return Tokens(self.layout, self.recipe.embedding, self.recipe.width, form, spread)

    def readout_of(self, width: int) -> Readout:
        recipe = self.recipe
        return Readout(
            self.layout,
            width,
            shared=getattr(recipe, "shared_readout", False),  # a setting of the models that decode to tokens
            sigmoid=recipe.sigmoid and recipe.scaling == "range",
            log_variance=recipe.log_variance,
            least_deviation=recipe.least_deviation,
        )

    @property
    def floats_per_row(self) -> int:
        return self.layout.columns * max(2 * self.recipe.width, self.layout.most_levels)
