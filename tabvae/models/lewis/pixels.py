"""Starting weights that tell a model which pixels are neighbours."""

import math

import torch
from torch import Tensor, nn

from ..base import Model
from .attention import MAB, PMA
from .tokens import Tokens


def fourier_features(points: Tensor, size: int, heads: int, highest: float) -> Tensor:
    """Features of (n, 2) positions whose dot product, within each head, falls with distance."""
    k = (torch.arange(math.ceil(size / 2)) % heads).argsort(stable=True)  # the frequencies, dealt out to the heads
    radius, angle = highest * ((k + 1) / len(k)).sqrt(), k * math.pi * (3 - 5**0.5)  # a sunflower fills the disc evenly
    phase = points @ torch.stack([radius * angle.cos(), radius * angle.sin()])
    return torch.stack([phase.cos(), phase.sin()], -1).flatten(1)[:, :size]


def grid(count: int) -> Tensor:
    """`count` positions on a square grid over the image, in units of the image's side."""
    side = math.ceil(count**0.5)
    ticks = 0.1 + 0.8 * (torch.arange(side) + 0.5) / side
    return torch.cartesian_prod(ticks, ticks)[:count]


@torch.no_grad()
def start_from_positions(model: Model, shape: tuple[int, int]) -> None:
    """Make every token, inducing point and seed begin by looking at its own part of the image."""
    pixels = torch.cartesian_prod(*((torch.arange(side) + 0.5) / side for side in shape))
    heads = next((module.heads for module in model.modules() if isinstance(module, MAB)), 1)
    for module in model.modules():
        if isinstance(module, Tokens):
            place_tokens(module, pixels, heads)
        elif isinstance(module, PMA):
            seeds, width = module.seeds.shape
            module.seeds.copy_(1.4 * fourier_features(grid(seeds), width, heads, 16))
        elif isinstance(module, MAB):
            for layer in (module.query, module.key):
                nn.init.eye_(layer.weight).mul_(1.5)


def place_tokens(tokens: Tokens, pixels: Tensor, heads: int) -> None:
    width, size = tokens.linear.out_features, tokens.e.shape[1]
    if tokens.form == "x,xe,b":  # each unit sums one patch: half of them its ink, and half its background
        tokens.e.copy_(fourier_features(pixels, size, 1, 36))
        patches = fourier_features(grid((width + 1) // 2), size, 1, 36)
        tokens.linear.weight.zero_()
        tokens.linear.weight[:, 1:-1] = torch.cat([patches, -patches])[:width] * 16 / size
        tokens.linear.bias.fill_(-0.5)
    else:
        tokens.e.copy_(fourier_features(pixels, size, heads, 16))
        tokens.linear.weight[:, 1:-1] = torch.eye(width, size) * 1.4
