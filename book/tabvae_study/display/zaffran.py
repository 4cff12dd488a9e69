"""The claims of Zaffran et al.'s poster, judged on the records. Every interval is over repeats of a simulation."""

import math

import pandas as pd

from ..experiments.intervals import ALL, of_poster
from .cards import Claim
from .verdicts import Band, Interval

WANTED = 0.9
AT_LEVEL: Band = (0.89, 0.92)
"""No interval can show that a coverage equals 90%. There is more room above, where theory puts up to one point."""
NEAR_ORACLE: Band = (0.95, 1.05)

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


def zaffran() -> list[Claim]:
    abouts = [about_the_average, about_the_patterns, about_telling, about_masking, about_training, about_caution]
    return [about() for about in [*abouts, about_calibration_rows, about_length]]
