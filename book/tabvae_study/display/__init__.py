"""Figures, drawings and verdicts."""
