"""Fill the gaps in a table, choose what to ask next, and get intervals that hold for every pattern of gaps."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

__version__ = "0.2.0"

__all__ = [
    "Imputer",
    "MaskedCQR",
    "MaskedSets",
    "Questionnaire",
    "TableFile",
    "acquire",
    "impute_many",
    "load_dataset",
    "oracle_length",
    "pool",
    "pool_test",
    "read_table",
    "write_table",
]

if TYPE_CHECKING:
    from .acquisition import acquire
    from .conformal import MaskedCQR, MaskedSets, oracle_length
    from .datasets import load_dataset
    from .files import TableFile, read_table, write_table
    from .imputer import Imputer
    from .multiple import impute_many, pool, pool_test
    from .questionnaire import Questionnaire
else:  # importing torch takes seconds, so each name is loaded at its first use
    _HOMES = {
        "acquisition": ["acquire"],
        "conformal": ["MaskedCQR", "MaskedSets", "oracle_length"],
        "datasets": ["load_dataset"],
        "files": ["TableFile", "read_table", "write_table"],
        "imputer": ["Imputer"],
        "multiple": ["impute_many", "pool", "pool_test"],
        "questionnaire": ["Questionnaire"],
    }

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{home}"), name)
        if name.isidentifier() and find_spec(f"{__name__}.{name}"):
            return import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
