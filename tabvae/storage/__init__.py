"""Model files: safetensors with JSON metadata. Writing is atomic, and reading runs no code."""

from .files import NeedsCode, PathLike, atomic, read, write

__all__ = ["NeedsCode", "PathLike", "atomic", "read", "write"]
