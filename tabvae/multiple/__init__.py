"""Multiple imputation: many completed tables, and the rules that pool their analyses."""

from .many import impute_many
from .rubin import pool, pool_test

__all__ = ["impute_many", "pool", "pool_test"]
