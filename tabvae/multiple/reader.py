"""The chains' encoded tables, as the analysis reads them: in the user's own units, through the formula."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..schema import Schema
from ..schema.columns import Labels, Numbers
from .analysis import Analysis
from .donors import nearest

BATCH_CELLS = 4_000_000
"""A formula is slow to start, so it reads several tables at once, up to a design matrix of about this size."""
FEWEST_VALUES, AT_A_WALL = 20, 3
"""A column with fewer values is a scale, and an extreme that so many rows hold is a floor or a ceiling."""
WALLS = np.array([-np.inf, -1, 0, 1, 100, np.inf])
"""Nor does a draw cross one of these, unless an observed value has."""


class Reader:
    """For each column that the analysis uses, by its position: the encoded values that it can take, and their meaning.

    `covariates` has the positions by name. A Cox model's `outcomes` are its time, and then its event.
    """

    def __init__(self, analysis: Analysis, schema: Schema, frame: pd.DataFrame) -> None:
        positions = {name: j for j, name in enumerate(schema.modelled_names)}
        for name in [*analysis.outcomes, *analysis.covariates]:
            if name not in positions and (name in analysis.outcomes or analysis.data[name].isna().any()):
                raise ValueError(f"The analysis needs column {name!r}, which is passed through, not modelled.")
        self.analysis, self.outcomes = analysis, [positions[name] for name in analysis.outcomes]
        self.covariates = {name: positions[name] for name in analysis.covariates if name in positions}
        self.grids, self.meanings, self.scales = {}, {}, {}
        for j in [*self.covariates.values(), *self.outcomes]:
            column = schema.modelled[j]
            grid, values = possible(column, frame[column.name], analysis)
            meanings = analysis.outcome(column.name, values) if j in self.outcomes else values.array
            usable = np.isfinite(meanings) if j in self.outcomes else slice(None)
            self.grids[j], self.meanings[j] = grid[usable], meanings[usable]
            self.scales[j] = np.log(values.to_numpy()) if analysis.takes_log(column.name) else grid

    def scaled(self, position: int, values: np.ndarray) -> np.ndarray:
        """A covariate on the scale on which it is drawn: as it is encoded, or its log if the formula takes that."""
        return np.interp(values, self.grids[position], self.scales[position])

    def unscaled(self, position: int, scaled: np.ndarray) -> np.ndarray:
        """The nearest values that a covariate can take. Beyond its ends they are NaN, so that none pile up there."""
        grid = self.grids[position]
        values = np.interp(scaled, self.scales[position], grid, left=np.nan, right=np.nan)
        return np.where(np.isnan(values), np.nan, nearest(grid, values))

    def decode(self, position: int, values: np.ndarray) -> np.ndarray:
        grid = self.grids[position]
        return self.meanings[position].take(grid.searchsorted(nearest(grid, values)))

    def designs(self, tables: np.ndarray, rows: np.ndarray, offers: dict[int, np.ndarray]) -> Iterator[np.ndarray]:
        """Each table's design matrix for `rows`. A column in `offers`, (tables, rows), has those values instead."""
        together = max(BATCH_CELLS // (len(rows) * len(self.analysis.terms)), 1)
        for start in range(0, len(tables), together):
            batch, count = slice(start, start + together), min(together, len(tables) - start)
            data = self.analysis.data[self.analysis.covariates].take(np.tile(rows, count))
            for name, j in self.covariates.items():
                data[name] = self.decode(j, (offers[j][batch] if j in offers else tables[batch, rows, j]).ravel())
            yield from np.split(self.analysis.design(data), count)


def possible(column: Numbers | Labels, given: pd.Series, analysis: Analysis) -> tuple[np.ndarray, pd.Series]:
    """The values that a column holds, and those beyond an open end of its range: encoded, and as a formula reads them.

    Where the gaps follow the outcome, a column's true extremes are mostly among its gaps.
    """
    dtype = analysis.data[column.name].dtype
    if isinstance(column, Labels):
        codes = np.arange(len(column.labels), dtype=np.float32)
        return codes, column.decode(codes, given).astype(dtype)
    values = column.typed(np.array(column.values), given).astype(dtype)
    kept, seen = values.isin(analysis.data[column.name]), analysis.data[column.name].dropna()
    if column.kind == "number" and seen.nunique() >= FEWEST_VALUES:
        floor, ceiling = WALLS[seen.min() >= WALLS].max(), WALLS[seen.max() <= WALLS].min()
        below = values.between(floor, seen.min(), "neither") & ((seen == seen.min()).sum() < AT_A_WALL)
        above = values.between(seen.max(), ceiling, "neither") & ((seen == seen.max()).sum() < AT_A_WALL)
        kept |= (below | above) & (analysis.design_at(column.name, values[below | above]) is not None)
    return column.encoded_values[kept], values[kept]
