"""Models that answer one question: given these observed cells, what is the distribution of every cell?"""

from collections.abc import Callable

from .base import Model
from .cells import Cells, Layout
from .pixels import start_from_positions
from .pvae import PVAE, PointNetPVAE, TransformerEncoderPVAE, TransformerPVAE
from .recipes import Recipe, recipe_for
from .rows import RowAttention
from .rupert import Rupert

MODELS: dict[str, Callable[[Layout, Recipe], Model]] = {
    "p-pvae": PointNetPVAE,
    "te-pvae": TransformerEncoderPVAE,
    "t-pvae": TransformerPVAE,
    "rupert": Rupert,
    "row-attention": RowAttention,
}

__all__ = ["MODELS", "PVAE", "Cells", "Layout", "Model", "Recipe", "RowAttention", "recipe_for", "start_from_positions"]
