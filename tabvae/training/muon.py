"""Muon (Jordan et al. 2024): momentum whose update to each matrix is made orthogonal."""

from collections import defaultdict

import torch
from torch import Tensor, nn

FADED = 1e-20
"""Smaller momentum is set to 0. That of a dead unit would else sink into denormal floats, which are slow."""


class StackedLinear(nn.Module):
    """Several linear layers of one shape, applied in a single batched product. Muon treats each on its own."""

    def __init__(self, layers: int, inputs: int, outputs: int, gain: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(layers, inputs, outputs) * gain / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(layers, 1, outputs))

    def forward(self, h: Tensor) -> Tensor:
        return self.bias.baddbmm(h, self.weight)


def orthogonalise(matrices: Tensor) -> Tensor:
    """Bring the singular values of each of (k, m, n) matrices near 1, by five Newton-Schulz steps."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class Muon:
    """The update of `torch.optim.Muon`, with its steps sized like AdamW's.

    That one takes each matrix alone and in bfloat16. On these small models it doubles the time of a step, and most
    laptops have no fast bfloat16. Here matrices of one shape share a float32 batch.
    """

    def __init__(self, matrices: list[Tensor], weight_decay: float, beta: float = 0.95) -> None:
        self.weight_decay, self.beta = weight_decay, beta
        self.by_shape: dict[torch.Size, list[Tensor]] = defaultdict(list)
        for matrix in matrices:
            self.by_shape[matrix.shape].append(matrix)
        self.momentum = {shape: torch.zeros_like(torch.stack(group)) for shape, group in self.by_shape.items()}

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for shape, group in self.by_shape.items():
            gradients = torch.stack([torch.zeros_like(m) if m.grad is None else m.grad for m in group])
            self.momentum[shape] = self.momentum[shape].lerp_(gradients, 1 - self.beta).hardshrink(FADED)
            nesterov = gradients.lerp(self.momentum[shape], self.beta)
            updates = orthogonalise(nesterov.flatten(0, -3)).view_as(nesterov)
            for matrix, update in zip(group, updates, strict=True):
                matrix.mul_(1 - rate * self.weight_decay).sub_(update, alpha=0.2 * rate * max(shape[-2:]) ** 0.5)
