"""Prediction intervals and sets of labels that hold for every pattern of gaps, and for groups of patterns.

Zaffran et al.'s poster is in `scores` (CQR), `masking` (its two algorithms), `quantiles` and `network` (impute, then
regress), `gaussian` (the oracle) and `coverage`. Those need only `predictor`. The other modules are ours.
"""

from .coverage import coverage_by_pattern
from .cqr import MaskedCQR
from .gaussian import GaussianLinear, oracle_length
from .network import QuantileNetwork
from .quantiles import ImputeThenRegress
from .randomness import NotRandomWarning
from .scope import RepeatsWarning
from .scores import TooFewRowsWarning, conformal_rank
from .sets import MaskedSets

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
