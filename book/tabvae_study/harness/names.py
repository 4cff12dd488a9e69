"""The models and tables that parameters can name."""

VAES = ["p-pvae", "te-pvae", "t-pvae"]
PAPER_MODELS = [*VAES, "rupert"]
PACKAGED_TABLES = ["boston", "concrete", "energy", "iris", "wine", "yacht"]
SMALL_TABLES = sorted([*PACKAGED_TABLES, "kin8nm"])

HIDDEN_SHARE = 0.3
"""The share of the test cells that Table 1 hides."""
