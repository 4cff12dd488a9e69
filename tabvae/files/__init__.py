"""Tables in files. A file's cells are read as they are written, and kept, so that writing changes only the gaps."""

from ..schema.spelling import GAPS
from .options import Assumption, Doubt
from .table import TableFile, read_table
from .writing import write_table

__all__ = ["GAPS", "Assumption", "Doubt", "TableFile", "read_table", "write_table"]
