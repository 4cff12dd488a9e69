"""Starting weights that tell a model which pixels are neighbours."""

import math

import torch
from torch import Tensor, nn

from ...base import Model
from ..attention import MAB, PMA
from ..tokens import Tokens


def fourier_features(points: Tensor, size: int, heads: int, highest: float) -> Tensor:
    """Features of (n, 2) positions whose dot product, within each head, falls with distance."""
    k = torch.arange(size // 2).view(-1, heads).T.flatten()
    radius, angle = highest * ((k + 1) / len(k)).sqrt(), k * math.pi * (3 - 5**0.5)  # a sunflower fills the disc evenly
    phase = points @ torch.stack([radius * angle.cos(), radius * angle.sin()])
    return torch.stack([phase.cos(), phase.sin()], -1).flatten(1)


def grid(count: int) -> Tensor:
    """`count` positions on a square grid over the image, in units of the image's side."""
    side = math.ceil(count**0.5)
    ticks = 0.1 + 0.8 * (torch.arange(side) + 0.5) / side
    return torch.cartesian_prod(ticks, ticks)[:count]


@torch.no_grad()
def start_from_positions(model: Model, shape: tuple[int, int]) -> None:
    """Make every token, inducing point and seed begin by looking at its own part of the image."""
    recipe = model.recipe
    pixels = torch.cartesian_prod(*((torch.arange(side) + 0.5) / side for side in shape))
    for module in model.modules():
        if isinstance(module, Tokens) and module.form == "x,xe,b":
            # Each unit sums one patch: half of them its ink, and half its background.
            module.e.copy_(fourier_features(pixels, recipe.embedding, 1, 36))
            patches = fourier_features(grid((recipe.width + 1) // 2), recipe.embedding, 1, 36)
            module.linear.weight.zero_()
            module.linear.weight[:, 1:-1] = torch.cat([patches, -patches])[: recipe.width] * 16 / recipe.embedding
            module.linear.bias.fill_(-0.5)
        elif isinstance(module, Tokens):
            module.e.copy_(fourier_features(pixels, recipe.embedding, recipe.heads, 16))
            module.linear.weight[:, 1:-1] = torch.eye(recipe.width, recipe.embedding) * 1.4
        elif isinstance(module, PMA):
            module.seeds.copy_(1.4 * fourier_features(grid(len(module.seeds)), recipe.width, recipe.heads, 16))
        elif isinstance(module, MAB):
            for layer in (module.query, module.key):
                nn.init.eye_(layer.weight).mul_(1.5)
