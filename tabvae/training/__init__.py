"""The one training loop, its optimisers, and seeds."""

from .loop import History, batches, hide, train, validation_rows, validation_split
from .seeds import in_float32, seeded

__all__ = ["History", "batches", "hide", "in_float32", "seeded", "train", "validation_rows", "validation_split"]
