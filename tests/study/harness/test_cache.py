import subprocess
import sys
import threading

import pytest

from tabvae import Imputer
from tabvae.models import Rupert
from tabvae_study.harness import cache
from tabvae_study.harness.identity import digest

pytestmark = pytest.mark.usefixtures("scratch")

CELL = """
from dataclasses import dataclass
from functools import cache

import numpy as np

width, names = 20.0, {"a", "b", "c"}

@dataclass
class Scale:
    factor: int = 2

    @property
    def twice(self):
        return 2 * self.factor

@cache
def helper(value, shift=1):
    return value + shift if value else helper(1)

def compute():
    return [helper(width) * Scale().twice + np.sum(len(names)) for _ in range(1)]
"""


def compute_of(source):
    exec(source, scope := {"__name__": "__main__"})
    return scope["compute"]


@pytest.mark.parametrize(
    ("old", "new"),
    [("20.0", "30.0"), ("shift=1", "shift=2"), ("+ shift", "- shift"), ("= 2", "= 3"), ("2 *", "5 *"), ('"c"', '"a"')],
)
def test_any_edit_that_a_cell_can_reach_gives_a_new_result(old, new):
    before, after = compute_of(CELL), compute_of(CELL.replace(old, new))
    assert cache.remember("same key", before) == before() != after() == cache.remember("same key", after)


def test_an_edited_module_of_the_users_gives_a_new_result(scratch, monkeypatch):
    def compute():
        import helpers

        return helpers.Scale.factor

    monkeypatch.syspath_prepend(scratch)
    for factor in (1, 22):
        (scratch / "helpers.py").write_text(f"class Scale: factor = {factor}")
        sys.modules.pop("helpers", None)
        assert cache.remember(0, compute) == factor


def test_the_same_cell_has_one_digest_in_any_process_and_on_any_line():
    script = f"\n\n# a comment\n{CELL}\nfrom tabvae_study.harness.identity import digest\nprint(digest(compute))"
    elsewhere = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert elsewhere.strip() == digest(compute_of(CELL))


@pytest.mark.parametrize("spoil", [lambda b: b[:40], lambda b: b"", lambda b: b[:-12] + bytes([b[-12] ^ 1]) + b[-11:]])
def test_a_damaged_entry_is_recomputed(spoil, scratch):
    compute = compute_of(CELL)
    cache.remember(0, compute)
    [entry] = (scratch / "cache").rglob("*.joblib")
    entry.write_bytes(damaged := spoil(entry.read_bytes()))
    assert cache.remember(0, compute) == compute() and entry.read_bytes() != damaged


def test_what_cannot_be_described_is_never_cached(scratch):
    lock = threading.Lock()
    assert cache.remember(0, lambda: lock.locked()) is False
    with lock:
        assert cache.remember(0, lambda: lock.locked()) is True


def test_a_fit_is_reused_until_its_data_settings_class_or_source_change(people, monkeypatch):
    def seconds(frame=people, steps=2, bias=0):
        class Edited(Rupert):
            def loss(self, *arguments):
                return super().loss(*arguments) + bias

        return cache.timed_fit(Imputer(Edited, max_steps=steps, random_state=0), frame)[1]

    first = seconds()
    assert seconds(people.copy()) == first
    assert first not in (seconds(people[1:]), seconds(steps=3), seconds(bias=1))
    monkeypatch.setattr(cache, "source_digest", lambda _: "edited")
    assert seconds() != first
