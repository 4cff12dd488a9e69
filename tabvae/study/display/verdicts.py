"""The one rule by which claims are judged, and how a verdict is shown."""

from dataclasses import dataclass
from html import escape

import pandas as pd
from IPython.display import HTML, display
from scipy import stats

MARKS = {"supported": "✓", "contradicted": "✗", "inconclusive": "?"}


@dataclass(frozen=True)
class Interval:
    """A mean with its 95% t interval, from `n` paired differences. Above zero is the side that the claim predicts."""

    mean: float
    lower: float
    upper: float
    n: int

    @staticmethod
    def of(differences: pd.Series) -> "Interval":
        """One difference alone has no interval, so its ends are NaN."""
        mean, n = float(differences.mean()), int(differences.count())
        margin = float(stats.t.ppf(0.975, n - 1) * differences.sem())
        return Interval(mean, mean - margin, mean + margin, n)

    @property
    def verdict(self) -> str:
        return "supported" if self.lower > 0 else "contradicted" if self.upper < 0 else "inconclusive"

    def __format__(self, spec: str) -> str:
        ends = f" ({self.lower:{spec}} to {self.upper:{spec}})" if self.n > 1 else ""
        return f"{self.mean:{spec}}{ends}".replace("-", "−")


def relative_gains(claimed: pd.Series, rival: pd.Series) -> pd.Series:
    """On each table, the mean share by which the `claimed` errors are below the `rival` ones of the same runs."""
    return (1 - claimed / rival).groupby("dataset").mean()


@dataclass(frozen=True)
class Claim:
    """A claim in plain words, the `source` that makes it, and the `interval` that decides it.

    `chapter` and `anchor` lead to the numbers. `evidence` says what the interval measures, and `beside` holds further
    sentences, which decide nothing. With `unconverged`, a contradiction rests on a model that was still improving.
    """

    chapter: str
    anchor: str
    claim: str
    source: str
    interval: Interval
    evidence: str
    beside: tuple[str, ...] = ()
    unconverged: bool = False

    @property
    def verdict(self) -> str:
        verdict = self.interval.verdict
        return "inconclusive" if verdict == "contradicted" and self.unconverged else verdict


def plot(interval: Interval) -> str:
    """The interval beside a line at zero, on a scale of its own."""
    ends = [interval.lower, interval.upper] if interval.n > 1 else [interval.mean] * 2
    reach = max(map(abs, ends)) or 1.0
    left, middle, right = (round(60 + 54 * value / reach, 1) for value in (ends[0], interval.mean, ends[1]))
    return (
        f'<svg viewBox="0 0 120 34" width="120" height="34" role="img" aria-label="The interval is {interval.verdict}">'
        '<path class="axis" d="M2 12H118M60 2V22"/><text x="60" y="33" text-anchor="middle">0</text>'
        '<text x="2" y="33">against</text><text x="118" y="33" text-anchor="end">for</text>'
        f'<path class="span" d="M{left} 12H{right}"/><circle cx="{middle}" cy="12" r="3.5"/></svg>'
    )


def card(claim: Claim, linked: bool) -> str:
    title = (
        f'<a href="{claim.chapter}.html#{claim.anchor}">{escape(claim.claim)}</a>' if linked else escape(claim.claim)
    )
    excused = claim.verdict != claim.interval.verdict
    excuse = " That is against the claim, but it rests on a model that had not converged." if excused else ""
    beside = "".join(f"<li>{escape(sentence)}</li>" for sentence in claim.beside)
    return (
        f'<div class="verdict {claim.verdict}"><div class="mark"><b>{MARKS[claim.verdict]} {claim.verdict.capitalize()}'
        f"</b>{plot(claim.interval)}</div><div><p><b>{title}</b> <small>({escape(claim.source)})</small></p>"
        f"<p>{escape(claim.evidence)}{excuse}</p>{f'<ul>{beside}</ul>' if beside else ''}</div></div>"
    )


def show_verdicts(claims: list[Claim], chapter: str | None = None) -> None:
    """Show one chapter's verdicts; or all of them, each linked to its evidence."""
    cards = [card(claim, linked=chapter is None) for claim in claims if chapter in (None, claim.chapter)]
    display(HTML(f'<div class="verdicts">{"".join(cards)}</div>'))
