"""Models that answer one question: given these observed cells, what is the distribution of every cell?"""

from dataclasses import fields
from typing import Any

from ..settings import check
from .base import Model, Overrides
from .batch import Batch
from .cells import Cells, Layout
from .lewis.additions import PVAE
from .lewis.networks import PointNetPVAE, Rupert, TransformerEncoderPVAE, TransformerPVAE
from .lewis.pixels import start_from_positions
from .readout import Readout
from .rows import RowAttention
from .settings import Recipe
from .subjects import subjects_of

MODELS: dict[str, type[Model]] = {
    "p-pvae": PointNetPVAE,
    "te-pvae": TransformerEncoderPVAE,
    "t-pvae": TransformerPVAE,
    "rupert": Rupert,
    "row-attention": RowAttention,
}


def model_class(model: str | type[Model]) -> type[Model]:
    if isinstance(model, type) and issubclass(model, Model):
        return model
    if not isinstance(model, str) or model not in MODELS:
        raise ValueError(f"Unknown model {model!r}; choose from {', '.join(MODELS)}, or pass a subclass of Model.")
    return MODELS[model]


def own_settings(model: type[Model], settings: Overrides) -> Overrides:
    """Those of `settings` that the model has. Each of the others must be a valid setting of another model."""
    known = {field.name: field.type for each in (*MODELS.values(), model) for field in fields(each.Settings)}
    for name, value in settings.items():
        if name not in known:
            raise ValueError(f"Unknown setting {name!r}; choose from {', '.join(known)}.")
        check(name, value, known[name])
    return {name: value for name, value in settings.items() if name in model.Settings.names()}


def recipe_for(model: str | type[Model], rows: int, columns: int, image: bool, chosen: Overrides) -> Any:
    """What the model is built from on a table of this shape: the `chosen` settings, and its defaults for the rest."""
    kind = model_class(model)
    return kind.recipe_for(rows, columns, image, own_settings(kind, chosen))


__all__ = [
    "MODELS",
    "PVAE",
    "Batch",
    "Cells",
    "Layout",
    "Model",
    "PointNetPVAE",
    "Readout",
    "Recipe",
    "RowAttention",
    "Rupert",
    "TransformerEncoderPVAE",
    "TransformerPVAE",
    "model_class",
    "own_settings",
    "recipe_for",
    "start_from_positions",
    "subjects_of",
]
