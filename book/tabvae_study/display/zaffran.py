"""The claims of Zaffran et al.'s poster, judged on the records. Every interval is over repeats of a simulation."""

import math

import pandas as pd

from ..experiments import theorems
from ..experiments.intervals import ALL, of_poster
from .cards import Claim
from .verdicts import Band, Interval

WANTED = 0.9
AT_LEVEL: Band = (0.89, 0.92)
"""No interval can show that a coverage equals 90%. There is more room above, where theory puts up to one point."""
NEAR_ORACLE: Band = (0.95, 1.05)
NEAR_BAYES: Band = (-math.inf, 0.05)
"""The excess risk, as a share of the Bayes risk. Intervals of one length for all patterns cannot get below this."""

COMPLETE, ONLY_X4 = "0000000000", "1110111111"
EXTREMES = {COMPLETE: "nothing missing", ONLY_X4: "only X4 observed"}
HARD = "110"
"""Among three features, the hardest pattern with anything observed, by the oracle's length."""
FEWEST, MOST = 50, 20_000
"""The smallest and the largest training sets."""

FAILS, MASKS = "“How conditional coverage fails”", "“Appropriate coverage conditionally to the missing patterns”"


def miss(coverage: pd.DataFrame) -> pd.Series:
    """Each repeat's mean distance from the wanted coverage, in percentage points, over the patterns in the columns."""
    return 100 * (coverage - WANTED).abs().mean(axis=1)


def intervals_of(repeats: pd.DataFrame, spec: str) -> pd.Series:
    """Each column's interval, as text."""
    return repeats.apply(lambda column: f"{Interval.of(column):{spec}}")


def each(repeats: pd.DataFrame) -> pd.Series:
    """Each column's interval, at a level at which they all hold together."""
    level = 1 - 0.05 / repeats.shape[1]
    return pd.Series({name: Interval.of(column, level=level) for name, column in repeats.items()})


def all_within(parts: pd.Series, band: Band) -> str:
    """The verdict on a claim that every part lies within `band`. One that clearly does not contradicts it."""
    verdicts = {part.against(band) for part in parts}
    return next(verdict for verdict in ("contradicted", "inconclusive", "supported") if verdict in verdicts)


def nearest_edge(parts: pd.Series, band: Band) -> Interval:
    """The part that has the least room within `band`, or lies furthest outside it."""
    low, high = band
    return min(parts, key=lambda part: min(part.lower - low, high - part.upper))


def as_text(parts: pd.Series, spec: str) -> pd.Series:
    return parts.map(lambda part: format(part, spec))


def three_features() -> pd.DataFrame:
    return of_poster("patterns").pivot_table("coverage", "repeat", ["method", "pattern"])


def extremes(values: str, calibration: int = 1000) -> pd.DataFrame:
    rows = of_poster("extremes").query(f"pattern in {list(EXTREMES)} and calibration == {calibration}")
    return rows.pivot_table(values, "repeat", ["method", "train", "pattern"])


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


def about_telling() -> Claim:
    coverage = three_features().drop(columns=ALL, level="pattern")
    misses = pd.DataFrame({method: miss(coverage[method]) for method in ("cqr", "cqr+pattern")})
    misses["difference"] = misses["cqr"] - misses["cqr+pattern"]
    return Claim(
        "oracle",
        "claim-telling",
        "Telling the model which cells were missing improves its coverage of each pattern.",
        FAILS,
        Interval.of(misses.difference),
        f"A pattern's coverage comes {Interval.of(misses.difference):.1f} percentage points closer to the promise. "
        f"It still misses it by {misses['cqr+pattern'].mean():.1f} on average.",
        intervals_of(misses, ".1f").to_frame("points away from 90%"),
    )


def about_any_imputer() -> Claim:
    rows = theorems.recorded("coverage").query(f"pattern == '{ALL}' and train == 500 and calibration == 250")
    parts = each(rows.pivot_table("coverage", "repeat", ["method", "cause"], sort=False))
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
    excess = theorems.excess_risk(theorems.recorded("risk"))["neighbours"].unstack(["train", "method"], sort=False)
    first, last = excess[fewest].mean(), each(excess[most])
    worst = nearest_edge(last, NEAR_BAYES)
    return Claim(
        "theorems",
        "claim-bayes-risk",
        "With enough rows, a flexible learner comes to the lowest possible loss after almost any imputation.",
        "“Infinite data”",
        worst,
        f"With {fewest} rows, nearest neighbours exceed that loss by {first.min():.1%} or more. With a million, they "
        f"exceed it by {worst:.1%} after the worst of three imputers, where the claim allows {NEAR_BAYES[1]:.0%}.",
        pd.DataFrame({f"excess at {fewest} rows": first.map("{:.1%}".format), "at a million": as_text(last, ".1%")}),
        NEAR_BAYES,
        all_within(last, NEAR_BAYES),
    )


def about_masking() -> Claim:
    """Masking's coverage does not depend on the training size, so each repeat is a mean over the sizes."""
    coverage = extremes("coverage")[["exact", "nested"]].T.groupby(["method", "pattern"]).mean().T
    worst = Interval.of(coverage["exact"][(coverage["exact"].mean() - sum(AT_LEVEL) / 2).abs().idxmax()])
    return Claim(
        "masking",
        "claim-masking",
        "Hiding the new row's gaps in the calibration rows gives the right coverage for each pattern.",
        MASKS,
        worst,
        f"On the poster's two patterns, with all ten features or only one, the subset variant covers {worst:.1%} at "
        f"worst. On those the variant with all rows is cautious, and covers {coverage['nested'].mean().min():.1%} or "
        "more.",
        intervals_of(coverage, ".1%").unstack("method").rename(EXTREMES),
        AT_LEVEL,
    )


def about_training() -> Claim:
    coverage, methods = extremes("coverage"), ["qr", "cqr+pattern"]
    few, many = (pd.DataFrame({m: miss(coverage[m][rows]) for m in methods}) for rows in (FEWEST, MOST))
    columns = {f"miss at {FEWEST} rows": few, f"at {MOST:,}": many, "gain": few - many}
    gains = {method: Interval.of(few[method] - many[method]) for method in methods}
    return Claim(
        "masking",
        "claim-training",
        "With more training rows, the methods without masking cover each pattern better.",
        MASKS,
        min(gains.values(), key=lambda gain: gain.lower),
        f"Without calibration, coverage comes {gains['qr']:.1f} percentage points closer to the promise. "
        f"With it, coverage comes {gains['cqr+pattern']:.1f} points closer.",
        pd.DataFrame({name: intervals_of(repeats, ".1f") for name, repeats in columns.items()}),
    )


def about_caution() -> Claim:
    easy = extremes("coverage").xs(COMPLETE, level="pattern", axis=1).T.groupby("method").mean().T[["exact", "nested"]]
    return Claim(
        "masking",
        "claim-caution",
        "The subset variant keeps to the promised level on the easiest rows.",
        MASKS,
        Interval.of(easy.exact),
        f"It covers {Interval.of(easy.exact):.1%} of complete rows. "
        f"The variant with all rows covers {easy.nested.mean():.1%}, which is more than it needs to.",
        intervals_of(easy, ".1%").to_frame("coverage of complete rows"),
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
        intervals_of(shares, ".0%").to_frame("infinite intervals"),
    )


def about_length() -> Claim:
    length = extremes("length")
    ratios = (length["exact"] / length["oracle"]).T.groupby("train").mean().T
    return Claim(
        "masking",
        "claim-length",
        "With more training rows, the subset variant's intervals approach the shortest possible.",
        MASKS,
        Interval.of(ratios[MOST]),
        f"On the poster's two patterns they fall from {ratios[FEWEST].mean():.3f} times that length with {FEWEST} rows "
        f"to {Interval.of(ratios[MOST]):.3f} with {MOST:,}. To support the claim, that whole interval would have to "
        f"lie below {NEAR_ORACLE[1]}.",
        intervals_of(ratios, ".3f").rename("{:,} training rows".format).to_frame("length ÷ the oracle's"),
        NEAR_ORACLE,
    )


def about_the_limit() -> Claim:
    fewest, *_, most = theorems.LENGTH_SIZES
    rows = theorems.recorded("length").query(f"pattern in {list(EXTREMES)} and calibration == 'growing'")
    length = rows.pivot_table("length", "repeat", ["method", "train", "pattern"]).rename(columns=EXTREMES)
    ratios = length["exact"] / length["oracle"]
    first, last = ratios[fewest].mean(), each(ratios[most])
    worst = nearest_edge(last, NEAR_ORACLE)
    return Claim(
        "masking",
        "claim-length",
        "With more rows, the subset variant's intervals approach the shortest possible.",
        MASKS,
        worst,
        f"On the worse of the poster's two patterns they fall from {first.max():.3f} times that length with {fewest:,} "
        f"training rows to {worst:.3f} with {most:,}, where the claim allows {NEAR_ORACLE[1]}. The calibration rows "
        "grow with the training rows.",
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
    abouts = [about_the_average, about_the_patterns, about_telling, about_masking, about_training, about_caution]
    return [about() for about in [*abouts, about_calibration_rows, about_length]]
