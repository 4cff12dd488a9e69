"""torch's AdamW, through its function."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adamw import adamw


class AdamW:
    """The state that `torch.optim.AdamW` would keep. That class starts CUDA at each step, even for CPU weights."""

    def __init__(self, parameters: Sequence[Tensor], weight_decay: float, betas: tuple[float, float]) -> None:
        self.options = {"weight_decay": weight_decay, "beta1": betas[0], "beta2": betas[1], "eps": 1e-8}
        self.states = [(p, torch.zeros_like(p), torch.zeros_like(p), p.new_zeros(()).float()) for p in parameters]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        used = [(p, p.grad, *state) for p, *state in self.states if p.grad is not None]
        if used:
            weights, gradients, means, squares, steps = map(list, zip(*used, strict=True))
            options = self.options | {"lr": rate, "fused": True, "amsgrad": False, "maximize": False}
            adamw(weights, gradients, means, squares, [], steps, **options)  # type: ignore[arg-type]
