"""The sizes of the four models, where they differ from the plain values of their settings.

A line has one value for all four, or a value for each of the `NAMES`, in which `_` changes nothing.
"""

from ..base import Overrides

NAMES = "p-pvae", "te-pvae", "t-pvae", "rupert"
_ = None

WIDE = 64
"""A table is wide if it has more columns than this. ISABs then replace SABs."""

SIZES: dict[str, Overrides] = {
    "table": {
        "width": (128, _, _, _),
        "blocks": (_, 2, _, _),
        "latent": (_, _, 4, _),
        "kl_weight": (_, _, 0.1, _),
        "squared_error": (_, _, _, 10.0),
        "batch": 128,
        "learning_rate": (0.012, 0.012, 0.012, 0.008),
        "muon": True,
    },
    "wide": {
        "width": (32, 16, 16, 16),
        "embedding": 4,
        "heads": (_, 1, 1, 1),
        "blocks": (_, 1, 1, 1),
        "inducing": (_, 8, 8, 8),
        "seeds": (_, 2, _, _),
        "hidden": (16, 16, _, _),
        "latent": (4, 4, 2, _),
        "draws": (4, 4, 4, _),
        "kl_weight": (1.0, 1.0, _, _),
        "p_max": 0.8,
        "steps": (600, 600, 600, 1000),
        "batch": (128, 32, 16, 16),
        "learning_rate": (0.02, 0.02, 0.02, 0.007),
        "weight_decay": (0.5, 0.5, 0.5, 0.3),
        "muon": False,
    },
    "image": {
        "width": (288, 16, 16, _),
        "embedding": (64, _, _, 32),
        "heads": (_, 1, 1, _),
        "blocks": (_, 1, 1, 2),
        "inducing": (_, 16, 64, 49),
        "seeds": (_, 100, _, _),
        "hidden": (256, 256, _, _),
        "latent": (64, 64, 2, _),
        "draws": (_, _, 4, _),
        "kl_weight": (0.03, 0.03, 0.03, _),
        "kl_growth": (2.0, 2.0, _, _),
        "squared_error": (_, _, _, 30),
        "p_max": (0.92, 0.92, 0.92, 0.8),
        "steps": (12_000, 8000, 3500, 13_000),
        "batch": (32, 48, 16, 16),
        "learning_rate": 0.006,
        "muon": (True, True, False, True),
    },
    # The networks and losses of the authors' code, https://github.com/microsoft/project-azua.
    "authors": {
        "scaling": "range",
        "width": (20, 64, 64, 64),
        "embedding": 10,
        "scaled_sum": (False, _, _, _),
        "heads": (_, 4, 4, 4),
        "mix_heads": (_, True, True, True),
        "blocks": (_, 4, 4, 6),
        "decoder_blocks": (_, _, 4, _),
        "inducing": (_, _, _, 16),
        "seeds": (_, 4, _, _),
        "encoding": (_, 20, _, _),
        "hidden": (100, 100, _, _),
        "taper": (0.5, 0.5, _, _),
        "activation": ("relu", "relu", _, _),
        "latent": (10, 10, 64, _),
        "direct_latent": (_, _, True, _),
        "shared_readout": (_, _, True, True),
        "sigmoid": True,
        "log_variance": True,
        "variance": ("fixed", "fixed", "predicted", _),
        "deviation": (0.02**0.5, 0.02**0.5, _, _),
        "kl_weight": (1.0, 1.0, 0.1, _),
        "kl_start": (1.0, 1.0, 1.0, _),
        "kl_growth": (0.0, 0.0, 0.0, _),
        "squared_error": (_, _, _, 0.0),
        "label_weight": (_, _, _, 0.1),
        "draws": (100, 100, 100, _),
        "reconstructions": (1000, 1000, 1000, _),
        "p_max": (0.99, 0.99, 0.99, 0.5),
        "keep": "loss",
        # The rest is ours. The authors run Adam for up to millions of steps, at rates that need no floor.
        "least_deviation": 0.01,
        "steps": (3000, 1400, 600, 600),
        "batch": 64,
        "learning_rate": (4e-3, 3e-3, 7e-4, 2e-3),  # at 6e-3, T-PVAE's z fell out of use on one table
        "weight_decay": 0.01,
        "muon": True,
        "checks": 40,
        "checked_draws": (4, 4, 4, _),
        "shared_validation": True,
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


def sizes_of(model: str, case: str) -> Overrides:
    """One model's column of one part of the table."""
    place = NAMES.index(model)
    column = {name: line[place] if isinstance(line, tuple) else line for name, line in SIZES[case].items()}
    return {name: value for name, value in column.items() if value is not _}
