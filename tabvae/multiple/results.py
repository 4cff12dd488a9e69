"""What pooling takes from fitted statsmodels results."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd


def checked(results: Iterable[Any]) -> list[Any]:
    """The results as a list, once each is known to be a fitted model that could estimate what the others could."""
    results = [results] if isinstance(results, pd.DataFrame) or hasattr(results, "params") else list(results)
    for result in results:
        if not (hasattr(result, "params") and hasattr(result, "bse")):
            advice = "Call its fit() first." if hasattr(result, "fit") else "Fit the analysis to each completed table."
            raise ValueError(
                "pool takes fitted statsmodels results, or else estimates and their variances, and was given a "
                f"{kind_of(result)}. {advice}"
            )
    lacking = [inestimable(result) for result in results]
    if results and (terms := set.union(*lacking) - set.intersection(*lacking)):
        raise ValueError(
            f"Some of the fits could not estimate the terms {sorted(terms)}, as happens when a table lacks a level. "
            "Merge rare levels before you impute."
        )
    if results and len(estimates_of(results[0])) < np.size(results[0].params):
        warnings.warn(
            "The variances of the random effects are left out: statsmodels scales them, and Rubin's rules do not suit "
            "them. Report the mean of the fits' cov_re.",
            stacklevel=3,
        )
    return results


def kind_of(given: Any) -> str:
    if isinstance(given, pd.DataFrame):
        return "table (DataFrame)"
    return f"model that is not fitted ({type(given).__name__})" if hasattr(given, "fit") else type(given).__name__


def names_of(result: Any) -> list[str] | None:
    return getattr(getattr(result, "model", None), "exog_names", None)


def named(result: Any, values: Any) -> pd.Series:
    """One value for each term. Several equations' terms are stacked, and a mixed model gives only its fixed effects."""
    if isinstance(values, np.ndarray) and len(values) == len(names := names_of(result) or ()):
        values = pd.DataFrame(values, names) if values.ndim == 2 else pd.Series(values, names)
    if hasattr(result, "fe_params"):
        return pd.Series(np.asarray(values)[: len(result.fe_params)], result.model.exog_names[: len(result.fe_params)])
    return values.unstack() if isinstance(values, pd.DataFrame) else pd.Series(values)


def estimates_of(result: Any) -> pd.Series:
    return named(result, result.params)


def covariance_of(result: Any) -> pd.DataFrame:
    terms = estimates_of(result).index
    return pd.DataFrame(np.asarray(result.cov_params())[: len(terms), : len(terms)], terms, terms)


def freedom_of(result: Any) -> float:
    """The degrees of freedom. With clustered errors they count the clusters, and in a Cox model the events."""
    if (events := getattr(getattr(result, "model", None), "status", None)) is not None:
        return max(np.sum(events) - len(result.params), 1)
    return getattr(result, "df_resid_inference", getattr(result, "df_resid", np.inf))


def inestimable(result: Any) -> set[str]:
    """The terms whose column in the design is empty, or follows from the others."""
    X = getattr(getattr(result, "model", None), "exog", None)
    if X is None:
        return set()
    X = X / np.linalg.norm(X, axis=0).clip(1e-300)
    kept = np.diagonal(np.linalg.pinv(X, 1e-10) @ X)
    return {name for name, share in zip(names_of(result) or (), kept, strict=False) if share < 1 - 1e-4}
