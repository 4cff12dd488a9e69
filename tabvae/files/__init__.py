"""Tables in files. A file's cells are read as they are written, and kept, so that writing changes only the gaps."""

from .column import GAPS
from .doubt import Assumption, Doubt
from .table import EXCEL, TEXT, WRITABLE, TableFile, read_table, write_table

__all__ = ["EXCEL", "GAPS", "TEXT", "WRITABLE", "Assumption", "Doubt", "TableFile", "read_table", "write_table"]
