"""Columns that can be looked up from another, such as a town's region or a code's name; and labels for none."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet
from scipy.special import comb

from .formula import BY_CHANCE, complete_rows, some_rows

MOST_KEYS = 256
FEWEST_REPEATS = 3
"""A key's values occur at least this often, on average."""
EVIDENCE = 25.0
"""Minus the log of the chance that unrelated columns would agree so well."""


@dataclass(frozen=True)
class Lookup:
    """The first of the `columns` is the key, and the others follow from it.

    `entries` has their values for each key, the commonest first, with NaN for one that was never seen.
    """

    columns: Sequence[int]
    entries: Sequence[Sequence[float]]
    is_ordered: bool

    def enforce(self, values: np.ndarray, free: np.ndarray, least: np.ndarray) -> None:
        """A free key becomes one that the other cells allow, and then gives the free ones their values.

        Cells stay free if more than one key was allowed.
        """
        guessed = np.flatnonzero(free[:, 0])
        entries = self.looked_up(np.array(self.entries)[:, 0])
        allowed = np.ones((len(guessed), len(entries)), bool)
        for j in range(1, values.shape[1]):
            allowed &= free[guessed, j, None] | (values[guessed, j, None] == entries[:, j])
        distance = abs(values[guessed, :1] - entries[:, 0])
        nearest = np.where(allowed, distance if self.is_ordered else distance > 0, np.inf).argmin(1)
        values[guessed, 0] = np.where(allowed.any(1), entries[nearest, 0], values[guessed, 0])
        found, in_doubt = self.looked_up(values[:, 0]), free[:, 0].copy()
        in_doubt[guessed] = allowed.sum(1) != 1
        np.copyto(values, found, where=free & ~np.isnan(found))
        free &= in_doubt[:, None] | np.isnan(found)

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


@dataclass(frozen=True)
class Absence:
    """Labels that say "none" just when some amounts are 0, such as "no fall" and a count of falls. Labels come first.

    Each of the `columns` has its value for `none`, and one for `some`: its commonest other label, or its least amount.
    """

    columns: Sequence[int]
    none: Sequence[float]
    some: Sequence[float]
    is_label: Sequence[bool]

    def enforce(self, values: np.ndarray, free: np.ndarray, least: np.ndarray) -> None:
        """The free cells follow the first that is not, or else the first label. Only a known cell binds them."""
        known, says_none = ~free & ~np.isnan(values), values == self.none
        is_none = np.take_along_axis(says_none, known.argmax(1)[:, None], 1)
        too_little = np.where(self.is_label, says_none, values < self.some)
        agreeing = np.where(is_none, self.none, np.where(too_little, self.some, values))
        is_bound = known.any(1, keepdims=True)
        np.copyto(values, agreeing, where=free)
        np.copyto(least, self.some, where=is_bound & ~is_none & ~np.array(self.is_label))
        free &= ~(is_bound & is_none)

    def describe(self, names: list[str]) -> Iterator[str]:
        yield f"{' and '.join(names[j] for j in self.columns)} agree on when there is none"


def find_lookups(values: np.ndarray, is_label: np.ndarray) -> tuple[Lookup, ...]:
    """Those with the most keys come first, so that a town settles its region before the region settles its country."""
    table, lookups = pd.DataFrame(values), []
    some = pd.DataFrame(some_rows(values))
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


def find_absences(values: np.ndarray, is_label: np.ndarray) -> tuple[Absence, ...]:
    """Amounts that share a label for none go together."""
    nones = DisjointSet()  # of (column, its value for none)
    for amount in np.flatnonzero(~is_label & (np.nanmin(values, 0) == 0)).tolist():
        at_zero = values[some_rows(np.flatnonzero(values[:, amount] == 0))]
        label = np.fmax.reduce(at_zero)
        for j in np.flatnonzero(is_label & (np.fmin.reduce(at_zero) == label)).tolist():
            if marks_zeros(values[:, [amount, j]], label[j], values.shape[1]):
                nones.add((amount, 0.0))
                nones.add((j, label[j]))
                nones.merge((amount, 0.0), (j, label[j]))
    return tuple(absence_of(values, is_label, dict(group)) for group in nones.subsets())


def marks_zeros(pairs: np.ndarray, label: float, columns: int) -> bool:
    """Whether in these (amount, label) `pairs` the `label` goes with just the zeros, beyond chance."""
    amounts, labels = complete_rows(pairs).T
    zeros = amounts == 0
    return np.array_equal(zeros, labels == label) and comb(len(zeros), zeros.sum()) > columns**2 / BY_CHANCE


def absence_of(values: np.ndarray, is_label: np.ndarray, none: dict[int, float]) -> Absence:
    columns = sorted(none, key=lambda j: (not is_label[j], j))
    others = {j: pd.Series(values[:, j][values[:, j] != none[j]]) for j in columns}
    some = [others[j].mode()[0] if is_label[j] else others[j].min() for j in columns]
    return Absence(columns, [none[j] for j in columns], some, is_label[columns].tolist())
