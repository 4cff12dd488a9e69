"""The claims of Lewis et al., judged on the records of the authors' own networks."""

import math
from collections.abc import Callable

import pandas as pd

from ..experiments.coherence import CORRELATION
from ..experiments.published import on_five_splits, paper_fits
from ..harness.names import PAPER_MODELS, SMALL_TABLES, VAES
from ..harness.records import read_records
from .cards import Claim
from .figures import label, listed
from .paper_tables import as_in_paper
from .verdicts import ABOVE_HALF, Interval, by_table, gain_over, jointly, on_average, on_every_table, share_of_tables

RUNS = ["dataset", "seed"]
TRANSFORMERS = PAPER_MODELS[1:]
PREFIXES = {"authors": "authors-", "ours": ""}
ALL_TABLES = "all seven"

NEW_MODELS_LEAD = (TRANSFORMERS, ["p-pvae"])
TE_PVAE_LEADS = (["te-pvae"], ["p-pvae", "t-pvae"])
RUPERT_LEADS = (["rupert"], VAES)
"""The two sides of each `contest`: the models that are claimed to be better, and their rivals."""

Reader = Callable[[str], pd.DataFrame]
"""Gives some or all of a record's splits, from its name."""

MUCH_FASTER = 2.0
"""How many times faster a draw must be, to be the paper's "significant speed-up"."""


def errors(sizes: str, column: str = "rmse", read: Reader = read_records) -> pd.DataFrame:
    """A row for each small table and split, and a column for each model."""
    rows = read(PREFIXES[sizes] + "imputation")
    return rows.pivot_table(column, RUNS, "model").loc[SMALL_TABLES, PAPER_MODELS]


def areas(sizes: str, column: str = "auic", read: Reader = read_records) -> pd.DataFrame:
    """Each model's AUIC under its strategy in the paper: the authors' EDDI at their sizes, and Rupert's variance."""
    rows = read(PREFIXES[sizes] + "acquisition")
    return as_in_paper(rows, "eddi-means" if sizes == "authors" else "eddi").pivot_table(column, RUNS, "model")


def contest(measure: Callable[..., pd.DataFrame], claimed: list[str], rivals: list[str]) -> pd.DataFrame:
    """On each table and fresh split: each side's best model by the validation rows, its test score, and the gain."""
    test, validation = measure("authors", read=on_five_splits), measure("authors", "validation", on_five_splits)
    runs = pd.DataFrame({"claimed": validation[claimed].idxmin(axis=1), "rival": validation[rivals].idxmin(axis=1)})
    for side in ("claimed", "rival"):
        runs[f"{side} score"] = [test.loc[run, model] for run, model in runs[side].items()]
    return with_gains(runs)


def with_gains(runs: pd.DataFrame) -> pd.DataFrame:
    return runs.assign(gain=1 - runs["claimed score"] / runs["rival score"])


def summary(runs: pd.DataFrame, score: str, digits: int, intervals: pd.Series) -> pd.DataFrame:
    """A contest with a line for each table. It counts the splits in which each of a side's models was chosen."""
    tables, columns = runs.groupby("dataset"), {}
    for side in ("claimed", "rival"):
        name, *others = runs[side].unique()
        if others:
            name = "the chosen"
            columns["chosen, in 5 splits"] = tables[side].agg(counted)
        columns[f"{score} of {label(name)}"] = tables[f"{side} score"].mean().map(f"{{:.{digits}f}}".format)
    table = pd.DataFrame(columns | {"gain": intervals.map("{:.1%}".format)}).rename(index=str.capitalize)
    table.loc[ALL_TABLES, "gain"] = f"{on_average(runs.gain):.1%}"
    return table.fillna("").rename_axis(None)


def counted(models: pd.Series) -> str:
    return ", ".join(f"{label(model)}\N{NO-BREAK SPACE}{count}" for model, count in models.value_counts().items())


def exceptions(gains: pd.Series) -> str:
    """A sentence that names the tables whose mean is against a claim."""
    means = gains.groupby("dataset").mean().rename(index=str.capitalize)
    if (means > 0).all():
        return f"It is ahead on every table, and least so on {means.idxmin()}."
    if (means > 0).mean() < 0.5:
        return f"It is ahead on {listed(means.index[means > 0])} only." if (means > 0).any() else "It is never ahead."
    return f"It is behind on {listed(means.index[means <= 0])}."


def lower(gain: Interval) -> str:
    return f"lower by {gain:.1%}" if gain.mean >= 0 else f"higher, with a gain of {gain:.1%}"


def own_gains(measure: Callable[..., pd.DataFrame]) -> pd.Series:
    """Each new model's gain over the baseline, with no choice among them."""
    return pd.Series({model: on_average(contest(measure, [model], ["p-pvae"]).gain) for model in TRANSFORMERS})


def tuned_leader() -> tuple[str, Interval]:
    """At our sizes, the new model that fills gaps best, and its gain over the baseline."""
    tuned = errors("ours", read=on_five_splits)
    leads = {model: gain_over(tuned[model], tuned["p-pvae"]) for model in TRANSFORMERS}
    leader = max(leads, key=lambda model: leads[model].mean)
    return leader, leads[leader]


def tuned_areas() -> pd.DataFrame:
    """The AUIC at our sizes: a row for each table and split, and a column for each strategy and model."""
    return on_five_splits("acquisition").pivot_table("auic", RUNS, ["strategy", "model"])


def reward_then_model() -> tuple[Interval, Interval]:
    """At our sizes, what the PVAEs gain from Rupert's reward, and what Rupert itself gains after that."""
    auic = tuned_areas()
    by_variance, by_eddi = auic.variance[VAES], auic.eddi[VAES]
    return gain_over(by_variance.stack(), by_eddi.stack()), gain_over(auic.variance.rupert, by_variance.mean(axis=1))


def static_then_personal() -> tuple[Interval, Interval]:
    """At our sizes, what Rupert gains from one good order, and from an order for each row after that."""
    rupert = tuned_areas().xs("rupert", axis=1, level="model")
    return gain_over(rupert.static, rupert.random), gain_over(rupert.variance, rupert.static)


def each_alone(measure: Callable[..., pd.DataFrame]) -> str:
    gains = listed(f"{gain:.1%} for {label(model)}" for model, gain in own_gains(measure).items())
    return f"The choice is among three models. Each alone has a gain of {gains}."


def about_imputation() -> Claim:
    runs = contest(errors, *NEW_MODELS_LEAD)
    return Claim(
        "imputation",
        "claim-imputation",
        "On every table, one of the three new models fills gaps better than the baseline.",
        "section 3",
        on_average(runs.gain),
        f"With the new model that the validation rows choose, the error is {lower(on_average(runs.gain))}. "
        + f"{exceptions(runs.gain)} {each_alone(errors)}",
        summary(runs, "error", 3, jointly(runs.gain)),
        ruling=on_every_table(runs.gain),
    )


def elbo_contest() -> pd.DataFrame:
    """`contest`, between P-PVAE's two bounds."""
    papers, visible = errors("authors", read=on_five_splits), on_five_splits("authors-elbo").set_index(RUNS)
    runs = pd.DataFrame({"claimed score": papers["p-pvae"], "rival score": visible.rmse})
    return with_gains(runs.assign(claimed="the paper's ELBO", rival="the visible-only one"))


def about_the_elbo() -> Claim:
    runs = elbo_contest()
    return Claim(
        "imputation",
        "claim-elbo",
        "Scoring a model on hidden cells, and not only on visible ones, improves its imputation.",
        "section 2.2",
        on_average(runs.gain),
        f"Scored that way, the baseline's error is {lower(on_average(runs.gain))}. " + exceptions(runs.gain),
        summary(runs, "error", 3, by_table(runs.gain)),
    )


def about_mnist() -> Claim:
    rows = read_records("imputation").query("dataset == 'mnist' and model in ['p-pvae', 'te-pvae']")
    error = rows.pivot_table("rmse", "seed", "model").dropna()
    gains = 1 - error["te-pvae"] / error["p-pvae"]
    gain = Interval.of(gains)
    table = error.map("{:.3f}".format).assign(gain=gains.map("{:.1%}".format)).rename(index="seed {}".format)
    table.loc["all seeds"] = [*error.mean().map("{:.3f}".format), f"{gain:.1%}"]
    return Claim(
        "inpainting",
        "claim-mnist",
        "On MNIST's handwritten digits, TE-PVAE fills pixels better than the baseline.",
        "section 3",
        gain,
        f"Its error is {lower(gain)}. We ran smaller networks than the authors'.",
        table.rename_axis(None),
    )


def about_acquisition() -> Claim:
    runs = contest(areas, *NEW_MODELS_LEAD)
    return Claim(
        "acquisition",
        "claim-acquisition",
        "The new models choose what to ask better than the baseline.",
        "sections 1 and 4",
        on_average(runs.gain),
        f"The chosen new model's AUIC, which sums its errors over its questions, is {lower(on_average(runs.gain))}. "
        + f"{exceptions(runs.gain)} {each_alone(areas)}",
        summary(runs, "AUIC", 2, by_table(runs.gain)),
    )


def about_te_pvae() -> Claim:
    runs = contest(areas, *TE_PVAE_LEADS)
    share, table = share_of_tables(runs.gain), summary(runs, "AUIC", 2, by_table(runs.gain))
    table["splits won"] = [*(runs.gain > 0).groupby("dataset").mean().map("{:.0%}".format), f"{share:.1%}"]
    return Claim(
        "acquisition",
        "claim-te-pvae",
        "Among the autoencoders, TE-PVAE chooses questions best in most cases.",
        "section 3",
        share,
        f"It beats the chosen one of the other two in {share:.1%} of cases. "
        f"On average its AUIC is {lower(on_average(runs.gain))}.",
        table,
        ABOVE_HALF,
    )


def about_rupert() -> Claim:
    runs = contest(areas, *RUPERT_LEADS)
    return Claim(
        "acquisition",
        "claim-rupert",
        "Rupert, choosing questions by variance, gives the best results overall.",
        "section 3",
        on_average(runs.gain),
        f"Against the autoencoder that the validation rows choose, its AUIC is {lower(on_average(runs.gain))}. "
        + exceptions(runs.gain),
        summary(runs, "AUIC", 2, by_table(runs.gain)),
    )


def about_speed() -> Claim:
    seconds = read_records("sampling").pivot_table("seconds", "repeat", "model")[PAPER_MODELS]
    faster = {model: Interval.of(seconds.rupert / seconds[model]) for model in VAES}
    table = pd.DataFrame({"milliseconds": (1000 * seconds.median()).map("{:,.1f}".format)})
    table["times faster than Rupert"] = pd.Series(faster).map("{:,.0f}".format)
    return Claim(
        "inpainting",
        "claim-speed",
        "Drawing all of a row's gaps in one pass is much faster than drawing them one at a time.",
        "section 1",
        faster["t-pvae"],
        f"T-PVAE completes an image {faster['t-pvae']:,.0f} times faster than Rupert, which takes a pass for each "
        "pixel. We timed our smaller networks, each on five images.",
        table.rename_axis(None),
        (MUCH_FASTER, math.inf),
    )


def about_coherence() -> Claim:
    """The claim compares with no rival, so the line is halfway between independent draws and the truth."""
    rows = read_records("coherence").query("shape == 'gaussian' and sizes == 'authors' and elbo == 'all'")
    kept = {model: Interval.of(own) for model, own in rows.groupby("model").correlation}
    on_tables = paper_fits().query("model == 't-pvae'").coherence
    table = {model: f"{kept[model]:z.2f}" for model in VAES} | {"the true rows": f"{CORRELATION:.2f}"}
    return Claim(
        "models",
        "claim-coherence",
        "The transformer autoencoder's one-pass samples are coherent.",
        "section 1",
        kept["t-pvae"],
        f"T-PVAE draws two cells with a correlation of {kept['t-pvae']:z.2f}, where the true one is {CORRELATION:.2f}. "
        "We would have called them coherent if they had kept half of it. On each of the paper's seven tables, its "
        f"draws keep at most {on_tables.max():.0%} of the covariances.",
        pd.Series(table).to_frame("correlation"),
        (CORRELATION / 2, math.inf),
    )


def lewis() -> list[Claim]:
    on_tables = [about_imputation(), about_the_elbo(), about_acquisition(), about_te_pvae(), about_rupert()]
    return [*on_tables, about_mnist(), about_speed(), about_coherence()]
