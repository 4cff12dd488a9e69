"""The data sets of the two papers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from sklearn.datasets import load_iris, load_wine

from .large import read_eedi, read_kin8nm, read_mnist, read_physionet


@dataclass(frozen=True)
class Dataset:
    """A table with its target columns last.

    Attributes:
        frame: Continuous columns are floats, and the others are categories.
        targets: The columns that acquisition predicts.
        groups: Columns that one question reveals together, by the group's name.
        citation: Whom to credit.
    """

    frame: pd.DataFrame
    targets: list[str]
    citation: str
    groups: dict[str, list[str]] = field(default_factory=dict)

    @property
    def target(self) -> str | list[str]:
        """The target's name, or the list if there are several."""
        return self.targets[0] if len(self.targets) == 1 else self.targets


def packaged(name: str) -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name(f"{name}.csv"), dtype=float)


def boston() -> Dataset:
    frame = packaged("boston").astype({"CHAS": int}).astype({"CHAS": "category"})
    return Dataset(frame, ["MEDV"], "Harrison and Rubinfeld (1978)")


def energy() -> Dataset:
    return Dataset(packaged("energy"), ["heating_load", "cooling_load"], "Tsanas and Xifara (2012); UCI 242, CC BY 4.0")


def iris() -> Dataset:
    data = load_iris()
    groups = {part: [f"{part}_length", f"{part}_width"] for part in ("sepal", "petal")}
    frame = pd.DataFrame(data.data, columns=groups["sepal"] + groups["petal"])
    frame["species"] = pd.Categorical.from_codes(data.target, data.target_names)
    return Dataset(frame, ["species"], "Fisher (1936), through scikit-learn", groups)


def wine() -> Dataset:
    frame = load_wine(as_frame=True).frame.rename(columns={"target": "cultivar"}).astype(float)
    return Dataset(frame, ["cultivar"], "Forina et al.; UCI 109, through scikit-learn")


LOADERS: dict[str, Callable[[], Dataset]] = {
    "boston": boston,
    "concrete": lambda: Dataset(packaged("concrete"), ["strength"], "Yeh (1998); UCI 165, CC BY 4.0"),
    "energy": energy,
    "iris": iris,
    "wine": wine,
    "yacht": lambda: Dataset(packaged("yacht"), ["resistance"], "Gerritsma, Onnink and Versluis; UCI 243, CC BY 4.0"),
    "kin8nm": lambda: Dataset(read_kin8nm(), ["y"], "DELVE; OpenML 189, for non-commercial use"),
    "mnist": lambda: Dataset(read_mnist(), [], "LeCun, Cortes and Burges"),
    "eedi": lambda: Dataset(read_eedi(), [], "Wang et al. (2020); CC BY-NC-ND 4.0"),
    "physionet": lambda: Dataset(read_physionet(), ["Outcome"], "Silva et al. (2012), as AFABench prepared it; ODC-By"),
}


def load_dataset(name: str) -> Dataset:
    """Load boston, concrete, energy, iris, wine or yacht from the package; or kin8nm, mnist, eedi or physionet.

    The last four are looked for in the folder `TABVAE_DATA`, and otherwise downloaded to the cache. MNIST's first
    60,000 rows are its training set, and the other 10,000 its test set.

    Example:
        >>> from tabvae import load_dataset
        >>> data = load_dataset("concrete")
        >>> data.frame.shape, data.targets
        ((1030, 9), ['strength'])
    """
    if name not in LOADERS:
        raise ValueError(f"Unknown data set {name!r}; choose from {', '.join(LOADERS)}.")
    return LOADERS[name]()
