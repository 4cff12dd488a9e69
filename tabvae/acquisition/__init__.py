"""Personalised data acquisition: choosing, row by row, which value to ask for next."""

from .asking import Acquisition, acquire
from .own import Reward
from .plan import STRATEGIES, Plan, Progress

__all__ = ["STRATEGIES", "Acquisition", "Plan", "Progress", "Reward", "acquire"]
