"""Prediction intervals and sets of labels that hold for every pattern of gaps, or for groups of patterns."""

from .coverage import coverage_by_pattern
from .cqr import MaskedCQR
from .gaussian import GaussianLinear, oracle_length
from .network import QuantileNetwork
from .quantiles import ImputeThenRegress
from .randomness import NotRandomWarning
from .scores import TooFewRowsWarning, conformal_rank
from .sets import MaskedSets
from .subjects import RepeatsWarning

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
