"""What the paper's four models have in common: their tokens, their readout, and how they find their defaults."""

from typing import ClassVar

from ..base import Model, Overrides
from ..readout import Readout
from .tokens import Form, Tokens
from .tuning.defaults import ON_IMAGES, ON_TABLES, ON_WIDE_TABLES, WIDE

RANGE_SPREAD = 0.25
"""The typical deviation of a column that is scaled to run from 0 to 1."""


class PaperModel(Model):
    """A subclass may state how it departs from the common settings on a table, on a wide one, and on images."""

    on_tables: ClassVar[Overrides] = {}
    on_wide_tables: ClassVar[Overrides] = {}
    on_images: ClassVar[Overrides] = {}

    @classmethod
    def defaults(cls, rows: int, columns: int, image: bool) -> Overrides:
        settings = super().defaults(rows, columns, image) | ON_TABLES | cls.on_tables
        if image:
            return settings | ON_IMAGES | cls.on_images
        return settings | ON_WIDE_TABLES | cls.on_wide_tables if columns > WIDE else settings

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
