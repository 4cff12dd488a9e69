"""The claims of Lewis et al. about their seven tables, judged on the folds of the authors' own networks."""

import pandas as pd

from ..experiments.published import ON_VISIBLE_CELLS
from ..harness.names import PAPER_MODELS, VAES
from ..harness.records import read_records
from .cards import Claim
from .figures import label, listed
from .paper_tables import as_in_paper
from .pooling import MOST_CASES, Contest, best_on_validation, by_table, in_most_cases, standings
from .verdicts import LEVEL, Interval

NEW_MODELS = PAPER_MODELS[1:]
ALL_TABLES = "all seven"
STANDINGS = {"best": "yes", "not best": "no", "open": "cannot tell"}


def errors(elbo: str = "all") -> pd.DataFrame:
    return read_records("folds-imputation").query("elbo == @elbo")


def areas(strategy: str | None = None) -> pd.DataFrame:
    """The curves of one strategy, or of each model's in the paper: the authors' EDDI, and Rupert's variance."""
    rows = read_records("folds-acquisition")
    return as_in_paper(rows) if strategy is None else rows[rows.strategy == strategy]


def side(runs: pd.DataFrame, models: list[str]) -> pd.DataFrame:
    """On each table and fold, the run of whichever of these models does best on the validation rows."""
    return best_on_validation(runs[runs.model.isin(models)])


def contest(runs: pd.DataFrame, claimed: list[str], rivals: list[str]) -> Contest:
    return Contest.between(side(runs, claimed), side(runs, rivals))


def own_gains(runs: pd.DataFrame) -> pd.Series:
    """Each new model's gain over the baseline, with no choice among them."""
    return pd.Series({model: contest(runs, [model], ["p-pvae"]).on_average for model in NEW_MODELS})


def between_strategies(model: str, claimed: str, rival: str) -> Contest:
    """What one model gains by asking with the `claimed` strategy."""
    return Contest.between(side(areas(claimed), [model]), side(areas(rival), [model]))


def each_alone(runs: pd.DataFrame) -> str:
    gains = listed(f"{label(model)} {gain:.1%}" for model, gain in own_gains(runs).items())
    return f"Each model's own average gain is: {gains}."


def exceptions(contest: Contest, level: float = LEVEL) -> str:
    """Sentences that name the tables whose gain is against a claim, and say where that is clear."""
    gains = contest.tables(level).rename(index=str.capitalize)
    behind = {
        "It is clearly behind on {}.": [name for name, gain in gains.items() if gain.upper < 0],
        "It is behind on {}, but not clearly.": [name for name, gain in gains.items() if gain.mean <= 0 <= gain.upper],
    }
    ahead = f"It is ahead on every table, and least so on {contest.gains.idxmin().capitalize()}."
    return " ".join(sentence.format(listed(names)) for sentence, names in behind.items() if names) or ahead


def counted(models: pd.Series) -> str:
    """Each model with its count. A narrow cell wraps only at the commas."""
    counts = (f"{label(model)}\N{NO-BREAK SPACE}{count}" for model, count in models.value_counts().items())
    return ", ".join(counts).replace("-", "\N{NON-BREAKING HYPHEN}")


def gain_column(contest: Contest, level: float = LEVEL) -> pd.Series:
    gains = contest.tables(level).rename(index=str.capitalize)
    gains[ALL_TABLES] = contest.on_average
    return gains.map("{:.1%}".format)


def summary(sides: dict[str, pd.DataFrame], lead: Contest, digits: int, level: float = LEVEL) -> pd.DataFrame:
    """Two sides' pooled scores and the first one's `lead`. It counts the folds in which each model was chosen."""
    columns = {}
    for heading, runs in sides.items():
        if runs.model.nunique() > 1:
            columns["times chosen"] = runs.groupby("dataset").model.agg(counted)
        columns[heading] = by_table(runs).map(f"{{:.{digits}f}}".format)
    gains = gain_column(lead, level)
    table = pd.DataFrame(columns).rename(index=str.capitalize).reindex(gains.index, fill_value="")
    return table.assign(gain=gains).rename_axis(None)


def new_and_baseline(runs: pd.DataFrame, score: str) -> dict[str, pd.DataFrame]:
    return {f"{score} of the chosen": side(runs, NEW_MODELS), f"{score} of P-PVAE": side(runs, ["p-pvae"])}


def against_their_code() -> Contest:
    """The new models against P-PVAE with the ELBO that the authors' code gives it on each table."""
    visible, whole = errors("visible"), side(errors(), ["p-pvae"])
    baseline = [visible[visible.dataset.isin(ON_VISIBLE_CELLS)], whole[~whole.dataset.isin(ON_VISIBLE_CELLS)]]
    return Contest.between(side(errors(), NEW_MODELS), pd.concat(baseline))


def about_imputation() -> Claim:
    runs = errors()
    sides = new_and_baseline(runs, "error")
    lead, as_coded = Contest.between(*sides.values()), against_their_code()
    worst = lead.tables(lead.level_for_all)[lead.gains.idxmin()]
    return Claim(
        "imputation",
        "claim-imputation",
        "On each of the seven tables, one of the three new models fills gaps better than the baseline.",
        "section 3",
        worst,
        f"The new model that the validation rows choose gains {lead.on_average:.1%} on average. "
        f"{exceptions(lead, lead.level_for_all)} Its lowest gain is {worst:.1%}, with the interval widened for seven "
        f"tables. {each_alone(runs)} We train the baseline to predict hidden cells, as the paper describes. On five "
        f"tables the authors' code does not. Against that weaker baseline, the gain is {as_coded.on_average:.1%}, and "
        f"the verdict would be “{as_coded.verdict_on_all}”.",
        summary(sides, lead, 3, lead.level_for_all),
        ruling=lead.verdict_on_all,
    )


def elbo_sides() -> dict[str, pd.DataFrame]:
    return {"error with the paper's ELBO": side(errors(), ["p-pvae"]), "with the visible-only one": errors("visible")}


def elbo_contest() -> Contest:
    return Contest.between(*elbo_sides().values())


def about_the_elbo() -> Claim:
    sides = elbo_sides()
    lead = Contest.between(*sides.values())
    return Claim(
        "imputation",
        "claim-elbo",
        "Training a model to predict hidden cells, and not only visible ones, improves its imputation.",
        "section 2.2",
        lead.on_average,
        f"Trained that way, the baseline gains {lead.on_average:.1%}. {exceptions(lead)}",
        summary(sides, lead, 3),
        ruling=lead.verdict,
    )


def about_acquisition() -> Claim:
    runs = areas()
    sides = new_and_baseline(runs, "AUIC")
    lead = Contest.between(*sides.values())
    return Claim(
        "acquisition",
        "claim-acquisition",
        "The new models choose what to ask better than the baseline.",
        "sections 1 and 4",
        lead.on_average,
        f"The new model that the validation rows choose gains {lead.on_average:.1%} in its AUIC. That sums its errors "
        f"as the answers come in, so it rewards good predictions as well as good questions. {exceptions(lead)} "
        f"{each_alone(runs)} Rupert chooses by another reward than the rest.",
        summary(sides, lead, 2),
        ruling=lead.verdict,
    )


def about_te_pvae() -> Claim:
    runs = areas()
    leads = {rival: contest(runs, ["te-pvae"], [rival]) for rival in ("p-pvae", "t-pvae")}
    standing = standings(list(leads.values())).rename(index=str.capitalize)
    best, beaten, unsure = standing.value_counts().reindex(list(STANDINGS), fill_value=0)
    gains = {label(rival): lead.on_average for rival, lead in leads.items()}
    table = pd.DataFrame({f"gain over {label(rival)}": gain_column(lead) for rival, lead in leads.items()})
    return Claim(
        "acquisition",
        "claim-te-pvae",
        "Among the autoencoders, TE-PVAE chooses questions best in most cases.",
        "section 3",
        Interval(best, best, best + unsure, len(standing)),
        f"It is clearly the best on {best or 'none'} of the seven tables. On {beaten} it is clearly behind a rival, or "
        f"no different from one, and on {unsure} we cannot tell. So the bar runs from {best} to {best + unsure} "
        f"tables, where the claim needs {MOST_CASES}. "
        f"On average it gains {listed(f'{gain:.1%} over {rival}' for rival, gain in gains.items())}.",
        table.assign(**{"is it the best?": standing.map(STANDINGS)}).fillna(""),
        band=(MOST_CASES, len(standing)),
        ruling=in_most_cases(standing),
    )


def about_rupert() -> Claim:
    runs, by_variance = areas(), areas("variance")
    sides = {"AUIC of Rupert": side(runs, ["rupert"]), "AUIC of the chosen": side(runs, VAES)}
    lead = Contest.between(*sides.values())
    under_one_reward = {model: contest(by_variance, ["rupert"], [model]).on_average for model in VAES}
    closest = min(VAES, key=lambda model: under_one_reward[model].mean)
    elsewhere = contest(by_variance.query("dataset != 'yacht'"), ["rupert"], [closest]).on_average
    return Claim(
        "acquisition",
        "claim-rupert",
        "Rupert, choosing questions by variance, gives the best results overall.",
        "section 3",
        lead.on_average,
        f"It gains {lead.on_average:.1%} over the autoencoder that the validation rows choose. {exceptions(lead)} "
        f"If the autoencoders choose by variance too, it gains {under_one_reward[closest]:.1%} over the one that "
        f"comes closest, {label(closest)}, or {elsewhere:.1%} without Yacht.",
        summary(sides, lead, 2),
        ruling=lead.verdict,
    )


def about_the_tables() -> list[Claim]:
    return [about_imputation(), about_the_elbo(), about_acquisition(), about_te_pvae(), about_rupert()]
