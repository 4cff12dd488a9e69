"""The claims of Zaffran et al.'s poster, judged on the records. Every interval is over repeats of a simulation."""

import pandas as pd

from ..experiments.intervals import ALL, of_poster
from .verdicts import Claim, Interval

WANTED = 0.9
COMPLETE, ONLY_X4 = "0000000000", "1110111111"
"""The poster's two extreme patterns."""
FEWEST, MOST = 50, 20_000
"""The smallest and the largest training sets."""

SLACK = 0.01
"""No interval can show that a coverage equals 90%, so a claim of validity is read as "above 89%"."""


def miss(coverage: pd.DataFrame) -> pd.Series:
    """Each repeat's mean distance from the wanted coverage, over the patterns in the columns."""
    return (coverage - WANTED).abs().mean(axis=1)


def in_three_dimensions() -> list[Claim]:
    coverage = of_poster("patterns").pivot_table("coverage", "repeat", ["method", "pattern"])
    blind, seeing = coverage["cqr"], coverage["cqr+pattern"]
    hard = "110"  # the hardest pattern with anything observed, by the oracle's length
    overall, short = Interval.of(blind[ALL] - WANTED + SLACK), Interval.of(WANTED - blind[hard])
    before, after = (miss(method.drop(columns=ALL)) for method in (blind, seeing))
    closer = Interval.of(100 * (before - after))
    where = {"chapter": "oracle", "anchor": "the-study", "source": "“How conditional coverage fails”"}
    return [
        Claim(
            **where,  # type: ignore[arg-type]
            claim="After imputation, calibrated 90% intervals are valid on average over all rows.",
            interval=overall,
            evidence=f"They cover {Interval.of(blind[ALL]):.1%} of outcomes over {overall.n} repeats. "
            "We count above 89% as valid, so the bar shows coverage minus 89%.",
        ),
        Claim(
            **where,  # type: ignore[arg-type]
            claim="They are not valid for each pattern of gaps.",
            interval=short,
            evidence=f"When the first two of three features are missing, they cover {Interval.of(blind[hard]):.1%}.",
        ),
        Claim(
            **where,  # type: ignore[arg-type]
            claim="Telling the model which cells were missing improves that.",
            interval=closer,
            evidence=f"A pattern's coverage is on average {closer:.1f} percentage points closer to 90%.",
            beside=(f"With the first two features missing, it rises to {seeing[hard].mean():.1%}.",),
        ),
    ]


def in_ten_dimensions() -> list[Claim]:
    rows = of_poster("extremes").query(f"pattern in {[COMPLETE, ONLY_X4]}")
    large, few = rows.query("calibration == 1000"), rows.query("calibration == 100")
    coverage, length = (large.pivot_table(v, "repeat", ["method", "train", "pattern"]) for v in ("coverage", "length"))
    gain = {m: 100 * (miss(coverage[m][FEWEST]) - miss(coverage[m][MOST])) for m in ("qr", "cqr+pattern")}
    weaker = min(map(Interval.of, gain.values()), key=lambda interval: interval.lower)
    masked = coverage[["exact", "nested"]]
    lowest = masked[masked.mean().idxmin()]
    easy = {m: coverage[m].xs(COMPLETE, level="pattern", axis=1).mean(axis=1) for m in ("exact", "nested")}
    infinite = few.query(f"pattern == '{COMPLETE}'").pivot_table("infinite", "repeat", "method")
    ratio = {size: (length["exact"][size] / length["oracle"][size]).mean(axis=1) for size in (FEWEST, MOST)}
    less, hungrier = Interval.of(100 * (easy["nested"] - easy["exact"])), Interval.of(infinite.exact - infinite.nested)
    source, extremes = "“Appropriate coverage conditionally to the missing patterns”", "the-extremes-as-training-grows"
    return [
        Claim(
            "masking",
            extremes,
            "Hiding the new row's gaps in the calibration rows gives appropriate coverage for each pattern.",
            source,
            Interval.of(lowest - WANTED + SLACK),
            f"The lowest coverage of either variant, on the poster's two patterns at any training size, is "
            f"{Interval.of(lowest):.1%}. The bar shows that minus 89%.",
        ),
        Claim(
            "masking",
            extremes,
            "With more training rows, the methods without masking improve their coverage by pattern.",
            source,
            weaker,
            f"From {FEWEST} to {MOST:,} rows, coverage comes {Interval.of(gain['qr']):.1f} percentage points closer to "
            f"90% without calibration, and {Interval.of(gain['cqr+pattern']):.1f} with it. "
            "The bar shows the smaller gain.",
        ),
        Claim(
            "masking",
            extremes,
            "Masking on a subset of the calibration rows is not over-cautious on the easiest rows.",
            source,
            less,
            f"It covers {easy['exact'].mean():.1%} of complete rows, which is {less:.1f} percentage points less than "
            "masking with every calibration row.",
        ),
        Claim(
            "masking",
            "with-few-calibration-rows",
            "The subset variant needs more calibration rows.",
            source,
            hungrier,
            f"With 100 of them, it gives a complete row an infinite interval in {hungrier:.0%} of repeats, and "
            f"the other variant in {infinite.nested.mean():.0%}.",
        ),
        Claim(
            "masking",
            extremes,
            "With more training rows, the subset variant's intervals approach the shortest possible.",
            source,
            Interval.of(ratio[FEWEST] - ratio[MOST]),
            f"They fall from {Interval.of(ratio[FEWEST]):.2f} times that length at {FEWEST} rows to "
            f"{Interval.of(ratio[MOST]):.2f} times at {MOST:,}.",
        ),
    ]


def zaffran() -> list[Claim]:
    return in_three_dimensions() + in_ten_dimensions()
