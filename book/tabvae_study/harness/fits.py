"""Fits that take minutes are saved under their names, so that they can be scored again after the code has changed."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
from filelock import FileLock
from sklearn.base import clone

from tabvae.datasets.large import cache_folder
from tabvae.imputer import Imputer
from tabvae.storage import atomic

from .cache import timed
from .experiment import Session

FIRST_STEPS, TOLERANCE = 5, 1e-3


@dataclass(frozen=True)
class SavedFit:
    """A fitted imputer, the CPU seconds that it took, and the positions of the rows that it validated on."""

    imputer: Imputer
    seconds: float
    held_out: list[int]


def saved_fit(session: Session, name: str, imputer: Imputer, frame: pd.DataFrame) -> SavedFit:
    """`imputer` fitted to `frame`. The one saved as `name` serves if its settings and its first losses are today's."""
    if session.rehearsing:
        return with_held_out(*session.fit(imputer, frame))
    path = cache_folder() / "fits" / f"{name}.safetensors"
    note_path, losses = path.with_suffix(".json"), first_losses(imputer, frame)
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if note_path.exists() and path.exists():
            note, saved = json.loads(note_path.read_text()), Imputer.load(path, imputer.device)
            if saved.model_.recipe == imputer.recipe_for(*frame.shape) and np.allclose(
                note["losses"], losses, TOLERANCE
            ):
                return SavedFit(saved, note["seconds"], note["held_out"])
            note_path.unlink()
        fit = with_held_out(*timed(clone(imputer).fit, frame))
        fit.imputer.save(path, with_rows=True)
        with atomic(note_path) as temporary:
            temporary.write_text(json.dumps({"seconds": fit.seconds, "held_out": fit.held_out, "losses": losses}))
        return fit


def with_held_out(fitted: Imputer, seconds: float) -> SavedFit:
    return SavedFit(fitted, seconds, fitted.model_.held_out.tolist())


def first_losses(imputer: Imputer, frame: pd.DataFrame) -> list[float]:
    """The training loss and the validation error of a few steps, which change if the rows or the training do."""
    brief = clone(imputer).set_params(max_steps=FIRST_STEPS, settings=(imputer.settings or {}) | {"checks": 1})
    return brief.fit(frame).history_.loc[0, ["loss", "validation"]].tolist()
