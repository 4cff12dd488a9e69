"""What all models share."""

from collections.abc import Callable
from itertools import chain
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from ..progress import progress
from ..training import History, batches, hide, in_float32, seeded, train, validation_rows, validation_split
from .batch import Batch
from .cells import EVERY, Cells, Layout, only
from .settings import PlainSettings, Recipe

Overrides = dict[str, Any]
"""Some settings, by name."""

WORKING_FLOATS = 2**21
"""The size of the largest tensor in one chunk of rows. Small chunks stay in the CPU's cache, so they are faster too."""

MOST_VALIDATION_ROWS = 1000


class Model(nn.Module):
    """Given some observed cells, the distribution of every cell.

    A subclass needs only `__init__(layout, recipe)` and `forward`; :class:`~tabvae.Imputer` then fits it, samples from
    it, and chooses questions with it. `layout` is a :class:`Layout`, and `recipe` holds the model's settings. To have
    more than its parent has, declare them in a nested class `Settings`, which subclasses :class:`Recipe`.
    """

    Settings: ClassVar[type[Recipe]] = PlainSettings

    has_latent: ClassVar[bool] = False
    """Whether there is an encoder for EDDI to read."""

    holds_rows = False
    """Whether training rows can be read back from the model's state."""

    needs_float64: ClassVar[bool] = False
    reads_subjects: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        """Join the `Settings` that a user declares with those of the parent model."""
        own, inherited = cls.Settings, super(cls, cls).Settings  # type: ignore[misc]
        if own.__module__ != Recipe.__module__ and not issubclass(own, inherited):
            place = {"__module__": cls.__module__, "__qualname__": f"{cls.__qualname__}.Settings"}  # for pickle
            cls.Settings = type("Settings", (own, inherited), place)

    def __init__(self, layout: Layout, recipe: Any) -> None:
        super().__init__()
        self.layout, self.recipe = layout, recipe

    def forward(self, x: Tensor, observed: Tensor) -> Cells:
        """The distribution of every cell. A row's result must not depend on the other rows of the batch.

        Arguments:
            x: (rows, columns): the scaled numbers, then the labels' codes. An unobserved cell holds 0.
            observed: Booleans of the same shape.
        """
        raise NotImplementedError(f"{type(self).__name__} must define forward(x, observed).")

    def __call__(self, x: Tensor, observed: Tensor) -> Cells:
        """`forward`, with the unobserved values wiped, so that no model can read the answer that it is scored on."""
        cells = super().__call__(x.where(observed, 0), observed)
        if not isinstance(cells, Cells):
            raise TypeError(f"{type(self).__name__}.forward must return Cells, not {type(cells).__name__}.")
        return cells

    @classmethod
    def defaults(cls, rows: int, columns: int, image: bool) -> Overrides:
        """The settings in which this model differs from their plain values, for a table of this shape."""
        return {"steps": min(max(2 * rows, 800), 4000)}

    @classmethod
    def recipe_for(cls, rows: int, columns: int, image: bool, chosen: Overrides) -> Any:
        """The `chosen` settings, and the `defaults` for the rest."""
        return cls.Settings(**cls.defaults(rows, columns, image) | chosen)

    @classmethod
    def check_size(cls, layout: Layout) -> None:
        """Refuse a table that is too large for this model."""

    def fit(self, rows: Batch, verbose: bool = False) -> History:
        """Train on random patterns of hidden cells. A tenth of the rows, `held_out`, validate by squared error."""
        recipe, x, present = self.recipe, rows.cells, rows.observed
        generator = torch.Generator(x.device).manual_seed(torch.initial_seed()) if recipe.shared_validation else None
        order = torch.randperm(len(x), generator=generator, device=x.device)
        held_out, rest = validation_split(order, MOST_VALIDATION_ROWS)
        self.held_out = nn.Buffer(held_out, persistent=False)
        plain = recipe.training == "authors"
        whole = rows[held_out if plain else validation_rows(held_out, x.shape[1])]
        check = whole.showing(hide(whole.observed, recipe.p_max))
        stream = batches(rest, recipe.batch, in_passes=plain)

        def loss(progress: float) -> Tensor:
            batch = next(stream)
            return self.loss(x[batch], present[batch], hide(present[batch], recipe.p_max), progress)

        def validate() -> Tensor:
            errors = self.in_chunks(lambda part: self.checked_cells(part).squared_error(part.cells), check)
            return mean_where(errors, whole.observed & ~check.observed)

        def measure() -> dict[str, float]:
            terms = self.checked_terms(check)
            if recipe.keep != "loss":
                return terms
            with seeded(0, x.device):  # the same draws at every check
                return terms | {"validation_loss": float(self.loss(whole.cells, whole.observed, check.observed, 1.0))}

        learns = any(parameter.requires_grad for parameter in self.parameters())
        return (
            train(self, loss, validate, recipe, verbose, measure, recipe.keep, recipe.patience, plain) if learns else []
        )

    def loss(self, x: Tensor, present: Tensor, observed: Tensor, progress: float = 1.0) -> Tensor:
        """The loss when the model sees only the `observed` ones of the `present` cells, `progress` into training.

        It is the hidden cells' negative log-likelihood, plus the setting `squared_error` times their squared error.
        """
        return mean_where(self(x, observed).cost(x, self.recipe.squared_error), present & ~observed)

    def checked_cells(self, rows: Batch) -> Cells:
        """The prediction that a check of the validation rows scores. A model may give a cheaper one than its own."""
        return self.predict(rows)

    def checked_terms(self, rows: Batch) -> dict[str, float]:
        """Further columns of the history, from the validation rows."""
        return {}

    def predict(self, rows: Batch, columns: slice = EVERY) -> Cells:
        """The distribution of a run of columns. A model may override this, to compute no others."""
        return self(rows.cells, rows.observed).columns(columns)

    def variance(self, rows: Batch, targets: Tensor) -> Tensor:
        """The sum of the `targets`' predictive variances, (rows,), which acquisition needs very many times."""
        return self.predict(rows).variance[:, targets].sum(1)

    def sample(self, rows: Batch) -> Tensor:
        """Complete each row with a joint draw: one gap at a time, in a random order, each given those before it."""
        x, observed = rows.x, rows.observed.clone()
        while len(holed := (~observed).any(1).nonzero()[:, 0]):
            columns = torch.rand_like(x[holed]).masked_fill(observed[holed], -1).argmax(1)
            drawn = self(x[holed], observed[holed]).sample().gather(1, columns[:, None])[:, 0]
            # A pixel beyond black or white is unlike any in training, and would spoil the draws that follow it.
            x[holed, columns] = drawn.clamp(*self.layout.shades) if self.layout.shades else drawn
            observed[holed, columns] = True
        return x

    # The methods below take any number of rows, from any device.

    def point(self, rows: Batch, columns: slice = EVERY) -> Tensor:
        """What a gap is filled with: a number's mean, or the most likely label."""
        return self.in_chunks(lambda part: self.predict(part, columns).point, rows)

    def interval(self, rows: Batch, alpha: float, columns: slice = EVERY) -> Tensor:
        """The central `1 - alpha` interval of the `columns`, (rows, columns, 2)."""
        levels = torch.tensor([alpha / 2, 1 - alpha / 2], dtype=torch.float32, device=self.device)
        return self.in_chunks(lambda part: self.predict(part, columns).quantile(levels), rows)

    def expectation(self, rows: Batch, column: int) -> Tensor:
        """A number's mean, (rows, 1), or a label's probabilities, (rows, labels), from the row's other cells."""
        padded = self.in_chunks(lambda part: self.predict(part, only(column)).expectation, rows.hiding(column))
        return padded[:, : self.layout.width_of(column)]

    def probabilities(self, rows: Batch, column: int) -> Tensor:
        """The `expectation` of a label, in float64, so that each row sums to 1 as exactly as its users expect."""
        probabilities = self.expectation(rows, column).double()
        return probabilities / probabilities.sum(1, keepdim=True)

    def cross_predict(self, rows: Batch, column: int) -> Tensor:
        """The `expectation` for the very rows that `fit` was just given, held out where the model can do that."""
        return self.expectation(rows, column)

    def recognises(self, rows: Batch) -> Tensor | None:
        """Which rows are of a subject that the model was fitted on, (rows,); or None if it cannot tell."""
        return None if rows.subject is None else rows.subject >= 0

    @torch.no_grad()
    def in_chunks(self, function: Callable[..., Tensor], *arguments: Batch | Tensor, size: int | None = None) -> Tensor:
        """Apply `function` on the model's device to a few rows of the `arguments` at a time, in bounded memory."""
        rows, size, result = len(arguments[0]), size or self.chunk_rows, None
        with in_float32(self.device):
            for start in progress(range(0, rows, size), "Predicting"):
                part = function(*(argument[start : start + size].to(self.device) for argument in arguments))
                if result is None:  # one allocation: a list of small survivors would fragment the heap
                    result = part.new_empty((rows, *part.shape[1:]), device=arguments[0].device)
                result[start : start + size] = part
        if result is None:
            raise ValueError("There are no rows to predict; at least 1 is needed.")
        return result

    @property
    def floats_per_row(self) -> int:
        """Roughly the size of the largest tensor that one row needs."""
        return self.layout.columns * max(64, self.layout.most_levels)

    @property
    def chunk_rows(self) -> int:
        return max(WORKING_FLOATS // self.floats_per_row, 4)

    @property
    def draw_rows(self) -> int:
        """How many rows `sample` is given at once."""
        return self.chunk_rows

    @property
    def device(self) -> torch.device:
        return next(chain(self.parameters(), self.buffers()), torch.empty(0)).device


def mean_where(values: Tensor, chosen: Tensor) -> Tensor:
    """The mean of the chosen values, or zero if there are none."""
    return values.where(chosen, 0).sum() / chosen.sum().clamp(min=1)
