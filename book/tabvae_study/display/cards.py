"""A claim with its verdict, and the card that shows it."""

import math
from dataclasses import dataclass
from html import escape

import pandas as pd
from IPython.display import HTML, display

from . import figures
from .verdicts import ABOVE_ZERO, Band, Interval

MARKS = {"supported": "✓", "holds on average": "≈", "no difference": "=", "contradicted": "✗", "inconclusive": "?"}


@dataclass(frozen=True)
class Claim:
    """A claim in plain words, and what we found.

    Arguments:
        chapter: The chapter that shows it.
        anchor: Its name there.
        claim: What the work says.
        source: Where it says so.
        interval: The interval that the card draws.
        evidence: The result, in a few sentences.
        table: The numbers behind the verdict, as text.
        band: Where the claim puts the interval.
        ruling: The verdict, if it rests on more than that one interval.
    """

    chapter: str
    anchor: str
    claim: str
    source: str
    interval: Interval
    evidence: str
    table: pd.DataFrame
    band: Band = ABOVE_ZERO
    ruling: str | None = None

    @property
    def verdict(self) -> str:
        return self.ruling or self.interval.against(self.band)


def plot(interval: Interval, band: Band) -> str:
    """The interval on a scale of its own, over a strip that is shaded where the claim puts it."""
    marks = [value for value in (interval.mean, interval.lower, interval.upper, *band) if math.isfinite(value)]
    least, span = min(marks), max(marks) - min(marks) or 1.0

    def place(value: float) -> float:
        return round(min(max(20 + 80 * (value - least) / span, 0), 120), 1)

    start, end = map(place, band)
    lower, upper = (place(interval.mean if math.isnan(value) else value) for value in (interval.lower, interval.upper))
    return (
        '<svg viewBox="0 0 120 20" width="120" height="20" role="img" aria-label="The interval, and what is claimed">'
        f'<rect class="band" x="{start}" width="{end - start:.1f}" height="20"/><path class="axis" d="M0 10H120"/>'
        f'<path class="span" d="M{lower} 10H{upper}"/>'
        f'<circle cx="{place(interval.mean)}" cy="10" r="3.5"/></svg>'
    )


def card(claim: Claim, linked: bool) -> str:
    """A `linked` card leads to the one in its chapter."""
    title, verdict = escape(claim.claim), claim.verdict
    title = f'<a href="{claim.chapter}.html#{claim.anchor}">{title}</a>' if linked else title
    return (
        f'<div class="verdict {verdict.replace(" ", "-")}" id="{claim.anchor}">'
        f'<div class="mark"><b>{MARKS[verdict]} {verdict.capitalize()}</b>{plot(claim.interval, claim.band)}</div>'
        f"<div><p><b>{title}</b> <small>({escape(claim.source)})</small></p>"
        f'<p class="evidence">{escape(claim.evidence)}</p></div></div>'
    )


def show_claim(claim: Claim) -> None:
    """Show a claim's card, and under it the table of its numbers."""
    display(HTML(f'<div class="verdicts">{card(claim, linked=False)}{figures.as_html(claim.table)}</div>'))


def show_verdicts(claims: list[Claim], chapter: str | None = None) -> None:
    """Show one chapter's claims with their tables; or the cards of all, each linked to its table."""
    if chapter is None:
        display(HTML(f'<div class="verdicts">{"".join(card(claim, linked=True) for claim in claims)}</div>'))
    for claim in claims:
        if claim.chapter == chapter:
            show_claim(claim)
