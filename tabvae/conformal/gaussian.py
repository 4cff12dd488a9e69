"""The Gaussian-linear model, for which the best interval is known."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import norm

from ..checks import check_alpha
from .masking import distinct_rows

BETA = (1, 2, -1, 3, -0.5, -1, 0.3, 1.7, 0.4, -0.3)


def oracle_length(
    beta: ArrayLike, cov: ArrayLike, noise_sd: float, missing: ArrayLike, alpha: float = 0.1
) -> float | np.ndarray:
    r"""The length of the shortest `1 - alpha` interval for :math:`Y = \beta^T X + \varepsilon`, with Gaussian X.

    .. math:: 2 \, q_{1 - \alpha/2} \sqrt{\beta_{mis}^T \, \Sigma_{mis|obs} \, \beta_{mis} + \sigma^2}

    Arguments:
        beta: The coefficients, (d,).
        cov: The covariance of X, (d, d).
        noise_sd: The standard deviation of the noise.
        missing: Booleans, (d,) for one length or (n, d) for n of them.
        alpha: The share of outcomes that may fall outside.

    Example:
        >>> from tabvae import oracle_length
        >>> round(oracle_length([1.0], [[1.0]], 1.0, [False]), 4)
        3.2897
    """
    check_alpha(alpha)
    beta, cov, missing = np.asarray(beta, float), np.asarray(cov, float), np.asarray(missing, bool)
    if cov.shape != beta.shape * 2 or missing.shape[-1:] != beta.shape:
        raise ValueError(f"beta {beta.shape}, cov {cov.shape} and missing {missing.shape} must agree on the dimension.")
    patterns, place = distinct_rows(np.atleast_2d(missing))
    explained = np.array([regression(beta, cov, pattern) @ cov @ beta for pattern in patterns])
    unexplained = (beta @ cov @ beta - explained).clip(min=0)
    lengths = 2 * norm.ppf(1 - alpha / 2) * np.sqrt(unexplained + noise_sd**2)[place]
    return lengths if missing.ndim > 1 else float(lengths[0])


def regression(beta: np.ndarray, cov: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """The coefficients of Y on the observed columns, with 0 for the missing ones."""
    coefficients, observed = np.zeros(len(beta)), ~missing
    coefficients[observed] = np.linalg.lstsq(cov[np.ix_(observed, observed)], cov[observed] @ beta)[0]
    return coefficients


@dataclass(frozen=True)
class GaussianLinear:
    """X ~ N(`mean`, `cov`), and Y = `beta` · X plus Gaussian noise."""

    beta: np.ndarray
    mean: np.ndarray
    cov: np.ndarray
    noise_sd: float = 1.0

    @staticmethod
    def of_poster(dimension: int) -> "GaussianLinear":
        """Zaffran et al.'s setting: means and variances of 1, and correlations of 0.8."""
        if dimension not in range(1, len(BETA) + 1):
            raise ValueError(f"dimension must be a whole number from 1 to {len(BETA)}, not {dimension!r}.")
        return GaussianLinear(np.array(BETA[:dimension]), np.ones(dimension), 0.8 + 0.2 * np.eye(dimension))

    def sample(
        self, n: int, missing_rate: float = 0.0, random_state: int | np.random.Generator | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """`n` rows and their outcomes, with each cell of X missing completely at random."""
        if not 0 <= missing_rate <= 1:
            raise ValueError(f"missing_rate must lie between 0 and 1, not {missing_rate!r}.")
        values, patterns = np.random.default_rng(random_state).spawn(2)
        X = values.multivariate_normal(self.mean, self.cov, n, method="cholesky")
        y = X @ self.beta + self.noise_sd * values.standard_normal(n)
        return np.where(patterns.random(X.shape) < missing_rate, np.nan, X), y

    def oracle_length(self, missing: ArrayLike, alpha: float = 0.1) -> float | np.ndarray:
        return oracle_length(self.beta, self.cov, self.noise_sd, missing, alpha)

    def oracle_interval(self, X: np.ndarray, alpha: float = 0.1) -> np.ndarray:
        """The shortest interval for each row, (n, 2)."""
        patterns, place = distinct_rows(np.isnan(X))
        coefficients = np.array([regression(self.beta, self.cov, pattern) for pattern in patterns])[place]
        centre = self.mean @ self.beta + (coefficients * np.nan_to_num(X - self.mean)).sum(1)
        return centre[:, None] + np.outer(self.oracle_length(np.isnan(X), alpha), [-0.5, 0.5])
