"""A whole table's columns, as they were understood at fit."""

import warnings
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from .columns import Labels, Numbers, as_numbers, gaps_in, put
from .frames import as_frame, as_names, check_shape, check_width
from .guess import column_to_fill
from .relations import Absence, Constraints, Formula, Lookup, find_absences, find_constraints, find_lookups
from .subject import Subject

FEWEST_ROWS = 5
MOST_RELATED = 300
"""A wider table is not searched for relations."""
BLOCK_ROWS = 10_000


@dataclass(frozen=True)
class Schema:
    """`names` are all the columns in their order. Models see `numbers`, then `labels`; the rest are passed through.

    `constraints`, `lookups` and `absences` are the relations among the columns, which `fill` keeps.
    """

    names: tuple[Hashable, ...]
    numbers: tuple[Numbers, ...]
    labels: tuple[Labels, ...]
    subject: Subject | None = None
    constraints: tuple[Constraints, ...] = ()
    lookups: tuple[Lookup, ...] = ()
    absences: tuple[Absence, ...] = ()

    @staticmethod
    def infer(
        frame: pd.DataFrame,
        categorical: Any = (),
        subject: Hashable = None,
        whole_numbers: bool = True,
        check_columns: Callable[[int], None] = check_width,
    ) -> "Schema":
        """`check_columns` gets the count of modelled columns as it grows, and so can refuse a wide table early."""
        check_shape(frame, FEWEST_ROWS)
        categorical = as_names(categorical, frame.columns)
        if unknown := [name for name in categorical if name not in frame.columns]:
            raise ValueError(f"categorical names {unknown[0]!r}, which is not a column of the table.")
        person = None if subject is None else Subject.of(frame, subject)
        others = frame if person is None else frame.drop(columns=[subject])
        columns = []
        for name, values in others.items():
            if column := column_to_fill(values, name in categorical, whole_numbers):
                columns.append(column)
                check_columns(len(columns))
        if not columns:
            raise ValueError("No column can be modelled: at least one must hold numbers, dates or labels.")
        numbers = tuple(column for column in columns if isinstance(column, Numbers))
        labels = tuple(column for column in columns if isinstance(column, Labels))
        return Schema(tuple(frame.columns), numbers, labels, person)

    @staticmethod
    def from_state(state: dict[str, Any]) -> "Schema":
        """Rebuild one from the fields that a model file holds."""
        numbers, labels = tuple(Numbers(**c) for c in state["numbers"]), tuple(Labels(**c) for c in state["labels"])
        subject = Subject(**state["subject"]) if state["subject"] else None
        constraints = tuple(
            Constraints(**fields | {"formulas": [Formula(**formula) for formula in fields["formulas"]]})
            for fields in state["constraints"]
        )
        lookups = tuple(Lookup(**fields) for fields in state["lookups"])
        absences = tuple(Absence(**fields) for fields in state["absences"])
        return Schema(state["names"], numbers, labels, subject, constraints, lookups, absences)

    @staticmethod
    def of_pixels(frame: pd.DataFrame, shape: tuple[int, int], whole_numbers: bool = True) -> "Schema":
        """Numbers on one shared scale: a scale of its own would magnify a pixel that is nearly always blank."""
        check_shape(frame, FEWEST_ROWS)
        if frame.shape[1] != shape[0] * shape[1]:
            raise ValueError(f"image_shape={shape} needs {shape[0] * shape[1]} columns, not {frame.shape[1]}.")
        pixels = np.stack([as_numbers(values, "number") for _, values in frame.items()], dtype=np.float32)
        centre, scale, low, high = (float(f(pixels)) for f in (np.nanmean, np.nanstd, np.nanmin, np.nanmax))
        step = float(whole_numbers and np.array_equal(pixels, pixels.round(), equal_nan=True))
        numbers = tuple(Numbers(name, "number", centre, scale or 1.0, low, high, step) for name in frame.columns)
        return Schema(tuple(frame.columns), numbers, ())

    def by_range(self) -> "Schema":
        """The same columns, with each number scaled to run from 0 to 1."""
        numbers = (replace(column, centre=column.low, scale=column.high - column.low or 1.0) for column in self.numbers)
        return replace(self, numbers=tuple(numbers))

    def with_values(self, frame: pd.DataFrame) -> "Schema":
        """The same columns, with each number knowing which values it can take."""
        return replace(self, numbers=tuple(column.with_values(frame[column.name]) for column in self.numbers))

    def with_relations(self, frame: pd.DataFrame) -> "Schema":
        """The same columns, knowing which of them follow from others."""
        if len(self.modelled) > MOST_RELATED:
            return self
        values, is_label = self._in_own_units(frame), np.arange(len(self.modelled)) >= len(self.numbers)
        kinds = [column.kind for column in self.numbers]
        kinds += ["flag" if column.labels == (0, 1) else "label" for column in self.labels]
        return replace(
            self,
            constraints=find_constraints(values, np.array(kinds)),
            lookups=find_lookups(values, is_label),
            absences=find_absences(values, is_label),
        )

    @property
    def modelled(self) -> tuple[Numbers | Labels, ...]:
        return self.numbers + self.labels

    @property
    def modelled_names(self) -> list[Hashable]:
        return [column.name for column in self.modelled]

    @property
    def relations(self) -> list[Absence | Lookup | Constraints]:
        return [*self.absences, *self.lookups, *self.constraints]

    @property
    def levels(self) -> tuple[int, ...]:
        return tuple(len(column.labels) for column in self.labels)

    def positions(self, names: Any, role: str = "column") -> list[int]:
        """Where one or several named columns stand in an encoded row."""
        known = {name: j for j, name in enumerate(self.modelled_names)}
        names = as_names(names, self.names)
        for name in names:
            if name not in known:
                cause = "is passed through, not modelled" if name in self.names else "was not a column at fit"
                raise ValueError(f"The {role} {name!r} {cause}; choose from {list(known)[:30]}.")
        return [known[name] for name in names]

    def encode(self, frame: pd.DataFrame) -> tuple[Tensor, Tensor]:
        """The encoded rows, with 0 in each gap, and which cells are observed."""
        frame = as_frame(frame, self.names)
        x = torch.from_numpy(np.stack([c.encode(frame[c.name]).astype(np.float32) for c in self.modelled], axis=1))
        observed = ~x.isnan()
        return x.nan_to_num_(0), observed

    def fill(self, frame: pd.DataFrame, x: Tensor, chosen: np.ndarray | None = None) -> pd.DataFrame:
        """A copy of `frame` whose gaps, or the `chosen` ones of them, hold the decoded values of `x`."""
        gaps = np.column_stack([gaps_in(frame[column.name]) for column in self.modelled])
        wanted = gaps if chosen is None else gaps & chosen[:, frame.columns.get_indexer(self.modelled_names)]
        related = self._related(frame, x.numpy(), gaps) if self.relations else {}
        columns = dict(frame.items())
        for j in np.flatnonzero(wanted.any(0)).tolist():
            column, rows = self.modelled[j], wanted[:, j]
            given = columns[column.name]
            fills = column.typed(related[j][rows], given) if j in related else column.decode(x.numpy()[rows, j], given)
            columns[column.name] = put(given, rows, fills)
        return pd.concat(columns.values(), axis=1, ignore_index=True).set_axis(frame.columns, axis=1)

    def _related(self, frame: pd.DataFrame, x: np.ndarray, gaps: np.ndarray) -> dict[int, np.ndarray]:
        """The columns that are in a relation, in their own units, with their gaps from `x`, moved until it holds."""
        values, relations = self._in_own_units(frame), self.relations
        used = sorted({j for relation in relations for j in relation.columns})
        for j in used:
            column, rows = self.modelled[j], gaps[:, j]
            values[rows, j] = column.on_steps(x[rows, j]) if isinstance(column, Numbers) else x[rows, j]
        free, least = gaps.copy(), np.full(values.shape, -np.inf)
        for relation in [*relations, *self.absences, *self.lookups]:  # a formula may move an amount, or a key
            for start in range(0, len(values), BLOCK_ROWS):
                cells = slice(start, start + BLOCK_ROWS), relation.columns
                block = values[cells], free[cells], least[cells]
                relation.enforce(*block)
                values[cells], free[cells], least[cells] = block
        return {j: values[:, j] for j in used}

    def _in_own_units(self, frame: pd.DataFrame) -> np.ndarray:
        """The modelled columns unscaled, (rows, columns), with labels as codes and NaN for a gap."""
        numbers = [as_numbers(frame[column.name], column.kind) for column in self.numbers]
        with warnings.catch_warnings(action="ignore"):  # `encode` names the unseen labels
            return np.column_stack(numbers + [column.encode(frame[column.name]) for column in self.labels])

    def only(self, frame: pd.DataFrame, observed: Tensor) -> pd.DataFrame:
        """A copy of `frame` with a gap in every cell but the `observed` ones."""
        kept = np.zeros(frame.shape, bool)
        kept[:, frame.columns.get_indexer(self.modelled_names)] = observed.numpy()
        return frame.where(kept)

    def bounds(self, frame: pd.DataFrame, z: Tensor) -> pd.DataFrame:
        """The number columns of `frame` as floats, with the values of `z`, unrounded, in their gaps."""
        columns = {}
        for column, encoded in zip(self.numbers, z.numpy().T, strict=False):
            if column.kind == "number":
                given = as_numbers(frame[column.name], "number")
                columns[column.name] = np.where(np.isnan(given), column.unscale(encoded), given)
        return pd.DataFrame(columns, index=frame.index)[[name for name in frame.columns if name in columns]]

    def describe_relations(self) -> list[str]:
        names = [str(column.name) for column in self.modelled]
        return [line for relation in self.relations for line in relation.describe(names)]

    def describe(self) -> pd.DataFrame:
        """How each column was understood."""
        rows = dict.fromkeys(self.names, ("passed through", ""))
        if self.subject:
            rows[self.subject.name] = ("subject", f"{len(self.subject.ids)} of them")
        rows |= {column.name: column.describe() for column in self.modelled}
        return pd.DataFrame(rows.values(), index=list(rows), columns=["understood as", "values"])
