"""The claims of Lewis et al. Those about images, speed and coherence are judged here, and the rest by `contests`."""

import math

import numpy as np
import pandas as pd

from ..experiments.coherence import CORRELATION
from ..harness.names import PAPER_MODELS, VAES
from ..harness.records import read_records
from .cards import Claim
from .contests import about_the_tables, errors
from .verdicts import Interval

MUCH_FASTER = 2.0
"""How many times faster a draw must be, to be the paper's "significant speed-up"."""


def about_mnist() -> Claim:
    rows = read_records("imputation").query("dataset == 'mnist' and model in ['p-pvae', 'te-pvae']")
    error = rows.pivot_table("rmse", "seed", "model").dropna()
    gains = np.log(error["p-pvae"] / error["te-pvae"])
    gain = Interval.of(gains)
    table = error.map("{:.3f}".format).assign(gain=gains.map("{:.1%}".format)).rename(index="seed {}".format)
    table.loc["all seeds"] = [*error.mean().map("{:.3f}".format), f"{gain:.1%}"]
    return Claim(
        "inpainting",
        "claim-mnist",
        "On MNIST's handwritten digits, TE-PVAE fills pixels better than the baseline.",
        "section 3",
        gain,
        f"It gains {gain:.1%} over {gain.n} seeds, when both train for the same CPU time. The paper gives no sizes for "
        "these networks, so they are ours.",
        table.rename_axis(None),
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
        f"pixel. We timed our own sizes, each on five images, and would have accepted {MUCH_FASTER:.0f} times.",
        table.rename_axis(None),
        (MUCH_FASTER, math.inf),
    )


def covariances_kept(elbo: str = "all") -> pd.DataFrame:
    """The share of each table's covariances that each model's draws keep, as a mean over the folds."""
    return errors(elbo).pivot_table("coherence", "dataset", "model")


def about_coherence() -> Claim:
    """The claim compares with no rival, so the line is halfway between independent draws and the truth."""
    rows = read_records("coherence").query("shape == 'gaussian' and sizes == 'authors' and elbo == 'all'")
    kept = {model: Interval.of(own) for model, own in rows.groupby("model").correlation}
    on_tables = covariances_kept()["t-pvae"]
    table = {model: f"{kept[model]:z.2f}" for model in VAES} | {"the true rows": f"{CORRELATION:.2f}"}
    return Claim(
        "models",
        "claim-coherence",
        "The transformer autoencoder's one-pass samples are coherent.",
        "section 1",
        kept["t-pvae"],
        f"Given an empty row, T-PVAE draws two cells with a correlation of {kept['t-pvae']:z.2f}, where the true one "
        f"is {CORRELATION:.2f}. We would have called them coherent if they had kept half of it. On each of the paper's "
        f"seven tables, its draws of whole rows keep at most {on_tables.max():.0%} of the covariances. These are the "
        "authors' networks, with our training.",
        pd.Series(table).to_frame("correlation"),
        (CORRELATION / 2, math.inf),
    )


def lewis() -> list[Claim]:
    return [*about_the_tables(), about_mnist(), about_speed(), about_coherence()]
