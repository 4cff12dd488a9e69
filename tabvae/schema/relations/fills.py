"""What each relation takes, and hands on to the next."""

from typing import NamedTuple

import numpy as np


class Fills(NamedTuple):
    """The `values` of filled rows, (rows, columns); which are still `free` to move; and the `least` each may be."""

    values: np.ndarray
    free: np.ndarray
    least: np.ndarray
