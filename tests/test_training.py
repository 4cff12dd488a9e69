import copy

import pytest
import torch

from tabvae.models import Recipe
from tabvae.training import batches, hide, seeded, train
from tabvae.training.adamw import AdamW
from tabvae.training.muon import Muon


def test_the_best_weights_are_restored():
    layer = torch.nn.Linear(1, 1)
    layer.bias.data.zero_()
    history = train(
        layer, lambda _: -layer.bias.sum(), lambda: (layer.bias - 1).abs(), Recipe(steps=50, learning_rate=0.1)
    )
    scores = [check["validation"] for check in history]
    assert abs(layer.bias.item() - 1) == pytest.approx(min(scores))
    assert min(scores) < scores[-1] - 1


@pytest.mark.parametrize(("keep", "step"), [("error", 2), ("loss", 4), ("last", 8)])
def test_the_history_and_which_check_is_kept(keep, step):
    layer, seen, losses = torch.nn.Linear(1, 1), [], iter(range(8))

    def validate():
        seen.append(layer.bias.item())
        return torch.tensor(len(seen))

    def measure():
        return {"validation_loss": abs(len(seen) - 2)}

    def loss(progress):
        return layer.bias.sum() - layer.bias.item() + next(losses)

    history = train(layer, loss, validate, Recipe(steps=8, checks=4), False, measure, keep)
    assert [(check["step"], check["validation"]) for check in history] == [(2, 1), (4, 2), (6, 3), (8, 4)]
    assert layer.bias.item() == seen[step // 2 - 1]
    assert [check["loss"] for check in history] == pytest.approx([0.5, 2.5, 4.5, 6.5])


def test_hiding_never_reveals_a_gap():
    with seeded(0):
        present = torch.rand(4000, 10) < 0.7
        observed = hide(present, 0.6)
    assert not (observed & ~present).any()
    assert observed.sum() / present.sum() == pytest.approx(0.7, abs=0.02)


def test_adamw_matches_torch_and_skips_a_step_without_a_gradient():
    with seeded(0):
        first, second = torch.randn(2, 24)
    ours, theirs = (torch.nn.Parameter(torch.ones(24)) for _ in range(2))
    stepper, torchs = AdamW([ours], 0.1, (0.7, 0.98)), torch.optim.AdamW([theirs], 0.1, (0.7, 0.98), weight_decay=0.1)
    for gradient in (first, None, second):
        ours.grad = theirs.grad = gradient
        stepper.step(0.1)
        torchs.step()
    torch.testing.assert_close(ours, theirs)


def test_muon_matches_torch():
    with seeded(0):
        gradients = torch.randn(3, 24, 16)
    ours, theirs = (torch.nn.Parameter(torch.ones(24, 16)) for _ in range(2))
    stepper, torchs = Muon([ours], 0.1), torch.optim.Muon([theirs], 0.1, 0.1, adjust_lr_fn="match_rms_adamw")
    for gradient in gradients:
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        stepper.step(0.1)
        torchs.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - 1).norm()  # torch's works in bfloat16


def test_muons_momentum_never_becomes_a_denormal_float_once_a_gradient_stops():
    matrix = torch.nn.Parameter(torch.ones(16, 16))
    stepper, matrix.grad = Muon([matrix], 0.1), torch.eye(16) * 1e-15
    for _ in range(1200):
        stepper.step(0.1)
        matrix.grad = None
        momentum = stepper.momentum[matrix.shape]
        assert ((momentum == 0) | (momentum.abs() >= torch.finfo().smallest_normal)).all()


def test_a_plain_training_is_torchs_adam():
    with seeded(0):
        x, ours = torch.randn(30, 4), torch.nn.Linear(4, 1)
    theirs = copy.deepcopy(ours)

    def loss(layer):
        return (layer(x)[:, 0] - x.prod(1)).square().mean()

    recipe = Recipe(steps=200, learning_rate=0.01, weight_decay=0.0)
    train(ours, lambda _: loss(ours), lambda: loss(ours), recipe, keep="last", plain=True)
    adam = torch.optim.Adam(theirs.parameters(), 0.01)
    for _ in range(200):
        adam.zero_grad()
        loss(theirs).backward()
        adam.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("offset", [0, -20])
@pytest.mark.parametrize(("patience", "checks"), [(0, 9), (1, 2), (2, 5), (4, 9)])
def test_patience_runs_out_when_the_gains_are_too_small(patience, checks, offset):
    layer, scores = torch.nn.Linear(1, 1), iter(offset + torch.tensor([9, 9.5, 8, 7.999, 7.998, 8, 5, 6, 7]))
    history = train(layer, lambda _: layer.bias.sum(), lambda: next(scores), Recipe(steps=9), patience=patience)
    assert len(history) == checks


def test_a_pass_meets_each_row_once():
    with seeded(0):
        stream = batches(torch.arange(10, 20), 4, in_passes=True)
        first, second = (torch.cat([next(stream) for _ in range(3)]) for _ in range(2))
    assert sorted(first.tolist()) == sorted(second.tolist()) == list(range(10, 20)) and not first.equal(second)
