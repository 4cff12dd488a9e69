"""The other ways to get from a sample with gaps to a conclusion."""

import subprocess
import warnings
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

from .baselines import label_columns

TABLES = 10
SWEEPS = 5
"""mice's default, which the other chained imputers get too."""

Completed = tuple[list[pd.DataFrame], float]
"""One sample's completed tables, and the CPU seconds that they took."""


def mice(samples: dict[int, pd.DataFrame], method: str) -> list[Completed]:
    """R's mice, on several samples by their seeds, since R is slow to start. Labels travel as their codes."""
    stacked = pd.concat([sample.assign(seed=seed) for seed, sample in samples.items()])
    labels, like = label_columns(stacked), stacked.drop(columns="seed")
    with TemporaryDirectory() as folder:
        given, taken = Path(folder, "in.csv"), Path(folder, "out.csv")
        codes = {name: stacked[name].cat.codes.replace(-1, None) for name in labels}
        stacked.assign(**codes).to_csv(given, index=False)
        command = ["Rscript", Path(__file__).with_name("inference.R"), given, taken, method, TABLES, *labels]
        subprocess.run(list(map(str, command)), check=True)
        long = pd.read_csv(taken)
    long = long.assign(**{name: pd.Categorical.from_codes(long[name], dtype=like[name].dtype) for name in labels})
    return [
        ([table[like.columns].reset_index(drop=True) for _, table in rows.groupby(".imp")], rows.seconds.iloc[0])
        for _, rows in long.groupby("seed")
    ]


def miceforest(sample: pd.DataFrame, seed: int) -> list[pd.DataFrame]:
    """LightGBM forests with mean matching. Labels are drawn by their odds, since matching them fails on a rare one."""
    from lightgbm import Booster
    from miceforest import ImputationKernel

    # miceforest 6.0 passes a private method's argument by position, and LightGBM 4.7 takes it only by name.
    private = "_Booster__inner_predict"
    predict = getattr(Booster, private)
    by_name = patch.object(Booster, private, lambda self, data_idx: predict(self, data_idx=data_idx))
    with by_name, warnings.catch_warnings(action="ignore"):
        fast = {name: "fast" for name in label_columns(sample) if sample[name].isna().any()}
        kernel = ImputationKernel(
            sample, num_datasets=TABLES, mean_match_strategy=fast, save_all_iterations_data=False, random_state=seed
        )
        kernel.mice(SWEEPS, num_threads=1)
        return [kernel.complete_data(number) for number in range(TABLES)]


def sample_posterior(sample: pd.DataFrame, seed: int) -> list[pd.DataFrame]:
    """scikit-learn's `IterativeImputer`, with a seed for each table, and its draws kept within the observed range.

    It has no model for labels. Each gets 0-or-1 columns for all values but the first, since all would be collinear.
    """
    labels = label_columns(sample)
    coded = pd.concat([sample.drop(columns=labels), *(dummies(sample[name]) for name in labels)], axis=1)
    options = {"sample_posterior": True, "max_iter": SWEEPS, "skip_complete": True}
    tables = []
    for number in range(TABLES):
        drawn = IterativeImputer(**options, random_state=TABLES * seed + number).fit_transform(coded.to_numpy())
        drawn = pd.DataFrame(drawn, coded.index, coded.columns)
        table = drawn[sample.columns.drop(labels)].clip(coded.min(), coded.max(), axis=1)
        for name in labels:
            others = drawn[dummies(sample[name]).columns].to_numpy()
            codes = np.column_stack([1 - others.sum(1), others]).argmax(1)
            table[name] = pd.Categorical.from_codes(codes, dtype=sample[name].dtype)
        tables.append(table[sample.columns])
    return tables


def dummies(labels: pd.Series) -> pd.DataFrame:
    return pd.get_dummies(labels, prefix=str(labels.name), drop_first=True, dtype=float).mask(labels.isna(), axis=0)


PEERS: dict[str, Callable[[pd.DataFrame, int], list[pd.DataFrame]]] = {
    "complete-cases": lambda sample, seed: [sample.dropna()],
    "miceforest": miceforest,
    "sample-posterior": sample_posterior,
}
