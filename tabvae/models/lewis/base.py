"""What the paper's four models have in common: their tokens, their readout, and how they find their sizes."""

from typing import ClassVar

from ..base import Model, Overrides
from ..readout import Readout
from ..settings import LewisSettings, Recipe
from .sizes import WIDE, sizes_of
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
    def recipe_for(cls, rows: int, columns: int, image: bool, chosen: Overrides) -> Recipe:
        """Two choices bring defaults of their own."""
        implied: Overrides = {}
        for name, case in ("sizes", "authors"), ("elbo", "joint"):
            if chosen.get(name) == case:
                implied |= sizes_of(cls.name, case)
        return super().recipe_for(rows, columns, image, implied | chosen)

    def tokens_of(self, form: Form) -> Tokens:
        spread = RANGE_SPREAD if self.recipe.scaling == "range" else 1.0
        return Tokens(self.layout, self.recipe.embedding, self.recipe.width, form, spread)

    def readout_of(self, width: int, shared: bool) -> Readout:
        recipe = self.recipe
        return Readout(
            self.layout,
            width,
            shared=shared,
            sigmoid=recipe.sigmoid and recipe.scaling == "range",
            log_variance=recipe.log_variance,
            least_deviation=recipe.least_deviation,
        )

    @property
    def floats_per_row(self) -> int:
        return self.layout.columns * max(2 * self.recipe.width, self.layout.most_levels)
