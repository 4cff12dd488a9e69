"""Checks of a chapter's parameters, which papermill's `-p` passes as text."""

import re
from collections.abc import Collection, Hashable
from numbers import Real
from typing import Any

import pandas as pd
import torch
import yaml

from tabvae.models import MODELS

from .experiment import Session
from .names import HIDDEN_SHARE, PAPER_MODELS, SMALL_TABLES
from .records import book_folder


def parsed(value: Any) -> Any:
    return yaml.safe_load(value) if isinstance(value, str) else value


def as_list(value: Any) -> list[Any]:
    """A list, from one value, a list, or text such as "a,b" or "[0, 1]"."""
    value = parsed(f"[{value.strip('[]')}]") if isinstance(value, str) else value
    return list(value) if isinstance(value, list | tuple | range) else [value]


def choice(name: str, value: Any, valid: Collection[Any]) -> Any:
    if value not in valid:
        raise ValueError(f"Unknown {name} {value!r}; choose from {', '.join(map(str, valid))}.")
    return value


def choices(name: str, value: Any, valid: Collection[Any], default: Any = None) -> list[Any]:
    value = default if value is None else value
    if not as_list(value):
        raise ValueError(f"No {name} was given; choose from {', '.join(map(str, valid))}.")
    return [choice(name, item, valid) for item in as_list(value)]


def columns(value: Any, names: Collection[Hashable]) -> list[Hashable]:
    """The columns that a list names, or text such as "a,b". A name counts as it is written, even with a comma in it."""
    known = {str(name): name for name in names}
    if isinstance(value, str):
        any_name = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
        value = list(map("".join, re.findall(rf"""[\s\['"]*?({any_name})[\s\]'"]*(?:,|$)|\s*([^,]+)""", value)))
    elif isinstance(value, int | float) and str(value) not in known:  # papermill makes a number of 007 or 1.50
        value = next((name for name in known if pd.to_numeric(name, errors="coerce") == value), value)
    given = [] if value is None else value if isinstance(value, list | tuple) else [value]
    return [known[choice("column", str(name), known)] for name in given]


def count(name: str, value: Any, least: int = 1, most: int | None = None) -> int:
    value = parsed(value)
    if type(value) is not int or value < least or (most is not None and value > most):
        raise ValueError(
            f"{name} must be a whole number from {least}{f' to {most}' if most else ' up'}, not {value!r}."
        )
    return value


def share(name: str, value: Any) -> float:
    value = parsed(value)
    if not (isinstance(value, Real) and 0 < float(value) < 1):
        raise ValueError(f"{name} must be a number strictly between 0 and 1, not {value!r}.")
    return float(value)


def mapping(name: str, value: Any) -> dict[str, Any]:
    value = {} if value is None else parsed(value)
    if not isinstance(value, dict):
        raise ValueError(f"{name} must look like '{{name: value, other: value}}', not {value!r}.")
    return value


def seed_list(value: Any, default: Any = 0) -> list[Any]:
    """Whole numbers, or "paper" for the paper's own split."""
    if not (seeds := as_list(default if value is None else value)):
        raise ValueError("No seed was given.")
    return [seed if seed == "paper" else count("a seed that is not 'paper'", seed, 0) for seed in seeds]


def repeat_seeds(seeds: Any, repeats: Any, default: int) -> list[int]:
    """The seeds of a study that has no published split: those given, or one for each repeat."""
    counted = range(count("repeats", default if repeats is None else repeats))
    return [count("a seed", seed, 0) for seed in seed_list(seeds, counted)]


def table_grid(
    session: Session, datasets: Any, models: Any, seeds: Any, own_file: bool = False
) -> tuple[list[str], list[str], list[Any]]:
    """The tables, models and seeds behind Tables 1 and 2."""
    if own_file and session.hidden:
        raise ValueError(f"hidden cannot be set for a file of your own, of which {HIDDEN_SHARE:.0%} is hidden.")
    usual_seeds = range(3) if own_file else ["paper", *range(5)] if session.full else "paper"
    return (
        choices("data set", datasets, SMALL_TABLES, SMALL_TABLES if session.full else ["concrete", "yacht"]),
        choices("model", models, MODELS),
        seed_list(seeds, usual_seeds),
    )


def is_narrowed(datasets: Any, models: Any) -> bool:
    """Whether the reader has chosen the tables or the models."""
    return datasets is not None or as_list(models) != PAPER_MODELS


def start(
    budget: str,
    n_jobs: int | str,
    device: str,
    rerun: bool | str = False,
    steps: int | str | None = None,
    sizes: str = "ours",
    hidden: float | str = HIDDEN_SHARE,
    changed: bool = False,
) -> Session:
    """The checked parameters that the experiment chapters share. `changed` tells of a chapter's other ones."""
    if not (book_folder() / "results").is_dir():  # or the chapter would fail only after its training
        raise FileNotFoundError(f"TABVAE_BOOK must name the book's folder, and {book_folder()} has no results in it.")
    devices = ["auto", "cpu", *(["cuda"] if torch.cuda.is_available() else [])]
    own: dict[str, Any] = {
        "steps": None if steps is None else count("steps", steps),
        "sizes": None if choice("sizes", sizes, ["ours", "authors"]) == "ours" else sizes,
        "hidden": None if share("hidden", hidden) == HIDDEN_SHARE else share("hidden", hidden),
    }
    return Session(
        choice("budget", budget, ["quick", "full"]),
        -1 if parsed(n_jobs) == -1 else count("n_jobs", n_jobs),
        choice("device", device, devices),
        choice("rerun", parsed(rerun), [True, False]),
        changed=changed or any(own.values()),
        **own,
    )
