"""From DataFrames to tensors and back: the only part of the package that knows pandas' dtypes."""

from .table import Schema

__all__ = ["Schema"]
