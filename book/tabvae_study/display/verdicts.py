"""Intervals, and the verdicts that they give. `pooling` has the rule for a claim about the paper's seven tables."""

import math
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

LEVEL = 0.95
OVERLAP = 1 / 9
"""Test rows over training rows. Since splits share rows, it joins 1 / n in a mean's variance (Nadeau and Bengio)."""

Band = tuple[float, float]
"""The values that a claim predicts."""
ABOVE_ZERO: Band = (0.0, math.inf)


def typeset(number: float, spec: str) -> str:
    """A number for prose, with a true minus sign."""
    return format(number, spec).replace("-", "−")


def vanishes(number: float, spec: str) -> bool:
    """Whether a number prints as zero, although it is not."""
    return number != 0 and format(abs(number), spec) == format(0.0, spec)


@dataclass(frozen=True)
class Interval:
    """A mean of `n` measurements, with its t interval."""

    mean: float
    lower: float
    upper: float
    n: int

    @staticmethod
    def of(differences: pd.Series, overlap: float = 0.0, level: float = LEVEL) -> "Interval":
        """One measurement alone has no interval, so its ends are NaN."""
        mean, n = float(differences.mean()), int(differences.count())
        margin = float(stats.t.ppf((1 + level) / 2, n - 1) * differences.std() * (1 / n + overlap) ** 0.5)
        return Interval(mean, mean - margin, mean + margin, n)

    def against(self, band: Band) -> str:
        """The verdict on a claim that the true mean lies within `band`."""
        low, high = band
        if low < self.lower and self.upper < high:
            return "supported"
        return "contradicted" if self.upper < low or high < self.lower else "inconclusive"

    @property
    def verdict(self) -> str:
        return self.against(ABOVE_ZERO)

    def __format__(self, spec: str) -> str:
        """A mean that prints as zero has no sign. Such an end gets a digit more, since a verdict turns on its sign."""
        finer = re.sub(r"\.(\d+)", lambda digits: f".{int(digits[1]) + 1}", spec)
        lower, upper = (typeset(end, finer if vanishes(end, spec) else spec) for end in (self.lower, self.upper))
        mean = typeset(0.0 if vanishes(self.mean, spec) else self.mean, spec)
        return f"{mean} ({lower} to {upper})" if self.n > 1 else mean


def joint_level(count: int) -> float:
    """The level at which `count` intervals hold together."""
    return 1 - (1 - LEVEL) / count


def on_each(overall: Interval, parts: pd.Series) -> str:
    """The verdict on a claim that there is a gain in each part, given their intervals at the `joint_level`."""
    if any(part.verdict == "contradicted" for part in parts):
        return "contradicted"
    if overall.verdict != "supported":
        return overall.verdict
    return "supported" if all(part.mean > 0 for part in parts) else "holds on average"


def gain_over(claimed: pd.Series, rival: pd.Series) -> Interval:
    """The mean gain, with its interval over the random splits. Both sets of errors have `seed` in their index."""
    return Interval.of(np.log(rival / claimed).groupby("seed").mean(), OVERLAP)
