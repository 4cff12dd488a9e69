"""Every record in the book: the experiment that writes it, and the runs that it has."""

from collections.abc import Sequence

import pandas as pd

from ..harness.experiment import Experiment, Key, Session
from ..harness.names import PACKAGED_TABLES, PAPER_MODELS, SMALL_TABLES, VAES
from ..harness.records import read_records
from ..harness.runs import grid, run
from . import (
    benchmarks,
    coherence,
    diagnosis,
    folds,
    headline,
    imputation,
    inference,
    intervals,
    peers,
    questions,
    real_gaps,
    search,
    stopping,
    their_training,
    theorems,
)
from .imputation import keys_for
from .questions import keys_with_strategies

SPLITS: list[int | str] = ["paper", *range(5)]
BASELINES = ["mean", "knn", "iterative-ridge", "missforest"]
CONTENDERS = ["row-attention", *peers.FAST_PEERS]


def simulation(study: str, dimension: int, train: list[int], calibration: int, repeats: int = 100) -> list[Key]:
    sizes = {"dimension": [dimension], "train": train, "calibration": [calibration]}
    return grid(study=[study], **sizes, rate=[0.2], alpha=[0.1], repeat=range(repeats))


def coherences(shape: str, models: list[str], sizes: str, elbos: list[str]) -> list[Key]:
    return grid(shape=[shape], model=models, sizes=[sizes], elbo=elbos, seed=range(3))


RECORDS: dict[str, tuple[Experiment, list[Key]]] = {
    "imputation": (
        imputation.score,
        keys_for(SMALL_TABLES, [*PAPER_MODELS, "row-attention", *BASELINES], SPLITS)
        + keys_for(["mnist"], ["mean", "gaussian"], [0])
        + keys_for(["mnist"], PAPER_MODELS, range(3))
        + keys_for(["eedi"], [*PAPER_MODELS, "mean", "rasch"], range(5)),
    ),
    "elbo": (imputation.score, [key | {"elbo": "visible"} for key in keys_for(SMALL_TABLES, VAES, SPLITS)]),
    "joint-elbo": (
        imputation.scoring(elbo="joint"),
        keys_for(SMALL_TABLES, VAES[:2], ["paper"]) + keys_for(["mnist"], ["te-pvae"], [0]),
    ),
    "search": (search.search, search.KEYS),
    "paper-imputation": (folds.score, folds.PAPER_FITS),
    "paper-acquisition": (folds.information_curve, folds.PAPER_CURVES),
    "folds-imputation": (folds.score, folds.FOLD_FITS),
    "folds-acquisition": (folds.information_curve, folds.FOLD_CURVES),
    "their-training": (their_training.score, their_training.KEYS),
    "their-training-unstopped": (their_training.score_unstopped, their_training.KEYS[:1]),
    "acquisition": (questions.information_curve, keys_with_strategies(SMALL_TABLES, PAPER_MODELS, SPLITS)),
    "eddi-terms": (questions.eddi_terms, keys_for(SMALL_TABLES, VAES, ["paper"])),
    "coherence": (
        coherence.measure,
        coherences("gaussian", VAES, "ours", ["all", "visible", "joint"])
        + coherences("gaussian", VAES, "authors", ["all"])
        + coherences("two modes", VAES[:2], "ours", ["all", "joint"])
        + [key for shape in ("gaussian", "two modes") for key in coherences(shape, ["rupert"], "ours", ["none"])],
    ),
    "intervals-patterns": (intervals.gaussian, simulation("patterns", 3, [500], 250, 200)),
    "theorems-coverage": (theorems.any_imputer, theorems.COVERAGE_KEYS),
    "theorems-risk": (theorems.bayes_risk, theorems.RISK_KEYS),
    "theorems-length": (theorems.oracle_limit, theorems.LENGTH_KEYS),
    "intervals-gaps": (intervals.gaussian, simulation("gaps", 10, [500], 250)),
    "intervals-extremes": (
        intervals.gaussian,
        simulation("extremes", 10, [50, 100, 500, 1000, 2500, 5000, 20_000], 1000)
        + simulation("extremes", 10, [500], 100),
    ),
    "intervals-not-mcar": (intervals.gaussian, simulation("not-mcar", 3, [500], 250)),
    "intervals-concrete": (intervals.concrete, grid(rate=[0.2], alpha=[0.1], repeat=range(100))),
    "real-gaps": (real_gaps.compare, grid(outcome=["simulated", *real_gaps.PHYSIONET], alpha=[0.1], repeat=range(50))),
    "both-guarantees": (real_gaps.both, real_gaps.BOTH_KEYS),
    "row-attention-parts": (peers.ablation, grid(dataset=PACKAGED_TABLES, seed=range(5))),
    "headline": (headline.score, headline.KEYS),
    "mixed": (peers.mixed, grid(dataset=peers.MIXED_TABLES, model=CONTENDERS, seed=range(3))),
    "mechanisms": (
        peers.mechanisms,
        grid(
            dataset=["concrete", "wine"],
            mechanism=["mcar", "mar", "mnar"],
            training=["complete", "incomplete"],
            model=CONTENDERS,
            seed=range(3),
        ),
    ),
    "questionnaire": (stopping.questionnaires, grid(dataset=stopping.TABLES, alpha=[0.1], seed=range(5))),
    "sets": (diagnosis.sets, grid(dataset=diagnosis.SET_TABLES, alpha=[0.1], seed=range(10))),
    "diagnosis": (diagnosis.questionnaires, grid(dataset=diagnosis.TABLES, alpha=[0.1], seed=range(3))),
    "inference": (inference.ours, inference.OUR_KEYS),
    "inference-peers": (inference.peers, inference.PEER_KEYS),
    "sampling": (benchmarks.sampling, grid(repeat=range(5), model=PAPER_MODELS)),
    "speed": (benchmarks.measure, benchmarks.KEYS),
}


def recorded(name: str, session: Session, like: Sequence[Key] = ()) -> pd.DataFrame:
    """A whole record. The full budget first makes those of its runs that are missing or stale.

    `like` narrows those to the tables, models and seeds that the chapter's parameters have chosen.
    """
    experiment, keys = RECORDS[name]
    chosen = {column: {key[column] for key in like} for column in ("dataset", "model", "seed")} if like else {}
    keys = [key for key in keys if all(key[column] in values for column, values in chosen.items() if column in key)]
    if session.writes and keys:
        run(name, experiment, keys, session)
    return read_records(name)
