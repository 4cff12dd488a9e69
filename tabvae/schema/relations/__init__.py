"""Relations that hold in every observed row: how they are found, and how filled rows are held to them."""

from .constraints import Constraints, find_constraints
from .fills import Fills
from .formula import Formula
from .lookups import Absence, Lookup, find_absences, find_lookups

__all__ = ["Absence", "Constraints", "Fills", "Formula", "Lookup", "find_absences", "find_constraints", "find_lookups"]
