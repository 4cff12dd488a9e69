"""The claims of Lewis et al., judged on the records. The authors' architectures decide, and ours stand beside them."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from ..experiments.coherence import CORRELATION
from ..experiments.protocol import paper_seed
from ..experiments.published import on_five_splits, on_paper_split
from ..harness.names import PAPER_MODELS, SMALL_TABLES, VAES
from ..harness.records import read_records
from .figures import label
from .verdicts import Claim, Interval, relative_gains

RUNS = ["dataset", "seed"]
TRANSFORMERS = PAPER_MODELS[1:]
PREFIXES = {"authors": "authors-", "ours": ""}

STILL_IMPROVING = 0.02
"""A model counts as unconverged if the second half of its training lowered its validation error by more than this."""


def errors(sizes: str, column: str = "rmse") -> pd.DataFrame:
    """A row for each small table and split, and a column for each model."""
    rows = read_records(PREFIXES[sizes] + "imputation")
    return rows.pivot_table(column, RUNS, "model").loc[SMALL_TABLES, PAPER_MODELS]


def areas(sizes: str) -> pd.DataFrame:
    """Each model's AUIC under its strategy in the paper: the authors' EDDI at their sizes, and Rupert's variance."""
    auic = read_records(PREFIXES[sizes] + "acquisition").pivot_table("auic", RUNS, ["strategy", "model"])
    return auic["eddi-means" if sizes == "authors" else "eddi"].assign(rupert=auic["variance", "rupert"])


def chosen(models: list[str]) -> pd.Series:
    """For each table, the one of `models` with the lowest mean validation error. Test rows take no part.

    The runs at the authors' sizes choose for both sizes, since only there do all models validate on the same rows.
    """
    return errors("authors", "validation")[models].groupby("dataset").mean().idxmin(axis=1)


def gains(measure: Callable[[str], pd.DataFrame], sizes: str, claimed: list[str], rivals: list[str]) -> pd.DataFrame:
    """On each table: the two chosen models, and the claimed one's relative gain over five splits.

    On the paper's split the gain is between the best test errors, which is the paper's own standard.
    """
    scores, picks = measure(sizes), {"claimed": chosen(claimed), "rival": chosen(rivals)}
    runs = pd.DataFrame({side: [row[pick[d]] for (d, _), row in scores.iterrows()] for side, pick in picks.items()})
    runs = runs.set_axis(scores.index)
    five, own = runs.query("seed < 5"), scores[[seed == paper_seed(dataset) for dataset, seed in scores.index]]
    as_they_judge = relative_gains(own[claimed].min(axis=1), own[rivals].min(axis=1))
    return pd.DataFrame(
        picks | {"five splits": relative_gains(five.claimed, five.rival), "paper's split": as_they_judge}
    )


def unconverged() -> list[str]:
    gain = on_five_splits("authors-progress").groupby("model").gain.mean()
    return [model for model in PAPER_MODELS if gain[model] > STILL_IMPROVING]


def between_models(
    measure: Callable[[str], pd.DataFrame], claimed: list[str], rivals: list[str], subject: str, **words: Any
) -> Claim:
    theirs, ours = (gains(measure, sizes, claimed, rivals) for sizes in ("authors", "ours"))
    interval, beside = Interval.of(theirs["five splits"]), Interval.of(ours["five splits"])
    wins = [int((table["paper's split"] > 0).sum()) for table in (theirs, ours)]
    improving = [model for model in unconverged() if model in {*theirs.claimed, *theirs.rival}]
    notes = [
        f"On the paper's one split it holds on {wins[0]} of {len(theirs)} tables.",
        f"At our sizes the gain is {beside:.1%}, which is {beside.verdict}; "
        f"it then holds on {wins[1]} of {len(ours)} tables on the paper's split.",
        *([f"Still improving when training stopped: {', '.join(map(label, improving))}."] if improving else []),
    ]
    evidence = f"{subject} {interval:.1%} lower, on average over {interval.n} tables."
    return Claim(**words, interval=interval, evidence=evidence, beside=tuple(notes), unconverged=bool(improving))


def elbo_gains(sizes: str) -> pd.Series:
    """On each table, the share by which the paper's ELBO lowers the error against the visible-only one."""
    visible = on_five_splits("elbo") if sizes == "ours" else read_records("authors-elbo")
    both = visible.join(errors(sizes).stack().rename("all"), on=[*RUNS, "model"]).set_index("dataset")
    return relative_gains(both["all"], both.rmse)


def about_the_elbo() -> Claim:
    theirs, ours = Interval.of(elbo_gains("authors")), Interval.of(elbo_gains("ours"))
    return Claim(
        "imputation",
        "which-objective",
        "Scoring a model on hidden cells, and not only on visible ones, improves its imputation.",
        "section 2.2",
        theirs,
        f"The baseline gains {theirs:.1%} from it, on average over {theirs.n} tables. A negative gain is a loss.",
        (
            f"That is the paper's split, where it holds on {(elbo_gains('authors') > 0).sum()} of {theirs.n} tables.",
            f"For all three autoencoders at our sizes, over five splits, the gain is {ours:.1%}, "
            f"which is {ours.verdict}.",
        ),
        "p-pvae" in unconverged(),
    )


def about_mnist() -> Claim:
    error = on_paper_split("imputation").query("dataset == 'mnist'").set_index("model").rmse
    gain = Interval.of(pd.Series([1 - error["te-pvae"] / error["p-pvae"]]))
    return Claim(
        "inpainting",
        "table-1-s-mnist-row",
        "On MNIST's handwritten digits, TE-PVAE fills pixels better than the baseline.",
        "section 3",
        gain,
        f"Its error is {error['te-pvae']:.3f} against {error['p-pvae']:.3f}, or {gain:.0%} lower. "
        "That rests on one run of each, at our sizes, so there is no interval.",
        (f"By the paper's own standard, one run, it {'holds' if gain.mean > 0 else 'fails'}.",),
    )


def about_speed() -> Claim:
    seconds = read_records("speed").query("benchmark == 'sampling'").set_index("case").seconds
    ratios = seconds["rupert"] / seconds[VAES]
    return Claim(
        "inpainting",
        "one-pass-against-one-pixel-at-a-time",
        "Drawing all of a row's gaps in one pass is much faster than drawing them one at a time.",
        "section 1",
        Interval.of(1 - 1 / ratios),
        f"The three autoencoders complete an image {ratios.min():,.0f} to {ratios.max():,.0f} times faster than "
        "Rupert. That rests on one timing of each, at our sizes; we treat the three as repeats.",
    )


def about_coherence() -> Claim:
    """The claim compares with no rival, so the line is halfway between independent draws and the truth."""
    rows = read_records("coherence").query("shape == 'gaussian' and model in @VAES")
    kept = rows.pivot_table("correlation", "seed", ["sizes", "elbo", "model"])
    means, interval = kept.mean(), Interval.of(kept["authors", "all", "t-pvae"] - CORRELATION / 2)
    return Claim(
        "models",
        "filling-several-gaps-at-once",
        "The transformer autoencoder's one-pass samples are coherent.",
        "section 1",
        interval,
        f"We call draws coherent if two hidden cells keep half of their true correlation of {CORRELATION}. "
        f"T-PVAE's keep {means['authors', 'all', 't-pvae']:z.2f}. The margin over {CORRELATION / 2} is "
        f"{interval:.2f}, in {interval.n} fits.",
        (
            f"TE-PVAE's keep {means['authors', 'all', 'te-pvae']:.2f}. The paper measures nothing here.",
            f"At our sizes they keep {means['ours', 'all', 't-pvae']:.2f} and {means['ours', 'all', 'te-pvae']:.2f}. "
            f"With another objective, TE-PVAE's keep {means['ours', 'joint', 'te-pvae']:.2f}.",
        ),
        rows.query("sizes == 'authors' and model == 't-pvae'").late_gain.mean() > STILL_IMPROVING,
    )


def lewis() -> list[Claim]:
    table_1 = {"chapter": "imputation", "anchor": "table-1-over-five-splits", "source": "section 3"}
    table_2 = {"chapter": "acquisition", "anchor": "table-2-over-five-splits", "source": "section 3"}
    return [
        between_models(
            errors,
            TRANSFORMERS,
            ["p-pvae"],
            "The best new model's error is",
            claim="On every table, one of the three new models fills gaps better than the baseline.",
            **table_1,
        ),
        about_the_elbo(),
        about_mnist(),
        between_models(
            areas,
            TRANSFORMERS,
            ["p-pvae"],
            "The best new model's error, summed over all its questions, is",
            claim="The new models choose what to ask better than the baseline.",
            **table_2 | {"source": "sections 1 and 4"},
        ),
        between_models(
            areas,
            ["te-pvae"],
            ["p-pvae", "t-pvae"],
            "Against the better of the other two, its summed error is",
            claim="Among the autoencoders, TE-PVAE chooses questions best in most cases.",
            **table_2,
        ),
        between_models(
            areas,
            ["rupert"],
            VAES,
            "Against the best autoencoder, its summed error is",
            claim="Rupert, choosing questions by variance, gives the best results overall.",
            **table_2,
        ),
        about_speed(),
        about_coherence(),
    ]
