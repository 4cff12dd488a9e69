"""What all models share."""

import math
from collections.abc import Callable, Mapping
from itertools import chain
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from ..progress import progress
from ..settings import Training
from ..training import Curve, hide, in_float32, seeded, train, validation_rows
from .cells import EVERY, Cells, Layout, only
from .settings import Recipe

Overrides = dict[str, Any]
"""Some settings, by name."""

WORKING_FLOATS = 2**21
"""The size of the largest tensor in one chunk of rows. Small chunks stay in the CPU's cache, so they are faster too."""

MOST_VALIDATION_ROWS = 1000


class Model(nn.Module):
    """Given some observed cells, the distribution of every cell.

    A subclass needs only `__init__(layout, recipe)` and `forward`; :class:`~tabvae.Imputer` then fits it, samples from
    it, and chooses questions with it. `layout` is a :class:`Layout` and `recipe` a :class:`Recipe`.
    """

    Settings: ClassVar[type[Training]] = Recipe
    """The settings that this model reads. To have one of your own, declare it in a subclass of :class:`Recipe`."""

    presets: ClassVar[dict[tuple[str, str], Overrides]] = {}
    """The defaults that come with a choice, such as `("sizes", "authors")`."""

    has_latent: ClassVar[bool] = False
    """Whether there is an encoder for EDDI to read."""

    needs_float64: ClassVar[bool] = False

    reads_subjects: ClassVar[bool] = False
    """Whether `fit` and the predictions take a last argument `person`, which numbers each row's named subject."""

    def __init__(self, layout: Layout, recipe: Recipe) -> None:
        super().__init__()
        self.layout, self.recipe = layout, recipe

    def forward(self, x: Tensor, observed: Tensor) -> Cells:
        """The distribution of every cell. A row's result must not depend on the other rows of the batch.

        Arguments:
            x: (rows, columns): the scaled numbers, then the labels' codes. An unobserved cell holds 0.
            observed: Booleans of the same shape.
        """
        raise NotImplementedError(f"{type(self).__name__} must define forward(x, observed).")

    def __call__(self, x: Tensor, observed: Tensor, *others: Any, **options: Any) -> Cells:
        """`forward`, with the unobserved values wiped, so that no model can read the answer that it is scored on."""
        cells = super().__call__(x.where(observed, 0), observed, *others, **options)
        if not isinstance(cells, Cells):
            raise TypeError(f"{type(self).__name__}.forward must return Cells, not {type(cells).__name__}.")
        return cells

    @classmethod
    def defaults(cls, rows: int, columns: int, image: bool) -> Overrides:
        """The settings in which this model differs from a plain :class:`Recipe`, for a table of this shape."""
        return {"steps": min(max(2 * rows, 800), 4000)}

    @classmethod
    def recipe_for(cls, rows: int, columns: int, image: bool, overrides: Mapping[str, Any]) -> Recipe:
        """The `defaults`, then the `presets` that `overrides` choose, then `overrides` themselves."""
        kind = cls.recipe_class()
        if unknown := [name for name in overrides if name not in kind.names()]:
            raise ValueError(f"Unknown setting {unknown[0]!r}; choose from {', '.join(kind.names())}.")
        settings = cls.defaults(rows, columns, image)
        for (name, value), preset in cls.presets.items():
            if overrides.get(name) == value:
                settings = settings | preset
        return kind(**settings | dict(overrides))

    @classmethod
    def check_size(cls, layout: Layout) -> None:
        """Refuse a table that is too large for this model."""

    @classmethod
    def recipe_class(cls) -> Any:
        """:class:`Recipe`, unless `Settings` has a setting that it lacks."""
        return Recipe if issubclass(Recipe, cls.Settings) else cls.Settings

    def fit(self, x: Tensor, present: Tensor, verbose: bool = False) -> Curve:
        """Train on random patterns of hidden cells. A tenth of the rows, `held_out`, validate by squared error."""
        recipe = self.recipe
        generator = torch.Generator(x.device).manual_seed(torch.initial_seed()) if recipe.shared_validation else None
        order = torch.randperm(len(x), generator=generator, device=x.device)
        self.held_out, rest = order.tensor_split([min(math.ceil(len(x) / 10), MOST_VALIDATION_ROWS)])
        check = validation_rows(self.held_out, x.shape[1])
        shown = hide(present[check], recipe.p_max)

        def loss(progress: float) -> Tensor:
            rows = rest[torch.randint(len(rest), (recipe.batch,))]
            return self.loss(x[rows], present[rows], hide(present[rows], recipe.p_max), progress)

        def validate() -> Tensor:
            errors = self.in_chunks(lambda x, seen: self.checked_cells(x, seen).squared_error(x), x[check], shown)
            return mean_where(errors, present[check] & ~shown)

        def measure() -> dict[str, float]:
            terms = self.checked_terms(x[check], shown)
            if recipe.keep != "loss":
                return terms
            with seeded(0):  # the same draws at every check
                return terms | {"validation_loss": float(self.loss(x[check], present[check], shown, 1.0))}

        learns = any(parameter.requires_grad for parameter in self.parameters())
        return train(self, loss, validate, recipe, verbose, measure, recipe.keep) if learns else Curve()

    def checked_cells(self, x: Tensor, observed: Tensor) -> Cells:
        """The prediction that a check of the validation rows scores. A model may give a cheaper one than its own."""
        return self(x, observed)

    def checked_terms(self, x: Tensor, observed: Tensor) -> dict[str, float]:
        """Further columns of the history, from the validation rows."""
        return {}

    def loss(self, x: Tensor, present: Tensor, observed: Tensor, progress: float = 1.0) -> Tensor:
        """The loss when the model sees only the `observed` ones of the `present` cells, `progress` into training."""
        return self.cost(self(x, observed), x, present & ~observed)

    def cost(self, cells: Cells, x: Tensor, hidden: Tensor) -> Tensor:
        """The negative log-likelihood of the hidden cells, plus the recipe's weight times their squared error."""
        return mean_where(self.recipe.squared_error * cells.squared_error(x) - cells.log_prob(x), hidden)

    def of_columns(self, x: Tensor, observed: Tensor, columns: slice, *person: Tensor) -> Cells:
        """The distribution of a run of columns. A model may override this, to compute no others."""
        return self(x, observed, *person).columns(columns)

    def point(self, x: Tensor, observed: Tensor, *person: Tensor, columns: slice = EVERY) -> Tensor:
        """What a gap is filled with: a number's mean, or the most likely label."""
        return self.of_columns(x, observed, columns, *person).point

    def expectation(self, x: Tensor, observed: Tensor, column: int, *person: Tensor) -> Tensor:
        """A number's mean, (rows, 1), or a label's probabilities, (rows, labels), from the row's other cells."""
        rest = observed & (torch.arange(self.layout.columns, device=observed.device) != column)

        def expect(x: Tensor, observed: Tensor, *person: Tensor) -> Tensor:
            return self.of_columns(x, observed, only(column), *person).expectation

        return self.in_chunks(expect, x, rest, *person)[:, : self.layout.width_of(column)]

    def cross_predict(self, x: Tensor, present: Tensor, column: int) -> Tensor:
        """The `expectation` for the very rows that `fit` was just given, held out where the model can do that."""
        return self.expectation(x, present, column)

    def variance(self, x: Tensor, observed: Tensor) -> Tensor:
        """Each cell's predictive variance, which acquisition needs very many times."""
        return self(x, observed).variance

    def variance_of(self, x: Tensor, observed: Tensor, targets: Tensor) -> Tensor:
        """The sum of the `targets`' variances, (rows,)."""
        return self.variance(x, observed)[:, targets].sum(1)

    def sample(self, x: Tensor, observed: Tensor) -> Tensor:
        """Complete each row with a joint draw: one gap at a time, in a random order, each given those before it."""
        x, observed = x.clone(), observed.clone()
        while len(rows := (~observed).any(1).nonzero()[:, 0]):
            columns = torch.rand_like(x[rows]).masked_fill(observed[rows], -1).argmax(1)
            drawn = self(x[rows], observed[rows]).sample().gather(1, columns[:, None])[:, 0]
            # A pixel beyond black or white is unlike any in training, and would spoil the draws that follow it.
            x[rows, columns] = drawn.clamp(*self.layout.shades) if self.layout.shades else drawn
            observed[rows, columns] = True
        return x

    def interval(self, x: Tensor, observed: Tensor, alpha: float, columns: slice = EVERY, *person: Tensor) -> Tensor:
        """The central `1 - alpha` interval of the numbers in `columns`, (rows, columns, 2), in bounded memory."""
        levels = torch.tensor([alpha / 2, 1 - alpha / 2], dtype=torch.float32, device=self.device)

        def quantiles(x: Tensor, observed: Tensor, *person: Tensor) -> Tensor:
            return self.of_columns(x, observed, columns, *person).numbers(EVERY).quantile(levels)

        return self.in_chunks(quantiles, x, observed, *person)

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

    @torch.no_grad()
    @in_float32()
    def in_chunks(self, function: Callable[..., Tensor], *tensors: Tensor, size: int | None = None) -> Tensor:
        """Apply `function` on the model's device to a few rows of `tensors` at a time, in bounded memory."""
        rows, size, result = len(tensors[0]), size or self.chunk_rows, None
        for start in progress(range(0, rows, size), "Predicting"):
            part = function(*(tensor[start : start + size].to(self.device) for tensor in tensors))
            if result is None:  # one allocation: a list of small survivors would fragment the heap
                result = part.new_empty((rows, *part.shape[1:]), device=tensors[0].device)
            result[start : start + size] = part
        if result is None:
            raise ValueError("There are no rows to predict; at least 1 is needed.")
        return result


def mean_where(values: Tensor, chosen: Tensor) -> Tensor:
    """The mean of the chosen values, or zero if there are none."""
    return values.where(chosen, 0).sum() / chosen.sum().clamp(min=1)
