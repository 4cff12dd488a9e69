"""The sizes of the four models, where they differ from the plain values of their settings.

A line has one value for all four, or a value for each of the `NAMES`, in which None changes nothing.
"""

from ..base import Overrides

NAMES = "p-pvae", "te-pvae", "t-pvae", "rupert"

WIDE = 64
"""A table is wide if it has more columns than this. ISABs then replace SABs."""

SIZES: dict[str, Overrides] = {
    "table": {
        "width": (128, None, None, None),
        "blocks": (None, 2, None, None),
        "latent": (None, None, 4, None),
        "kl_weight": (None, None, 0.1, None),
        "squared_error": (None, None, None, 10.0),
        "batch": 128,
        "learning_rate": (0.012, 0.012, 0.012, 0.008),
        "muon": True,
    },
    "wide": {
        "width": (32, 16, 16, 16),
        "embedding": 4,
        "heads": (None, 1, 1, 1),
        "blocks": (None, 1, 1, 1),
        "inducing": (None, 8, 8, 8),
        "seeds": (None, 2, None, None),
        "hidden": (16, 16, None, None),
        "latent": (4, 4, 2, None),
        "draws": (4, 4, 4, None),
        "kl_weight": (1.0, 1.0, None, None),
        "p_max": 0.8,
        "steps": (600, 600, 600, 1000),
        "batch": (128, 32, 16, 16),
        "learning_rate": (0.02, 0.02, 0.02, 0.007),
        "weight_decay": (0.5, 0.5, 0.5, 0.3),
        "muon": False,
    },
    # The steps give each model the same CPU time on MNIST.
    "image": {
        "width": (288, 16, 48, 48),
        "embedding": (128, None, 48, 48),
        "heads": (None, 1, 3, 3),
        "blocks": (None, 2, 3, 4),
        "inducing": (None, 49, 49, 49),
        "seeds": (None, 100, None, None),
        "hidden": (256, 256, None, None),
        "latent": (64, 64, 2, None),
        "draws": (None, None, 4, None),
        "kl_weight": (0.03, 0.03, 0.03, None),
        "kl_growth": (2.0, 2.0, None, None),
        "squared_error": (None, None, None, 1000.0),
        "p_max": (0.92, 0.92, 0.92, 0.8),
        "steps": (15_000, 10_500, 13_500, 14_000),
        "batch": (64, 32, 8, 8),
        "learning_rate": (0.004, 0.006, 0.004, 0.004),
    },
    # The networks and losses of the authors' code, https://github.com/microsoft/project-azua.
    "authors": {
        "scaling": "range",
        "width": (20, 64, 64, 64),
        "embedding": 10,
        "scaled_sum": (False, None, None, None),
        "heads": (None, 4, 4, 4),
        "mix_heads": (None, True, True, True),
        "blocks": (None, 4, 4, 6),
        "decoder_blocks": (None, None, 4, None),
        "inducing": (None, None, None, 16),
        "seeds": (None, 4, None, None),
        "encoding": (None, 20, None, None),
        "hidden": (100, 100, None, None),
        "taper": (0.5, 0.5, None, None),
        "activation": ("relu", "relu", None, None),
        "latent": (10, 10, 64, None),
        "direct_latent": (None, None, True, None),
        "shared_readout": (None, None, True, True),
        "sigmoid": True,
        "log_variance": True,
        "variance": ("fixed", "fixed", "predicted", None),
        "deviation": (0.02**0.5, 0.02**0.5, None, None),
        "kl_weight": (1.0, 1.0, 0.1, None),
        "kl_start": (1.0, 1.0, 1.0, None),
        "kl_growth": (0.0, 0.0, 0.0, None),
        "squared_error": (None, None, None, 0.0),
        "label_weight": (None, None, None, 0.1),
        "draws": (100, 100, 100, None),
        "reconstructions": (1000, 1000, 1000, None),
        "p_max": (0.99, 0.99, 0.99, 0.5),
        "keep": "loss",
        # The rest is our training of those networks, which is far shorter than theirs.
        "least_deviation": 0.01,
        "steps": (3000, 1400, 600, 600),
        "batch": 64,
        "learning_rate": (4e-3, 3e-3, 7e-4, 2e-3),  # at 6e-3, T-PVAE's z fell out of use on one table
        "weight_decay": 0.01,
        "muon": True,
        "checks": 40,
        "checked_draws": (4, 4, 4, None),
        "shared_validation": True,
    },
    # The defaults of their code for a small table. For T-PVAE, those of its commit 3fc733b, which has no schedule.
    "authors' training": {
        "least_deviation": 0.0,
        "batch": (100, 100, 100, 512),
        "learning_rate": (1e-3, 1e-4, 1e-4, 1e-4),
        "weight_decay": 0.0,
        "muon": False,
        "checks": (3000, 30_000, 30_000, 6000),
        "patience": (0, 3000, 3000, 1000),
        "keep": "loss",
    },
    # With elbo="joint", a KL weight that starts high makes z learn what the columns share first. If it starts low, each
    # column may get a dimension of its own, and a Gaussian with independent dimensions cannot keep their correlation.
    "joint": {
        "variance": "fixed",
        "deviation": 0.2,
        "kl_weight": 2.0,
        "kl_start": 10.0,
        "kl_growth": 0.0,
        "draws": 64,
        "checks": 2,
    },
}

CHOICES = {"authors": ("sizes", "authors"), "joint": ("elbo", "joint"), "authors' training": ("training", "authors")}
"""The parts that a setting's value selects. Each is laid over those before it."""


def sizes_of(model: str, case: str) -> Overrides:
    """One model's column of one part of the table."""
    place = NAMES.index(model)
    column = {name: line[place] if isinstance(line, tuple) else line for name, line in SIZES[case].items()}
    return {name: value for name, value in column.items() if value is not None}
