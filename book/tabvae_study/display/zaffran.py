"""The claims of Zaffran et al.'s poster, judged on the records. Every interval is over repeats of a simulation."""

import math

import pandas as pd

from ..experiments import theorems
from ..experiments.intervals import ALL, of_poster
from .cards import Claim
from .figures import label, listed
from .verdicts import ABOVE_ZERO, Band, Interval, joint_level, on_each

WANTED = 0.9
AT_LEVEL: Band = (0.89, 0.92)
"""No interval can show that a coverage equals 90%. There is more room above, where theory puts up to one point."""
NEAR_ORACLE: Band = (0.95, 1.05)
NEAR_BAYES: Band = (-math.inf, 0.05)
"""The excess risk, as a share of the Bayes risk. Intervals of one length for all patterns cannot get below this."""

COMPLETE, ONLY_X4 = "0000000000", "1110111111"
EXTREMES = {COMPLETE: "nothing missing", ONLY_X4: "only X4 observed"}
VARIANTS = {"exact": "subset (exact)", "nested": "all rows (nested)"}
HARD = "110"
"""Among three features, the hardest pattern with anything observed, by the oracle's length."""
FEWEST, MOST = 50, 20_000
"""The smallest and the largest training sets."""

FAILS, MASKS = "“How conditional coverage fails”", "“Appropriate coverage conditionally to the missing patterns”"


def intervals_of(repeats: pd.DataFrame, spec: str) -> pd.Series:
    """Each column's interval, as text."""
    return repeats.apply(lambda column: f"{Interval.of(column):{spec}}")


def each(repeats: pd.DataFrame) -> pd.Series:
    """Each column's interval, at a level at which they all hold together."""
    level = joint_level(repeats.shape[1])
    return pd.Series({name: Interval.of(column, level=level) for name, column in repeats.items()})


def all_within(parts: pd.Series, band: Band) -> str:
    """The verdict on a claim that every part lies within `band`. One that clearly does not contradicts it."""
    verdicts = {part.against(band) for part in parts}
    return next(verdict for verdict in ("contradicted", "inconclusive", "supported") if verdict in verdicts)


def nearest_edge(parts: pd.Series, band: Band) -> Interval:
    """The part that has the least room within `band`, or lies furthest outside it."""
    low, high = band
    return min(parts, key=lambda part: min(part.lower - low, high - part.upper))


def exceptions(gains: pd.Series) -> str:
    """A sentence that names the parts with no gain, and says which of them clearly lose."""
    clear = [name for name, gain in gains.items() if gain.upper < 0]
    unclear = [name for name, gain in gains.items() if gain.mean <= 0 <= gain.upper]
    clauses = []
    if clear:
        clauses.append(f"strays clearly further for {listed(clear)}")
    if unclear:
        clauses.append(f"comes no closer for {listed(unclear)}")
    return f"But it {', and '.join(clauses)}." if clauses else "There is no exception."


def as_text(parts: pd.Series, spec: str) -> pd.Series:
    return parts.map(lambda part: format(part, spec))


def three_features() -> pd.DataFrame:
    return of_poster("patterns").pivot_table("coverage", "repeat", ["method", "pattern"])


def extremes(values: str, calibration: int = 1000) -> pd.DataFrame:
    rows = of_poster("extremes").query(f"pattern in {list(EXTREMES)} and calibration == {calibration}")
    return rows.pivot_table(values, "repeat", ["method", "train", "pattern"])


def over_all_sizes(repeats: pd.DataFrame) -> pd.DataFrame:
    """The means of `extremes` over the training sizes, on which masking's coverage does not depend."""
    return repeats.T.groupby(["method", "pattern"]).mean().T


def about_the_average() -> Claim:
    overall = three_features().xs(ALL, level="pattern", axis=1)[["qr", "cqr", "cqr+pattern"]]
    return Claim(
        "oracle",
        "claim-average",
        "After imputation, calibrated 90% intervals are valid on average over all rows.",
        FAILS,
        Interval.of(overall.cqr),
        f"They cover {Interval.of(overall.cqr):.1%} of outcomes. That is the promised level.",
        intervals_of(overall, ".1%").to_frame("coverage of all rows"),
        AT_LEVEL,
    )


def about_the_patterns() -> Claim:
    blind = three_features()["cqr"].drop(columns=ALL)
    return Claim(
        "oracle",
        "claim-patterns",
        "Those intervals fail for some patterns of gaps.",
        FAILS,
        Interval.of(blind[HARD]),
        f"When the first two of three features are missing, they cover {Interval.of(blind[HARD]):.1%}. "
        f"With nothing missing, they cover {blind['000'].mean():.1%}.",
        intervals_of(blind, ".1%").to_frame("coverage of CQR"),
        (-math.inf, AT_LEVEL[0]),
    )


def comes_closer(
    chapter: str, anchor: str, claim: str, source: str, over: str, coverages: dict[str, pd.DataFrame]
) -> Claim:
    """A claim that from the first of two `coverages` to the second, each column comes closer to the wanted one."""
    misses = {f"distance from 90%: {name}": 100 * (coverage - WANTED).abs() for name, coverage in coverages.items()}
    before, after = misses.values()
    gains = before - after
    overall, parts = Interval.of(gains.mean(axis=1)), each(gains)
    table = pd.DataFrame({name: miss.mean() for name, miss in misses.items()})
    table.loc["on average"] = table.mean()
    table = table.map("{:.1f}".format)
    table["points closer"] = [*as_text(parts, ".1f"), f"{overall:.1f}"]
    losers = [name for name, part in parts.items() if part.upper < 0]
    start, end = (listed(coverage[losers].mean().map("{:.1%}".format)) for coverage in coverages.values())
    evidence = (
        f"On average over {over}, one data set's coverage comes {overall:.1f} percentage points closer to the promise. "
        f"{exceptions(parts)}"
    )
    if losers:
        evidence += f" More scatter counts as worse too: the mean coverage there goes from {start} to {end}."
    worst = nearest_edge(parts, ABOVE_ZERO)
    return Claim(chapter, anchor, claim, source, worst, evidence, table, ruling=on_each(overall, parts))


def about_telling() -> Claim:
    coverage = three_features().drop(columns=ALL, level="pattern").rename(columns="pattern {}".format, level="pattern")
    return comes_closer(
        "oracle",
        "claim-telling",
        "Telling the model which cells were missing improves its coverage of each pattern.",
        FAILS,
        "the eight patterns",
        {"not told": coverage["cqr"], "told": coverage["cqr+pattern"]},
    )


def about_any_imputer() -> Claim:
    rows = theorems.recorded("coverage").query(f"pattern == '{ALL}' and train == 500 and calibration == 250")
    parts = each(rows.pivot_table("coverage", "repeat", ["method", "cause"]))
    means = [part.mean for part in parts]
    return Claim(
        "theorems",
        "claim-any-imputer",
        "Calibrated intervals are valid on average after almost any imputation, whatever caused the gaps.",
        "“Exchangeability after imputation”",
        nearest_edge(parts, AT_LEVEL),
        f"With three imputers and three causes of gaps, 90% intervals cover from {min(means):.1%} to {max(means):.1%}. "
        f"The claim needs all nine between {AT_LEVEL[0]:.0%} and {AT_LEVEL[1]:.0%}.",
        as_text(parts, ".1%").rename_axis(["imputer", "gaps from"]).to_frame("coverage of all rows"),
        AT_LEVEL,
        all_within(parts, AT_LEVEL),
    )


def about_the_bayes_risk() -> Claim:
    """Only the neighbours are judged, since the theorem asks for a learner that can fit any function."""
    fewest, *_, most = theorems.NEIGHBOURS_SIZES
    record = theorems.recorded("risk")
    excess = theorems.excess_risk(record)["neighbours"].unstack(["train", "method"], sort=False)
    first, last = excess[fewest].mean(), each(excess[most])
    means = [part.mean for part in last]
    largest = record.query(f"learner == 'neighbours' and train == {most} and pattern != '{ALL}'")
    covered = largest.groupby(["method", "pattern"]).coverage.mean()
    return Claim(
        "theorems",
        "claim-bayes-risk",
        "With enough rows, a flexible learner comes to the lowest possible loss after almost any imputation.",
        "“Infinite data”",
        nearest_edge(last, NEAR_BAYES),
        f"After three imputers, nearest neighbours exceed that loss by {first.min():.1%} to {first.max():.1%} with "
        f"{fewest} rows, and by {min(means):.1%} to {max(means):.1%} with a million. The claim needs all three below "
        f"{NEAR_BAYES[1]:.0%}. In the limit, each pattern should be covered too, which comes more slowly: at a million "
        f"rows, the patterns' coverages still run from {covered.min():.1%} to {covered.max():.1%}.",
        pd.DataFrame({f"excess at {fewest} rows": first.map("{:.1%}".format), "at a million": as_text(last, ".1%")}),
        NEAR_BAYES,
        all_within(last, NEAR_BAYES),
    )


def about_masking() -> Claim:
    of_ten = over_all_sizes(extremes("coverage")).rename(columns=EXTREMES)
    coverage = three_features().drop(columns=ALL, level="pattern").join(of_ten)
    parts, nested = each(coverage["exact"]), coverage["nested"].mean()
    means = [part.mean for part in parts]
    return Claim(
        "masking",
        "claim-masking",
        "Hiding the new row's gaps in the calibration rows gives the right coverage for each pattern.",
        MASKS,
        nearest_edge(parts, AT_LEVEL),
        "We test all eight patterns of a simulation with three features, and the poster's two extreme patterns of one "
        f"with ten. The subset variant covers from {min(means):.1%} to {max(means):.1%}. The variant with all rows is "
        f"cautious, and covers from {nested.min():.1%} to {nested.max():.1%}.",
        pd.DataFrame({"exact": as_text(parts, ".1%"), "nested": nested.map("{:.1%}".format)}).rename(columns=VARIANTS),
        AT_LEVEL,
        all_within(parts, AT_LEVEL),
    )


def about_training() -> Claim:
    coverage = extremes("coverage")[["qr", "cqr+pattern"]]

    def trained_on(rows: int) -> pd.DataFrame:
        part = coverage.xs(rows, level="train", axis=1)
        return part.set_axis([f"{label(method)} with {EXTREMES[pattern]}" for method, pattern in part], axis=1)

    return comes_closer(
        "masking",
        "claim-training",
        "With more training rows, the methods without masking cover each pattern better.",
        MASKS,
        "two methods and two patterns",
        {f"{rows:,} rows": trained_on(rows) for rows in (FEWEST, MOST)},
    )


def about_caution() -> Claim:
    coverage = over_all_sizes(extremes("coverage"))[["exact", "nested"]]
    easy = coverage.xs(COMPLETE, level="pattern", axis=1)
    return Claim(
        "masking",
        "claim-caution",
        "The subset variant keeps to the promised level on the easiest rows.",
        MASKS,
        Interval.of(easy.exact),
        f"It covers {Interval.of(easy.exact):.1%} of complete rows. "
        f"The variant with all rows covers {easy.nested.mean():.1%}, which is more than it needs to.",
        intervals_of(easy, ".1%").rename(VARIANTS).to_frame("coverage of complete rows"),
        AT_LEVEL,
    )


def about_calibration_rows() -> Claim:
    infinite = extremes("infinite", 100).xs(COMPLETE, level="pattern", axis=1).droplevel("train", axis=1)
    shares = infinite[["exact", "nested"]].assign(difference=infinite.exact - infinite.nested)
    return Claim(
        "masking",
        "claim-calibration-rows",
        "The subset variant needs more calibration rows.",
        MASKS,
        Interval.of(shares.difference),
        f"With a hundred of them, it gives a complete row an infinite interval in {Interval.of(shares.exact):.0%} of "
        f"repeats. The other variant does so in {shares.nested.mean():.0%}.",
        intervals_of(shares, ".0%").rename(VARIANTS).to_frame("infinite intervals"),
    )


def about_length() -> Claim:
    fewest, *_, most = theorems.LENGTH_SIZES
    ratios, fixed = (
        theorems.length_ratios()[kind].loc[:, list(EXTREMES), :].rename(EXTREMES).unstack(["train", "pattern"])
        for kind in ("growing", "fixed")
    )
    first, last = ratios[fewest].mean(), each(ratios[most])
    worst = nearest_edge(last, NEAR_ORACLE)
    return Claim(
        "masking",
        "claim-length",
        "With more training rows, the subset variant's intervals approach the shortest possible.",
        MASKS,
        worst,
        f"On the worse of the two extreme patterns, they fall from {first.max():.3f} times the shortest length with "
        f"{fewest:,} training rows to {worst:.3f} with {most:,}, where the claim allows {NEAR_ORACLE[1]}. For that we "
        "let the calibration rows grow too. With the authors' 1,000 of them, it is "
        f"{nearest_edge(each(fixed[most]), NEAR_ORACLE):.2f}, which decides nothing.",
        pd.DataFrame(
            {
                f"length ÷ the oracle's at {fewest:,} rows": first.map("{:.3f}".format),
                f"at {most:,}": as_text(last, ".3f"),
            }
        ),
        NEAR_ORACLE,
        all_within(last, NEAR_ORACLE),
    )


def zaffran() -> list[Claim]:
    return [
        about_the_average(),
        about_the_patterns(),
        about_telling(),
        about_any_imputer(),
        about_the_bayes_risk(),
        about_masking(),
        about_training(),
        about_caution(),
        about_calibration_rows(),
        about_length(),
    ]
