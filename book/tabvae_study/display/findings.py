"""What the reproduction showed beyond the papers. Each sentence first checks that the records bear it out."""

import matplotlib.pyplot as plt
import pandas as pd

from ..experiments import theorems
from ..experiments.published import on_five_splits, on_paper_split, paper_fits, published
from ..harness.names import PAPER_MODELS
from ..harness.records import read_records
from . import figures, lewis


def equal_tuning() -> str:
    best, lead = lewis.tuned_leader()
    as_built = lewis.own_gains(lewis.errors)[best]
    assert lead.mean < as_built.mean / 2 and lead.lower < 0 and as_built.lower < 0
    return (
        f"With the baseline widened, the transformers shrunk, and all four tuned alike, the best of the three is "
        f"{figures.label(best)}. Its error is **{lead:.1%}** below the baseline's. With the authors' own networks, on "
        f"other splits, its lead is {as_built:.1%}. Neither is clearly above zero."
    )


def baseline(measure: str) -> pd.DataFrame:
    """P-PVAE on the paper's split: a row for each table, and a column for each ELBO."""
    fits = pd.concat([paper_fits("all"), paper_fits("visible")])
    return fits.query("model == 'p-pvae'").pivot_table(measure, "dataset", "elbo")


def objective() -> str:
    error = baseline("rmse")
    gains = 1 - error["all"] / error.visible
    assert gains[["concrete", "yacht"]].min() > 0.1 and gains.min() < 0
    return (
        f"On the paper's split, training it as described lowers its error by **{gains.concrete:.0%}** on Concrete and "
        f"**{gains.yacht:.0%}** on Yacht, but raises it by {-gains.min():.0%} on {gains.idxmin().capitalize()}. Over "
        f"all seven tables and five other splits, with a plainer training, the gain is "
        f"{lewis.about_the_elbo().interval:.1%}."
    )


def coherence() -> str:
    visible, papers = baseline("coherence").visible, paper_fits().query("model != 'rupert'").coherence
    assert papers.max() < 0.25 and visible.min() > 0.5
    return (
        f"Trained as the paper describes, no autoencoder's draws keep more than **{papers.max():.0%}** of the "
        "covariances between the columns, on any of the seven tables. Trained on visible cells only, the baseline's "
        f"keep **{visible.min():.0%} to {visible.max():.0%}**. Each figure is from one fit."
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
    reward, model = lewis.reward_then_model()
    assert reward.lower > 0 and reward.mean > 2 * model.mean
    return (
        f"Giving the autoencoders Rupert's reward lowers their AUIC by **{reward:.1%}**. Changing the model to Rupert "
        f"after that lowers it by {model:.1%}. These models predict their own variance, which two of the "
        "authors' three autoencoders do not."
    )


def fixed_order() -> str:
    ordered, personal = lewis.static_then_personal()
    assert ordered.mean > 2 * personal.mean
    return (
        f"For our smaller Rupert, one good order for everyone has an AUIC **{ordered:.1%}** below a random order's. "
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
