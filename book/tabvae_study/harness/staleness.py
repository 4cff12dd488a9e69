"""Would today's code still produce a recorded run?"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from .cache import remember
from .experiment import Experiment, Key, Outcome
from .identity import digest
from .records import run_name

Stamp = dict[str, Any]
"""What is stored with a run to identify its code: `settings`, and a `fingerprint` or, for a plain function, `code`."""

TOLERANCE = 1e-3
"""How far a fingerprint's numbers may move. Rounding differs between CPUs, and moves them about a hundredth as far."""


def fingerprint(experiment: Experiment, probe: Key) -> list[float]:
    return remember(None, partial(experiment.fingerprint, probe))


def stamps(function: Callable[..., Outcome], keys: Sequence[Key]) -> list[Stamp]:
    """The stamp that each run would get today."""
    if not isinstance(function, Experiment):
        return [{"settings": {}, "code": digest(function)}] * len(keys)
    probes = [function.probe(key) for key in keys]
    distinct = {run_name(probe): probe for probe in probes if probe}
    rehearsed = Parallel(batch_size=1)(delayed(fingerprint)(function, probe) for probe in distinct.values())
    fingerprints = dict(zip(distinct, rehearsed, strict=True))
    return [
        {"settings": function.settings(**key), "fingerprint": fingerprints[run_name(probe)] if probe else []}
        for key, probe in zip(keys, probes, strict=True)
    ]


def why_stale(stored: Stamp | None, today: Stamp) -> str | None:
    """What has changed since a run was recorded, or None. A setting that is new, or has a new name, is no change."""
    if stored is None:
        return "there is no note of where it came from"
    for name, value in today["settings"].items():
        if stored["settings"].get(name, value) != value:
            return f"the setting {name} was {stored['settings'][name]!r}, and is now {value!r}"
    if stored.get("code") != today.get("code"):
        return "its function has changed"
    before, now = stored.get("fingerprint", []), today.get("fingerprint", [])
    if now and not before:
        return "it has no fingerprint"
    if len(before) != len(now) or not np.allclose(now, before, rtol=TOLERANCE, atol=TOLERANCE / 10):
        return "a few steps of it now give other numbers"
    return None
