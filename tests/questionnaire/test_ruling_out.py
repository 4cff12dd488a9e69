import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from tabvae.questionnaire.ruling_out import LabelPaths


def noisy_paths(rows, prior, seed, confidence=1.0, steps=6):
    """Bayes' rule on Gaussian evidence, which a `confidence` above 1 exaggerates."""
    generator = np.random.default_rng(seed)
    y = generator.choice(len(prior), rows, p=prior)
    evidence = generator.normal(np.eye(len(prior))[y, None], size=(rows, steps + 1, len(prior)))
    evidence[:, 0] = 0
    return LabelPaths(softmax(np.log(prior) + confidence * evidence.cumsum(1), -1), np.zeros((rows, steps), int)), y


@given(st.integers(0, 999), st.integers(2, 5), st.sampled_from([None, 1, 2, 3]), st.booleans(), st.integers(5, 60))
def test_leaving_each_row_out_misses_at_most_alpha_of_them(seed, labels, size, per_class, percent):
    prior = np.random.default_rng(seed).dirichlet(np.full(labels, 3))
    paths, y = noisy_paths(40, prior, seed, confidence=1 + seed % 4)
    missed = np.zeros(40, bool)
    for row, others in enumerate(~np.eye(40, dtype=bool)):
        cutoffs = paths[others].calibrate(y[others], size, percent / 100, per_class)
        [kept], [questions] = paths[[row]].stop(cutoffs, size)
        assert kept.any() and (questions == 6 or kept.sum() <= size)
        missed[row] = not kept[y[row]]
    for group in [y == label for label in range(labels)] if per_class else [y >= 0]:
        assert 100 * missed[group].sum() <= percent * group.sum()


def test_a_rare_label_is_the_share_that_is_missed_unless_each_class_is_calibrated():
    (held, y_held), (test, y) = (noisy_paths(rows, [0.95, 0.05], seed) for seed, rows in enumerate([20_000, 20_000]))
    found = {}
    for per_class in (False, True):
        kept, questions = test.stop(held.calibrate(y_held, 1, 0.1, per_class), 1)
        found[per_class] = kept[y == 0, 0].mean(), kept[y == 1, 1].mean(), questions.mean()
    assert found[False] == (1, 0, 0)
    assert found[True][:2] == pytest.approx([0.92, 0.92], abs=0.04) and found[True][2] < 4
