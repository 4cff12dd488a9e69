"""The scikit-learn estimator."""

import copy
import math
import warnings
from collections.abc import Collection, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
import torch
from sklearn import get_config
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data
from torch import Tensor

from . import storage
from .acquisition import Plan
from .checks import RandomState, Table, check_alpha, check_count, draw_seed
from .messages import Message, Options
from .models import MODELS, Batch, Layout, Model, Recipe, model_class, own_settings, recipe_for, start_from_positions
from .progress import progress
from .schema import Schema, notices
from .schema.columns import Labels
from .schema.frames import as_frame, chosen_cells, like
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
        relations: Whether a relation that holds in all rows, such as a total, a ratio, the order of two dates or the
            region of a town, is made to hold in the filled rows too.
        whole_numbers: Whether a column that holds only whole numbers, or only two values, is filled with such values
            whatever its dtype. If not, only integer dtypes are rounded.
        image_shape: (height, width), if the columns are an image's pixels row by row.
        settings: Overrides of the model's settings, such as `{"batch": 32}`. Those of other models are ignored.
        device: A torch device, such as "cuda". "auto" is the CPU.
        random_state: Makes `fit` and `sample` repeatable.
        verbose: Whether training always shows a progress bar. Otherwise a slow step shows one if a person is watching.

    After `fit`, `schema_.describe()` shows how the columns were understood, and `model_` is the torch module, whose
    `recipe` has every setting that it was built from.

    `history_` has a row for each check of training: the `step`, the mean training `loss` since the last check, the
    `validation` rows' mean squared error in the model's units, and for a PVAE their mean `kl` term.

    Example:
        >>> import pandas as pd
        >>> from tabvae import Imputer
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
        relations: bool = True,
        whole_numbers: bool = True,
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
        self.relations = relations
        self.whole_numbers = whole_numbers
        self.image_shape = image_shape
        self.settings = settings
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Table, y: None = None) -> Self:
        """Learn from the rows of `X`, which may have gaps of their own; `y` is ignored."""
        kind, device = model_class(self.model), self._device()
        frame = copy.copy(self)._first_frame(X)  # a fit that fails must leave an earlier one whole
        recipe = self.recipe_for(*frame.shape)
        schema = self._schema_for(frame, kind, recipe)
        rows = batch_of(frame, schema)
        if self.image_shape is None:
            notices.warn_of_codes(frame, schema)
            notices.warn_of_unasked(schema, rows.cells.numpy(), rows.observed.numpy())
        with seeded(draw_seed(self.random_state), device):
            model = self._build(kind, schema, recipe)
            if self.image_shape is not None:
                start_from_positions(model, self.image_shape)
            history = model.to(device).fit(rows.to(device), self.verbose)
        self._first_frame(X)
        self.schema_, self.model_, self.n_rows_ = schema, model.eval(), len(frame)
        self.history_ = pd.DataFrame(history or {"step": [], "loss": [], "validation": []})
        self.row_hashes_, self.image_shape_ = rows.hashes(), self.image_shape
        self._warn_of_unused()
        return self

    def recipe_for(self, rows: int, columns: int) -> Any:
        """The model's settings, with which `fit` would train on a table of this shape."""
        chosen = (self.settings or {}) | ({} if self.max_steps is None else {"steps": self.max_steps})
        return recipe_for(self.model, rows, columns, self.image_shape is not None, chosen)

    def transform(self, X: Table, where: Where = None) -> Table:
        """Fill each gap with its mean, or its most likely label. Index, columns and dtypes come back as given.

        `where` limits that to the gaps in a list of columns, or to those that are true in a boolean frame like `X`.
        """
        frame, rows = self._read_to_fill(X)
        chosen, x, holed = chosen_cells(frame, where), rows.cells.clone(), ~rows.observed.all(1)
        if holed.any():
            x[holed] = self.model_.point(rows[holed])
        filled = self._fill(frame, x, chosen)
        if getattr(self, "_sklearn_output_config", {}).get("transform", get_config()["transform_output"]) != "default":
            return filled[list(self.schema_.names)]  # set_output relabels by position, with the names from fit
        return like(X, filled)

    def sample(self, X: Table, n: int = 20, random_state: RandomState = None, where: Where = None) -> list[Table]:
        """`n` completed tables, each with a random draw of every gap.

        A row's draws agree with each other under row attention and Rupert, and under P-PVAE and TE-PVAE with the
        setting `elbo="joint"`. With the default ELBO, a PVAE's are nearly independent.

        The draws all come from one model, so they leave out the doubt about the model, and they flatten slopes a
        little. For an analysis whose intervals must hold, use :func:`~tabvae.impute_many`.

        `random_state` defaults to the imputer's own, and `where` is as in `transform`.
        """
        check_count("n", n)
        (frame, rows), model, tables = self._read_to_fill(X), self.model_, []
        chosen = chosen_cells(frame, where)
        together = math.ceil(model.draw_rows / len(rows))  # draws of a short table share a batch
        with seeded(draw_seed(self.random_state if random_state is None else random_state), model.device):
            for start in progress(range(0, n, together), "Drawing"):
                copies = min(together, n - start)
                draws = model.in_chunks(model.sample, rows.repeated(copies), size=model.draw_rows)
                filled = self._fill(pd.concat([frame] * copies), draws, np.tile(chosen, (copies, 1)))
                tables += [like(X, filled.iloc[k : k + len(rows)].copy()) for k in range(0, len(filled), len(rows))]
        return tables

    def predict_interval(self, X: Table, alpha: float = 0.1) -> tuple[Table, Table]:
        """The model's own `alpha / 2` and `1 - alpha / 2` quantiles of the number columns, with no guarantee.

        Both ends of an observed cell are its value.
        """
        check_alpha(alpha)
        frame, rows = self._read_to_fill(X)
        ends = self.model_.interval(rows, alpha)
        lower, upper = (self.schema_.bounds(frame, z) for z in ends.unbind(-1))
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
        frame = self.frame_of(X, column)
        if column is None:
            each = {labels.name: self.predict_proba(frame, labels.name) for labels in self.schema_.labels}
            return like(X, pd.concat(each, axis=1) if each else frame[[]])
        [position] = self.schema_.positions([column])
        if not isinstance(labels := self.schema_.modelled[position], Labels):
            raise ValueError(f"Column {column!r} holds numbers. If they are labels, fit with categorical=[{column!r}].")
        frame = frame.copy(deep=False)
        frame[column] = np.nan
        probabilities = self.model_.probabilities(self._read_to_fill(frame)[1], position)
        return pd.DataFrame(probabilities.numpy(), frame.index, list(labels.labels))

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
        frame, rows = self.read(X)
        plan = Plan(self.schema_, target, costs, **options)
        with seeded(draw_seed(self.random_state if plan.strategy == "random" else 0)):
            rewards = plan.answered_by(self, frame).rank(self.model_, rows).double().numpy()
        return pd.DataFrame(rewards, frame.index, self.schema_.modelled_names).reindex(columns=frame.columns)

    def frame_of(self, X: Table, target: Hashable = None) -> pd.DataFrame:
        """`X` as a frame with the columns of the fit. It may lack the column `target`, which is then added empty."""
        check_is_fitted(self, "model_")
        check = partial(validate_data, self, reset=False, ensure_all_finite=False) if target is None else None
        titles = getattr(self, "feature_names_in_", ())
        return as_frame(X, self.schema_.names, target=target, titles=titles, check=check)

    def read(self, X: Table) -> tuple[pd.DataFrame, Batch]:
        """`X` as a frame, and its rows as `model_` reads them."""
        frame = self.frame_of(X)
        return frame, batch_of(frame, self.schema_)

    def save(self, path: storage.PathLike, with_rows: bool = False) -> None:
        """Write one safetensors file. Every file reveals the columns' names, labels and ranges, and any subjects' ids.

        Row attention holds training rows, and a PVAE of the authors' sizes its reconstructions of some. Such a model is
        refused unless `with_rows` is true: share that file only as you would the table.
        """
        storage.write(path, "Imputer", *self.state(with_rows))

    @classmethod
    def load(cls, path: storage.PathLike, device: str = "auto", model: type[Model] | None = None) -> Self:
        """Read a file that `save` wrote. It holds no code, so a model of your own needs its class, as `model`."""
        with storage.read(path, "Imputer") as (state, tensors):
            imputer = cls.from_state(state, tensors, model)
        return imputer.move_to(device)

    def move_to(self, device: str) -> Self:
        """Put the fitted model on another device."""
        self.model_.to(copy.copy(self).set_params(device=device)._device())
        return self.set_params(device=device)

    def state(self, with_rows: bool = False) -> tuple[dict[str, Any], dict[str, Tensor]]:
        """What a file holds: the fitted imputer's description, and its weights."""
        check_is_fitted(self, "model_")
        if self.model_.holds_rows and not with_rows:
            raise ValueError(
                "This model holds training rows, which anyone with the file could read back. To save it all the same, "
                "pass with_rows=True. The models that hold none are 'rupert', and 'p-pvae', 'te-pvae' and 't-pvae' "
                "with no reconstructions, as by default."
            )
        names = {model: name for name, model in MODELS.items()}
        kind = names.get(type(self.model_), f"class {type(self.model_).__name__}")
        fitted = {"model": kind, "image_shape": self.image_shape_}  # `set_params` may have changed them since
        parameters = self.get_params(deep=False) | fitted | {"device": str(self.device)}
        if isinstance(self.random_state, np.random.RandomState):
            parameters["random_state"] = None
        state = {"parameters": parameters, "model": kind, "recipe": self.model_.recipe, "schema": self.schema_}
        state |= {"history": self.history_.to_dict("list"), "rows": self.n_rows_}
        state["row_hashes"] = self.row_hashes_ if with_rows else []  # they would tell who was in the table
        return state, self.model_.state_dict()

    @classmethod
    def from_state(cls, state: dict[str, Any], tensors: dict[str, Tensor], own: type[Model] | None = None) -> Self:
        """The imputer that `state` described, on the CPU."""
        name = state["model"]
        if name not in MODELS and own is None:
            raise storage.NeedsCode(f"The file's model is the {name}, which it cannot hold; pass it as model=.")
        self = cls(**state["parameters"] | {"device": "cpu", "model": name if name in MODELS else own})
        self.schema_, self.n_rows_ = Schema.from_state(state["schema"]), state["rows"]
        self.history_, self.row_hashes_ = pd.DataFrame(state["history"]), np.array(state["row_hashes"], np.uint64)
        self.image_shape_ = self.image_shape
        self._note_columns(self.schema_.names)
        kind = model_class(self.model)
        try:
            with seeded(0):
                self.model_ = self._build(kind, self.schema_, kind.Settings(**own_settings(kind, state["recipe"])))
            self.model_.eval().load_state_dict(tensors)
        except (ValueError, RuntimeError) as error:
            if name in MODELS:
                raise
            lacking = f"The file's model is the {name}, whose settings or layers {kind.__name__} lacks."
            raise storage.NeedsCode(lacking) from error
        return self

    def _read_to_fill(self, X: Table) -> tuple[pd.DataFrame, Batch]:
        """`read`, with a warning if a gap is to be predicted from values unlike any in training."""
        frame, rows = self.read(X)
        holed, limits = frame[~rows.observed.all(1).numpy()], notices.usual_limits(self.schema_)
        effect = "The predictions for those rows stay within what was seen, and may well miss."
        notices.far_values(holed, self.schema_, limits, "the range seen at fit", effect)
        return frame, rows

    def _first_frame(self, X: Table) -> pd.DataFrame:
        """`X` as the frame to fit, whose columns are noted. Only a pandas table keeps its names and its labels."""
        frame = as_frame(X, check=partial(validate_data, self, ensure_all_finite=False))
        self._note_columns(frame.columns)
        if not hasattr(X, "to_pandas"):
            return frame
        if len(others := frame.select_dtypes(exclude=["floating", "integer", "bool"]).columns):
            raise ValueError(f"Column {others[0]!r} does not hold numbers. Pass this table as X.to_pandas().")
        return pd.DataFrame(frame.to_numpy(float))

    def _note_columns(self, names: Collection[Hashable]) -> None:
        self.n_features_in_ = len(names)
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(list(names), object)

    def _schema_for(self, frame: pd.DataFrame, kind: type[Model], recipe: Recipe) -> Schema:
        if self.image_shape is None:
            schema = Schema.infer(
                frame, self.categorical, self.subject, self.whole_numbers, lambda n: kind.check_size(Layout(n))
            )
        else:
            schema = Schema.of_pixels(frame, self.image_shape, self.whole_numbers)
        kind.check_size(Layout(len(schema.numbers), schema.levels))  # before the slow searches
        schema = schema.with_relations(frame) if self.relations and self.image_shape is None else schema
        schema = schema.by_range() if recipe.scaling == "range" else schema
        return schema.with_values(frame) if getattr(recipe, "possible_values", False) else schema

    def _warn_of_unused(self) -> None:
        kind = type(self.model_)
        if unused := [name for name in self.settings or {} if name not in kind.Settings.names()]:
            warnings.warn(f"{kind.__name__} does not use the settings {unused}, so they had no effect.", stacklevel=3)
        if self.schema_.subject and not kind.reads_subjects:
            parts = f"{kind.__name__} makes no use of ", Options(subject=...), ", and only leaves that column alone."
            warnings.warn(Message(*parts), stacklevel=3)

    def _build(self, model: type[Model], schema: Schema, recipe: Recipe) -> Model:
        shades = None if self.image_shape is None else schema.numbers[0].encoded_range
        values = tuple(tuple(column.encoded_values.tolist()) for column in schema.numbers if column.values)
        visits = schema.subject.visits if schema.subject else ()
        return model(Layout(len(schema.numbers), schema.levels, shades, values, visits), recipe)

    def _fill(self, frame: pd.DataFrame, x: Tensor, chosen: np.ndarray) -> pd.DataFrame:
        if not x.isfinite().all():
            raise FloatingPointError("The model predicted a value that is not finite; fit it again.")
        return self.schema_.fill(frame, x, chosen)

    def _device(self) -> torch.device:
        if str(self.device).startswith("mps") and model_class(self.model).needs_float64:
            raise ValueError(f"The device 'mps' has no float64, which the model {self.model!r} needs; use 'cpu'.")
        try:
            return torch.empty(0, device="cpu" if self.device == "auto" else self.device).device
        except (AssertionError, ImportError, RuntimeError) as error:  # torch raises each, for one device or another
            cause = str(error).partition("\n")[0]
            raise ValueError(f"The device {str(self.device)!r} cannot be used here: {cause}") from error

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def batch_of(frame: pd.DataFrame, schema: Schema) -> Batch:
    return Batch(*schema.encode(frame), schema.subject.encode(frame) if schema.subject else None)
