"""Prediction intervals and sets of labels that hold for every pattern of gaps, and for groups of patterns.

Zaffran et al.'s poster is in `scores` (CQR), `masking` (its two algorithms), `quantiles` and `network` (impute, then
regress), `gaussian` (the oracle) and `coverage`. Gibbs et al.'s algorithm is in `groups`. None of them imports `ours`.
"""

from .coverage import coverage_by_pattern
from .gaussian import GaussianLinear, oracle_length
from .network import QuantileNetwork
from .ours.cqr import MaskedCQR
from .ours.randomness import NotRandomWarning
from .ours.scope import RepeatsWarning
from .ours.sets import MaskedSets
from .quantiles import ImputeThenRegress
from .scores import TooFewRowsWarning, conformal_rank

__all__ = [
    "GaussianLinear",
    "ImputeThenRegress",
    "MaskedCQR",
    "MaskedSets",
    "NotRandomWarning",
    "QuantileNetwork",
    "RepeatsWarning",
    "TooFewRowsWarning",
    "conformal_rank",
    "coverage_by_pattern",
    "oracle_length",
]
