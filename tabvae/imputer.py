"""The scikit-learn estimator."""

import copy
import math
import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
import torch
from sklearn import get_config
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import Tensor

from . import migrations, storage
from .acquisition import Plan
from .checks import RandomState, Table, check_alpha, draw_seed
from .models import MODELS, Layout, Model, Recipe, model_class, start_from_positions
from .models.cells import EVERY
from .progress import progress
from .schema import Schema, notices
from .schema.columns import Labels
from .schema.table import as_plain_numbers, chosen_cells
from .training import seeded

Where: TypeAlias = Sequence[Hashable] | pd.DataFrame | np.ndarray | None

FEWEST_FOR_INTERVALS = 50


class Imputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fill the gaps in a table of numbers, dates and labels, with a distribution for each.

    Arguments:
        model: "row-attention", the best choice for an ordinary table, or one of Lewis et al.'s four: "p-pvae",
            "te-pvae", "t-pvae" and "rupert". Or your own subclass of :class:`~tabvae.models.Model`.
        max_steps: Training steps; by default chosen from the table's shape.
        categorical: Columns to treat as labels whatever they hold.
        subject: The column that says whose row this is, if one person or thing has several. It is never filled.
        image_shape: (height, width), if the columns are an image's pixels row by row.
        settings: Overrides of the model's :class:`~tabvae.models.Recipe`, such as `{"elbo": "visible"}`.
        device: A torch device. "auto" is the CPU; "cuda" is there to choose, but has not been tested.
        random_state: Makes `fit` and `sample` repeatable.
        verbose: Whether training always shows a progress bar. Otherwise a slow step shows one if a person is watching.

    After `fit`, `schema_.describe()` shows how the columns were understood, and `model_` is the torch module.
    `history_` has a row for each check of training: the `step`, the mean training `loss` since the last check, the
    `validation` rows' mean squared error in the model's units, and for a PVAE their mean `kl` term. `curve_` holds its
    (step, validation) pairs.

    Example:
        >>> table = pd.DataFrame({"size": [1.0, 2.0, None, 4.0] * 10, "tag": ["s", None, "l", "l"] * 10})
        >>> int(Imputer(max_steps=20, random_state=0).fit_transform(table).isna().sum().sum())
        0
    """

    def __init__(
        self,
        model: str | type[Model] = "row-attention",
        *,
        max_steps: int | None = None,
        categorical: Sequence[Hashable] | None = None,
        subject: Hashable = None,
        image_shape: tuple[int, int] | None = None,
        settings: dict[str, Any] | None = None,
        device: str = "auto",
        random_state: RandomState = None,
        verbose: bool = False,
    ) -> None:
        self.model = model
        self.max_steps = max_steps
        self.categorical = categorical
        self.subject = subject
        self.image_shape = image_shape
        self.settings = settings
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Table, y: None = None) -> Self:
        """Learn from the rows of `X`, which may have gaps of their own; `y` is ignored."""
        frame = copy.copy(self)._frame(X, reset=True)  # a fit that fails must leave an earlier one whole
        recipe = self.recipe_for(*frame.shape)
        if self.image_shape is None:
            named = () if self.categorical is None else self.categorical
            schema = Schema.infer(frame, [named] if isinstance(named, str) else list(named), self.subject)
        else:
            schema = Schema.of_pixels(frame, self.image_shape)
        schema = schema.by_range() if recipe.scaling == "range" else schema
        schema = schema.with_values(frame) if recipe.possible_values else schema
        x, present = schema.encode(frame)
        if self.image_shape is None:
            notices.warn_of_codes(frame, schema)
            notices.warn_of_unasked(schema, x.numpy(), present.numpy())
        x, present = x.to(self._device()), present.to(self._device())
        with seeded(draw_seed(self.random_state)):
            model = self._build(model_class(self.model), schema, recipe)
            if self.image_shape is not None:
                start_from_positions(model, self.image_shape)
            person = [tensor.to(x.device) for tensor in people(model, schema, frame)]
            curve = model.to(x.device).fit(x, present, self.verbose, *person)
        self._frame(X, reset=True)
        self.schema_, self.model_, self.curve_, self.n_rows_ = schema, model.eval(), curve, len(frame)
        self.history_ = history_of(curve)
        declared = vars(type(model)).get("Settings", type(recipe))  # a subclass may read more than its parent declares
        if unused := [name for name in self.settings or {} if name not in declared.names()]:
            warnings.warn(
                f"{type(model).__name__} does not use the settings {unused}, so they had no effect.", stacklevel=2
            )
        if schema.subject and not person:
            warnings.warn(
                f"{type(model).__name__} makes no use of subject=, and only leaves that column alone.", stacklevel=2
            )
        return self

    def recipe_for(self, rows: int, columns: int) -> Recipe:
        """The settings with which `fit` would train on a table of this shape."""
        overrides = (self.settings or {}) | ({} if self.max_steps is None else {"steps": self.max_steps})
        return model_class(self.model).recipe_for(rows, columns, self.image_shape is not None, overrides)

    def transform(self, X: Table, where: Where = None) -> Table:
        """Fill each gap with its mean, or its most likely label. Index, columns and dtypes come back as given.

        `where` limits that to the gaps in a list of columns, or to those that are true in a boolean frame like `X`.
        """
        frame, x, observed = self.encode(X)
        chosen = chosen_cells(frame, where)
        rows = ~observed.all(1)
        if rows.any():
            x[rows] = self.model_.in_chunks(self.model_.point, *(t[rows] for t in (x, observed, *self._people(frame))))
        filled = self._fill(frame, x, chosen)
        if getattr(self, "_sklearn_output_config", {}).get("transform", get_config()["transform_output"]) != "default":
            return filled[list(self.schema_.names)]  # set_output relabels by position, with the names from fit
        return like(X, filled)

    def sample(self, X: Table, n: int = 20, random_state: RandomState = None, where: Where = None) -> list[Table]:
        """`n` completed tables, each a joint draw of the gaps.

        The draws all come from one model, so they leave out the doubt about the model, and they flatten slopes a
        little. For an analysis whose intervals must hold, use :func:`~tabvae.impute_many`.

        `random_state` defaults to the imputer's own, and `where` is as in `transform`.
        """
        if n < 1:
            raise ValueError(f"n must be at least 1, not {n}.")
        frame, x, observed = self.encode(X)
        chosen, rows = chosen_cells(frame, where), (x, observed, *self._people(frame))
        model, tables = self.model_, []
        together = math.ceil(model.draw_rows / len(x))  # draws of a short table share a batch
        with seeded(draw_seed(self.random_state if random_state is None else random_state)):
            for start in progress(range(0, n, together), "Drawing"):
                copies = min(together, n - start)
                draws = model.in_chunks(model.sample, *(torch.cat([t] * copies) for t in rows), size=model.draw_rows)
                filled = self._fill(pd.concat([frame] * copies), draws, np.tile(chosen, (copies, 1)))
                tables += [like(X, filled.iloc[k : k + len(x)].copy()) for k in range(0, len(filled), len(x))]
        return tables

    def predict_interval(self, X: Table, alpha: float = 0.1) -> tuple[Table, Table]:
        """The model's own `alpha / 2` and `1 - alpha / 2` quantiles of the number columns, with no guarantee.

        Both ends of an observed cell are its value.
        """
        check_alpha(alpha)
        frame, x, observed = self.encode(X)
        ends = self.model_.interval(x, observed, alpha, EVERY, *self._people(frame))
        lower, upper = (self.schema_.bounds(frame, z) for z in ends.unbind(-1))
        notices.warn_of_far_values(frame[~observed.all(1).numpy()], self.schema_)
        if self.n_rows_ < FEWEST_FOR_INTERVALS:
            warnings.warn(
                f"The imputer saw only {self.n_rows_} rows, so its intervals may be too narrow.", stacklevel=2
            )
        if isinstance(X, pd.DataFrame):
            return lower, upper
        if omitted := [j for j, name in enumerate(frame) if name not in lower]:
            warnings.warn(f"Columns {omitted} are not modelled as numbers, so the intervals omit them.", stacklevel=2)
        return lower.to_numpy(), upper.to_numpy()

    def predict_proba(self, X: Table, column: Hashable = None) -> Table:
        """The probability of each label of `column`, from the row's other cells: its own value is never looked at.

        With no `column`, as scikit-learn calls it, those of all the columns of labels stand side by side.
        """
        check_is_fitted(self, "model_")
        if column is None:
            frame = self._frame(X, reset=False)
            each = {labels.name: self.predict_proba(frame, labels.name) for labels in self.schema_.labels}
            return like(X, pd.concat(each, axis=1) if each else frame[[]])
        [position] = self.schema_.positions([column])
        if not isinstance(labels := self.schema_.modelled[position], Labels):
            raise ValueError(f"Column {column!r} holds numbers. If they are labels, fit with categorical=[{column!r}].")
        frame = self._frame(X, reset=False).copy(deep=False)
        frame[column] = np.nan
        probabilities = self.model_.expectation(*self.schema_.encode(frame), position, *self._people(frame)).double()
        return pd.DataFrame((probabilities / probabilities.sum(1, True)).numpy(), frame.index, list(labels.labels))

    def rank_questions(
        self,
        X: Table,
        target: Hashable | Sequence[Hashable],
        costs: Mapping[Any, float] | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """What asking for each gap would reveal about `target`, per unit of cost; the highest is the best question.

        Rewards are NaN for observed cells and for the target, whose own value is never looked at. `options` are the
        `strategy`, `groups`, `unaskable` and `draws` of :func:`~tabvae.acquire`; a group's columns share one reward.
        """
        frame, x, observed = self.encode(X)
        plan = Plan.of(self.schema_, target, costs, **options)
        with seeded(draw_seed(self.random_state if plan.strategy == "random" else 0)):
            rewards = plan.answered_by(self, frame).rank(self.model_, x, observed)
        names = [column.name for column in self.schema_.modelled]
        return pd.DataFrame(rewards.double().numpy(), frame.index, names).reindex(columns=frame.columns)

    def encode(self, X: Table) -> tuple[pd.DataFrame, Tensor, Tensor]:
        """`X` as a frame, its rows as `model_` reads them, and which cells are observed."""
        check_is_fitted(self, "model_")
        frame = self._frame(X, reset=False)
        return frame, *self.schema_.encode(frame)

    def save(self, path: storage.PathLike) -> None:
        """Write one safetensors file. A row-attention model contains training rows: share it as you would the table."""
        storage.write(path, "Imputer", *self._state())

    @classmethod
    def load(cls, path: storage.PathLike, device: str = "auto", model: type[Model] | None = None) -> Self:
        """Read a file that `save` wrote. It holds no code, so a model of your own needs its class, as `model`."""
        with storage.read(path, "Imputer") as (state, tensors):
            return cls._from_state(state, tensors, device, model)

    def _state(self) -> tuple[dict[str, Any], dict[str, Tensor]]:
        check_is_fitted(self, "model_")
        names = {model: name for name, model in MODELS.items()}
        kind = names.get(type(self.model_), f"class {type(self.model_).__name__}")
        parameters = self.get_params(deep=False) | {"model": kind}
        if isinstance(self.random_state, np.random.RandomState):
            parameters["random_state"] = None
        state = {"parameters": parameters, "model": kind, "recipe": self.model_.recipe, "schema": self.schema_}
        state |= {"curve": self.curve_, "history": self.history_.to_dict("list"), "rows": self.n_rows_}
        return state, self.model_.state_dict()

    @classmethod
    def _from_state(
        cls, state: dict[str, Any], tensors: dict[str, Tensor], device: str, own: type[Model] | None
    ) -> Self:
        kind, schema = state["model"], state["schema"]
        if kind not in MODELS and own is None:
            raise storage.NeedsCode(f"The file's model is the {kind}, which it cannot hold; pass it as model=.")
        self = cls(**state["parameters"] | {"device": device, "model": kind if kind in MODELS else own})
        self.schema_, self.curve_ = Schema.from_state(schema), state["curve"]
        self.history_ = pd.DataFrame(state["history"]) if "history" in state else history_of(self.curve_)
        self.n_rows_ = state.get("rows", math.inf)  # format 1 does not say
        self._frame(pd.DataFrame(columns=list(schema["names"])), reset=True)
        model = model_class(self.model)
        with seeded(0):
            self.model_ = self._build(model, self.schema_, model.recipe_class()(**migrations.recipe(state, model)))
        if kind not in MODELS and self.model_.state_dict().keys() != tensors.keys():
            raise storage.NeedsCode(f"The file's model is the {kind}, whose layers {type(self.model_).__name__} lacks.")
        self.model_.load_state_dict(tensors)
        self.model_.to(self._device()).eval()
        return self

    def _build(self, model: type[Model], schema: Schema, recipe: Recipe) -> Model:
        shades = None if self.image_shape is None else schema.numbers[0].encoded_range
        values = tuple(tuple(column.encoded_values.tolist()) for column in schema.numbers if column.values)
        visits = schema.subject.visits if schema.subject else ()
        return model(Layout(len(schema.numbers), schema.levels, shades, values, visits), recipe)

    def _people(self, frame: pd.DataFrame) -> list[Tensor]:
        return people(self.model_, self.schema_, frame)

    def _frame(self, X: Table, reset: bool) -> pd.DataFrame:
        """`X` as a DataFrame. An array's columns are matched by position."""
        if not isinstance(X, pd.DataFrame):
            array = validate_data(self, as_plain_numbers(X), reset=reset, ensure_all_finite=False)
            return pd.DataFrame(array, columns=None if reset else list(self.schema_.names))
        if reset:
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
            if all(isinstance(name, str) for name in X.columns):
                self.feature_names_in_ = X.columns.to_numpy(object)
        return X

    def _fill(self, frame: pd.DataFrame, x: Tensor, chosen: np.ndarray) -> pd.DataFrame:
        if not x.isfinite().all():
            raise FloatingPointError("The model predicted a value that is not finite; fit it again.")
        return self.schema_.fill(frame, x, chosen)

    def _device(self) -> str:
        if str(self.device).startswith("mps") and model_class(self.model).needs_float64:
            raise ValueError(f"The device 'mps' has no float64, which the model {self.model!r} needs; use 'cpu'.")
        return "cpu" if self.device == "auto" else self.device

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def people(model: Model, schema: Schema, frame: pd.DataFrame) -> list[Tensor]:
    """The further argument that a model which reads subjects takes, if a subject was named."""
    return [schema.subject.encode(frame)] if schema.subject and model.reads_subjects else []


def history_of(curve: list[tuple[int, float]]) -> pd.DataFrame:
    """A `fit` of your own may return plain (step, validation) pairs, which leave the loss unknown."""
    checks = getattr(curve, "history", None) or [{"step": step, "validation": error} for step, error in curve or ()]
    history = pd.DataFrame(checks)
    return history.reindex(columns=pd.Index(["step", "loss", "validation"]).union(history.columns, sort=False))


def like(given: Table, frame: pd.DataFrame) -> Table:
    return frame if isinstance(given, pd.DataFrame) else frame.to_numpy(copy=True)
