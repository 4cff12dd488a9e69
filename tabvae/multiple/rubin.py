"""Rubin's rules."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import f, t

from ..checks import check_alpha
from .mismatch import refuse_mismatch
from .results import checked, covariance_of, estimates_of, freedom_of, inestimable, model_of, named, names_of, terms_of


def pool(
    estimates: Iterable[Any], variances: Iterable[Any] | None = None, df: float | None = None, alpha: float = 0.05
) -> pd.DataFrame:
    r"""Combine the analyses of :math:`m` completed tables, by Rubin's rules.

    The estimate is the mean of the :math:`m` estimates. Its variance is :math:`W + (1 + 1/m) B`, where :math:`W` is the
    mean of their variances and :math:`B` the variance between them. The degrees of freedom are those of Barnard and
    Rubin (1999), https://doi.org/10.1093/biomet/86.4.948.

    A Cox model, or a formula with an interaction, a power or a log, is refused if :func:`impute_many` drew its tables
    without that `analysis`, since they would shrink its terms. The error gives the call to make. A table says
    what it was drawn for in its `attrs`, and one that does not is taken on trust.

    Arguments:
        estimates: One fitted statsmodels result for each table: of a linear, generalised, multinomial, mixed or Cox
            model. Or numbers, (m,) or (m, terms); Series and frames are matched by the terms' names.
        variances: With numbers, their squared standard errors, in the same shape.
        df: The degrees of freedom that the analysis would have with no gaps. By default those of the results, and
            infinite for numbers.
        alpha: The intervals miss with this probability.

    Returns:
        A row for each term, with `estimate`, `se`, `df`, `lower`, `upper` and the two-sided `p` against zero.
        `fmi` is the fraction of the information about the term that the gaps took. `mc_error` is how far the estimate
        would move with another seed, if the tables were independent. Take enough tables to keep it below a tenth of
        `se`, which is about 100 times `fmi` of them.

    Example:
        >>> from tabvae import pool
        >>> pool([1.0, 2.0, 3.0], [0.5, 0.5, 1.0])[["estimate", "se", "df"]].round(2)
           estimate    se   df
        0       2.0  1.41  4.5
    """
    check_alpha(alpha)
    if variances is None:
        results = checked(estimates)
        refuse_mismatch(results)
        estimates, variances = map(estimates_of, results), [named(result, result.bse) ** 2 for result in results]
        df = min(map(freedom_of, results), default=None) if df is None else df
    if df is not None and not df > 0:
        raise ValueError(f"df must be above 0, not {df!r}.")
    q, u = by_term(estimates, "estimate"), by_term(variances, "variance")
    if q.shape != u.shape or set(q) != set(u):
        raise ValueError(
            f"There are {len(q)} estimates of {list(q)}, and {len(u)} variances of {list(u)}; they must match."
        )
    if (u < 0).any(axis=None):
        raise ValueError(f"The term {(u < 0).any().idxmax()!r} has a negative variance.")

    m, estimate = len(q), q.mean()
    between = (1 + 1 / m) * (q - q.iloc[0]).var()  # the shift makes it exactly zero for equal estimates
    total = u[q.columns].mean() + between
    share = (between / total).fillna(0)
    freedom = (m - 1) / share**2
    if df is not None and np.isfinite(df):
        freedom = 1 / (1 / freedom + (df + 3) / ((df + 1) * df * (1 - share)))
    se = total**0.5
    margin = se * np.where(freedom > 0, t.isf(alpha / 2, freedom), np.inf)
    return pd.DataFrame(
        {
            "estimate": estimate,
            "se": se,
            "df": freedom,
            "lower": estimate - margin,
            "upper": estimate + margin,
            "p": np.where(freedom > 0, 2 * t.sf((estimate / se).abs(), freedom), 1.0),
            "fmi": share + (1 - share) * 2 / (freedom + 3),
            "mc_error": (between / (m + 1)) ** 0.5,
        }
    )


def pool_test(results: Iterable[Any], terms: Any, df: float | None = None) -> pd.Series:
    """Test whether several terms are all zero, such as the levels of a factor.

    This is mice's `D1`: the Wald test of Li, Raghunathan and Rubin (1991), with Reiter's (2007) degrees of freedom.

    Arguments:
        results: One fitted statsmodels result for each completed table.
        terms: The terms' names. The name of a factor, such as "C(stage)", stands for all of its levels.
        df: As in :func:`pool`.

    Returns:
        The F `statistic`, its degrees of freedom `df1` and `df2`, and `p`.

    Example:
        >>> import pandas as pd
        >>> import statsmodels.formula.api as smf
        >>> from tabvae import pool_test
        >>> table = pd.DataFrame({"soil": ["clay", "loam", "sand"] * 10, "crop": [5.0, 8.0, 3.0, 6.0, 7.0, 4.0] * 5})
        >>> fits = [smf.ols("crop ~ soil", table.replace(8.0, drawn)).fit() for drawn in (7.0, 8.0, 9.0, 8.5)]
        >>> test = pool_test(fits, "soil")
        >>> float(test.df1), bool(test.p < 0.01)
        (2.0, True)
    """
    results = checked(results)
    refuse_mismatch(results)
    q = by_term(map(estimates_of, results), "estimate")
    q = q[chosen_terms(terms, list(q), results[0])]
    within = np.mean([covariance_of(result).loc[q.columns, q.columns] for result in results], 0)
    (m, k), estimate = q.shape, q.mean().to_numpy()
    r = (1 + 1 / m) * np.trace(np.linalg.solve(within, q.cov())) / k  # the mean rise in variance that the gaps cause
    statistic = estimate @ np.linalg.solve(within, estimate) / (k * (1 + r))
    freedom = freedom_of_test(k, m, r, min(map(freedom_of, results)) if df is None else df)
    return pd.Series({"statistic": statistic, "df1": k, "df2": freedom, "p": f.sf(statistic, k, min(freedom, 1e12))})


def chosen_terms(terms: Any, known: list[Hashable], result: Any) -> list[Hashable]:
    """The `known` coefficients that `terms` stand for. With several equations, a name stands for its term in each."""
    names = {key: key[-1] if isinstance(key, tuple) else key for key in known}
    columns = {":".join(factors): names_of(result)[place] for factors, place in terms_of(model_of(result)).items()}
    chosen = []
    for term in [terms] if isinstance(terms, str | int) else terms:
        if not (
            found := [key for key, name in names.items() if term in (key, name) or name in columns.get(str(term), ())]
        ):
            raise ValueError(f"The results have no term {term!r}; choose from {known[:30]}.")
        chosen += found
    if not chosen:
        raise ValueError("pool_test needs at least one term to test.")
    if lacking := inestimable(result) & {names[key] for key in chosen}:
        raise ValueError(
            f"The terms {sorted(lacking)} cannot be estimated, as happens when no row has one of a factor's levels. "
            "Drop that level, with .cat.remove_unused_categories()."
        )
    return list(dict.fromkeys(chosen))


def freedom_of_test(k: int, m: int, r: float, df: float) -> float:
    """Reiter's degrees of freedom. Where those are not defined, the lesser of Li et al.'s and of `df`."""
    t = k * (m - 1)
    if t <= 4:
        return min(t * (1 + 1 / k) * (1 + 1 / r) ** 2 / 2 if r else np.inf, df)
    a = r * t / (t - 2)
    v = df * (df + 1) / (df + 3)
    if not 4 * (1 + a) < v < np.inf:
        return min(4 + (t - 4) * (1 + 1 / a) ** 2 if r else np.inf, df)
    c1, c2 = v - 2 * (1 + a), v - 4 * (1 + a)
    rest = c1 / (1 + a) ** 2 + 8 * c1 / ((1 + a) * c2) + 4 / (1 + a) + 4 / c1 + 16 * c1 / c2**2 + 8 / c2
    return 4 + c2 / (1 + a**2 * rest / (t - 4))


def by_term(values: Iterable[Any], name: str) -> pd.DataFrame:
    """A row for each completed table, and a column for each term."""
    rows = values if isinstance(values, pd.DataFrame) else list(values)
    table = pd.DataFrame(rows).astype(float).reset_index(drop=True)
    if len(table) < 2:
        raise ValueError(f"Pooling needs the {name}s from at least 2 completed tables, and there are {len(table)}.")
    if not (finite := np.isfinite(table).all()).all():
        raise ValueError(f"The term {finite.idxmin()!r} has no finite {name} in some tables; do they lack a level?")
    return table
