"""Ask until the interval is narrow enough or the diagnosis is clear, with a guarantee."""

from .answers import Range
from .form import Questionnaire
from .interview import Interview
from .results import Diagnosis, Result

__all__ = ["Diagnosis", "Interview", "Questionnaire", "Range", "Result"]
