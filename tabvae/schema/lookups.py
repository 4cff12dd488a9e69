"""Columns that can be looked up from another, such as a town's region or a code's name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

MOST_KEYS = 256
FEWEST_REPEATS = 3
"""A key's values occur at least this often, on average."""
EVIDENCE = 25.0
"""Minus the log of the chance that unrelated columns would agree so well."""
SEARCHED_ROWS = 2000


@dataclass(frozen=True)
class Lookup:
    """The first of the `columns` is the key, and the others follow from it.

    `entries` has their values for each key, the commonest first, with NaN for one that was never seen.
    """

    columns: Sequence[int]
    entries: Sequence[Sequence[float]]
    is_ordered: bool

    def enforced(self, values: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A `free` key becomes one that the other cells allow, and then gives the free ones their values.

        Returns the values, and which cells are still free, because more than one key was allowed.
        """
        values, guessed = values.copy(), np.flatnonzero(free[:, 0])
        entries = self.looked_up(np.array(self.entries)[:, 0])
        allowed = np.ones((len(guessed), len(entries)), bool)
        for j in range(1, values.shape[1]):
            allowed &= free[guessed, j, None] | (values[guessed, j, None] == entries[:, j])
        distance = abs(values[guessed, :1] - entries[:, 0])
        nearest = np.where(allowed, distance if self.is_ordered else distance > 0, np.inf).argmin(1)
        values[guessed, 0] = np.where(allowed.any(1), entries[nearest, 0], values[guessed, 0])
        found, in_doubt = self.looked_up(values[:, 0]), free[:, 0].copy()
        in_doubt[guessed] = allowed.sum(1) != 1
        return np.where(free & ~np.isnan(found), found, values), free & (in_doubt[:, None] | np.isnan(found))

    def looked_up(self, keys: np.ndarray) -> np.ndarray:
        """The entries of these keys, or NaN. A number between two keys has whatever those two share."""
        entries = pd.DataFrame(self.entries).set_index(0, drop=False).sort_index()
        if not self.is_ordered:
            return entries.reindex(keys).to_numpy()
        below = entries.ffill().reindex(keys, method="ffill").to_numpy()
        above = entries.bfill().reindex(keys, method="bfill").to_numpy()
        return np.where(below == above, below, np.nan)

    def describe(self, names: list[str]) -> Iterator[str]:
        key, *others = (names[j] for j in self.columns)
        yield f"{', '.join(others)} follow{'s' * (len(others) == 1)} from {key}"


def find_lookups(values: np.ndarray, is_label: np.ndarray) -> tuple[Lookup, ...]:
    """Those with the most keys come first, so that a town settles its region before the region settles its country."""
    table, lookups = pd.DataFrame(values), []
    some = table[:: len(table) // SEARCHED_ROWS + 1]
    sizes = table.nunique().sort_values(ascending=False, kind="stable")
    for key in sizes.index[sizes.between(2, MOST_KEYS)]:
        groups = some.drop(columns=key).groupby(some[key])
        may_follow = (groups.min().fillna(0) == groups.max().fillna(0)).all()
        candidates = [j for j in may_follow.index[may_follow] if is_label[key] or is_label[j]]
        if others := [j for j in candidates if follows(table[j], table[key], is_label[key])]:
            entries = table.groupby(key)[others].first().loc[table[key].value_counts().index]
            rows = np.column_stack([entries.index, entries]).tolist()
            lookups.append(Lookup([int(j) for j in (key, *others)], rows, not is_label[key]))
    return tuple(lookups)


def follows(column: pd.Series, key: pd.Series, key_is_label: bool) -> bool:
    """Whether each key has one value, beyond chance. Under a number, each label must take one stretch of it."""
    both = column.notna() & key.notna()
    groups = column[both].groupby(key[both])
    shares = column[both].value_counts(normalize=True)
    if both.sum() < FEWEST_REPEATS * groups.ngroups or (groups.nunique() > 1).any():
        return False
    if not key_is_label and (groups.first().diff() != 0).sum() > len(shares):
        return False
    repeats = groups.size() - 1  # by chance, each would agree with its key's first row as often as that value occurs
    return -(repeats * np.log(groups.first().map(shares))).sum() > EVIDENCE
