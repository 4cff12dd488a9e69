"""How one column's values become numbers for a model, and come back."""

import datetime
import warnings
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from pandas.api.types import infer_dtype, is_bool_dtype, is_integer_dtype, is_numeric_dtype

from ..bend import bend, unbend
from ..messages import LONGEST_QUOTE, brief
from .possible import GRID, possible_values, without_wild

SECOND = pd.Timedelta(seconds=1)
DAY = 86_400.0


def time_kind(values: pd.Series) -> str | None:
    """Whether the values are a "date", a "duration", a "time" of day or none of these."""
    inferred = infer_dtype(values.dropna())
    if values.dtype.kind == "m" or inferred.startswith("timedelta"):
        return "duration"
    if inferred == "time":
        return "time"
    return "date" if values.dtype.kind == "M" or inferred.startswith("date") else None


def as_numbers(values: pd.Series, kind: str) -> np.ndarray:
    """Floats with NaN for each gap; dates, durations and times count seconds."""
    if kind != "number" and values.notna().any():
        if time_kind(values) != kind:
            raise ValueError(f"Column {values.name!r} must hold {kind}s, but has {brief(values.dropna().iloc[0])}.")
        times = values.astype(object).where(values.notna(), None) if isinstance(values.dtype, pd.ArrowDtype) else values
        if kind == "time":
            times = times.map(datetime.time.isoformat, na_action="ignore")
        if kind == "date":
            times = pd.to_datetime(times, utc=True) - pd.Timestamp(0, unit="s", tz="UTC")
        return (pd.to_timedelta(times) / SECOND).to_numpy(float, na_value=np.nan)
    if not is_numeric_dtype(values):
        values = values.astype(object).where(values.notna(), np.nan)
        if text := [value for value in values if isinstance(value, str)]:
            raise ValueError(f"Column {values.name!r} must hold numbers, but has the text {brief(text[0])}.")
    numbers = values.to_numpy(float, na_value=np.nan)
    if np.isinf(numbers).any():
        raise ValueError(f"Column {values.name!r} contains infinity; every value must be finite or missing.")
    return numbers


def time_step(seconds: np.ndarray) -> float:
    """A day, a minute or a second, if all these spans are whole ones; otherwise 0."""
    return next((step for step in (DAY, 60.0, 1.0) if not (seconds % step).any()), 0.0)


def is_midnight(time: Any) -> bool:
    return time == pd.Timestamp(time).normalize()


@dataclass(frozen=True)
class Numbers:
    """A column of kind "number", "date", "duration" or "time", standardised; a `step` above 0 is its resolution.

    `midnights` marks dates that are all midnight in their own zone, whose days a change of the clocks makes uneven.
    `values` is a grid of those that it can take, for a model that draws no others.
    """

    name: Hashable
    kind: str
    centre: float
    scale: float
    low: float
    high: float
    step: float
    midnights: bool = False
    values: tuple[float, ...] = ()

    @staticmethod
    def of(values: pd.Series, kind: str, step: float = 0.0) -> "Numbers":
        numbers = as_numbers(values.dropna(), kind)
        low, high = float(numbers.min()), float(numbers.max())
        bottom, top = np.quantile(numbers, 0.01, method="higher"), np.quantile(numbers, 0.99, method="lower")
        central = numbers.clip(bottom, top) if bottom < top else numbers  # outliers must not set the scale
        scale = float(central.std()) if low < high else 1.0
        step = step if kind == "number" else time_step(numbers - low)
        midnights = kind == "date" and step < DAY and all(map(is_midnight, values.dropna()))
        return Numbers(values.name, kind, float(central.mean()), scale, low, high, step, midnights)

    @property
    def encoded_range(self) -> tuple[float, float]:
        low, high = self.encode_numbers(np.array([self.low, self.high])).tolist()
        return low, high

    def with_values(self, values: pd.Series) -> "Numbers":
        """This column, knowing which values it can take."""
        numbers = without_wild(as_numbers(values.dropna(), self.kind))
        low, high = self.encode_numbers(numbers[[0, -1]])
        even = self.unscale(np.linspace(low, high, GRID))
        return replace(self, values=tuple(possible_values(numbers, even).tolist()))

    @property
    def encoded_values(self) -> np.ndarray:
        return self.encode_numbers(np.array(self.values)).astype(np.float32)

    def encode(self, values: pd.Series) -> np.ndarray:
        return self.encode_numbers(as_numbers(values, self.kind))

    def encode_numbers(self, numbers: np.ndarray) -> np.ndarray:
        return bend(torch.from_numpy((numbers - self.centre) / self.scale)).numpy()

    def unscale(self, z: np.ndarray) -> np.ndarray:
        """Undo `encode`, and stay within the range seen at fit. One of the `values` comes back exactly."""
        standard = unbend(torch.from_numpy(z.astype(float))).numpy()
        numbers = (self.centre + self.scale * standard).clip(self.low, self.high)
        if not self.values:
            return numbers
        encoded = self.encoded_values
        place = np.searchsorted(encoded, z).clip(max=len(encoded) - 1)
        return np.where(encoded[place] == z, np.array(self.values)[place], numbers)

    def on_steps(self, z: np.ndarray) -> np.ndarray:
        """`unscale`, at the column's resolution."""
        numbers = self.unscale(z)
        if not self.step:
            return numbers
        stepped = self.low + ((numbers - self.low) / self.step).round() * self.step
        return np.where(stepped > self.high - self.step / 2, self.high, stepped)  # the sum may miss `high` by a bit

    def decode(self, z: np.ndarray, like: pd.Series) -> pd.Series:
        """Values that fit the column `like`."""
        return self.typed(self.on_steps(z), like)

    def describe(self) -> tuple[str, str]:
        """What it holds, and its range."""
        low, high = self.typed(np.array([self.low, self.high]), pd.Series(dtype=float))
        if self.kind != "number":
            return self.kind, f"{low} to {high}"
        is_whole = self.step and self.step % 1 == 0 and low % 1 == 0
        return "whole number" if is_whole else "number", f"{low:g} to {high:g}"

    def typed(self, numbers: np.ndarray, like: pd.Series) -> pd.Series:
        """Undo `as_numbers`, for the column `like`."""
        if self.kind == "number":
            return pd.Series(numbers.round() if is_integer_dtype(like) else numbers)
        durations = pd.Series((numbers * 1e6).round().astype("int64").astype("timedelta64[us]"))
        if self.kind == "duration":
            return durations
        dates = durations + pd.Timestamp(0, unit="s", tz="UTC")
        if self.kind == "time":
            return dates.dt.time
        example = next(iter(like.dropna()), None)
        if example is not None and not hasattr(example, "hour"):
            return dates.dt.date
        zone = getattr(like.dtype, "tz", getattr(example, "tzinfo", None))
        local = dates.dt.tz_convert(zone)
        if not self.midnights:
            return local
        days = local.dt.tz_localize(None).dt.round("D")
        return days.dt.tz_localize(zone, ambiguous=np.ones(len(days), bool), nonexistent="shift_forward")


@dataclass(frozen=True)
class Labels:
    """A categorical column, coded by position in `labels`."""

    name: Hashable
    labels: tuple[Any, ...]

    def encode(self, values: pd.Series) -> np.ndarray:
        found, distinct = pd.factorize(values)
        known = {label: code for code, label in enumerate(self.labels)}
        if unseen := [label for label in distinct if label not in known]:
            warnings.warn(
                f"Column {self.name!r} has {len(unseen)} label(s) not seen at fit, such as {brief(unseen[0])}. "
                "They are kept, and the model treats them as unobserved.",
                stacklevel=2,
            )
        return np.array([known.get(label, np.nan) for label in distinct] + [np.nan])[found]

    def decode(self, codes: np.ndarray, like: pd.Series) -> pd.Series:
        return pd.Series(self.labels, dtype=object).take(codes.astype(int)).infer_objects()

    typed = decode

    def describe(self) -> tuple[str, str]:
        """What it holds, and its first labels."""
        shown = [str(label)[:LONGEST_QUOTE] for label in self.labels[:5]]
        return "label", ", ".join(shown) + (", …" if len(self.labels) > 5 else "")


def gaps_in(values: pd.Series) -> np.ndarray:
    """Arrow and nullable floats can hold a NaN that is no null."""
    return np.isnan(values.to_numpy(float, na_value=np.nan)) if values.dtype.kind == "f" else values.isna().to_numpy()


def put(column: pd.Series, where: np.ndarray, values: pd.Series) -> pd.Series:
    """`column` with `values` at the `where` positions, in its own dtype whenever that can hold them."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.cat.add_categories([value for value in values.unique() if value not in column.cat.categories])
    elif where.all() and column.dtype.kind == "f" and (is_bool_dtype(values) or not is_numeric_dtype(values)):
        return values.set_axis(column.index)  # pandas makes an empty column float, whatever it is meant for
    filled = column.array.copy()
    filled[where] = values.astype(column.dtype).array
    return pd.Series(filled, index=column.index, dtype=column.dtype)
