"""Finding products and ratios, such as BMI or a share. Each is a sum of logs, which its columns' rounding may blur."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from .formula import Formula, complete_rows, independent, some_rows
from .sums import SPARE_ROWS

SEARCHED_ROWS = 600
MOST_FACTORS, HIGHEST_POWER = 4, 3
BLUR = 0.25
"""The rounding may blur a product by this share of what its least variable column contributes."""
FLOAT_ERROR = 1e-6


def find_products(values: np.ndarray, columns: list[int], steps: np.ndarray) -> list[Formula]:
    """The products among the `columns` of `values`, which have NaN for a gap and lie `steps` apart."""
    sizes = abs(some_rows(values, SEARCHED_ROWS)[:, columns])
    logs = np.log(np.where(sizes > 0, sizes, np.nan))
    candidates = dict.fromkeys(powers for target in range(len(columns)) for powers in suggested(logs, target))
    found = [product_of(values, {columns[k]: power for k, power in powers}, steps) for powers in candidates]
    return independent(sorted(filter(None, found), key=lambda product: len(product.columns)), np.ones(len(steps)))


def suggested(logs: np.ndarray, target: int) -> Iterator[tuple[tuple[int, float], ...]]:
    """Sets of (column, whole power) whose logs nearly cancel, and which include the `target`."""
    chosen = [target]
    for predictor in islice(predictors(logs, target), MOST_FACTORS):
        chosen.append(predictor)
        rows = complete_rows(logs[:, chosen])
        if len(rows) < len(chosen) + SPARE_ROWS:
            return
        rows -= rows.mean(0)
        powers = np.append(1, -np.linalg.lstsq(rows[:, 1:], rows[:, 0])[0].round())
        if (rows @ powers).std() < 2 * BLUR * rows[:, 0].std() and abs(powers).max() <= HIGHEST_POWER:
            yield tuple(sorted((k, power) for k, power in zip(chosen, powers.tolist(), strict=True) if power))


def predictors(logs: np.ndarray, target: int) -> Iterator[int]:
    """Forward selection: each time, the column that best explains what the earlier ones left of the `target`."""
    logs = logs[~np.isnan(logs[:, target])]
    observed, unused = ~np.isnan(logs), np.arange(logs.shape[1]) != target
    residuals = np.nan_to_num(logs - np.nansum(logs, 0) / observed.sum(0).clip(1))
    while unused.any():
        explained = (residuals[:, target] @ residuals) ** 2 / ((residuals**2).sum(0) + FLOAT_ERROR**2)
        yield (best := int(np.where(unused, explained, -1).argmax()))
        residuals, observed, unused[best] = residuals[observed[:, best]], observed[observed[:, best]], False
        slopes = residuals[:, best] @ residuals / (residuals[:, best] ** 2 @ observed + FLOAT_ERROR**2)
        residuals -= np.outer(residuals[:, best], slopes) * observed


def product_of(values: np.ndarray, powers: dict[int, float], steps: np.ndarray) -> Formula | None:
    """The product, if all rows bear it out under the least rounding that will do: of no column, of one, or of all.

    A column that alone was rounded was computed from the others. Failing that, the most finely recorded is taken.
    """
    columns, weights = np.array(list(powers)), np.array(list(powers.values()))
    rows = complete_rows(values[:, columns])
    nonzero = rows[rows.all(1)]
    signs = np.unique((np.sign(nonzero) ** weights).prod(1))
    if len(signs) != 1 or len(np.unique(some_rows(nonzero), axis=0)) < len(columns) + SPARE_ROWS:
        return None
    blurs = abs(weights) * steps[columns] / 2 / np.median(abs(nonzero), 0)
    most_blur = BLUR * (abs(weights) * np.log(abs(nonzero)).std(0)).min()
    finest_first = np.lexsort((-columns, blurs)).tolist()
    for rounded in [[], *([k] for k in finest_first), finest_first]:
        last, rounding = (rounded or finest_first)[0], steps[columns] / 2 * np.isin(columns, columns[rounded])
        oriented = weights * np.sign(weights[last])
        if blurs[rounded].sum() < most_blur and (constant := constant_of(abs(rows), oriented, rounding)):
            order = np.argsort(columns == columns[last], kind="stable")
            terms = columns[order].tolist(), oriented[order].tolist()
            return Formula("product", *terms, float(signs[0] * constant), rounding[order].tolist())
    return None


def constant_of(sizes: np.ndarray, powers: np.ndarray, rounding: np.ndarray) -> float | None:
    """The shortest number that Π x^p could have been in every row of `sizes`, before their `rounding`."""
    upward = np.sign(powers) * (rounding + FLOAT_ERROR * sizes)
    with np.errstate(all="ignore"):  # 0 / 0 fits any constant
        lowest = np.nanmax(((sizes - upward).clip(0) ** powers).prod(1))
        highest = np.nanmin(((sizes + upward).clip(0) ** powers).prod(1))
    shortened = (float(f"{(lowest + highest) / 2:.{digits}g}") for digits in range(1, 18))
    return next((constant for constant in shortened if lowest <= constant <= highest), None)
