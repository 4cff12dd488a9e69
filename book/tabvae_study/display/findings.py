"""What the reproduction showed beyond the papers. Each sentence first checks that the records bear it out."""

import matplotlib.pyplot as plt
import pandas as pd

from ..experiments import theorems
from ..experiments.intervals import of_poster
from ..experiments.published import ON_VISIBLE_CELLS, on_five_splits, published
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
        f"**{alike.rupert:.1%}**. That is no clear lead, but five splits cannot rule out one as large as before. The "
        "tuning was a handful of trials for each model, and left the baseline with more weights than Rupert."
    )


def objective() -> str:
    lead = contests.elbo_contest()
    gains = lead.tables()[ON_VISIBLE_CELLS].rename(index=str.capitalize)
    clear = gains[gains.map(lambda gain: gain.verdict == "supported")]
    assert len(clear) >= 3 and all(gain.verdict != "contradicted" for gain in gains)
    amounts = figures.listed(f"**{gain.mean:.0%}** on {name}" for name, gain in clear.items())
    as_coded = contests.against_their_code()
    assert as_coded.verdict_on_all == "supported" and as_coded.tables().iris.lower < 0
    assert contests.contest(contests.errors(), contests.NEW_MODELS, ["p-pvae"]).verdict_on_all == "contradicted"
    return (
        f"Trained as described, it clearly gains on {len(clear)} of those five: {amounts}. The gain on Iris is what "
        "overturns the paper's claim that a new model is ahead on every table. Against the weaker baseline that claim "
        "passes, though with no clear lead on Iris."
    )


def coherence() -> str:
    visible, papers = lewis.covariances_kept("visible")["p-pvae"], lewis.covariances_kept()[VAES].max(axis=None)
    assert papers < 0.25 and visible.min() > 0.5
    return (
        f"With the paper's objective, no autoencoder's draws of whole rows keep more than **{papers:.0%}** of "
        "the covariances between the columns, on any of the seven tables. Trained on visible cells only, the "
        f"baseline's keep **{visible.min():.0%} to {visible.max():.0%}**."
    )


def mnist_errors() -> pd.DataFrame:
    paper = published("table-1").query("dataset == 'mnist'").set_index("model")
    here = read_records("imputation").query("dataset == 'mnist'").groupby("model").rmse.mean()
    return pd.DataFrame({"the paper": paper.error, "here": here})


def simple_models() -> str:
    digits = mnist_errors()
    gaussian, printed = digits.here["gaussian"], digits["the paper"].min()
    answers = on_five_splits("imputation").query("dataset == 'eedi'").groupby("model").error_rate.mean()
    assert abs(gaussian - printed) < 0.002 and answers.rasch < answers[PAPER_MODELS].min() + 0.005
    return (
        f"On handwritten digits, one Gaussian distribution over the pixels has an error of **{gaussian:.3f}**, and the "
        f"paper's best model {printed:.3f}, though our best reaches {digits.here[PAPER_MODELS].min():.3f}. On a subset "
        "of the students' answers, a model with one number for each student and question gets "
        f"**{answers.rasch:.1%}** wrong, and the best of our four networks {answers[PAPER_MODELS].min():.1%}."
    )


def draw_mnist() -> None:
    errors = mnist_errors().loc[PAPER_MODELS]
    best_two = errors.here.nsmallest(2).index
    assert list(best_two) == ["rupert", "t-pvae"] and errors["the paper"][best_two].min() > 0.24
    _, axes = plt.subplots(figsize=(6.4, 2.6))
    errors.rename(index=figures.label).plot.bar(
        ax=axes, color=[figures.GREY, figures.RED], rot=0, xlabel="", ylabel="RMSE"
    )


def reward_or_model() -> str:
    reward, model = tuned.reward_then_model()
    fixed, predicted = (
        contests.between_strategies(name, "variance", "eddi-means").on_average for name in ("p-pvae", "t-pvae")
    )
    assert reward.lower > 0 > model.lower and fixed.upper < 0 and predicted.mean < reward.mean
    return (
        f"At our sizes, where they learn a variance for each cell, the autoencoders gain **{reward:.1%}** from "
        f"Rupert's reward. Changing the model to Rupert after that gains {model:.1%}. That does not carry over to the "
        f"authors' networks. Their baseline has a fixed variance, and its gain from the reward is {fixed:.1%}. Their "
        f"T-PVAE predicts its own, and its gain is {predicted:.1%}."
    )


def fixed_order() -> str:
    ordered = contests.between_strategies("rupert", "static", "random")
    personal = contests.between_strategies("rupert", "variance", "static")
    exceptions = ordered.gains.index[ordered.gains < personal.gains].str.capitalize()
    assert ordered.on_average.mean > 2 * personal.on_average.mean > 0 and 0 < len(exceptions) <= 3
    return (
        f"For the authors' Rupert, one good order for everyone gains **{ordered.on_average:.1%}** over a random order, "
        f"or {ordered.gains.drop(ordered.gains.idxmax()).mean():.1%} without {ordered.gains.idxmax().capitalize()}, "
        f"where it gains most. Choosing each question from the row's earlier answers gains a further "
        f"{personal.on_average:.1%}. On {figures.listed(exceptions)}, that second gain is the larger."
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
    harsher = of_poster("not-mcar").query("pattern == 'X1 missing' and method == 'exact'").coverage.mean()
    assert harsher < worst.exact < 0.87 and worst.both > 0.89
    return (
        f"In four simulations where noisy rows lose a column more often, masking's 90% intervals cover as little as "
        f"**{worst.exact:.0%}** of the rows that lack that column. Calibrating in groups as well gives at least "
        f"{worst.both:.0%} there, with intervals {longer.min():.0%} to {longer.max():.0%} longer. In another such "
        f"simulation, masking covers {harsher:.0%}. On the one real table that we tried, it held."
    )
