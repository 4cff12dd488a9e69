"""The data sets that are too large or too restricted to ship."""

import gzip
import hashlib
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pooch
from sklearn.datasets import fetch_openml

from ..storage import atomic

MNIST_URL = "https://ossci-datasets.s3.amazonaws.com/mnist/"
MNIST_SHA256 = {
    "train-images-idx3-ubyte.gz": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "t10k-images-idx3-ubyte.gz": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
}
EEDI_URL = "https://dqanonymousdata.blob.core.windows.net/neurips-public/data.zip"
EEDI_SHA256 = "c7f01672360f1adeb3cf9507d72455d7be035bf897e4a167293e8938049800e1"
EEDI_TABLE = "data/train_data/train_task_3_4.csv"
EEDI_SUBSET = [f"eedi/test_{part}_task_4_more_splits.csv.gz" for part in ("public", "private")]
EEDI_COLUMNS = ["UserId", "QuestionId", "IsCorrect"]
PHYSIONET_URL = (
    "https://raw.githubusercontent.com/Linusaronsson/AFA-Benchmark/a07c8a3b6bf2527f66853e87b1929396e08e0501"
    "/extra/data/misc/physionet.csv"
)
PHYSIONET_SHA256 = "daca2ea78d228b93488f68938ab667a31e683adcbe916b77769633bc297aad91"

DAMAGE = (OSError, EOFError, ValueError, zlib.error)


def cache_folder() -> Path:
    return Path(os.environ.get("TABVAE_CACHE") or pooch.os_cache("tabvae"))


def local_copy(name: str) -> Path | None:
    folders = [os.environ.get("TABVAE_DATA"), cache_folder() / "data"]
    return next((Path(folder, name) for folder in folders if folder and Path(folder, name).exists()), None)


@contextmanager
def reading(name: str, source: str) -> Iterator[Path | None]:
    """The local copy of `name`, if there is one. A failure within the block says where to put a sound one."""
    path = local_copy(name)
    try:
        yield path
    except DAMAGE as error:
        problem = f"{path} is truncated or is the wrong file" if path else "The download failed"
        advice = f"Get {source}, and put it at {name} inside the folder that the TABVAE_DATA environment variable names"
        raise OSError(f"{problem} ({error}). {advice}.") from error


def fetch(name: str, url: str, sha256: str) -> Path:
    """The local copy of `name`, downloaded if there is none. A download is kept only if it has the checksum."""
    with reading(name, url) as path:
        if path:
            check_content(path, sha256)
            return path
        target = cache_folder() / "data" / name
        target.parent.mkdir(parents=True, exist_ok=True)
        with atomic(target) as temporary:
            pooch.HTTPDownloader(progressbar=True)(url, str(temporary), None)
            check_content(temporary, sha256)
        return target


def check_content(path: Path, sha256: str) -> None:
    """A gzipped file's checksum is that of its decompressed bytes, since mirrors compress differently."""
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        if (found := hashlib.file_digest(file, "sha256").hexdigest()) != sha256:
            raise ValueError(f"its sha256 is {found[:12]}…, not {sha256[:12]}…")


def read_mnist() -> pd.DataFrame:
    paths = [fetch(f"mnist/{name}", MNIST_URL + name, sha256) for name, sha256 in MNIST_SHA256.items()]
    pixels = [np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=16) for path in paths]
    return pixel_frame(np.concatenate(pixels).reshape(-1, 784))


def pixel_frame(images: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(images.astype(np.float32) / 255).add_prefix("pixel_")


def read_eedi() -> pd.DataFrame:
    """One row a student and one column a question: from the challenge's archive, or else from its task 4 test files."""
    if local_copy("eedi/data.zip") or not all(map(local_copy, EEDI_SUBSET)):
        with zipfile.ZipFile(fetch("eedi/data.zip", EEDI_URL, EEDI_SHA256)) as archive:
            answers = pd.read_csv(archive.open(EEDI_TABLE), usecols=EEDI_COLUMNS)
    else:
        answers = pd.concat(map(read_eedi_part, EEDI_SUBSET))
    table = answers.pivot_table("IsCorrect", "UserId", "QuestionId", aggfunc="last")
    return table.astype(pd.CategoricalDtype([0, 1])).add_prefix("question_").rename_axis(columns=None)


def read_eedi_part(name: str) -> pd.DataFrame:
    with reading(name, f"the file of that name in {EEDI_URL}, gzipped") as path:
        return pd.read_csv(path, usecols=EEDI_COLUMNS)


def read_physionet() -> pd.DataFrame:
    """One row for each stay in intensive care. A local copy may be gzipped."""
    name = "physionet.csv.gz" if local_copy("physionet.csv.gz") else "physionet.csv"
    table = pd.read_csv(fetch(name, PHYSIONET_URL, PHYSIONET_SHA256), dtype=float)
    return table.astype({"Outcome": int}).astype({"Outcome": "category"})


def read_kin8nm() -> pd.DataFrame:
    with reading("kin8nm.txt", "OpenML data set 189 as text (9 numbers a line, spaces between, no header)") as path:
        values = np.loadtxt(path) if path else fetch_openml(data_id=189, data_home=cache_folder()).frame.to_numpy(float)
        if values.shape != (8192, 9) or round(values[:, -1].mean(), 4) != 0.7143:
            raise ValueError(f"expected 8192 rows of 9 with a target mean of 0.7143, found shape {values.shape}")
    return pd.DataFrame(values, columns=[f"theta{j}" for j in range(1, 9)] + ["y"])
