"""Speed and memory. Each measurement runs on one thread in a process of its own, and counts CPU seconds."""

import multiprocessing
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import psutil
import torch
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

from tabvae.acquisition import acquire
from tabvae.conformal import GaussianLinear, MaskedCQR
from tabvae.datasets import load_dataset
from tabvae.imputer import Imputer
from tabvae.models import MODELS, Layout, TransformerEncoderPVAE, recipe_for
from tabvae.multiple import impute_many
from tabvae.training import hide

from ..harness.cache import one_thread, timed
from ..harness.experiment import Experiment, Key, Outcome, Session
from ..harness.runs import grid
from . import mnist
from .baselines import missforest
from .imputation import own_settings
from .protocol import Task, hide_cells, split
from .real_gaps import fitted_pair

Job = tuple[Callable[[], Any], int]
"""What to time, and how many times to repeat it."""

LIBRARY_IMPUTER = "nested, with IterativeImputer.transform"
"""The case that shows what the package gains by applying the fitted imputer's steps itself."""


def curved_table(rows: int, width: int = 20, missing: float = 0.2) -> pd.DataFrame:
    generator = np.random.default_rng(0)
    values = np.tanh(generator.normal(size=(rows, 5)) @ generator.normal(size=(5, width)))
    table = pd.DataFrame(values + generator.normal(0, 0.1, values.shape))
    return table.mask(np.random.RandomState(0).rand(rows, width) < missing)


def questions(case: str, size: int) -> Job:
    """Rupert at its recorded size. Its speed does not depend on how long it trained."""
    data = load_dataset(case.split()[0])
    train, test = split(data.frame, 0)
    imputer = Imputer("rupert", max_steps=5).fit(train)
    if case == "boston next question":
        return lambda: imputer.rank_questions(test[:1].mask(test[:1].notna()), data.targets), 20
    return lambda: acquire(imputer, test, data.targets), 1


def intervals(case: str, size: int) -> Job:
    """`size` test rows against 1,000 calibration rows, in 10 dimensions."""
    model = GaussianLinear.of_poster(10)
    cqr = MaskedCQR("nested", imputer=IterativeImputer()) if case == LIBRARY_IMPUTER else MaskedCQR(case)
    cqr.set_params(random_state=0).fit(*model.sample(500, 0.2, 0)).calibrate(*model.sample(1000, 0.2, 1))
    X, _ = model.sample(size, 0.2, 2)
    return lambda: cqr.predict_interval(X), 1


def groups(case: str, size: int) -> Job:
    """Calibrate on 2,000 rows, or predict `size` others. Nearly all differ in their gaps, which fall in 20 columns."""
    from mapie.conditional_conformal_prediction import ConditionalSplitConformalRegressor

    def members(rows: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones(len(rows)), np.isnan(rows)])

    table = curved_table(14_000, 21, 0.0)
    X, y = hide_cells(table.iloc[:, :20], 0, 0.2).to_numpy(), table[20].to_numpy()
    pair = fitted_pair(X[:2000], y[:2000], 0.1)
    if case.startswith("mapie"):
        estimator = ConditionalSplitConformalRegressor(members, pair[0], 0.9)
        calibrate = partial(estimator.conformalize, X[2000:4000], y[2000:4000])
    else:
        estimator = MaskedCQR("groups", model=pair)
        calibrate = partial(estimator.calibrate, X[2000:4000], y[2000:4000])
    if case.endswith("calibration"):
        return calibrate, 1
    calibrate()
    return lambda: estimator.predict_interval(X[4000 : 4000 + size]), 1


def gathering(case: str, size: int) -> Job:
    """TE-PVAE's set encoder on 64 images with a tenth of their pixels shown."""
    model = TransformerEncoderPVAE(Layout(size), recipe_for("te-pvae", 1000, size, True, {})).requires_grad_(False)
    x, observed = torch.randn(64, size), torch.rand(64, size) < 0.1
    if case == "gathered":
        return lambda: model.set_encoding(x, observed), 20
    return lambda: model.encode_tokens(model.tokens.of_all(x, observed), observed), 20


def columns(case: str, size: int) -> Job:
    """One training step of a model with ISABs, on rows of `size` columns."""
    recipe = recipe_for(case, 1000, size, True, {})
    model, x = MODELS[case](Layout(size), recipe), torch.randn(recipe.batch, size)
    present, weights = x.isfinite(), [weight for weight in model.parameters() if weight.numel()]
    return lambda: torch.autograd.grad(model.loss(x, present, hide(present, recipe.p_max)), weights), 3


def image_training(case: str, size: int) -> Job:
    """20 steps on as many images as the full budget has, for the memory."""
    images = pd.concat([mnist.packaged_images()] * (size // 5000), ignore_index=True)
    return lambda: Imputer(case, max_steps=20, image_shape=mnist.SHAPE).fit(images), 1


def rows(case: str, size: int) -> Job:
    """Fit and fill 20 columns with a fifth of their cells missing."""
    table = curved_table(size)
    if case == "missforest":
        return lambda: missforest(Task(table, table, table, pd.Series()), 0), 1
    return lambda: Imputer(random_state=0).fit_transform(table), 1


def transform(case: str, size: int) -> Job:
    """Fill a long table of 20 columns, with a model that stores 200 rows."""
    table = curved_table(size)
    imputer = Imputer(case, max_steps=20, random_state=0).fit(table[:200])
    return lambda: imputer.transform(table), 1


def many(case: str, size: int) -> Job:
    """20 completed tables of 30 columns, with their own fit; or an ordinary fit alone."""
    table = curved_table(size, 30)
    if case == "fit":
        return lambda: Imputer(random_state=0).fit(table), 1
    return lambda: impute_many(table, 20, random_state=0), 1


WIDEST_CALLS: dict[str, Callable[[Imputer, pd.DataFrame], Any]] = {
    "fit": lambda imputer, table: Imputer(random_state=0).fit(table),
    "transform, 100 rows": lambda imputer, table: imputer.transform(table[:100]),
    "predict_interval, 100 rows": lambda imputer, table: imputer.predict_interval(table[:100]),
    "sample, 100 rows, 1 draw": lambda imputer, table: imputer.sample(table[:100], 1),
    "rank_questions, 10 rows": lambda imputer, table: imputer.rank_questions(table[:10], 0),
}


def widest(case: str, size: int) -> Job:
    """One call of row attention, on `size` columns. Only `fit` trains for more than a few steps."""
    table = curved_table(1000, size)
    imputer = Imputer(random_state=0) if case == "fit" else Imputer(max_steps=2, random_state=0).fit(table)
    return lambda: WIDEST_CALLS[case](imputer, table), 1


BENCHMARKS = {
    f.__name__: f
    for f in (questions, intervals, groups, gathering, columns, image_training, rows, transform, many, widest)
}

KEYS: list[Key] = [
    *grid(benchmark=["questions"], case=["boston next question"], size=[1]),
    *grid(benchmark=["questions"], case=["concrete curve"], size=[103]),
    *grid(benchmark=["intervals"], case=["marginal", "exact", "nested", "nested-star", "both"], size=[2000, 20_000]),
    *grid(benchmark=["intervals"], case=[LIBRARY_IMPUTER], size=[2000]),
    *grid(benchmark=["groups"], case=["groups, calibration", "mapie, calibration"], size=[2000]),
    *grid(benchmark=["groups"], case=["groups", "mapie"], size=[500]),
    *grid(benchmark=["groups"], case=["groups"], size=[10_000]),
    *grid(benchmark=["gathering"], case=["gathered", "masked"], size=[784]),
    *grid(benchmark=["columns"], case=["rupert"], size=[784, 2352, 7840]),
    *grid(benchmark=["image_training"], case=["te-pvae"], size=[55_000]),
    *grid(benchmark=["rows"], case=["row-attention", "missforest"], size=[1000, 10_000]),
    *grid(benchmark=["rows"], case=["row-attention"], size=[100_000]),
    *grid(benchmark=["transform"], case=["row-attention"], size=[1_000_000]),
    *grid(benchmark=["many"], case=["fit", "impute_many"], size=[10_000]),
    *grid(benchmark=["widest"], case=WIDEST_CALLS, size=[300]),
]


def measure_here(benchmark: str, case: str, size: int) -> dict[str, float]:
    """The median seconds, the process's peak memory, and how much of it the job added."""
    process, finished = psutil.Process(), threading.Event()

    def watch() -> None:
        while not finished.wait(0.01):
            sizes.append(process.memory_info().rss / 2**20)

    with one_thread():
        job, repeats = BENCHMARKS[benchmark](case, size)
        sizes = [process.memory_info().rss / 2**20]
        threading.Thread(target=watch, daemon=True).start()
        seconds = float(np.median([timed(job)[1] for _ in range(repeats)]))
        finished.set()
    return {"seconds": seconds, "peak_mib": round(max(sizes)), "added_mib": round(max(sizes) - sizes[0])}


def measure_apart(session: Session, benchmark: str, case: str, size: int) -> Outcome:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return Outcome(pd.DataFrame([pool.submit(measure_here, benchmark, case, size).result()]))


def settings_of(benchmark: str, case: str, size: int) -> Key:
    """The recipe of the model that is timed, where the benchmark or its case names one."""
    model = "te-pvae" if benchmark == "gathering" else case
    if model not in MODELS:
        return {}
    if model == "row-attention":
        return own_settings(Imputer(model), size, 20)
    return own_settings(Imputer(model, image_shape=mnist.SHAPE), 55_000, 784)


def one_image(session: Session, repeat: int, model: str) -> Outcome:
    """The time to complete one image from a tenth of its pixels. Each repeat has another digit."""
    imputer = Imputer.load(mnist.weights_path(model), "cpu")
    _, rows = imputer.read(hide_cells(mnist.packaged_images().iloc[[500 * repeat % 5000]], repeat, 0.9))
    network, calls = imputer.model_, 50 if imputer.model_.has_latent else 1  # one pass is too quick to time alone
    seconds = np.median([timed(network.in_chunks, network.sample, rows)[1] for _ in range(calls)])
    return Outcome(pd.DataFrame({"seconds": [seconds]}))


sampling = Experiment(one_image, lambda key: None, lambda repeat, model: settings_of("sampling", model, 1))
measure = Experiment(measure_apart, lambda key: None, settings_of)  # a time has no fingerprint
