"""On a long table, a quick search picks the few stored rows that get a vote."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from ..cells import Layout

WAVES = {0.8: 2.0, 2.0: 1.0, 6.0: 0.7, 20.0: 0.7}
"""Frequencies, in radians for each standard unit, and their weights. Two cells are as alike as the weighted sum of
the cosines of their difference, which is one product of matrices for all pairs of rows."""
LABEL_WEIGHT = 0.5
LEVELS = 16
"""Keys are whole numbers of about this size. Their sums are then exact, so a row's list is the same in any batch."""
BLOCK_FLOATS = 2**21


class Shortlist(nn.Module):
    def __init__(self, layout: Layout, size: int, bundle: int) -> None:
        super().__init__()
        self.layout, self.size, self.bundle = layout, size, bundle
        self.index = np.empty(0)

    def keys(self, x: Tensor, observed: Tensor) -> Tensor:
        angles, weights = x[..., None] * x.new_tensor(list(WAVES)), x.new_tensor(list(WAVES.values())).repeat(2)
        by_column = x.new_tensor([1.0] * self.layout.numbers + [LABEL_WEIGHT] * len(self.layout.levels))
        waves = torch.cat([angles.cos(), angles.sin()], -1) * (by_column[:, None] * weights).sqrt()
        return (LEVELS * waves * observed[..., None]).round().flatten(1)

    def forward(self, x: Tensor, observed: Tensor, values: Tensor, present: Tensor, left_out: Tensor | None) -> Tensor:
        """The places of each row's most similar stored rows, (rows, size).

        The scores are NumPy's work. Its products take two thirds of torch's time on AMD's CPUs, and its masks a sixth.
        """
        if not len(self.index):
            self.index = self.keys(values.T, present.T).cpu().numpy()
        keys, size, places = self.keys(x, observed).cpu().numpy(), max(BLOCK_FLOATS // values.shape[1], 1), []
        for start in range(0, len(x), size):
            scores = keys[start : start + size] @ self.index.T
            if left_out is not None:
                scores[left_out[start : start + size].cpu().numpy()] = -math.inf
            places.append(best(torch.from_numpy(scores), self.size, self.bundle))
        return torch.cat(places).to(x.device)


def best(scores: Tensor, size: int, bundle: int) -> Tensor:
    """The places of each row's `size` highest scores. They all lie in the `size` bundles whose own best is highest."""
    bundles = scores.shape[1] // bundle
    if bundle == 1 or bundles < size:
        return scores.topk(size, sorted=False).indices
    places = torch.arange(scores.shape[1])
    members, rest = places[: bundle * bundles].view(bundle, bundles), places[bundle * bundles :]
    tops = scores[:, : bundle * bundles].unflatten(1, (bundle, bundles)).amax(1)
    chosen = embedding(tops.topk(size, sorted=False).indices, members.T.contiguous()).flatten(1)
    chosen = torch.cat([chosen, rest.expand(len(scores), -1)], 1)
    return chosen.gather(1, scores.gather(1, chosen).topk(size, sorted=False).indices)
