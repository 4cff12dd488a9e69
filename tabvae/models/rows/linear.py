"""The best linear guess of each gap, from a Gaussian fitted to incomplete rows."""

import torch
from torch import Tensor, nn

MOST_ITERATIONS = 20
FEWEST_ROWS, MOST_ROWS, SWEEPS = 1000, 2000, 3
"""The rows that EM runs on, and its sweeps for each shrinkage."""


def conditional_mean(covariance: Tensor, centred: Tensor, observed: Tensor) -> Tensor:
    r""":math:`\Sigma_{\cdot o} \Sigma_{oo}^{-1} x_o` for rows that each have their own observed set :math:`o`.

    Conjugate gradients solve every row's system with shared matrix products, where a factorisation per row would cost
    the cube of the width.
    """
    keep = observed.mT.contiguous().to(covariance.dtype)  # rows go last, where sums over the width are fastest
    residual = direction = centred.mT.contiguous() * keep
    result, size = torch.zeros_like(residual), (residual * residual).sum(-2, keepdim=True)
    for _ in range(min(centred.shape[-1], int(keep.sum(-2).max()) + 2, MOST_ITERATIONS)):  # one for each unknown
        image = covariance @ direction
        rate = size / ((direction * image).sum(-2, keepdim=True) + 1e-30)
        result, residual = result.addcmul_(rate, image), residual.addcmul(rate, image.mul_(keep), value=-1)
        size, previous = (residual * residual).sum(-2, keepdim=True), size
        direction = residual.addcmul(size / (previous + 1e-30), direction)
    return result.mT


class FoldedGaussian(nn.Module):
    """One Gaussian for each fold of the rows, fitted to the other folds."""

    def __init__(self, width: int, folds: int) -> None:
        super().__init__()
        self.mean: Tensor = nn.Buffer(torch.zeros(folds, 1, width, dtype=torch.float64))
        self.covariance: Tensor = nn.Buffer(torch.eye(width, dtype=torch.float64).repeat(folds, 1, 1))

    def forward(self, values: Tensor, observed: Tensor, pooled: bool = False) -> Tensor:
        """Each Gaussian's completion of the rows, (folds, rows, width); or that of their mean, (1, rows, width)."""
        mean, covariance = (part.mean(0, True) if pooled else part for part in (self.mean, self.covariance))
        guess = mean + conditional_mean(covariance, values - mean, observed)
        return values.where(observed, guess.float())

    def fit(self, values: Tensor, present: Tensor, shown: Tensor, fold: Tensor) -> None:
        """Stochastic EM, shrunk less and less towards independent columns.

        It keeps the shrinkage that best predicts, in each Gaussian's own fold, the present cells that are not `shown`.
        """
        rows, width = values.shape
        size = min(max(rows, FEWEST_ROWS), MOST_ROWS)
        used = torch.arange(size, device=values.device) % rows  # repeats steady the draws
        values, present, shown, fold = values[used], present[used], shown[used], fold[used]
        weights = (fold != torch.arange(len(self.mean), device=values.device)[:, None])[..., None].double()
        fits = []
        for prior_rows in (2 * width, width / 2, width / 8):
            for _ in range(SWEEPS):
                self.sweep(values.double(), present, weights / weights.sum(1, True), prior_rows / (rows + prior_rows))
            held_out = self(values, shown)[fold, torch.arange(len(fold))]
            fits.append((float((held_out - values)[present].square().sum()), self.mean, self.covariance))
        _, self.mean, self.covariance = min(fits, key=lambda fit: fit[0])

    def sweep(self, values: Tensor, present: Tensor, weights: Tensor, shrinkage: float) -> None:
        """Draw the gaps from the current Gaussians, and take the completed rows' moments."""
        draw = self.mean + torch.randn_like(values) @ torch.linalg.cholesky(self.covariance).mT
        completed = values.where(present, draw + conditional_mean(self.covariance, values - draw, present))
        self.mean = (weights * completed).sum(1, keepdim=True)
        moments = (weights * (completed - self.mean)).mT @ (completed - self.mean)
        variances = moments.diagonal(dim1=1, dim2=2).clamp(min=0.1)
        self.covariance = (1 - shrinkage) * moments + torch.diag_embed(shrinkage * variances + 1e-4)
