"""What only the chapters need: protocols, baselines, cached runs, records and figures."""

from .experiments.comparison import compare

__all__ = ["compare"]
