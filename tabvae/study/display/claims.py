"""A verdict on each claim of the two works, computed from the records by a stated rule."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from IPython.display import HTML, display

from ..experiments.imputation import SMALL_TABLES, VAES
from ..experiments.intervals import ALL, of_poster, summarise
from ..experiments.published import on_five_splits, on_paper_split, published
from ..harness.records import read_records


@dataclass(frozen=True)
class Claim:
    chapter: str
    claim: str
    rule: str
    checks: list[bool]
    evidence: str
    needed: float = 1.0

    @property
    def verdict(self) -> str:
        """Reproduced if the `needed` share of the checks holds, and partly if half of that does."""
        share = sum(self.checks) / len(self.checks)
        return "reproduced" if share >= self.needed else "partly" if share >= self.needed / 2 else "not reproduced"


def paired(differences: pd.Series, digits: int = 3) -> str:
    return f"{differences.mean():.{digits}f} ± {differences.sem():.{digits}f}"


def lead(errors: pd.DataFrame, ours: list[Any], rivals: list[Any]) -> pd.DataFrame:
    """On each table, the mean and paired standard error of the best rival's error minus the best of `ours`."""
    margins = {
        dataset: rows[rows[rivals].mean().idxmin()] - rows[rows[ours].mean().idxmin()]
        for dataset, rows in errors.groupby("dataset")
    }
    return pd.DataFrame({dataset: margin.agg(["mean", "sem"]) for dataset, margin in margins.items()}).T


def table_by_table(chapter: str, claim: str, rule: str, margins: pd.DataFrame, best: bool = False) -> Claim:
    """A claim to be better needs two standard errors everywhere; one to be the `best`, the lowest mean on most."""
    ahead, clearly = margins["mean"] > 0, margins["mean"] > 2 * margins["sem"]
    evidence = (
        f"ahead in {ahead.sum()} of {len(margins)} cases, {clearly.sum()} of them by over two standard errors; "
        f"the mean margin is {paired(margins['mean'])}"
    )
    return Claim(chapter, claim, rule, list(ahead if best else clearly), evidence, 0.5 if best else 1.0)


def lewis() -> list[Claim]:
    runs = ["dataset", "seed"]
    mnist = on_paper_split("imputation").query("dataset == 'mnist'").set_index("model").rmse
    error = on_five_splits("imputation").pivot_table("rmse", runs, "model").loc[SMALL_TABLES]
    error = error.join(on_five_splits("elbo").pivot_table("rmse", runs, "model").add_prefix("visible "))
    auic = on_five_splits("acquisition").pivot_table("auic", runs, ["strategy", "model"])
    auic = auic["eddi"].assign(rupert=auic["variance", "rupert"])
    seconds = read_records("speed").query("benchmark == 'sampling'").set_index("case").seconds
    speed_up = seconds["rupert"] / seconds[VAES]
    return [
        table_by_table(
            "imputation",
            "On every table, a transformer beats P-PVAE.",
            "on each table, the best of the three is ahead by over two paired standard errors, across five splits",
            lead(error, ["te-pvae", "t-pvae", "rupert"], ["p-pvae"]),
        ),
        table_by_table(
            "imputation",
            "Scoring hidden cells in the ELBO improves imputation.",
            "for each VAE and table, it is ahead of the visible-only ELBO by over two paired standard errors",
            pd.concat([lead(error, [model], [f"visible {model}"]) for model in VAES]),
        ),
        table_by_table(
            "acquisition",
            "With EDDI, TE-PVAE is usually the best.",
            "on most tables, its mean AUIC over five splits is below both other VAEs'",
            lead(auic, ["te-pvae"], ["p-pvae", "t-pvae"]),
            best=True,
        ),
        table_by_table(
            "acquisition",
            "Rupert acquires best overall.",
            "on most tables, its variance order has a lower mean AUIC over five splits than every VAE with EDDI",
            lead(auic, ["rupert"], VAES),
            best=True,
        ),
        Claim(
            "inpainting",
            "TE-PVAE beats P-PVAE on MNIST.",
            "its error on the whole test set is lower, in one run of each",
            [mnist["te-pvae"] < mnist["p-pvae"]],
            f"{mnist['te-pvae']:.3f} against {mnist['p-pvae']:.3f}",
        ),
        Claim(
            "inpainting",
            "One pass samples much faster than autoregression.",
            "each VAE completes an image at least 100 times faster than Rupert",
            list(speed_up >= 100),
            f"{speed_up.min():,.0f} to {speed_up.max():,.0f} times faster",
        ),
    ]


def zaffran() -> list[Claim]:
    repeats = of_poster("patterns")
    coverage = repeats.pivot_table("coverage", "repeat", ["method", "pattern"])
    blind, seeing = coverage["cqr"], coverage["cqr+pattern"]
    worst = blind.mean().idxmin()
    gain = seeing[worst] - blind[worst]
    extremes = summarise(of_poster("extremes"), ["calibration", "train"])
    large, few = extremes[extremes.calibration == 1000], extremes[extremes.calibration == 100]
    miss = (large.assign(miss=(large.coverage - 0.9).abs())).pivot_table("miss", "train", "method", "max")
    length = large[large.train == large.train.max()].pivot_table("length", "pattern", "method")
    masked, infinite = large[large.method.isin(["exact", "nested"])], few.groupby("method").infinite.max()
    ratio = (length["exact"] / length["oracle"]).max()
    return [
        Claim(
            "oracle",
            "CQR is valid on average, but not for each pattern.",
            "overall coverage is not two standard errors below 0.9, and some pattern's is",
            [not is_below(blind[ALL]), is_below(blind[worst])],
            f"{paired(blind[ALL])} overall, and {paired(blind[worst])} on pattern {worst}",
        ),
        Claim(
            "oracle",
            "The pattern helps as a feature.",
            "it raises the worst pattern's coverage by more than two paired standard errors",
            [gain.mean() > 2 * gain.sem()],
            f"a gain of {paired(gain)}",
        ),
        Claim(
            "masking",
            "With more training rows, QR and CQR approach coverage by pattern.",
            "each one's largest distance from 0.9 on the extremes is smaller at 20,000 rows than at 500",
            [miss[method][20_000] < miss[method][500] for method in ("qr", "cqr+pattern")],
            "from {:.2f} to {:.2f} for QR, and from {:.2f} to {:.2f} for CQR".format(
                *miss.loc[[500, 20_000], ["qr", "cqr+pattern"]].T.stack()
            ),
        ),
        Claim(
            "masking",
            "Masking restores coverage for each pattern.",
            "neither exact nor nested is three standard errors below 0.9, on any extreme at any training size",
            list(masked.coverage + 3 * masked.coverage_se >= 0.9),
            f"the lowest of {len(masked)} coverages is {masked.coverage.min():.3f}",
        ),
        Claim(
            "masking",
            "The subset variant needs more calibration rows, and approaches the oracle.",
            "with 100 calibration rows exact is sometimes infinite and nested never; "
            "with 20,000 training rows it is within 8% of the oracle",
            [infinite["exact"] > 0 == infinite["nested"], ratio <= 1.08],
            f"{infinite['exact']:.0%} of complete rows get an infinite interval; "
            f"at most {ratio:.2f} times the oracle's length",
        ),
    ]


def headlines() -> list[str]:
    """The figures that the README repeats."""
    errors, peers = on_five_splits("imputation"), published("peers").groupby("dataset").rmse.min()
    table = on_paper_split("imputation").merge(published("table-1")).query("dataset not in ['iris', 'mnist', 'eedi']")
    ours = errors.query("model == 'row-attention'").groupby("dataset").rmse.mean()
    coverage = of_poster("patterns").query("pattern == '110'").groupby("method").coverage
    return [
        f"{(table.rmse <= table.error + 0.005).sum()} of {len(table)}",
        f"{(ours / peers).mean():.2f} times",
        f"{coverage.mean()['cqr']:.0%}",
        f"{coverage.mean()['exact']:.0%}",
    ]


def is_below(coverage: pd.Series) -> bool:
    return bool(coverage.mean() + 2 * coverage.sem() < 0.9)


def as_html(claims: list[Claim], linked: bool = False) -> str:
    """A table of verdicts. On the front page each links to its chapter; in the chapter each states its rule."""
    rows = [
        f"<tr><td>{f'<a href={c.chapter}.html#verdicts>{c.claim}</a>' if linked else c.claim}</td>"
        f"<td><b>{c.verdict.capitalize()}</b>: {c.evidence}.{'' if linked else f' <i>Rule: {c.rule}.</i>'}</td></tr>"
        for c in claims
    ]
    return f"<table class='table verdicts'><tr><th>Claim</th><th>Verdict</th></tr>{''.join(rows)}</table>"


def show_verdicts(claims: list[Claim], chapter: str | None = None) -> None:
    display(HTML(as_html([claim for claim in claims if chapter in (None, claim.chapter)], linked=chapter is None)))
