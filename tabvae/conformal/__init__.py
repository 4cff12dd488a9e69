"""Prediction intervals that hold for every pattern of gaps."""

from .coverage import coverage_by_pattern
from .cqr import MaskedCQR
from .gaussian import GaussianLinear, oracle_length
from .network import QuantileNetwork
from .quantiles import ImputeThenRegress
from .scores import TooFewRowsWarning, conformal_rank

__all__ = [
    "GaussianLinear",
    "ImputeThenRegress",
    "MaskedCQR",
    "QuantileNetwork",
    "TooFewRowsWarning",
    "conformal_rank",
    "coverage_by_pattern",
    "oracle_length",
]
