"""What the reproduction showed beyond the papers. Each sentence first checks that the records bear it out."""

import matplotlib.pyplot as plt
import pandas as pd

from ..experiments import theorems
from ..experiments.published import ON_VISIBLE_CELLS, on_five_splits, on_paper_split, published
from ..harness.names import PAPER_MODELS, VAES
from ..harness.records import read_records
from . import contests, figures, lewis, tuned


def equal_tuning() -> str:
    as_built, alike = contests.own_gains(contests.errors()), tuned.own_gains()
    assert as_built.rupert.lower > 0 and all(gain.lower < 0 and gain.mean < as_built.rupert.mean / 2 for gain in alike)
    assert alike.rupert.mean == max(gain.mean for gain in alike)
    return (
        f"With the authors' own networks, Rupert gains {as_built.rupert:.1%} over the baseline. With the baseline "
        f"widened, the transformers shrunk, and all four tuned alike, it is still the best of the three, but gains "
        f"**{alike.rupert:.1%}**. That is no clear lead, though it does not rule one out."
    )


def objective() -> str:
    lead = contests.elbo_contest()
    gains = lead.tables()[ON_VISIBLE_CELLS].rename(index=str.capitalize)
    clear = gains[gains.map(lambda gain: gain.verdict == "supported")]
    assert len(clear) >= 3 and all(gain.verdict != "contradicted" for gain in gains)
    amounts = figures.listed(f"**{gain.mean:.0%}** on {name}" for name, gain in clear.items())
    return f"Trained as described, it clearly gains on {len(clear)} of those five: {amounts}."


def coherence() -> str:
    visible, papers = lewis.covariances_kept("visible")["p-pvae"], lewis.covariances_kept()[VAES].max(axis=None)
    assert papers < 0.25 and visible.min() > 0.5
    return (
        f"Trained as the paper describes, no autoencoder's draws keep more than **{papers:.0%}** of the "
        "covariances between the columns, on any of the seven tables. Trained on visible cells only, the baseline's "
        f"keep **{visible.min():.0%} to {visible.max():.0%}**."
    )


def mnist_errors() -> pd.DataFrame:
    paper = published("table-1").query("dataset == 'mnist'").set_index("model")
    record = on_paper_split("imputation").query("dataset == 'mnist'").set_index("model")
    return pd.DataFrame({"the paper": paper.error, "here": record.rmse})


def simple_models() -> str:
    digits = mnist_errors()
    gaussian, printed = digits.here["gaussian"], digits["the paper"].min()
    answers = on_five_splits("imputation").query("dataset == 'eedi'").groupby("model").error_rate.mean()
    assert abs(gaussian - printed) < 0.002 and answers.rasch < answers[PAPER_MODELS].min() + 0.005
    return (
        f"On handwritten digits, one Gaussian distribution over the pixels has an error of **{gaussian:.3f}**, and the "
        f"paper's best model {printed:.3f}. On a subset of the students' answers, a model with one number for each "
        f"student and question gets **{answers.rasch:.1%}** wrong, and the best of our four networks "
        f"{answers[PAPER_MODELS].min():.1%}."
    )


def draw_mnist() -> None:
    errors = mnist_errors().loc[PAPER_MODELS]
    assert errors.here.idxmin() == "rupert" and errors["the paper"]["rupert"] > 0.24
    _, axes = plt.subplots(figsize=(6.4, 2.6))
    errors.rename(index=figures.label).plot.bar(
        ax=axes, color=[figures.GREY, figures.RED], rot=0, xlabel="", ylabel="RMSE"
    )


def reward_or_model() -> str:
    reward, model = tuned.reward_then_model()
    fixed = contests.between_strategies("p-pvae", "variance", "eddi-means")
    assert reward.lower > 0 and reward.mean > 2 * model.mean and fixed.upper < 0
    return (
        f"At our sizes, the autoencoders gain **{reward:.1%}** from Rupert's reward. Changing the model to Rupert "
        f"after that gains {model:.1%}. But the reward needs a model that predicts its own variance. The authors' "
        f"baseline does not, and its gain from the same change is {fixed:.1%}."
    )


def fixed_order() -> str:
    ordered = contests.between_strategies("rupert", "static", "random")
    personal = contests.between_strategies("rupert", "variance", "static")
    assert ordered.mean > 2 * personal.mean > 0
    return (
        f"For the authors' Rupert, one good order for everyone gains **{ordered:.1%}** over a random order. "
        f"Choosing each question from the row's earlier answers gains a further {personal:.1%}."
    )


def best_imputer() -> str:
    record = theorems.recorded("risk").query("learner == 'neighbours' and train == 1_000_000")
    excess = theorems.excess_risk(record).groupby("method").mean()
    covered = record.query("pattern == '110'").groupby("method").coverage.mean()
    assert excess.idxmin() == covered.idxmin() == "regression"
    return (
        f"With a million rows, nearest neighbours are still {excess.min():.1%} to {excess.max():.1%} above that loss. "
        "Filling by regression comes closest. Yet its uncalibrated 90% intervals cover a hard pattern "
        f"**{covered.regression:.1%}** of the time, against {covered.zero:.1%} after filling with zeros."
    )


def gaps_with_a_cause() -> str:
    repeats = read_records("both-guarantees").query("alpha == 0.1 and gaps == 'caused'")
    means = repeats.groupby(["measure", "group", "columns", "calibration"])[["exact", "both"]].mean()
    worst, length = means.loc["coverage"].drop("all rows").min(), means.loc["size", "all rows"]
    longer = length.both / length.exact - 1
    assert worst.exact < 0.87 and worst.both > 0.89
    return (
        f"In a simulation where noisy rows lose a column more often, its 90% intervals cover as little as "
        f"**{worst.exact:.0%}** of the rows that lack that column. Calibrating in groups as well gives at least "
        f"{worst.both:.0%}, with intervals {longer.min():.0%} to {longer.max():.0%} longer."
    )
