"""The settings that every training has, and the checks that hold for all settings."""

import math
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Annotated, Any, ClassVar, Literal, TypeVar, dataclass_transform, get_args, get_origin

T = TypeVar("T")
Positive = Annotated[T, "above"]
NotNegative = Annotated[T, "at least"]


@dataclass_transform(frozen_default=True)
class Checked:
    """Each subclass is a frozen dataclass, whose values must be of the kinds that its annotations give."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)

    def __post_init__(self) -> None:
        for field in fields(self):
            check(field.name, getattr(self, field.name), field.type)

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in fields(cls)]


def check(name: str, value: Any, annotation: Any) -> None:
    kind, bound = get_args(annotation) if get_origin(annotation) is Annotated else (annotation, None)
    kind = Literal[False, True] if kind is bool else kind
    choices = get_args(kind) if get_origin(kind) is Literal else ()
    if choices and value not in choices:
        raise ValueError(f"The setting {name} must be {' or '.join(map(repr, choices))}, not {value!r}.")
    if kind is int and not isinstance(value, Integral):
        raise ValueError(f"The setting {name} must be a whole number, not {value!r}.")
    if kind is float and not (isinstance(value, Real) and math.isfinite(value)):
        raise ValueError(f"The setting {name} must be a finite number, not {value!r}.")
    if (bound == "above" and value <= 0) or (bound == "at least" and value < 0):
        raise ValueError(f"The setting {name} must be {bound} 0, not {value!r}.")


class Training(Checked):
    """The settings of the training loop.

    Arguments:
        steps: Optimiser steps.
        batch: Rows in each step.
        learning_rate: The peak of the schedule.
        momentum: The share of its past gradients that AdamW keeps at each step, below 1. Muon forgets half as fast.
        weight_decay: Decoupled weight decay.
        muon: Whether hidden matrices are trained by Muon instead of AdamW.
        checks: How many times training scores the validation rows.
    """

    steps: Positive[int] = 2000
    batch: Positive[int] = 64
    learning_rate: Positive[float] = 5e-3
    momentum: NotNegative[float] = 0.9
    weight_decay: NotNegative[float] = 0.01
    muon: bool = False
    checks: Positive[int] = 10
