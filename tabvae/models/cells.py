"""The distribution that every model returns."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import one_hot

IMPOSSIBLE = -1e4
"""A logit with probability zero that, unlike minus infinity, keeps gradients finite."""

BISECTIONS = 18
"""So many halvings find a mixture's quantile to about a hundred-thousandth of its deviation."""

EVERY = slice(0, None)


def only(column: int) -> slice:
    return slice(column, column + 1)


def mixture_cdf(z: Tensor, weights: Tensor) -> Tensor:
    """The probability below a value that lies `z` deviations above each component. Those are the last axis."""
    return (1 + (z * 0.5**0.5).erf_().mul_(weights).sum(-1)) / 2


@dataclass(frozen=True)
class Layout:
    """The columns of an encoded row: `numbers` scaled values, then one label code for each entry of `levels`.

    For an image, `shades` holds the encoded values of the darkest and the lightest pixel. `values` holds, for each
    number, the encoded values that it can take, if the recipe asks for them. `visits` counts each named subject's rows.
    """

    numbers: int
    levels: tuple[int, ...] = ()
    shades: tuple[float, float] | None = None
    values: tuple[tuple[float, ...], ...] = ()
    visits: tuple[int, ...] = ()

    @property
    def columns(self) -> int:
        return self.numbers + len(self.levels)

    @property
    def most_levels(self) -> int:
        return max(self.levels, default=1)

    def width_of(self, column: int) -> int:
        """How many labels the column has; 1 for a number."""
        return 1 if column < self.numbers else self.levels[column - self.numbers]

    def padding(self) -> Tensor:
        """Which slots of a (label columns, most levels) grid stand for no label."""
        return torch.arange(self.most_levels) >= torch.tensor(self.levels, dtype=torch.long)[:, None]


@dataclass(frozen=True)
class Cells:
    """The distribution of each cell of a batch: a Gaussian mixture for a number, a softmax for a label.

    Arguments:
        loc: The components' means, (rows, numbers, components).
        scale: Their standard deviations, same shape.
        log_weights: Their normalised log weights, same shape.
        log_probs: Normalised log probabilities, (rows, label columns, most levels).
    """

    loc: Tensor
    scale: Tensor
    log_weights: Tensor
    log_probs: Tensor

    @staticmethod
    def gaussian(loc: Tensor, scale: Tensor, logits: Tensor | None = None) -> "Cells":
        """One Gaussian for each number; `loc` and `scale` are (rows, numbers). A table with labels needs `logits`."""
        logits = loc.new_zeros(len(loc), 0, 1) if logits is None else logits
        return Cells(loc[..., None], scale[..., None], torch.zeros_like(loc)[..., None], logits.log_softmax(-1))

    def __getitem__(self, rows: Tensor | slice) -> "Cells":
        return Cells(self.loc[rows], self.scale[rows], self.log_weights[rows], self.log_probs[rows])

    def columns(self, columns: slice) -> "Cells":
        """A run of columns alone, whether numbers or labels."""
        numbers = self.loc.shape[1]
        start, stop, _ = columns.indices(numbers + self.log_probs.shape[1])
        labels = slice(max(start - numbers, 0), max(stop - numbers, 0))
        mixtures = self.loc[:, columns], self.scale[:, columns], self.log_weights[:, columns]
        return Cells(*mixtures, self.log_probs[:, labels])

    @staticmethod
    def cat(batches: "list[Cells]") -> "Cells":
        return Cells(*map(torch.cat, zip(*(vars(cells).values() for cells in batches), strict=True)))

    def pool(self, k: int) -> "Cells":
        """Mix, with equal weights, `k` batches that were stacked one after another."""

        def fold(values: Tensor) -> Tensor:
            return values.unflatten(0, (k, -1)).movedim(0, -1).flatten(-2)

        log_probs = self.log_probs.unflatten(0, (k, -1)).logsumexp(0) - math.log(k)
        return Cells(fold(self.loc), fold(self.scale), fold(self.log_weights) - math.log(k), log_probs)

    def blend(self, other: "Cells", log_shares: Tensor) -> "Cells":
        """Mix with `other`, cell by cell; `log_shares` is (rows, columns, 2)."""
        numbers, labels = self._split(log_shares)
        return Cells(
            torch.cat([self.loc, other.loc], -1),
            torch.cat([self.scale, other.scale], -1),
            torch.cat([self.log_weights + numbers[..., :1], other.log_weights + numbers[..., 1:]], -1),
            torch.logaddexp(self.log_probs + labels[..., :1], other.log_probs + labels[..., 1:]),
        )

    @property
    def mean(self) -> Tensor:
        """The mean of each number, (rows, numbers)."""
        return (self.log_weights.exp() * self.loc).sum(-1)

    @property
    def point(self) -> Tensor:
        """The mean of each number and the mode of each label, (rows, columns)."""
        return torch.cat([self.mean, self.log_probs.argmax(-1)], 1)

    @property
    def expectation(self) -> Tensor:
        """For cells of one column: a number's mean, (rows, 1), or a label's probabilities, (rows, most levels)."""
        return self.mean if self.loc.shape[1] else self.log_probs[:, 0].exp()

    @property
    def variance(self) -> Tensor:
        """The variance of each number, and the total variance of each label's one-hot vector."""
        spread = self.scale**2 + (self.loc - self.mean[..., None]) ** 2
        return torch.cat([(self.log_weights.exp() * spread).sum(-1), 1 - (2 * self.log_probs).exp().sum(-1)], 1)

    def log_prob(self, x: Tensor) -> Tensor:
        """The log of each number's density, and of each label's probability."""
        numbers, codes = self._split(x)
        components = torch.distributions.Normal(self.loc, self.scale, validate_args=False).log_prob(numbers[..., None])
        labels = self.log_probs.gather(-1, codes.long()[..., None])[..., 0]
        return torch.cat([(components + self.log_weights).logsumexp(-1), labels], 1)

    def squared_error(self, x: Tensor) -> Tensor:
        """The squared error of each mean; for a label, of its probabilities against its one-hot vector."""
        numbers, codes = self._split(x)
        truth = one_hot(codes.long(), self.log_probs.shape[-1])
        return torch.cat([(self.mean - numbers) ** 2, ((self.log_probs.exp() - truth) ** 2).sum(-1)], 1)

    def cost(self, x: Tensor, weight: float) -> Tensor:
        """Each cell's negative log-likelihood, plus `weight` times its squared error."""
        return weight * self.squared_error(x) - self.log_prob(x)

    def sample(self) -> Tensor:
        """An independent draw of every cell."""
        gumbel = -torch.empty_like(self.log_weights).exponential_().log()
        component = (self.log_weights + gumbel).argmax(-1, True)
        numbers = (self.loc + self.scale * torch.randn_like(self.loc)).gather(-1, component)[..., 0]
        return torch.cat([numbers, self.label_quantile(torch.rand_like(self.log_probs[..., :1]))[..., 0]], 1)

    def quantile(self, levels: Tensor) -> Tensor:
        """The inverse distribution function at `levels`, which broadcast to the result's (rows, columns, k)."""
        columns = self.loc.shape[1] + self.log_probs.shape[1]
        levels, label_levels = self._split(levels.expand(len(self.loc), columns, -1))
        loc, scale, weights = self.loc[:, :, None], self.scale[:, :, None], self.log_weights.exp()[:, :, None]
        low, high = (loc + scale * torch.special.ndtri(levels)[..., None]).aminmax(dim=-1)  # these bracket the mixture
        for _ in range(BISECTIONS if loc.shape[-1] > 1 else 0):
            middle = (low + high) / 2
            below = mixture_cdf((middle[..., None] - loc).div_(scale), weights) < levels
            low, high = middle.where(below, low), high.where(below, middle)
        return torch.cat([(low + high) / 2, self.label_quantile(label_levels)], 1)

    def label_quantile(self, levels: Tensor) -> Tensor:
        """The label columns of `quantile`."""
        cumulative = self.log_probs.exp().cumsum(-1)[:, :, None]
        return (cumulative < levels[..., None] * cumulative[..., -1:]).sum(-1)

    def _split(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return x[:, : self.loc.shape[1]], x[:, self.loc.shape[1] :]
