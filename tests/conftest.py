import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import settings

from tabvae.models import MODELS

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    torch.set_num_threads(1)


@pytest.fixture
def all_cores(monkeypatch):
    """`make test` gives each test one core, on which no worker process would start."""
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)


@pytest.fixture(params=list(MODELS))
def model(request):
    return request.param


@pytest.fixture
def people():
    """A small mixed table with gaps in every column."""
    generator = np.random.default_rng(0)
    height = generator.normal(170, 10, 60)
    frame = pd.DataFrame(
        {
            "height": height,
            "town": pd.Categorical(generator.choice(["Ayr", "Bath", "Cork"], 60)),
            "weight": height - 100 + generator.normal(0, 3, 60),
            "tall": pd.array(height > 170, "boolean"),
            "children": pd.array(generator.integers(0, 5, 60), "Int64"),
        }
    )
    return frame.mask(generator.random(frame.shape) < 0.15)
