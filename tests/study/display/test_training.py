import pandas as pd
import pytest

from tabvae_study.display import training
from tabvae_study.experiments import search
from tabvae_study.harness.records import record_path


@pytest.mark.parametrize(("last", "capped", "gain"), [(0.4, True, 0.2), (0.499, False, 0.375)])
def test_the_cap_binds_only_if_it_was_worth_its_steps(scratch, last, capped, gain):
    trials = pd.DataFrame({"steps": search.budgets("iris", "rupert"), "score": [0.9, 0.8, 0.5, last], "rise": 0.0})
    trials.assign(dataset="iris", model="rupert", elbo="all").to_csv(record_path("search"), index=False)
    [chosen] = training.choices().itertuples()
    assert (chosen.capped, chosen.last_gain) == (capped, pytest.approx(gain))
