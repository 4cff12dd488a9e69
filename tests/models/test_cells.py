import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import Categorical, MixtureSameFamily, Normal

from tabvae.models import Cells
from tabvae.training import seeded


def random_cells(seed, components):
    with seeded(seed):
        shape = (4, 2, components)
        weights, probs = torch.randn(shape).log_softmax(-1), torch.randn(4, 1, 3).log_softmax(-1)
        return Cells(torch.randn(shape), torch.rand(shape) + 0.2, weights, probs)


@given(st.integers(0, 1000), st.integers(1, 5))
def test_cells_agree_with_torch_distributions(seed, components):
    cells = random_cells(seed, components)
    truth = MixtureSameFamily(Categorical(logits=cells.log_weights), Normal(cells.loc, cells.scale))
    x = cells.quantile(torch.tensor([0.3]))[..., 0]
    torch.testing.assert_close(truth.cdf(x[:, :2]), torch.full((4, 2), 0.3), atol=1e-4, rtol=0)
    torch.testing.assert_close(cells.point[:, :2], truth.mean)
    torch.testing.assert_close(cells.variance[:, :2], truth.variance)
    torch.testing.assert_close(cells.log_prob(x)[:, :2], truth.log_prob(x[:, :2]))


def test_samples_follow_the_distribution():
    cells = random_cells(0, 3)[torch.zeros(20_000, dtype=torch.long)]
    with seeded(0):
        draws = cells.sample()
    torch.testing.assert_close(draws[:, :2].var(0), cells.variance[0, :2], rtol=0.05, atol=0)
    torch.testing.assert_close(draws[:, 2].long().bincount() / 20_000, cells.log_probs[0, 0].exp(), atol=0.015, rtol=0)


def test_pooling_averages_over_draws_and_not_over_rows():
    cells = random_cells(0, 2)
    pooled = cells.pool(2)
    torch.testing.assert_close(pooled.mean, (cells.mean[:2] + cells.mean[2:]) / 2)
    torch.testing.assert_close(pooled.log_probs.exp(), (cells.log_probs[:2].exp() + cells.log_probs[2:].exp()) / 2)
