import numpy as np
import pytest

from tabvae import oracle_length
from tabvae.conformal import GaussianLinear, coverage_by_pattern

LENGTHS = {
    "000": 3.2897, "001": 3.7348, "010": 4.8299, "011": 4.8349, "100": 3.7348, "101": 3.8924, "110": 6.1015,
    "111": 7.6446, "0000000000": 3.2897, "1000000000": 3.6360, "0001000000": 5.6928, "1111100000": 7.2235,
    "0000011111": 4.5251, "1110111111": 6.7239, "1101111111": 11.2360, "1111111111": 18.0137,
}  # fmt: skip


@pytest.mark.parametrize(("pattern", "length"), LENGTHS.items())
def test_oracle_lengths(pattern, length):
    model = GaussianLinear.of_poster(len(pattern))
    assert round(oracle_length(model.beta, model.cov, 1.0, [digit == "1" for digit in pattern]), 4) == length


def test_the_oracle_covers_every_pattern():
    model = GaussianLinear.of_poster(3)
    X, y = model.sample(80_000, 0.5, random_state=0)
    table = coverage_by_pattern(model.oracle_interval(X), y, np.isnan(X))
    assert ((table.coverage - 0.9).abs() < 4 * table.coverage_se).all()
    np.testing.assert_allclose(table.length, [LENGTHS[pattern] for pattern in table.index], atol=1e-4)


def test_infinite_intervals_are_reported_as_such():
    table = coverage_by_pattern([[0, 1], [-np.inf, np.inf], [0, 2], [0, 4]], [5, 5, 1, 5], [[0], [0], [1], [1]])
    assert table[["coverage", "length", "infinite"]].to_numpy().tolist() == [[0.5, np.inf, 0.5], [0.5, 3, 0]]


def test_shapes_must_agree():
    with pytest.raises(ValueError, match="dimension"):
        oracle_length([1, 2], np.eye(2), 1.0, [True])
