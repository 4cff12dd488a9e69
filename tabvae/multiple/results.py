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
        if np.ndim(outcome := getattr(model_of(result), "endog", 0)) == 1 and np.ptp(outcome) == 0:
            raise ValueError(f"The outcome {result.model.endog_names!r} has the same value in every row.")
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


def model_of(result: Any) -> Any:
    return getattr(result, "model", None)


def names_of(result: Any) -> list[str]:
    return getattr(model_of(result), "exog_names", None) or []


def terms_of(model: Any) -> dict[tuple[str, ...], slice]:
    """The columns of the design that each term of a formula has, by the term's factors, from patsy or formulaic."""
    slices = getattr(getattr(getattr(model, "data", None), "model_spec", None), "term_slices", {})
    return {tuple(getattr(each, "code", None) or each.expr for each in term.factors): slices[term] for term in slices}


def named(result: Any, values: Any) -> pd.Series:
    """One value for each term. Several equations' terms are stacked, and a mixed model gives only its fixed effects."""
    if isinstance(values, np.ndarray) and len(values) == len(names := names_of(result)):
        values = pd.DataFrame(values, names) if values.ndim == 2 else pd.Series(values, names)
    if hasattr(result, "fe_params"):
        return pd.Series(np.asarray(values)[: len(result.fe_params)], result.model.exog_names[: len(result.fe_params)])
    if not isinstance(values, pd.DataFrame):
        return pd.Series(values)
    if labels := getattr(model_of(result), "_ynames_map", None):  # a multinomial model's first label has no equation
        values = values.set_axis(list(labels.values())[1:], axis=1)
    return values.unstack()


def estimates_of(result: Any) -> pd.Series:
    return named(result, result.params)


def covariance_of(result: Any) -> pd.DataFrame:
    terms = estimates_of(result).index
    return pd.DataFrame(np.asarray(result.cov_params())[: len(terms), : len(terms)], terms, terms)


def freedom_of(result: Any) -> float:
    """The degrees of freedom. With clustered errors they count the clusters, and in a Cox model the events."""
    model = model_of(result)
    if getattr(model, "groups", None) is not None and not hasattr(result, "fe_params"):  # GEE, or a Cox model
        return max(len(pd.unique(np.asarray(model.groups))) - 1, 1)
    if hasattr(model, "status"):
        return max(np.sum(model.status) - len(result.params), 1)
    return getattr(result, "df_resid_inference", getattr(result, "df_resid", np.inf))


def inestimable(result: Any) -> set[str]:
    """The terms whose column in the design is empty, or follows from the others."""
    X = getattr(model_of(result), "exog", None)
    if X is None:
        return set()
    X = X / np.linalg.norm(X, axis=0).clip(1e-300)
    kept = np.diagonal(np.linalg.pinv(X, 1e-10) @ X)
    return {name for name, share in zip(names_of(result), kept, strict=False) if share < 1 - 1e-4}
