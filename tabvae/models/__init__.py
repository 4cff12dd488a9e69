"""Models that answer one question: given these observed cells, what is the distribution of every cell?"""

from typing import Any

from .base import Model
from .batch import Batch
from .cells import Cells, Layout
from .lewis.networks import PointNetPVAE, Rupert, TransformerEncoderPVAE, TransformerPVAE
from .lewis.tuning.pixels import start_from_positions
from .lewis.tuning.pvae import PVAE
from .readout import Readout
from .rows import RowAttention
from .settings import Recipe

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


def recipe_for(model: str | type[Model], rows: int, columns: int, image: bool, overrides: dict[str, Any]) -> Recipe:
    """The model's default recipe for a table of this shape, with `overrides` applied."""
    return model_class(model).recipe_for(rows, columns, image, overrides)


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
    "recipe_for",
    "start_from_positions",
]
