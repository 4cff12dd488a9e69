"""Relations that hold in every observed row: how they are found, and how filled rows are held to them.

Each relation can `enforce` itself on three arrays of its own columns, which it changes in place: the `values` of filled
rows, which of them are still `free` to move, and the `least` that each may be.
"""

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..possible import step_size, steps_of
from .constraints import Constraints
from .formula import Formula
from .lookups import Absence, Lookup, find_absences, find_lookups
from .orders import find_orders
from .products import find_products
from .sums import find_sums

__all__ = ["Absence", "Constraints", "Formula", "Lookup", "find_absences", "find_constraints", "find_lookups"]

MOST_TOGETHER = 10
"""More sums than this among the same columns, or more products, are left alone: each gap costs their number cubed."""


def find_constraints(values: np.ndarray, kinds: np.ndarray) -> tuple[Constraints, ...]:
    """The formulas among the columns of `values`, which have NaN for a gap.

    Each column's kind is that of its `Numbers`, or "flag" for the labels 0 and 1, or "label".
    """
    usable = (np.nanmin(values, 0) < np.nanmax(values, 0)) & (kinds != "label")
    steps = np.array([step_size(steps_of(column)) for column in values.T])
    sums = find_sums(values, np.flatnonzero(usable).tolist(), steps)
    usable[[j for formula in in_crowds(sums) for j in formula.columns]] = False
    products = find_products(values, np.flatnonzero(usable & (kinds == "number")).tolist(), steps)
    products = [product for product in products if not any(set(product.columns) <= set(s.columns) for s in sums)]
    comparable = (kinds[:, None] == kinds) & (kinds != "flag") & usable[:, None] & usable
    for *parts, last in (formula.columns for formula in sums + products):  # that says more than an order would
        comparable[parts, last] = comparable[last, parts] = False
    crowded = in_crowds(sums) + in_crowds(products)
    equations = [formula for formula in sums + products if formula not in crowded]
    return tuple(Constraints.of(values, group) for group in linked(equations + find_orders(values, comparable, steps)))


def in_crowds(formulas: list[Formula]) -> list[Formula]:
    """Those of which too many share columns."""
    return [formula for group in linked(formulas) if len(group) > MOST_TOGETHER for formula in group]


def linked(formulas: list[Formula]) -> list[list[Formula]]:
    """The formulas, in groups that have no column in common."""
    share = [[bool(set(one.columns) & set(other.columns)) for one in formulas] for other in formulas]
    count, group = connected_components(np.reshape(share, (len(formulas), len(formulas))))
    return [[formulas[k] for k in np.flatnonzero(group == number)] for number in range(count)]
