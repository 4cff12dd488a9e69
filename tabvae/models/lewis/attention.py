"""The Set Transformer's blocks (Lee et al. 2019), in the form of Lewis et al.'s Figure 4."""

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from ..settings import RupertSettings, TransformerEncoderSettings, TransformerSettings


class MAB(nn.Module):
    """Multi-head attention block: `H = LayerNorm(Q + Attention(Q, K, K))`, then `LayerNorm(H + ReLU(Linear(H)))`.

    With `projection`, a linear layer mixes the heads' outputs, as in the authors' code.
    """

    def __init__(self, width: int, heads: int, projection: bool = False) -> None:
        super().__init__()
        if width % heads:
            raise ValueError(f"The setting width must be a multiple of heads, and {width} is not one of {heads}.")
        self.heads = heads
        self.query, self.value, self.linear = (nn.Linear(width, width) for _ in range(3))
        self.key = nn.Linear(width, width, bias=False)  # a softmax cannot see a bias on its keys
        self.projection = nn.Linear(width, width) if projection else nn.Identity()
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, queries: Tensor, keys: Tensor, observed: Tensor | None = None) -> Tensor:
        """Attend from (rows, q, width) to those of the (rows, k, width) keys that are `observed`, (rows, k)."""
        q, k, v = (
            tokens.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for tokens in (self.query(queries), self.key(keys), self.value(keys))
        )
        attended = scaled_dot_product_attention(q, k, v, None if observed is None else observed[:, None, None])
        h = self.first_norm(queries + self.projection(attended.transpose(1, 2).flatten(2)))
        return self.second_norm(h + self.linear(h).relu())


class SAB(nn.Module):
    """Set attention block: `MAB(X, X)`."""

    def __init__(self, width: int, heads: int, projection: bool = False) -> None:
        super().__init__()
        self.block = MAB(width, heads, projection)

    def forward(self, tokens: Tensor, observed: Tensor | None = None) -> Tensor:
        return self.block(tokens, tokens, observed)


class PMA(nn.Module):
    """Pooling by multi-head attention: `MAB(seeds, X)`, with learned seeds."""

    def __init__(self, width: int, heads: int, seeds: int, projection: bool = False) -> None:
        super().__init__()
        self.seeds = nn.Parameter(torch.randn(seeds, width) / 2)
        self.block = MAB(width, heads, projection)

    def forward(self, tokens: Tensor, observed: Tensor | None = None) -> Tensor:
        return self.block(self.seeds.expand(len(tokens), -1, -1), tokens, observed)


class ISAB(nn.Module):
    """Induced set attention block: `MAB(X, MAB(inducing points, X))`, whose cost is linear in the tokens."""

    def __init__(self, width: int, heads: int, points: int, projection: bool = False) -> None:
        super().__init__()
        self.summary, self.block = PMA(width, heads, points, projection), MAB(width, heads, projection)

    def forward(self, tokens: Tensor, observed: Tensor | None = None) -> Tensor:
        return self.block(tokens, self.summary(tokens, observed))


class Stack(nn.ModuleList):
    """`blocks` SABs one after another, or ISABs if the recipe has inducing points."""

    def __init__(self, recipe: TransformerEncoderSettings | TransformerSettings | RupertSettings, blocks: int) -> None:
        width, heads, points, projection = recipe.width, recipe.heads, recipe.inducing, recipe.mix_heads
        super().__init__(
            ISAB(width, heads, points, projection) if points else SAB(width, heads, projection) for _ in range(blocks)
        )

    def forward(self, tokens: Tensor, observed: Tensor | None = None) -> Tensor:
        for block in self:
            tokens = block(tokens, observed)
        return tokens
