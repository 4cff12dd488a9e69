"""Whether a new row has a twin among the stored rows."""

import math

import torch
from torch import Tensor, nn

from .neighbours import Comparison


class Recogniser(nn.Module):
    """How much likelier a query's cells are if it has a twin among the stored rows, than if it is a stranger."""

    def __init__(self, columns: int, rows: int) -> None:
        super().__init__()
        self.if_equal: Tensor = nn.Buffer(torch.zeros(columns, rows))
        self.if_different: Tensor = nn.Buffer(torch.zeros(columns, rows))

    @property
    def is_fitted(self) -> bool:
        return bool(self.if_different.any())

    def fit(self, values: Tensor, present: Tensor, subjects: Tensor) -> None:
        """Give each stored cell its two log likelihood ratios. `values` and `present` are (columns, rows)."""
        order = subjects.argsort()
        are_twins = subjects[order].diff() == 0
        first, second = order[:-1][are_twins], order[1:][are_twins]
        both = present[:, first] & present[:, second]
        equal = both & (values[:, first] == values[:, second])
        agreement = (equal.sum(1, True) + 1) / (both.sum(1, True) + 2)  # how often twins agree in each column
        ranked = values.where(present, math.inf).sort().values
        alike = torch.searchsorted(ranked, values, right=True) - torch.searchsorted(ranked, values)
        self.if_equal = (agreement * present.sum(1, True) / alike + 1 - agreement).log().where(present, 0)
        self.if_different = (1 - agreement).log() * present

    def forward(self, block: Comparison) -> Tensor:
        """The log of that ratio, (rows,)."""
        view, seen, is_equal = block.view, block.seen, block.features[0] == 0
        terms = seen.of(self.if_equal).where(is_equal, seen.of(self.if_different))
        evidence = seen.total([terms], torch.arange(len(view.x), device=terms.device))
        if view.left_out is not None:
            evidence = evidence.masked_fill(view.left_out, -math.inf)
        return (evidence.logsumexp(1) - math.log(self.if_equal.shape[1])).clamp(min=-100)
