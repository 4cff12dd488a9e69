"""Names that no chapter uses, and that the chapters of an earlier release do."""

from pathlib import Path
from typing import Any

import numpy as np

from tabvae import multiple
from tabvae.files import WRITABLE
from tabvae.multiple.rubin import by_term


def check_output(path: str | Path, output: str | Path) -> None:
    """Refuse, before any work is done, an output that cannot be written or that is the input."""
    output = Path(output)
    if output.exists() and output.samefile(path):
        raise ValueError(f"output is the input file, {output}; choose another name.")
    if output.suffix.lower() not in WRITABLE or not output.parent.is_dir():
        raise ValueError(
            f"output must be in a folder that exists, and end in {', '.join(WRITABLE)}; {output} does not."
        )


def pool(estimates: np.ndarray, variances: np.ndarray, alpha: float = 0.05) -> dict[str, Any]:
    """:func:`tabvae.pool` as a dictionary. Its values are numbers for one term, and arrays for several."""
    pooled = multiple.pool(estimates, variances, alpha=alpha)
    within = by_term(variances, "variance").mean()
    results = {
        "estimate": pooled.estimate,
        "standard error": pooled.se,
        "lower": pooled.lower,
        "upper": pooled.upper,
        "share due to gaps": (1 - within[pooled.index] / pooled.se**2).fillna(0).clip(lower=0),
    }
    return {key: values.item() if len(pooled) == 1 else values.to_numpy() for key, values in results.items()}
