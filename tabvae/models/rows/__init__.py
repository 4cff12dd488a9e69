"""Row attention: a vote among similar training rows, joined with a network, and on a long table with trees.

`model` puts the parts together, and `fitting` has the stages in which they learn.
"""

from .model import RowAttention

__all__ = ["RowAttention"]
