"""The imputers that a reader would otherwise use. Each takes training rows and test rows, and fills the latter.

The iterative ones also see the test rows, with their gaps, while they fit: that is how they are normally used.
"""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.stats import mode
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer

from .eedi import rasch
from .kernel import fill_by_kernel
from .protocol import Task, hide_cells

JITTER = 1e-4
"""Seeded noise that chooses between equally near rows. Rounding would otherwise, and differently on each CPU."""


def label_columns(frame: pd.DataFrame) -> list[str]:
    return list(frame.select_dtypes("category"))


def all_rows(task: Task) -> pd.DataFrame:
    """Training rows, then test rows; once only, when they are the same table."""
    return task.shown if task.train is task.shown else pd.concat([task.train, task.shown], ignore_index=True)


def last_rows(filled: pd.DataFrame, task: Task) -> pd.DataFrame:
    return filled.tail(len(task.shown)).set_axis(task.shown.index)


def column_means(task: Task, seed: int = 0) -> pd.DataFrame:
    """Each number's mean, and each label's mode."""
    labels = label_columns(task.train)
    modes = {name: task.train[name].value_counts(sort=False).idxmax() for name in labels}
    return task.shown.fillna(modes | {name: values.mean() for name, values in task.train.items() if name not in modes})


def one_hot(frame: pd.DataFrame) -> pd.DataFrame:
    """Floats: the numbers as they are, then a column for each label, with gaps where its variable has them."""
    labels = label_columns(frame)
    dummies = [pd.get_dummies(frame[name], name, "=", dtype=float).mask(frame[name].isna(), axis=0) for name in labels]
    return pd.concat([frame.drop(columns=labels).astype(float), *dummies], axis=1).rename(columns=str)


def label_starts(frame: pd.DataFrame) -> np.ndarray:
    """Where each variable's labels begin among the columns of `one_hot`."""
    sizes = [len(frame[name].cat.categories) for name in label_columns(frame)]
    return np.cumsum([frame.shape[1] - len(sizes), *sizes])[:-1]


def from_one_hot(values: np.ndarray, like: pd.DataFrame) -> pd.DataFrame:
    """Undo `one_hot`, and read each label as its largest entry."""
    labels, blocks = label_columns(like), np.split(values, label_starts(like), axis=1)
    result = pd.DataFrame(blocks[0], like.index, like.columns.drop(labels))
    for name, block in zip(labels, blocks[1:], strict=True):
        result[name] = pd.Categorical.from_codes(block.argmax(1), dtype=like[name].dtype)
    return result[like.columns]


def through_one_hot(frame: pd.DataFrame, impute: Callable[[np.ndarray], np.ndarray]) -> pd.DataFrame:
    """Run a numeric imputer on standardised numbers and one-hot labels."""
    values, numbers = one_hot(frame), frame.shape[1] - len(label_columns(frame))
    centre, scale = values.mean().to_numpy(copy=True), values.std().replace(0, 1).to_numpy(copy=True)
    centre[numbers:], scale[numbers:] = 0, 1
    return from_one_hot(impute((values.to_numpy() - centre) / scale) * scale + centre, frame)


def through_codes(frame: pd.DataFrame, impute: Callable[[np.ndarray], np.ndarray]) -> pd.DataFrame:
    """Run an imputer on numbers and label codes."""
    labels = label_columns(frame)
    coded = frame.assign(**{name: frame[name].cat.codes.replace(-1, np.nan) for name in labels})
    result = pd.DataFrame(impute(coded.to_numpy(float)), frame.index, frame.columns)
    for name in labels:
        codes = result[name].round().clip(0, len(frame[name].cat.categories) - 1).astype(int)
        result[name] = pd.Categorical.from_codes(codes, dtype=frame[name].dtype)
    return result


def nearest_neighbours(task: Task, seed: int) -> pd.DataFrame:
    """Five neighbours among the training rows, weighted by distance. Exact matches weigh the same as each other."""
    imputer = KNNImputer(weights=lambda distance: 1 / np.maximum(distance, 10 * JITTER), keep_empty_features=True)

    def impute(x: np.ndarray) -> np.ndarray:
        jittered = np.random.default_rng(seed).normal(x, JITTER)
        return np.where(np.isnan(x), imputer.fit(jittered[: len(task.train)]).transform(jittered), x)

    return last_rows(through_one_hot(all_rows(task), impute), task)


def tuned_neighbours(task: Task, seed: int) -> pd.DataFrame:
    """A kernel vote whose distance and bandwidth are chosen for each column, by leaving observed cells out."""
    frame, labels = all_rows(task), label_columns(task.train)
    sizes = [1] * (frame.shape[1] - len(labels)) + [len(frame[name].cat.categories) for name in labels]
    columns = np.repeat(np.arange(len(sizes)), sizes)
    return last_rows(through_one_hot(frame, lambda x: fill_by_kernel(x, columns, seed)), task)


def booster(task: Task, seed: int) -> pd.DataFrame:
    """One boosted model for each column, of up to 300 rounds with early stopping, that reads the others' gaps."""
    frame = all_rows(task)
    is_label = frame.columns.isin(label_columns(frame))

    def impute(x: np.ndarray) -> np.ndarray:
        filled = x.copy()
        for j in np.flatnonzero(np.isnan(x).any(0)):
            kind = HistGradientBoostingClassifier if is_label[j] else HistGradientBoostingRegressor
            others, y, gaps = np.delete(x, j, axis=1), x[:, j], np.isnan(x[:, j])
            used = ~gaps & (pd.Series(y).duplicated(keep=False) | ~is_label[j])  # a lone label cannot be stratified
            model = kind(
                max_iter=300, early_stopping=True, categorical_features=np.delete(is_label, j), random_state=seed
            )
            filled[gaps, j] = model.fit(others[used], y[used]).predict(others[gaps])
        return filled

    return last_rows(through_codes(frame, impute), task)


def iterative_ridge(task: Task, seed: int) -> pd.DataFrame:
    """scikit-learn's `IterativeImputer` with its defaults. Each variable's first label gets what the others leave.

    Were it shown too, a variable's labels would predict each other exactly, and never move from their first guess.
    """
    frame = all_rows(task)
    first = label_starts(frame)

    def impute(x: np.ndarray) -> np.ndarray:
        x[:, first] = 0
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            filled = IterativeImputer(random_state=seed, keep_empty_features=True).fit_transform(x)
        filled[:, first] = 1 - np.add.reduceat(filled, first, axis=1)
        return filled

    return last_rows(through_one_hot(frame, impute), task)


def missforest(task: Task, seed: int) -> pd.DataFrame:
    """Five rounds of 100 extra trees, classifiers for labels. Each forest is discarded after use, to save memory."""
    frame = all_rows(task)
    is_label = frame.columns.isin(label_columns(frame))

    def impute(x: np.ndarray) -> np.ndarray:
        missing = np.isnan(x)
        x = np.where(missing, np.nanmean(x, axis=0), x)
        order = [j for j in missing.sum(0).argsort(kind="stable") if missing[:, j].any()]
        for j in order * 5:
            kind = ExtraTreesClassifier if is_label[j] else ExtraTreesRegressor
            others, gaps = np.delete(x, j, axis=1), missing[:, j]
            forest = kind(100, max_features="sqrt", random_state=seed).fit(others[~gaps], x[~gaps, j])
            x[gaps, j] = forest.predict(others[gaps])
        return x

    return last_rows(through_codes(frame, impute), task)


def best_three(task: Task, seed: int) -> pd.DataFrame:
    """The mean of three peers' numbers, and their commonest label; MissForest's, if all three differ."""
    forest, boosted, voted = (peer(task, seed) for peer in (missforest, booster, tuned_neighbours))
    labels = label_columns(forest)
    means = {name: (forest[name] + boosted[name] + voted[name]) / 3 for name in forest.columns.drop(labels)}
    modes = {name: boosted[name].where(boosted[name] == voted[name], forest[name]) for name in labels}
    return pd.DataFrame(means | modes)[forest.columns]


def miceforest(task: Task, seed: int) -> pd.DataFrame:
    """Five rounds of LightGBM forests, with no mean matching."""
    from miceforest import ImputationKernel

    frame = all_rows(task)
    safe = frame.reset_index(drop=True).set_axis([f"c{j}" for j in range(frame.shape[1])], axis=1)
    with warnings.catch_warnings(action="ignore"):
        kernel = ImputationKernel(safe, mean_match_candidates=0, save_all_iterations_data=False, random_state=seed)
        kernel.mice(5, num_threads=1)
    return last_rows(kernel.complete_data().set_axis(frame.columns, axis=1), task)


def hyperimpute(task: Task, seed: int) -> pd.DataFrame:
    """HyperImpute with its defaults; it needs an environment of its own."""
    from hyperimpute.plugins.imputers import Imputers

    imputer = Imputers().get("hyperimpute", random_state=seed)
    return last_rows(through_codes(all_rows(task), lambda x: imputer.fit_transform(pd.DataFrame(x)).to_numpy()), task)


def unmasking_trees(task: Task, seed: int) -> pd.DataFrame:
    """The mean of 10 draws of UnmaskingTrees with its defaults; it needs an environment of its own."""
    from utrees import UnmaskingTrees

    def impute(x: np.ndarray) -> np.ndarray:
        draws = UnmaskingTrees(random_state=seed).fit(x).impute(n_impute=10)
        return np.where(unordered, mode(draws.round()).mode, draws.mean(0))

    frame = all_rows(task)
    unordered = frame.columns.isin(label_columns(frame)) & (frame.nunique() > 2)  # a mean of their codes says nothing
    return last_rows(through_codes(frame, impute), task)


def gaussian_conditional(task: Task, seed: int) -> pd.DataFrame:
    """The conditional mean under one Gaussian fitted to complete rows, with a ridge chosen on a tenth of them."""
    train = task.train.to_numpy(float)
    check, mean, covariance = train[::10][:100], train.mean(0), np.cov(np.delete(train, np.s_[::10], axis=0).T)

    def complete(rows: np.ndarray, ridge: float) -> np.ndarray:
        precision, rows = np.linalg.inv(covariance + ridge * np.eye(len(mean))), rows - mean
        for row, gaps in zip(rows, np.isnan(rows), strict=True):
            row[gaps] = -np.linalg.solve(precision[gaps][:, gaps], precision[gaps] @ np.nan_to_num(row))
        return (rows + mean).clip(train.min(), train.max())

    holed = hide_cells(pd.DataFrame(check), seed).to_numpy()
    ridge = min((1e-4, 1e-3, 1e-2), key=lambda ridge: ((complete(holed, ridge) - check) ** 2).sum())
    return pd.DataFrame(complete(task.shown.to_numpy(float), ridge), task.shown.index, task.shown.columns)


OPTIONAL = ("miceforest", "hyperimpute", "unmasking-trees")
"""The peers that the book's own dependencies do not bring."""

BASELINES: dict[str, Callable[[Task, int], pd.DataFrame]] = {
    "mean": column_means,
    "knn": nearest_neighbours,
    "tuned-neighbours": tuned_neighbours,
    "booster": booster,
    "iterative-ridge": iterative_ridge,
    "missforest": missforest,
    "best-three": best_three,
    "miceforest": miceforest,
    "hyperimpute": hyperimpute,
    "unmasking-trees": unmasking_trees,
    "gaussian": gaussian_conditional,
    "rasch": rasch,
}
