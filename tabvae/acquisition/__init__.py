"""Personalised data acquisition: choosing, row by row, which value to ask for next."""

from .plan import STRATEGIES, Plan

__all__ = ["STRATEGIES", "Plan"]
