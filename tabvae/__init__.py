"""Fill the gaps in a table, choose what to ask next, and get intervals that hold for every pattern of gaps."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

__version__ = "0.2.0"

if TYPE_CHECKING:  # `as` tells a type checker that the name is public
    from .acquisition import acquire as acquire
    from .conformal import MaskedCQR as MaskedCQR
    from .conformal import MaskedSets as MaskedSets
    from .conformal import oracle_length as oracle_length
    from .datasets import load_dataset as load_dataset
    from .files import TableFile as TableFile
    from .files import read_table as read_table
    from .files import write_table as write_table
    from .imputer import Imputer as Imputer
    from .multiple import impute_many as impute_many
    from .multiple import pool as pool
    from .multiple import pool_test as pool_test
    from .questionnaire import Questionnaire as Questionnaire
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
    __all__ = sorted(name for names in _HOMES.values() for name in names)

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{home}"), name)
        if name.isidentifier() and find_spec(f"{__name__}.{name}"):
            return import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
